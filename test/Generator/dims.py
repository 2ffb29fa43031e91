"""Dimensions that follow bounded symbols.

One is a table of its size for all values of the symbols. So the generator knows which shapes fit
with no algebra, and shares none of the compiler's mistakes in that.
"""

import operator
from collections.abc import Callable, Iterable
from functools import reduce
from typing import Any

import numpy as np

from Harness.tensors import Array

MOST_SYMBOLS = 3


class Varying:
    def __init__(self, table: Array) -> None:
        self.table = table

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Varying) and bool((self.table == other.table).all())

    def __add__(self, other: "Dim") -> "Dim":
        return apply(operator.add, self, other)

    def __mul__(self, other: "Dim") -> "Dim":
        return apply(operator.mul, self, other)

    def __floordiv__(self, other: "Dim") -> "Dim":
        return apply(operator.floordiv, self, other)

    __radd__ = __add__
    __rmul__ = __mul__


Dim = int | Varying
Shape = tuple[Dim, ...]


def symbol(number: int, low: int, high: int) -> Varying:
    """Each symbol runs along an axis of its own."""
    return Varying(np.arange(low, high + 1).reshape(-1, *[1] * (MOST_SYMBOLS - 1 - number)))


def apply(function: Callable[..., Any], *dims: Dim) -> Dim:
    table = np.asarray(function(*(dim.table if isinstance(dim, Varying) else dim for dim in dims)))
    return int(table.min()) if table.min() == table.max() else Varying(table)


def least(dim: Dim) -> int:
    return int(dim.table.min()) if isinstance(dim, Varying) else dim


def most(dim: Dim) -> int:
    return int(dim.table.max()) if isinstance(dim, Varying) else dim


def product(dims: Iterable[Dim]) -> Dim:
    one: Dim = 1
    return reduce(lambda total, dim: total * dim, dims, one)


def is_fixed(*dims: Dim) -> bool:
    return all(isinstance(dim, int) for dim in dims)


def with_axis(shape: Shape, axis: int, *dims: Dim) -> Shape:
    """The shape with `dims` in the place of one axis."""
    axis %= len(shape)
    return (*shape[:axis], *dims, *shape[axis + 1 :])


def broadcast(first: Shape, second: Shape) -> Shape | None:
    rank = max(len(first), len(second))
    pairs = list(zip(*((1,) * (rank - len(s)) + s for s in (first, second)), strict=True))
    if any(a != b and 1 not in (a, b) for a, b in pairs):
        return None
    return tuple(b if a == 1 else a for a, b in pairs)
