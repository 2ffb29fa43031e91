"""A graph while it is drawn: its values, and the choice of operands for the next layer."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from math import ceil, log2, prod
from typing import Any

import numpy as np
from onnx import TensorProto

from Generator import dims
from Generator.dims import Dim, Shape, Varying, broadcast, is_fixed, most, product
from Generator.value import FLOAT, Type, Value
from Harness.graph import Graph
from Harness.tensors import MODEL_TOLERANCE, Array, random_array

# No layer is drawn whose estimated error would pass this.
MOST_ERROR = MODEL_TOLERANCE / 5
# A larger value feeds no further layer.
MOST_ELEMENTS, MOST_RANK, MOST_SCALE = 40_000, 6, 1e4
# The names of updatable weights start with this.
UPDATABLE = "tuned"

# A list becomes a constant of int64, and a float one of float32.
Operand = Value | str | list[int] | float
Layer = Callable[["Draft"], object]


class UnfitError(Exception):
    """The layer does not suit the values at hand. The nodes that it has added stay."""


def require(condition: object) -> None:
    if not condition:
        raise UnfitError


class Draft(Graph):
    """Drafts of one seed differ only in their updatable weights, which follow `tuning` too."""

    def __init__(
        self, seed: int, layers: dict[Layer, float], is_updatable: bool, tuning: int
    ) -> None:
        super().__init__(seed, opset=23)
        self.seed, self._layers, self._tuning = seed, layers, tuning
        self._updatable_share = self.pick(0.4, 0.8, 1.0) * is_updatable
        self._weight_count = 0
        self.values: list[Value] = []
        self.weights: list[Value] = []
        self.used: set[str] = set()
        self.results: list[Value] = []
        self.bounded: dict[str, Varying] = {}
        # How many bodies of loops and branches are open.
        self.depth = 0

    def has_updatable_weights(self) -> bool:
        return any(name.startswith(UPDATABLE) for name in self.used)

    def grow(self, count: int) -> None:
        """Adds this many layers."""
        odds = np.array(list(self._layers.values()))
        while count:
            layer = list(self._layers)[self.random.choice(len(odds), p=odds / odds.sum())]
            with suppress(UnfitError):
                layer(self)
                count -= 1

    def chance(self, probability: float) -> bool:
        return bool(self.random.random() < probability)

    def extent(self, limit: int = 130) -> int:
        """A size, often one beside a whole number of vectors."""
        beside = self.pick(8, 16, 16, 32, 48, 64, 128) + self.pick(-1, 0, 0, 1)
        size = self.pick(self.size(1, 4), self.size(2, 8), self.size(5, 24), beside)
        return size if size <= limit else self.size(1, max(limit, 1))

    def axis(self, x: Value) -> int:
        """Counted from either end, and often the last."""
        return -1 if self.chance(0.25) else self.size(-x.rank, x.rank - 1)

    def axes(self, x: Value) -> list[int]:
        return self.order(x.rank)[: self.pick(1, self.size(1, x.rank))]

    def order(self, count: int) -> list[int]:
        return [int(index) for index in self.random.permutation(count)]

    def bound(self, low: int, high: int) -> Varying:
        """A new symbolic dimension."""
        require(len(self.bounded) < dims.MOST_SYMBOLS)
        symbol = dims.symbol(len(self.bounded), low, high)
        self.bounded[f"size{self.seed}_{len(self.bounded)}"] = symbol
        return symbol

    def ops(self, operator: str, results: int, *operands: str, **attributes: Any) -> list[str]:
        # A value that only gives its shape is not read, but should be checked all the same.
        if operator != "Shape":
            self.used.update(operands)
        return super().ops(operator, results, *operands, **attributes)

    def add_all(
        self, operator: str, results: Sequence[Value], *operands: Operand, **attributes: Any
    ) -> list[Value]:
        require(all(x.error <= MOST_ERROR and x.rank <= MOST_RANK for x in results))
        require(all(x.elements <= 4 * MOST_ELEMENTS for x in results))
        made = self.ops(operator, len(results), *map(self._name, operands), **attributes)
        values = [replace(x, name=name) for x, name in zip(results, made, strict=True)]
        self.values += values
        return values

    def add(self, operator: str, result: Value, *operands: Operand, **attributes: Any) -> Value:
        """Adds a node, whose result is as `result` describes it."""
        return self.add_all(operator, [result], *operands, **attributes)[0]

    def _name(self, operand: Operand) -> str:
        if isinstance(operand, Value | str):
            return operand if isinstance(operand, str) else operand.name
        return self.constant(operand, np.int64 if isinstance(operand, list) else FLOAT)

    def spell(self, shape: Shape) -> str:
        """The shape as a tensor, with its varying sizes read from values that have them."""
        if is_fixed(*shape):
            return self.constant([most(dim) for dim in shape], np.int64)
        parts = []
        for dim in shape:
            if isinstance(dim, int):
                parts.append(self.constant([dim]))
                continue
            owners = [x for x in self.values if dim in x.shape]
            require(owners)
            owner = self.pick(*owners)
            index = self.constant([owner.shape.index(dim)])
            parts.append(self.op("Gather", self.op("Shape", owner.name), index))
        return self.op("Concat", *parts, axis=0)

    def can_feed(self, shape: Shape) -> bool:
        return not self.depth and all(is_fixed(n) or n in self.bounded.values() for n in shape)

    def fed(
        self, shape: Shape, dtype: Type = FLOAT, within: tuple[int, int] | None = None
    ) -> Value:
        """A new input."""
        require(self.can_feed(shape))
        names, symbols = list(self.bounded), list(self.bounded.values())
        sizes = [n if isinstance(n, int) else names[symbols.index(n)] for n in shape]
        name = self.input(*sizes, dtype=dtype, within=within)
        return Value(shape, dtype, _usual_scale(dtype), name=name)

    def learned(self, draw: Callable[[np.random.Generator], Array], scale: float = 1) -> Value:
        """A new weight, which may be updatable."""
        self._weight_count += 1
        array = draw(np.random.default_rng([self.seed, self._weight_count, 0]))
        name = ""
        if self.chance(self._updatable_share) and array.size > 1:
            # Graphs in one binary would share the weights that have one name.
            name = f"{UPDATABLE}{self.seed}_{self._weight_count}"
            array = draw(np.random.default_rng([self.seed, self._weight_count, self._tuning]))
        name = self.constant(array, array.dtype, name)
        return Value(array.shape, array.dtype.type, scale, name=name)

    def stored(self, shape: Shape, dtype: Type = FLOAT, fan_in: int = 1) -> Value:
        """A weight that keeps a sum of `fan_in` products near one. Other layers may share it."""
        sizes = [most(dim) for dim in shape]
        require(is_fixed(*shape) and prod(sizes) <= 8 * MOST_ELEMENTS)
        if dtype != FLOAT:
            name = self.constant(random_array(self.random, sizes, dtype), dtype)
            return Value(shape, dtype, _usual_scale(dtype), name=name)
        # The compiler stores a matrix in 16 bits if they hold it.
        form = self.pick(*["float"] * 7, "half", "bfloat", "widened")

        def draw(random: np.random.Generator) -> Array:
            array = np.asarray(random_array(random, sizes) / fan_in**0.5, FLOAT)
            if form == "bfloat":
                return np.asarray(array.view(np.uint32) & np.uint32(0xFFFF0000)).view(FLOAT)
            halves = array.astype(np.float16)
            return {"float": array, "half": halves.astype(FLOAT), "widened": halves}[form]

        weight = self.learned(draw, fan_in**-0.5)
        if form == "widened":
            name = self.op("Cast", weight.name, to=TensorProto.FLOAT)
            weight = weight.exactly(dtype=FLOAT, name=name)
        self.weights.append(weight)
        return weight

    def shared(self, fits: Callable[[Value], object]) -> Value | None:
        """At times, a weight that an earlier layer has."""
        found = [weight for weight in self.weights if fits(weight)]
        return self.pick(*found) if found and self.chance(0.5) else None

    def candidates(self, fits: Callable[[Value], object], dtypes: Sequence[Type]) -> list[Value]:
        usable = (x for x in self.values if x.dtype in dtypes and x.scale <= MOST_SCALE)
        return [x for x in usable if x.elements <= MOST_ELEMENTS and fits(x)]

    def take(
        self, fits: Callable[[Value], object] = lambda _: True, dtypes: Sequence[Type] = (FLOAT,)
    ) -> Value:
        """The main operand of a layer: most often the latest value that fits."""
        found = self.candidates(fits, dtypes)
        require(found)
        return self.tame(found[-1] if self.chance(0.7) else self.pick(*found))

    def tame(self, x: Value) -> Value:
        """Brings large floats near one, by a power of two, which does not round."""
        if x.dtype != FLOAT or x.scale <= 3:
            return x
        return self.times_power_of_two(x, -ceil(log2(x.scale / 2)))

    def times_power_of_two(self, x: Value, exponent: int) -> Value:
        factor = 2.0**exponent
        return self.add("Mul", x.exactly(scale=x.scale * factor, error=x.error * factor), x, factor)

    def operand(self, shape: Shape, dtype: Type = FLOAT, exact: bool = False) -> Value:
        """A value of this very shape: an earlier one, an input or a weight."""
        found = self.candidates(lambda x: x.shape == shape and not (exact and x.error), [dtype])
        if found and (self.chance(0.6) or not (is_fixed(*shape) or self.can_feed(shape))):
            return self.tame(self.pick(*found))
        require(most(product(shape)) <= MOST_ELEMENTS)
        if is_fixed(*shape) and (self.depth or self.chance(0.6)):
            weight = self.shared(lambda w: w.shape == shape and w.dtype == dtype)
            return weight or self.stored(shape, dtype)
        if len(shape) < 2 or self.chance(0.75):
            return self.fed(shape, dtype)
        order = self.order(len(shape))
        x = self.fed(tuple(shape[order.index(axis)] for axis in range(len(shape))), dtype)
        return self.add("Transpose", x.exactly(shape=shape), x, perm=order)

    def narrowed(self, shape: Shape) -> Shape:
        """A shape that broadcasts to this one, and that a new input or weight can have."""
        kept = self.pick(range(len(shape)), self.order(len(shape))[: self.size(0, 2)])
        narrow: list[Dim] = [
            dim if axis in kept and (is_fixed(dim) or self.can_feed((dim,))) else 1
            for axis, dim in enumerate(shape)
        ]
        while narrow and narrow[0] == 1 and self.chance(0.7):
            narrow.pop(0)
        return tuple(narrow)

    def partner(self, x: Value, dtype: Type | None = None, exact: bool = False) -> Value:
        """The other operand of an elementwise operator. Either may be broadcast."""
        dtype = dtype or x.dtype

        def fits(other: Value) -> bool:
            both = broadcast(x.shape, other.shape)
            is_small = both is not None and most(product(both)) <= MOST_ELEMENTS
            return is_small and not (exact and other.error) and (other is not x or self.chance(0.2))

        if (found := self.candidates(fits, [dtype])) and self.chance(0.55):
            return self.tame(self.pick(*found))
        shape = x.shape
        if x.elements < MOST_ELEMENTS / 20 and self.chance(0.15):
            shape = tuple(self.size(2, 4) if dim == 1 else dim for dim in shape)
        return self.operand(self.narrowed(shape), dtype, exact)


def joint_shape(*values: Value) -> Shape:
    shape: Shape = ()
    for x in values:
        wider = broadcast(shape, x.shape)
        if wider is None:
            raise UnfitError
        shape = wider
    return shape


def _usual_scale(dtype: Type) -> float:
    return 60 if np.dtype(dtype).kind in "iu" else 1
