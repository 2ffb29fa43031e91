"""Times one engine on one model. Each timing has a process of its own, so that no engine's idle
threads spin during another's turn."""

import json
import multiprocessing
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from Harness import tools
from Harness.tensors import Feeds

Execution = Callable[[], object]


@dataclass(frozen=True)
class Workload:
    model: Path
    binary: Path
    feeds: Feeds
    symbols: dict[str, int]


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


def _openvino(work: Workload, threads: int) -> Execution:
    import openvino

    core = openvino.Core()
    network = core.read_model(work.model)
    network.reshape({name: list(array.shape) for name, array in work.feeds.items()})
    core.set_property(
        "CPU",
        {
            # It would otherwise use bf16 where the CPU has it, and one thread for each real core.
            "INFERENCE_PRECISION_HINT": "f32",
            "ENABLE_HYPER_THREADING": True,
            "INFERENCE_NUM_THREADS": threads,
            "PERFORMANCE_HINT": "LATENCY",
        },
    )
    request = core.compile_model(network, "CPU").create_infer_request()
    return lambda: request.infer(work.feeds, share_inputs=True, share_outputs=True)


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

    def execute() -> None:
        for index, array in inputs.items():
            interpreter.set_tensor(index, array)
        interpreter.invoke()

    return execute


PEERS = {"ONNX Runtime": _onnxruntime, "OpenVINO": _openvino, "LiteRT": _litert}
ENGINES = ["Inlay", *PEERS]


def engines_for(model: Path) -> list[str]:
    """Those that read the model's format."""
    return [e for e in ENGINES if e != ("ONNX Runtime" if model.suffix == ".tflite" else "LiteRT")]


def _measure(engine: str, work: Workload, threads: int) -> float:
    if engine == "Inlay":
        flags = [*tools.save_inputs(work.feeds, work.binary.parent), "--threads", threads, "--json"]

        def median(count: int) -> float:
            report = tools.call("run", work.binary, *flags, "--repeat", count).stdout
            return float(json.loads(report)["median_ms"])
    else:
        execute = PEERS[engine](work, threads)

        def median(count: int) -> float:
            times = []
            for _ in range(count):
                start = time.perf_counter()
                execute()
                times.append(1000 * (time.perf_counter() - start))
            return statistics.median(times)

    return median(_repeats(median(3)))


def median_ms(engine: str, work: Workload, threads: int) -> float:
    """The median time of an execution, after three that warm up."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_measure, engine, work, threads).result()
