"""Small ONNX models from text, for the tests of the Python package."""

import sys
from pathlib import Path

import numpy as np
import onnx

from Harness import tools
from Harness.tensors import Array

W = np.arange(24, dtype=np.float32).reshape(8, 3)
X = np.arange(16, dtype=np.float32).reshape(2, 8)
# It ends only when it is stopped.
ENDLESS = """(int64 count, float[64] x) => (float[64] y) {
    y = Loop (count, "", x) <body = b (int64 i, bool c, float[64] v) => (bool d, float[64] w) {
        d = Identity (c)  w = Cos (v) }> }"""


def parse(graph: str, **weights: Array) -> onnx.ModelProto:
    header = '<ir_version: 10, opset_import: ["" : 20, "custom" : 1]> g '
    model = onnx.parser.parse_model(header + graph)
    model.graph.initializer.extend(onnx.numpy_helper.from_array(w, n) for n, w in weights.items())
    return model


def serialize(graph: str, **weights: Array) -> bytes:
    return bytes(parse(graph, **weights).SerializeToString())


def linear(weight: Array = W) -> bytes:
    return serialize("(float[rows,8] x) => (float[rows,3] y) { y = MatMul (x, w) }", w=weight)


def save(name: str, model: bytes) -> Path:
    Path(name).write_bytes(model)
    return Path(name).resolve()


def run_script(text: str, status: int = 0) -> str:
    """Runs Python in a process of its own, with this module's names, and returns its output."""
    start = "import inlay, os, signal, sys, threading, time\nfrom Harness.small_models import *\n"
    env = {"PYTHONPATH": str(tools.ROOT / "test")}
    result = tools.execute(sys.executable, "-c", start + text, status=status, env=env)
    return result.stdout + result.stderr
