"""Draws a whole graph from a seed: its inputs, its mix of layers, and its outputs."""

import numpy as np

from Generator import (
    attention,
    control,
    elementwise,
    extremes,
    integers,
    methods,
    movement,
    products,
    quantized,
    reductions,
    wide,
    windows,
)
from Generator.dims import Dim, Shape, is_fixed, least, most
from Generator.draft import Draft, Layer
from Generator.value import FLOAT, INTEGERS

FAMILIES = [
    attention.LAYERS,
    control.LAYERS,
    elementwise.LAYERS,
    extremes.LAYERS,
    integers.LAYERS,
    methods.LAYERS,
    movement.LAYERS,
    products.LAYERS,
    quantized.LAYERS,
    reductions.LAYERS,
    windows.LAYERS,
]


def _draw_shape(d: Draft) -> Shape:
    """An image, a batch of sequences, or anything."""
    limits = d.pick(
        *[[2, 70, 14, 20]] * 4,
        *[[3, 40, 130]] * 2,
        [2, 40, 40],
        [70, 130],
        [2, 12, 5, 6, 7],
        [2, 6, 20, 33],
        [[9] * 4, [20] * 3, [130], []][d.size(0, 3)],
    )
    shape: list[Dim] = [d.extent(limit) for limit in limits]
    if d.chance(0.05):
        # A product this deep is taken in parts.
        shape = d.pick([d.size(7, 16), d.size(1100, 2200)], [1, d.size(130, 250), 7, d.size(5, 9)])
    if shape and d.chance(0.4):
        for axis in d.order(len(shape))[: d.size(1, 2)]:
            # Layers with weights need fixed channels or features.
            if axis != (1 if len(shape) > 3 else len(shape) - 1) or d.chance(0.2):
                high = max(most(shape[axis]), 2)
                shape[axis] = d.bound(d.pick(1, 1, d.size(1, high - 1)), high)
    return tuple(shape)


def _constant_source(d: Draft) -> None:
    """Starts a chain of layers on weights alone, which the compiler runs ahead."""
    shape = d.take().shape
    d.values.append(d.stored(tuple(dim if is_fixed(dim) else 1 for dim in shape)))


def _second_input(d: Draft) -> None:
    shape = d.take().shape
    d.values.append(d.fed(d.narrowed(shape), d.pick(FLOAT, FLOAT, *INTEGERS)))


def generate(
    seed: int,
    is_updatable: bool = False,
    tuning: int = 0,
    is_narrow: bool = False,
    is_wide: bool = False,
) -> Draft:
    # Each graph favours some families, so that the rare ones meet themselves too.
    favours = np.random.default_rng([seed, 0]).choice([1, 1, 1, 5], len(FAMILIES))
    layers: dict[Layer, float] = {_constant_source: 3, _second_input: 2}
    for family, favour in zip(FAMILIES, favours, strict=True):
        layers |= {layer: odds * favour for layer, odds in family.items()}
    if is_narrow:
        layers = elementwise.LAYERS | extremes.NARROW_LAYERS
    if is_wide:
        layers = wide.LAYERS
    d = Draft(seed, layers, is_updatable, tuning)
    d.values.append(d.fed(_draw_shape(d)))
    nodes = d.size(4, 13)
    while len(d.values) <= nodes:
        d.grow(1)
    d.results += [x for x in d.values[1:] if x.name not in d.used or d.chance(0.08)]
    if not d.results or d.chance(0.05):
        d.results.append(d.add("Identity", x := d.pick(*d.values), x))
    d.results = [d.results[index] for index in d.order(len(d.results))]
    d.output(*(x.name for x in d.results))
    return d


def draw_sizes(d: Draft) -> list[dict[str, int]]:
    """The symbols' upper bounds, their lower bounds, and sizes in between."""
    bounds = {name: (least(d.bounded[name]), most(d.bounded[name])) for name in d.symbols()}
    if not bounds:
        return [{}]
    random = np.random.default_rng(d.seed)
    return [
        *({name: pair[side] for name, pair in bounds.items()} for side in (1, 0)),
        *(
            {name: int(random.integers(low, high + 1)) for name, (low, high) in bounds.items()}
            for _ in range(2)
        ),
    ]
