"""Compiles node tests in batches, each test a graph of the batch's binary, and runs them."""

import os
import re
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import onnx

from Conformance.cases import Case
from Harness import tools
from Harness.tensors import HALF_TOLERANCE, Array

BATCH_SIZE = 24
# The first input of these decides a size. That of all others is data.
WITHOUT_DATA = ("range", "constantofshape", "window", "melweight", "loop")
# Against the largest element, since a sum that cancels keeps the rounding of its terms.
FLOAT_ROUNDING = 1e-6


@dataclass(frozen=True)
class Outcome:
    """Both are empty for a pass."""

    refusal: str = ""
    fault: str = ""


def with_known_parameters(case: Case) -> Case:
    """Node tests feed shapes and axes as inputs. This holds them as constants, as models do."""
    model, feeds = onnx.ModelProto(), dict(case.feeds)
    model.CopyFrom(case.model)
    first = 0 if any(word in case.name for word in WITHOUT_DATA) else 1
    for value in model.graph.input[first:]:
        if value.name in feeds and feeds[value.name].ndim <= 1 and feeds[value.name].size <= 16:
            array = feeds.pop(value.name)
            model.graph.initializer.append(onnx.numpy_helper.from_array(array, value.name))
            model.graph.input.remove(value)
    return replace(case, model=model, feeds=feeds)


def save(case: Case, path: Path) -> None:
    """Each input gets the shape that it is fed, since --shape would speak to a whole batch."""
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    for value in model.graph.input:
        if value.name in case.feeds:
            element, shape = value.type.tensor_type.elem_type, case.feeds[value.name].shape
            value.type.CopyFrom(onnx.helper.make_tensor_type_proto(element, shape))
    onnx.save(model, path)


def compare(actual: Sequence[Array], case: Case) -> str:
    layouts = [[(array.dtype, array.shape) for array in side] for side in (actual, case.expected)]
    if layouts[0] != layouts[1]:
        return f"the outputs are {layouts[0]}, not {layouts[1]}"
    for got, wanted in zip(actual, case.expected, strict=True):
        right = got == wanted
        if wanted.dtype.kind == "f":
            rounding = HALF_TOLERANCE if wanted.dtype == np.float16 else FLOAT_ROUNDING
            largest = float(np.abs(wanted[np.isfinite(wanted)]).max(initial=1))
            right = np.isclose(
                got.astype(np.float64),
                wanted.astype(np.float64),
                rtol=max(case.tolerance, rounding),
                atol=min(rounding * largest, 1e-2),
                equal_nan=True,
            )
        if not right.all():
            return f"got {got[~right][:4]} where {wanted[~right][:4]} is right"
    return ""


def execute(binary: Path, graph: str, case: Case) -> Outcome:
    try:
        return Outcome(fault=compare(tools.run(binary, case.feeds, "--graph", graph), case))
    except tools.ToolError as error:
        return Outcome(fault=str(error))


def run_batch(batch: Sequence[Case]) -> dict[str, Outcome]:
    outcomes: dict[str, Outcome] = {}
    graphs, retried = {f"graph{at}": case for at, case in enumerate(batch)}, set()
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        for graph, case in graphs.items():
            save(case, folder / f"{graph}.onnx")
        while graphs:
            models = [f"{graph}.onnx" for graph in graphs]
            try:
                tools.call("compile", *models, "-o", "batch.inlay", "--verify-each", cwd=folder)
                break
            except tools.ToolError as error:
                message = str(error)
            refused = re.match(r"status 1,.*? cannot import '(\w+)\.onnx'", message)
            if not refused:
                # Each alone, so that the fault falls on the test that has it.
                if len(batch) == 1:
                    return {batch[0].name: Outcome(fault=message)}
                return {name: end for case in batch for name, end in run_batch([case]).items()}
            if (graph := refused[1]) in retried:
                outcomes[graphs.pop(graph).name] = Outcome(refusal=message)
            else:
                retried.add(graph)
                graphs[graph] = with_known_parameters(graphs[graph])
                save(graphs[graph], folder / f"{graph}.onnx")
        for graph, case in graphs.items():
            outcomes[case.name] = execute(folder / "batch.inlay", graph, case)
    return outcomes


def run_all(cases: Sequence[Case]) -> dict[str, Outcome]:
    batches = [cases[start : start + BATCH_SIZE] for start in range(0, len(cases), BATCH_SIZE)]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return {name: end for ends in pool.map(run_batch, batches) for name, end in ends.items()}
