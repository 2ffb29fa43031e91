"""Files whose nodes are out of order, or are of no use, are the same model as tidy ones."""

import resource
import subprocess

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from Harness import sections, tools
from Harness.exports import Export

TEXT = """
    <ir_version: 9, opset_import: ["" : 20, "local" : 1]>
    test (float[2,4] x, bool c) => (float[2,4] y) <int64 three = {3}> {
      a = MatMul (x, first)
      scale = Sigmoid (a)
      b = local.Block (a, second)
      d = Loop (three, "", b) <body = step (int64 i, bool on, float[2,4] h)
                                      => (bool on, float[2,4] next) {
        scaled = Mul (h, scale)
        next = If (c) <then_branch = t () => (float[2,4] v) { u = Sub (scaled, a) v = Tanh (u) },
                       else_branch = e () => (float[2,4] w) { w = Identity (h) }>
      }>
      y = Neg (d)
    }
    <domain: "local", opset_import: ["" : 20]>
    Block (p, q) => (s) { r = MatMul (p, q) s = Add (r, p) }"""
FEEDS = {"x": np.linspace(-1, 1, 8, dtype=np.float32).reshape(2, 4), "c": np.array(True)}


def disorder(body):
    """Reverses the nodes at each depth, among nodes that could not be compiled."""
    nodes = list(body.node)
    for attribute in (a for node in nodes for a in node.attribute if a.HasField("g")):
        disorder(attribute.g)
    value = nodes[0].output[0]
    nodes.insert(
        1, helper.make_node("Cast", [value], [f"{value}_text"], to=onnx.TensorProto.STRING)
    )
    nodes.insert(2, helper.make_node("Log", [f"{value}_text"], [f"{value}_log"], domain="other"))
    copies = [onnx.NodeProto.FromString(node.SerializeToString()) for node in nodes[::-1]]
    del body.node[:]
    body.node.extend(copies)


def write(path, seed, is_tidy):
    model, random = onnx.parser.parse_model(TEXT), np.random.default_rng(seed)
    for name in ("first", "second"):
        weight = random.normal(size=(4, 4)).astype(np.float32)
        model.graph.initializer.append(numpy_helper.from_array(weight, name))
    if not is_tidy:
        model.opset_import.extend(helper.make_opsetid(name, 99) for name in ("other", "ai.onnx.ml"))
        for body in (model.graph, *model.functions):
            disorder(body)
    onnx.save(model, path)
    return Export(path, FEEDS)


@pytest.mark.parametrize("is_tidy", [True, False])
def test_either_form_updates_the_other(tmp_path, is_tidy):
    base = write(tmp_path / "base.onnx", 0, is_tidy)
    binary = tools.compile_model(base.path, tmp_path / "m.inlay", "--updatable=*", "--verify-each")
    assert not sections.faults(binary, write(tmp_path / "tidy.onnx", 0, True))
    section = sections.make(binary, write(tmp_path / "tuned.onnx", 1, not is_tidy).path)
    sections.check_becomes(binary, section, write(tmp_path / "tidy.onnx", 1, True))


def test_a_long_reversed_chain_takes_no_stack(tmp_path):
    count, model = 50_000, onnx.parser.parse_model('<opset_import: ["" : 20]> g () => () {}')
    model.graph.input.append(helper.make_tensor_value_info("v0", onnx.TensorProto.FLOAT, [2]))
    model.graph.output.append(onnx.ValueInfoProto(name=f"v{count}"))
    model.graph.node.extend(
        helper.make_node("Identity", [f"v{at - 1}"], [f"v{at}"]) for at in range(count, 0, -1)
    )
    onnx.save(model, tmp_path / "model.onnx")
    text = subprocess.check_output(
        [tools.BIN / "inlay-compile", tmp_path / "model.onnx", "--stop-after=import"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_STACK, (1 << 20, 1 << 20)),
    )
    assert b"return %arg0" in text
