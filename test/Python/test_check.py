"""inlay-check."""

import sys
from pathlib import Path

import numpy as np
import pytest

import inlay
from Harness import decoder, tflite, tools
from Harness.small_models import linear, save, serialize
from inlay._compiler.compare import measure_error

LAYERS = """(float[batch,16] x) => (float[batch,16] y) {
    [last] y = Tanh (b)  [first] a = Relu (x)  [layer] b = MatMul (a, w) }"""
WEIGHT = np.random.default_rng(0).standard_normal((16, 16), np.float32)


def check(*arguments, status=0):
    result = tools.execute(Path(sys.executable).with_name("inlay-check"), *arguments, status=status)
    assert "Traceback" not in result.stderr
    return result.stdout + result.stderr


@pytest.fixture
def model():
    return save("base.onnx", serialize(LAYERS, w=WEIGHT))


def test_a_right_model(model):
    report = check(model, "--size=batch=3")
    assert "y       [3, 16]" in report and "ONNX Runtime" in report and "agree" in report
    assert "[5, 16]" in check(model, "--dim", "batch=1:5")
    np.save("x.npy", np.ones((7, 16), np.float32))
    assert "[7, 16]" in check(model, "--input", "x=x.npy")


def test_narrow_weights_name_their_node(model):
    assert "'layer' (MatMul)" in check(model, "--weights", "int8", "--tolerance=1e-5", status=1)
    check(model, "--weights", "int8", "--tolerance=0.1")


def test_tflite():
    graph = tflite.Model().subgraph()
    first = graph.emit("ABS", graph.input(2, 32, free=[0]))
    graph.emit("TANH", graph.emit("FULLY_CONNECTED", first, graph.weight(16, 32), None))
    model = graph.model.save(Path("model.tflite"))
    assert "LiteRT" in check(model)
    assert "(FULLY_CONNECTED)" in check(model, "--weights=bf16", "--tolerance=1e-5", status=1)


def test_sections(model):
    tuned = save("tuned.onnx", serialize(LAYERS, w=-WEIGHT))
    check(model, "--updatable=w", "--section", tuned)
    inlay.compile(model, "base.inlay", dims={"batch": (1, 4)}, updatable="w")
    inlay.make_section("base.inlay", tuned, "tuned.section")
    check(tuned, "--binary=base.inlay", "--section=tuned.section")
    wrong = check(model, "--binary=base.inlay", "--section=tuned.section", status=1)
    assert "the section has other weights" in wrong
    np.savez("tuned.npz", w=-WEIGHT)
    assert "--tuned" in check(model, "--updatable=w", "--section=tuned.npz", status=1)
    check(model, "--updatable=w", "--section=tuned.npz", "--tuned", tuned)


def test_state():
    model = decoder.export(Path("net.onnx"), decoder.parameters(0))
    flags = ["--dim=seq=1:8", "--dim=past=0:31", "--dim=total=past+seq", decoder.STATE]
    assert "[1, 8, 50]" in check(model, *flags)
    assert "part at the node" in check(model, *flags, "--weights=int8", status=1)


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        (["--fast"], 2, "--fast"),
        (["--tolerance=nan"], 2, "--tolerance"),
        (["-o", "m.inlay"], 2, "writes no file"),
        (["--dim=other=1"], 1, "'other'"),
        (["--size=other=1"], 1, "choose from 'rows'"),
        (["--input=z=m.onnx"], 1, "no input 'z'"),
        (["--input=x=m.onnx"], 1, "no .npy"),
        (["--input=x=absent.npy"], 1, "absent.npy"),
    ],
)
def test_wrong_calls(flags, status, message):
    assert message in check(save("m.onnx", linear()), *flags, status=status)


@pytest.mark.parametrize(
    ("ours", "theirs", "error"),
    [
        ([1, 3.0], [1, 4.0], 0.25),
        ([np.nan, np.inf, 1], [np.nan, np.inf, 1], 0),
        ([np.nan], [1.0], np.inf),
        ([1.0], [np.nan], np.inf),
        ([1.0], [[1.0]], np.inf),
        ([True], [False], 1),
        ([], [], 0),
    ],
)
def test_the_measure_of_error(ours, theirs, error):
    assert measure_error(np.array(ours), np.array(theirs)) == error
