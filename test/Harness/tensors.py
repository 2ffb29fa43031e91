"""Makes seeded tensors, and compares results element by element."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]
Feeds = dict[str, Array]

# For whole networks, in which rounding adds up over many layers.
MODEL_TOLERANCE = 1e-4
# Two units in the last place.
HALF_TOLERANCE = 2e-3


def random_array(
    random: np.random.Generator,
    shape: Sequence[int],
    dtype: DTypeLike = np.float32,
    within: tuple[float, float] | None = None,
) -> Array:
    """Uniform in [low, high) if `within` is given; else normal floats, or small integers."""
    kind = np.dtype(dtype).kind
    if kind == "f":
        values = random.uniform(*within, shape) if within else random.standard_normal(shape)
        return np.asarray(values, dtype)
    low, high = within or {"b": (0, 2), "u": (0, 100), "i": (-100, 100)}[kind]
    return np.asarray(random.integers(int(low), int(high), shape), dtype)


def difference(actual: Array, expected: Array, tolerance: float) -> str | None:
    """Says how two tensors differ, or returns None.

    A float may be off by `tolerance` times the sum of its own size and the tensor's scale, since a
    sum that cancels keeps the rounding of its terms. The scale is the largest finite element, held
    within [1, 16] so that one huge element excuses no other. All else must be equal.
    """
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        return f"is {actual.dtype}{list(actual.shape)}, not {expected.dtype}{list(expected.shape)}"
    if expected.dtype.kind == "f":
        if tolerance and expected.dtype == np.float16:
            tolerance = HALF_TOLERANCE
        got, wanted = actual.astype(np.float64), expected.astype(np.float64)
        scale = min(float(np.abs(wanted[np.isfinite(wanted)]).max(initial=1)), 16)
        right = np.isclose(got, wanted, rtol=tolerance, atol=tolerance * scale, equal_nan=True)
    else:
        right = actual == expected
    if right.all():
        return None
    wrong = np.argwhere(~right)
    first = tuple(wrong[0])
    return (
        f"{len(wrong)} of {expected.size} elements of {list(expected.shape)} differ, from "
        f"{wrong[0].tolist()} to {wrong[-1].tolist()}; the first is {actual[first]}, "
        f"not {expected[first]}"
    )


def differences(
    actual: Sequence[Array],
    expected: Sequence[Array],
    tolerance: float,
    labels: Sequence[str] = (),
) -> list[str]:
    """One message for each output that is wrong."""
    if len(actual) != len(expected):
        return [f"there are {len(actual)} outputs, not {len(expected)}"]
    return [
        f"output {index}: {message}" + (f"\n    {labels[index]}" if labels else "")
        for index, pair in enumerate(zip(actual, expected, strict=True))
        if (message := difference(*pair, tolerance))
    ]


def distance(actual: Array, expected: Array) -> float:
    """The length of the difference, over that of the expected values."""
    return float(np.linalg.norm(actual - expected) / np.linalg.norm(expected))
