"""Long and wide graphs compile and are right. docs/limits.md has how long that takes."""

import resource
import subprocess

import numpy as np
import pytest

from Harness import long_graphs, oracle, sections, tflite, tools
from Harness.exports import Export
from Harness.graph import Graph
from Harness.tensors import MODEL_TOLERANCE, differences

# Enough for an entry function in pieces, or where each node has its own code, for a few groups.
NODES = {"distinct_products": 20, "scaled_copies": 100, "borders": 1100, "wide_sum": 500}
NODES |= {"loop_body": 2200, "branches": 2400, "views": 2400, "wide_concat": 2200}


def build(name, nodes, path, seed=0):
    g = Graph(seed)
    long_graphs.BUILDERS[name](g, nodes)
    return Export(g.save(path), g.feeds({long_graphs.ROWS: 3})), long_graphs.flags(g)


@pytest.mark.parametrize("name", long_graphs.BUILDERS)
def test_graph(name, tmp_path):
    model, flags = build(name, NODES.get(name, 600), tmp_path / "model.onnx")
    binary = tools.compile_model(model.path, tmp_path / "model.inlay", *flags)
    assert not sections.faults(binary, model)


def test_tflite(tmp_path):
    tflite.check(long_graphs.tflite_layers(300), tmp_path)


@pytest.mark.parametrize("flags", [[], ["--portable"]])
def test_section(tmp_path, flags):
    base, tuned = (build("equal_products", 400, tmp_path / f"{n}.onnx", n)[0] for n in (0, 1))
    binary = tools.compile_model(base.path, tmp_path / "model.inlay", "--updatable=*")
    sections.check_becomes(binary, sections.make(binary, tuned.path, *flags), tuned)


@pytest.mark.parametrize("name", ["appends", "views", "constants"])
def test_stack_does_not_grow_with_the_graph(name, tmp_path):
    model, _ = build(name, 4000, tmp_path / "model.onnx")
    subprocess.run(
        [tools.BIN / "inlay-compile", model.path, "--stop-after=kernels", "-o", tmp_path / "ir"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_STACK, (1 << 20, 1 << 20)),
        check=True,
    )


def test_check_that_fails_in_a_late_piece_names_its_node(g, tmp_path):
    for _ in range(1100):
        g.emit("Neg", g.input(4))
    g.emit("Gather", g.input(4), g.given(np.array([4])), name="lookup")
    binary = tools.compile_model(g.save(tmp_path / "model.onnx"), tmp_path / "model.inlay")
    inputs = tools.save_inputs(g.feeds(), tmp_path)
    assert "lookup" in tools.call("run", binary, *inputs, "--output-dir", tmp_path, status=1).stderr


def test_many_operands(g, tmp_path):
    floats = [g.input(*g.pick([3, 5], [3, 1], [5], [])) for _ in range(47)]
    for operator in ("Sum", "Mean", "Max", "Min"):
        g.emit(operator, *floats)
    g.emit("Max", *(g.input(9, dtype=np.uint32, within=(0, 2**32)) for _ in range(17)))
    model = g.save(tmp_path / "model.onnx")
    actual = tools.run(tools.compile_model(model, tmp_path / "model.inlay"), g.feeds())
    assert not differences(actual, oracle.evaluate(model, g.feeds()), MODEL_TOLERANCE)


def test_many_tflite_operands(tmp_path):
    m = tflite.Model().subgraph()
    m.emit("ADD_N", *(m.input(3, 5) for _ in range(47)))
    tflite.check(m, tmp_path)
