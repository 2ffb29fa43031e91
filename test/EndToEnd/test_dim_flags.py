"""The flags that a refusal offers for open dimensions, and flags that have no effect."""

import shlex

import numpy as np
import pytest

from Harness import sections, tflite, tools
from Harness.graph import Graph


def compile_with_pasted_flags(g, folder):
    """The symbols of the binary that a shell makes with the last line of the refusal."""
    words = [g.save(folder / "m.onnx"), "-o", folder / "m.inlay"]
    line = tools.call("compile", *words, status=1).stderr.splitlines()[-1]
    command = shlex.join(map(str, [tools.BIN / "inlay-compile", *words]))
    assert not tools.execute("sh", "-c", f"{command} {line}", cwd=folder).stderr
    return symbols(folder / "m.inlay")


def symbols(binary):
    listed = sections.inspect(binary)["graphs"][0]["symbols"]
    return {symbol["name"]: (symbol["lower"], symbol["upper"]) for symbol in listed}


def warnings(model, *flags):
    return tools.call("compile", model, "--stop-after=import", *flags).stderr.splitlines()


def test_pasted_ranges_suit_the_names(g, tmp_path):
    g.emit("Neg", g.input("batch_size", "sequence_length"))
    g.emit("Neg", g.input("batch_size", 2, "past_sequence_length", 4))
    g.emit("Neg", g.input("batch_size", "past_sequence_length + 1"))
    g.emit("Neg", g.input(None, 3, None, None, name="x:0"))
    assert compile_with_pasted_flags(g, tmp_path) == {
        "batch_size": (1, 8),
        "sequence_length": (1, 512),
        "past_sequence_length": (0, 512),
        "past_sequence_length + 1": (1, 1024),
        "x:0.0": (1, 8),
        "x:0.2": (1, 1024),
        "x:0.3": (1, 1024),
    }


def test_one_axis_parts_from_its_name(g, tmp_path):
    g.emit("Neg", g.input("n", "n", name="x"))
    flags = ["--dim=n=1:4", "--dim=x.1=2:9"]
    binary = tools.compile_model(g.save(tmp_path / "m.onnx"), tmp_path / "m.inlay", *flags)
    assert symbols(binary) == {"n": (1, 4), "x.1": (2, 9)}


def test_pasted_names_stay_text(g, tmp_path):
    names = ["it's", "-n", "@n", "a=b", "[a,b]", "$(touch x)", "größe", "two\nlines", "\x1b[2J"]
    for name in names:
        g.emit("Neg", g.input(name))
    assert set(compile_with_pasted_flags(g, tmp_path)) == set(names)
    assert not (tmp_path / "x").exists()


def test_pasted_ranges_keep_a_tensor_within_the_limits(g, tmp_path):
    g.emit("Neg", g.input(*"abcdef"))
    assert all(upper > 1 for _, upper in compile_with_pasted_flags(g, tmp_path).values())


@pytest.mark.parametrize(
    ("flag", "reason"),
    [
        ("n=1:4", "a --shape gives that dimension its size"),
        ("x.1=9", "a --shape gives that dimension its size"),
        ("*=1:9", "no open dimension is left for it"),
        ("spare=1:9", "no output needs that node"),
    ],
)
def test_a_flag_with_no_effect_gets_a_warning(g, tmp_path, flag, reason):
    g.emit("Neg", g.input("n", None, name="x"))
    g.op("Abs", "x", name="spare")
    assert warnings(g.save(tmp_path / "m.onnx"), "--shape=x=1:4x3", "--dim", flag) == [
        f"inlay-compile: warning: --dim '{flag.split('=')[0]}' has no effect: {reason}"
    ]


def test_a_flag_that_one_model_needs_gets_none(g, tmp_path):
    g.emit("Neg", g.input("n", name="x"))
    first = g.save(tmp_path / "first.onnx")
    other = Graph()
    other.emit("Neg", other.input("n", "m"))
    second = other.save(tmp_path / "second.onnx")
    assert not warnings(first, second, "--shape=x=1:4", "--dim=n=1:4", "--dim=*=2")


def test_tflite(tmp_path):
    m = tflite.Model().subgraph()
    m.emit("NEG", m.input(2, 3, 4, free=[0, 1]))
    m.emit("NEG", m.input(5, free=[0]))
    tflite.check(m, tmp_path, "--dim=*=1:3", "--dim=x0.1=2:7", "--shape=x2=5")
    assert symbols(tmp_path / "model.inlay") == {"x0.0": (1, 3), "x0.1": (2, 7)}
    (warning,) = warnings(tmp_path / "model.tflite", "--shape=x2=5", "--dim=x2.0=1:9")
    assert "--dim 'x2.0' has no effect" in warning
    m.feeds["x0"] = np.zeros((1, 3, 4), np.float32)
    tflite.check(m, tmp_path, "--dim=x0.1=2:7", "--shape=x2=5")
    assert symbols(tmp_path / "model.inlay") == {"x0.1": (2, 7)}
