"""Convolutions, pools and resizing, on one to three spatial axes."""

from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np

from Generator.dims import Dim, Shape, apply, is_fixed, least, most
from Generator.draft import Draft, Layer, require
from Generator.elementwise import activate
from Generator.movement import divisor, pad
from Generator.reductions import batch_norm
from Generator.value import ROUNDING, Value, product_of, sum_of

# How many times coarser Winograd's method may round than one operator does.
WINOGRAD_ROUNDINGS = 20


def is_image(x: Value) -> bool:
    return 3 <= x.rank <= 5 and is_fixed(x.shape[1]) and most(x.shape[1]) <= 260


@dataclass(frozen=True)
class Window:
    sizes: list[int]
    attributes: dict[str, Any]
    places: Shape


def draw_window(d: Draft, x: Value, sizes: list[int] | None = None, pools: bool = False) -> Window:
    """It fits the image at its smallest, and always covers an element."""
    image = x.shape[2:]
    usual = d.pick(1, 2, 3, 3, 3, 5 if len(image) < 3 else 2)
    sizes = sizes or [usual if d.chance(0.8) else d.size(1, 7 - len(image)) for _ in image]
    is_plain = d.chance(0.4 if pools else 0.6)
    strides = [1 if is_plain else d.pick(1, 2, 2, 3) for _ in image]
    if d.chance(0.1) and all(size >= stride for size, stride in zip(sizes, strides, strict=True)):
        same = tuple((dim + (step - 1)) // step for dim, step in zip(image, strides, strict=True))
        side = d.pick("SAME_UPPER", "SAME_LOWER")
        return Window(sizes, {"strides": strides, "auto_pad": side}, same)
    rounds_up, is_centered = pools and d.chance(0.2), d.chance(0.5)
    dilations, before, after, places = [], [], [], []
    for dim, size, stride in zip(image, sizes, strides, strict=True):
        dilation = 1 if is_plain or rounds_up or least(dim) < 3 else d.pick(1, 1, 2, 3)
        span = (size - 1) * dilation + 1
        low, high = (size // 2 if is_centered else d.size(0, size - pools) for _ in range(2))
        if least(dim) + low + high < span:
            low = high = size - 1
        require(least(dim) + low + high >= span)
        count = (dim + (low + high - span + (stride - 1) * rounds_up)) // stride + 1
        if rounds_up:
            count = apply(np.minimum, count, (dim + (low - 1)) // stride + 1)
        dilations.append(dilation)
        before.append(low)
        after.append(high)
        places.append(count)
    attributes: dict[str, Any] = {"strides": strides, "dilations": dilations}
    attributes |= {"pads": before + after, "ceil_mode": 1 if rounds_up else None}
    return Window(sizes, attributes, tuple(places))


def draw_groups(d: Draft, channels: int) -> tuple[int, int]:
    """The number of groups, and of filters."""
    groups = d.pick(1, 1, 1, 1, channels, channels, divisor(d, channels))
    if groups == channels > 1:
        return groups, channels * d.pick(1, 1, 1, 2)
    return groups, d.pick(channels, groups * d.extent(70 // groups))


def _convolution(d: Draft) -> None:
    x = d.take(is_image)
    channels = most(x.shape[1])
    if d.chance(0.12):
        x = pad(d, x, list(range(2, x.rank)), "constant", d.pick(0, 0, 1))
    if weight := d.shared(lambda w: w.rank == x.rank and w.shape[1] == channels):
        groups, filters = 1, most(weight.shape[0])
        window = draw_window(d, x, [most(size) for size in weight.shape[2:]])
    else:
        (groups, filters), window = draw_groups(d, channels), draw_window(d, x)
    terms = channels // groups * prod(window.sizes)
    weight = weight or d.stored((filters, channels // groups, *window.sizes), fan_in=terms)
    y = product_of((x.shape[0], filters, *window.places), x, weight, terms)
    if groups == 1 and max(window.sizes) > 1 and max(window.attributes["strides"]) == 1:
        y = y.exactly(error=y.error + WINOGRAD_ROUNDINGS * ROUNDING * y.scale)
    bias = [d.operand((filters,))] if d.chance(0.6) else []
    y = d.add(
        "Conv", sum_of(y.shape, y, *bias), x, weight, *bias, group=groups, **window.attributes
    )
    if d.chance(0.25):
        y = batch_norm(d, y)
    if d.chance(0.3):
        activate(d, y)


def _transposed_convolution(d: Draft) -> None:
    x = d.take(lambda x: is_image(x) and x.rank < 5)
    channels, image = most(x.shape[1]), x.shape[2:]
    groups, filters = draw_groups(d, channels)
    sizes, strides = ([d.size(1, limit) for _ in image] for limit in (4, 2))
    pads = [d.size(0, (size - 1) // 2) for size in sizes * 2]
    places: list[Dim] = [
        (dim + -1) * strides[axis] + (sizes[axis] - sum(pads[axis :: len(image)]))
        for axis, dim in enumerate(image)
    ]
    terms = channels // groups * prod(sizes)
    weight = d.stored((channels, filters // groups, *sizes), fan_in=terms)
    y = product_of((x.shape[0], filters, *places), x, weight, terms)
    y = y.exactly(error=y.error + WINOGRAD_ROUNDINGS * ROUNDING * y.scale)
    d.add("ConvTranspose", y, x, weight, group=groups, strides=strides, pads=pads)


def pool(d: Draft, x: Value, operator: str) -> Value:
    window = draw_window(d, x, pools=True)
    y, attributes = x.exactly(shape=(*x.shape[:2], *window.places)), window.attributes
    if operator == "AveragePool":
        y, attributes = y.rounded(), attributes | {"count_include_pad": d.size(0, 1)}
    return d.add(operator, y, x, kernel_shape=window.sizes, **attributes)


def _pool(d: Draft) -> None:
    x = d.take(lambda x: 3 <= x.rank <= 5)
    if d.chance(0.75):
        pool(d, x, d.pick("MaxPool", "AveragePool"))
        return
    y = x.exactly(shape=(*x.shape[:2], *[1] * (x.rank - 2)))
    d.add(*d.pick(("GlobalMaxPool", y), ("GlobalAveragePool", y.rounded(gain=2))), x)


def _resize(d: Draft) -> None:
    """With powers of two, no position is rounded."""
    x = d.take(lambda x: x.rank == 4)
    factors = [1, 1, d.pick(1, 2, 2), d.pick(2, 2, 4)]
    y = x.exactly(shape=tuple(dim * factor for dim, factor in zip(x.shape, factors, strict=True)))
    mode, result = d.pick(("nearest", y), ("linear", y.rounded()))
    origin = d.pick("half_pixel", "asymmetric")
    scales = d.op("Constant", value_floats=[float(factor) for factor in factors])
    d.add("Resize", result, x, "", scales, mode=mode, coordinate_transformation_mode=origin)


LAYERS: dict[Layer, float] = {_convolution: 14, _transposed_convolution: 1, _pool: 5, _resize: 1}
