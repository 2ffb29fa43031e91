"""The reference answer: ONNX Runtime, running each node as the file has it."""

from pathlib import Path

import numpy as np
import onnxruntime
from onnx.reference import ReferenceEvaluator

from Harness.tensors import Array, Feeds


def evaluate(model: Path | bytes, feeds: Feeds, log_level: int = 3) -> list[Array]:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    # Its products of bytes would saturate otherwise.
    options.add_session_config_entry("session.x64quantprecision", "1")
    options.log_severity_level = log_level
    session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    return list(session.run(None, feeds))


def try_to_evaluate(model: Path | bytes, feeds: Feeds) -> list[Array] | None:
    """None where the model does not fit these inputs."""
    errors = onnxruntime.capi.onnxruntime_pybind11_state
    try:
        return evaluate(model, feeds, log_level=4)
    except (errors.Fail, errors.InvalidArgument, errors.RuntimeException):
        return None


def evaluate_in_python(model: Path, feeds: Feeds) -> list[Array]:
    """ONNX's own reference implementation, for what ONNX Runtime lacks or gets wrong."""
    return [np.asarray(result) for result in ReferenceEvaluator(str(model)).run(None, feeds)]
