"""Operators of the latest opsets, with a bounded size and wider rows than their node tests have."""

import numpy as np
import pytest
from onnx.reference import ReferenceEvaluator

from Harness import tools
from Harness.graph import Graph
from Harness.tensors import differences


@pytest.fixture
def g():
    return Graph(opset=29)


@pytest.fixture
def check(tmp_path):
    """Against onnx.reference, since ONNX Runtime lacks most of these."""

    def check(graph, sizes=(1, 7, 33)):
        model = graph.save(tmp_path / "model.onnx")
        flags = "--verify-each", f"--dim=n={sizes[0]}:40"
        binary = tools.compile_model(model, tmp_path / "model.inlay", *flags)
        for size in sizes:
            feeds = graph.feeds({"n": size})
            wanted = [np.asarray(x) for x in ReferenceEvaluator(str(model)).run(None, feeds)]
            assert not differences(tools.run(binary, feeds), wanted, 2e-5, graph.labels())

    return check


def test_mixers_with_state(g, check):
    query, key = g.input(2, "n", 4 * 19), g.input(2, "n", 2 * 19, within=(-0.3, 0.3))
    gates = g.input(2, "n", 2, within=(-1, 0)), g.input(2, "n", 1, within=(0, 1))
    operands = query, key, g.input(2, "n", 2 * 21), g.input(2, 2, 19, 21), *gates
    g.output(*g.ops("LinearAttention", 3, *operands, q_num_heads=4, kv_num_heads=2))
    operands = g.input(2, 19, "n"), g.weight(19, 1, 4), g.weight(19), g.input(2, 19, 6)
    g.output(*g.ops("CausalConvWithState", 2, *operands, dilation=2, activation="silu"))
    check(g, sizes=(0, 1, 7, 33))


def test_attention_layers(g, check):
    positions = g.input(2, "n", dtype="int64", within=(0, 50))
    for interleaved in (0, 1):
        operands = g.input(2, 3, "n", 48), g.weight(50, 18), g.weight(50, 18), positions
        g.emit("RotaryEmbedding", *operands, interleaved=interleaved, rotary_embedding_dim=36)
    operands = g.input(1, 4, "n", 24), g.input(1, 2, "n", 24), g.input(1, 2, "n", 17)
    g.emit("Attention", *operands, softcap=1.5, is_causal=1)
    for mode, starts in (("linear", [0, 9]), ("circular", [49, 130])):
        operands = g.input(2, 3, 50, 19), g.input(2, 3, "n", 19), g.given(np.array(starts))
        g.emit("TensorScatter", *operands, mode=mode)
    groups = g.input("n", 2, dtype="int64", within=(0, 5))
    g.emit(
        "GroupedMatMul", g.input("n", 23), g.weight(5, 37, 23), groups, g.weight(5, 37), transB=1
    )
    check(g)


def test_packing(g, check):
    for radix, group_size, words in ((3, 39, 2), (7, 3, 12), (128, 1, 12), (255, 7, 2)):
        codes = g.input(2, "n", dtype="uint8", within=(0, radix))
        options = {"radix": radix, "group_size": group_size}
        packed = g.op("Pack", codes, output_type=words, **options)
        count = g.op("Squeeze", g.op("Shape", codes, start=1))
        g.output(packed, g.op("Unpack", packed, count, **options))
    check(g)


def test_running_logarithms_and_means(g, check):
    g.emit("LogCumSumExp", g.input("n", 300, within=(-200, 200)), axis=1)
    rows = g.input("n", 1, dtype="int64", within=(0, 4))
    for dtype in ("int8", "uint8", "float32"):
        data, updates = g.input(5, 9, dtype=dtype), g.input("n", 9, dtype=dtype)
        g.emit("ScatterND", data, rows, updates, reduction="mean")
    check(g)
