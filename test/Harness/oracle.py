"""The reference answer: ONNX Runtime, running each node as the file has it."""

from pathlib import Path

import numpy as np
import onnxruntime
from onnx.reference import ReferenceEvaluator

from Harness.tensors import Array, Feeds


def evaluate(model: Path, feeds: Feeds) -> list[Array]:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    # Its products of bytes would saturate otherwise.
    options.add_session_config_entry("session.x64quantprecision", "1")
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    return list(session.run(None, feeds))


def evaluate_in_python(model: Path, feeds: Feeds) -> list[Array]:
    """ONNX's own reference implementation, for what ONNX Runtime lacks or gets wrong."""
    return [np.asarray(result) for result in ReferenceEvaluator(str(model)).run(None, feeds)]
