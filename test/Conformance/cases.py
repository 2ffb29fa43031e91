"""The node tests that come with the onnx package, and the refusals that are expected."""

import functools
import tomllib
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx.backend.test.case.node import collect_testcases

from Harness.tensors import Array, Feeds

# Their results are random, or they are not inference.
LEFT_OUT = ("bernoulli", "random", "training")


@dataclass(frozen=True)
class Case:
    name: str
    model: onnx.ModelProto
    feeds: Feeds
    expected: list[Array]
    tolerance: float


@dataclass(frozen=True)
class Refusal:
    reason: str
    # A part of the compiler's message.
    message: str


def as_array(value: Any) -> Array | None:
    """None for what is not a tensor of NumPy's own numbers."""
    if isinstance(value, onnx.TensorProto):
        value = onnx.numpy_helper.to_array(value)
    if not isinstance(value, np.ndarray | np.generic):
        return None
    return np.asarray(value) if value.dtype.kind in "biuf" and value.dtype.isbuiltin == 1 else None


@functools.cache
def load_cases() -> dict[str, Case]:
    with warnings.catch_warnings():
        # The tests of overflow and of special values work out their own results.
        warnings.simplefilter("ignore")
        tests = collect_testcases()
    cases = {}
    for test in tests:
        assert test.model and test.data_sets
        graph, (inputs, outputs) = test.model.graph, test.data_sets[0]
        arrays = [array for value in (*inputs, *outputs) if (array := as_array(value)) is not None]
        if (
            len(arrays) == len(inputs) + len(outputs)
            and all(value.type.HasField("tensor_type") for value in (*graph.input, *graph.output))
            and not any(node.domain for node in graph.node)
            and not any(word in test.name for word in LEFT_OUT)
        ):
            name = test.name.removeprefix("test_")
            feeds = {value.name: arrays[at] for at, value in enumerate(graph.input[: len(inputs)])}
            cases[name] = Case(name, test.model, feeds, arrays[len(inputs) :], test.rtol)
    return dict(sorted(cases.items()))


@functools.cache
def load_refusals() -> dict[str, Refusal]:
    groups = tomllib.loads(Path(__file__).with_name("refusals.toml").read_text())["refusal"]
    return {
        name: Refusal(group["reason"], group["message"])
        for group in groups
        for name in group["tests"]
    }
