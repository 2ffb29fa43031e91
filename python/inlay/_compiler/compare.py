"""Measures how far results lie apart, and finds the first node at which they do."""

import bisect
import math
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from .._tensors import Array
from .oracles import Feeds, Oracle, Value


def measure_error(ours: Array, theirs: Array) -> float:
    """The largest difference, over the largest expected value. NaNs and infinities must agree."""
    if ours.shape != theirs.shape:
        return math.inf
    if theirs.dtype.kind != "f" and np.array_equal(ours, theirs):
        return 0
    got, expected = ours.astype(np.longdouble), theirs.astype(np.longdouble)
    finite = np.isfinite(expected)
    if not np.array_equal(got[~finite], expected[~finite], equal_nan=True):
        return math.inf
    difference = np.abs(got[finite] - expected[finite]).max(initial=0)
    scale = np.abs(expected[finite]).max(initial=0) or 1
    return math.inf if np.isnan(difference) else float(difference / scale)


def find_first_difference(
    oracle: Oracle, feeds: Feeds, run_ours: Callable[[str], list[Array]], tolerance: float
) -> tuple[Value, float] | None:
    """`run_ours` compiles the model at a path, and runs it."""

    def measure(values: Sequence[Value]) -> list[float]:
        with tempfile.TemporaryDirectory(prefix="inlay-") as folder:
            path = oracle.expose(values, feeds, Path(folder))
            results = run_ours(path), oracle.prepare(path, feeds, 0, is_plain=True)()
        return list(map(measure_error, *(each[-len(values) :] for each in results)))

    values = oracle.list_values()
    if not values:
        return None
    for value, error in zip(values, measure(values), strict=True):
        if error > tolerance:
            return value, error
    # Outputs keep nodes from being fused, which may hide the cause. One at a time, most are fused.
    errors: dict[Value, float] = {}

    def differs(value: Value) -> bool:
        (errors[value],) = measure([value])
        return errors[value] > tolerance

    first = bisect.bisect_left(values, True, key=differs)
    return (values[first], errors[values[first]]) if first < len(values) else None
