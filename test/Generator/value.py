"""What the generator knows of a tensor: enough to keep a graph valid and well conditioned."""

from dataclasses import dataclass, replace
from math import hypot
from typing import Any

import numpy as np

from Generator.dims import Shape, most, product

Type = type[np.generic]
FLOAT: Type = np.float32
INTEGERS: tuple[Type, ...] = (np.int32, np.int64, np.int8, np.uint8)
ALL_TYPES: tuple[Type, ...] = (FLOAT, np.float16, np.float64, np.bool_, *INTEGERS)

# What one operator adds to the error, for each unit of its result's scale.
ROUNDING = 2e-7


@dataclass(frozen=True, eq=False)
class Value:
    shape: Shape
    dtype: Type = FLOAT
    # About the size of its elements.
    scale: float = 1
    # About how far two right implementations lie apart. Only a value with none may meet an operator
    # that jumps, such as a comparison or a rounding.
    error: float = 0
    # It is 8-bit integers times a power of two, so sums of products of such values are exact.
    is_dequantized: bool = False
    name: str = ""

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def elements(self) -> int:
        return most(product(self.shape))

    def exactly(self, **changes: Any) -> "Value":
        """The result of an operator that does not round."""
        return replace(self, **{"is_dequantized": False, **changes})

    def rounded(
        self, shape: Shape | None = None, scale: float | None = None, gain: float = 1
    ) -> "Value":
        """The result of an operator that rounds, and multiplies its operand's error by `gain`."""
        scale = self.scale if scale is None else scale
        error = self.error * gain + ROUNDING * scale if np.dtype(self.dtype).kind == "f" else 0
        return self.exactly(shape=self.shape if shape is None else shape, scale=scale, error=error)


def either(shape: Shape, *values: Value) -> Value:
    """A tensor whose elements are taken from these."""
    scale, error = max(x.scale for x in values), max(x.error for x in values)
    return Value(shape, values[0].dtype, scale, error)


def sum_of(shape: Shape, *values: Value) -> Value:
    scale, error = hypot(*(x.scale for x in values)), hypot(*(x.error for x in values))
    return Value(shape, values[0].dtype, error=error).rounded(scale=scale)


def product_of(shape: Shape, first: Value, second: Value, terms: int = 1) -> Value:
    """Each element is a sum of `terms` products."""
    error = (first.error * second.scale + second.error * first.scale) * terms**0.5
    scale = first.scale * second.scale * terms**0.5
    # A long sum rounds many times.
    error += ROUNDING * scale * terms**0.25
    return Value(shape, first.dtype, error=error).rounded(scale=scale)
