"""Times one engine on one model. Each timing has a process of its own, so that no engine's idle
threads spin during another's turn."""

import json
import multiprocessing
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from Harness import tools
from Harness.tensors import Array, Feeds

Execution = Callable[[], list[Array]]
T = TypeVar("T")


class WrongAnswerError(Exception):
    """Inlay disagrees with the oracle, so its time would mean nothing."""


@dataclass(frozen=True)
class Workload:
    model: Path
    # For each of Inlay's engines.
    binaries: dict[str, Path]
    feeds: Feeds
    symbols: dict[str, int]
    expected: list[Array]


class Result(NamedTuple):
    ms: float
    error: float


def measure_error(actual: list[Array], expected: list[Array]) -> float:
    """The worst output's distance from its right values, over their spread."""
    errors = []
    for got, wanted in zip(actual, expected, strict=True):
        spread = np.linalg.norm(wanted - wanted.mean(dtype=np.float64)) or 1
        errors.append(np.linalg.norm(got.astype(np.float64) - wanted) / spread)
    return float(np.max(errors))


def _repeats(trial_ms: float) -> int:
    """How many executions fill about a second."""
    return min(max(round(1000 / max(trial_ms, 1e-3)), 5), 10_000)


def _onnxruntime(work: Workload, threads: int) -> Execution:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    # Inlay knows the shapes ahead of time, so the peers are told them too.
    for name, size in work.symbols.items():
        options.add_free_dimension_override_by_name(name, size)
    session = onnxruntime.InferenceSession(work.model, options, ["CPUExecutionProvider"])
    return lambda: session.run(None, work.feeds)


def _openvino(work: Workload, threads: int, **settings: str) -> Execution:
    import openvino

    core = openvino.Core()
    network = core.read_model(work.model)
    network.reshape({name: list(array.shape) for name, array in work.feeds.items()})
    core.set_property(
        "CPU",
        {
            **settings,
            # It would otherwise use one thread for each real core.
            "ENABLE_HYPER_THREADING": True,
            "INFERENCE_NUM_THREADS": threads,
            "PERFORMANCE_HINT": "LATENCY",
        },
    )
    request = core.compile_model(network, "CPU").create_infer_request()
    return lambda: list(request.infer(work.feeds, share_inputs=True, share_outputs=True).values())


def _litert(work: Workload, threads: int) -> Execution:
    from ai_edge_litert.interpreter import Interpreter

    # Its default delegate is XNNPACK.
    interpreter = Interpreter(str(work.model), num_threads=threads)
    inputs = {
        entry["index"]: work.feeds[entry["name"]] for entry in interpreter.get_input_details()
    }
    for index, array in inputs.items():
        interpreter.resize_tensor_input(index, array.shape)
    interpreter.allocate_tensors()

    outputs = [entry["index"] for entry in interpreter.get_output_details()]

    def execute() -> list[Array]:
        for index, array in inputs.items():
            interpreter.set_tensor(index, array)
        interpreter.invoke()
        return [interpreter.get_tensor(index) for index in outputs]

    return execute


PEERS: dict[str, Callable[[Workload, int], Execution]] = {
    "ONNX Runtime": _onnxruntime,
    "OpenVINO f32": partial(_openvino, INFERENCE_PRECISION_HINT="f32"),
    "OpenVINO": _openvino,
    "LiteRT": _litert,
}
# The flags of Inlay's engines.
OURS = {"Inlay f32": [], "Inlay int16": ["--activations=int16"]}
# In each race, Inlay comes first.
IN_F32, BY_DEFAULT = "All in f32", "Each at its fastest default"
RACES = {
    IN_F32: ["Inlay f32", "ONNX Runtime", "OpenVINO f32", "LiteRT"],
    BY_DEFAULT: ["Inlay int16", "ONNX Runtime", "OpenVINO", "LiteRT"],
}


def reads(engine: str, model: Path) -> bool:
    return engine != ("ONNX Runtime" if model.suffix == ".tflite" else "LiteRT")


def _measure(engine: str, work: Workload, threads: int) -> Result:
    if binary := work.binaries.get(engine):
        outputs = tools.run(binary, work.feeds, "--threads", threads)
        flags = [*tools.save_inputs(work.feeds, binary.parent), "--threads", threads, "--json"]

        def median(count: int) -> float:
            report = tools.call("run", binary, *flags, "--repeat", count).stdout
            return float(json.loads(report)["median_ms"])
    else:
        execute = PEERS[engine](work, threads)
        outputs = [np.array(output) for output in execute()]

        def median(count: int) -> float:
            times = []
            for _ in range(count):
                start = time.perf_counter()
                execute()
                times.append(1000 * (time.perf_counter() - start))
            return statistics.median(times)

    return Result(median(_repeats(median(3))), measure_error(outputs, work.expected))


def call_in_new_process(function: Callable[..., T], *arguments: object) -> T:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def measure(engine: str, work: Workload, threads: int) -> Result:
    """The median time of an execution, after a few that warm up."""
    return call_in_new_process(_measure, engine, work, threads)
