"""What language models use: narrow weights, few rows, rotary embeddings and shared keys."""

import numpy as np
import pytest

from Harness import oracle, tools
from Harness.tensors import differences, random_array


def to_bf16(array):
    bits = array.view(np.uint32)
    return ((bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000).view(np.float32)


def to_f16(array):
    return array.astype(np.float16).astype(np.float32)


def to_int8(array, axis=0):
    scale = np.abs(array).max(axis, keepdims=True) / np.float32(127)
    return np.rint(array / np.where(scale == 0, 1, scale)) * scale


@pytest.mark.parametrize("rounded", [to_bf16, to_f16], ids=["bf16", "f16"])
def test_weights_that_are_exact_in_16_bits(g, check, rounded, n):
    for rows, depth, columns in [(n, 64, 200), (n, 33, 70), (1, 130, 129), (2, 2500, 40)]:
        weights = rounded(random_array(g.random, (depth, columns)) / np.float32(depth**0.5))
        g.output(g.op("Relu", g.op("MatMul", g.input(rows, depth), g.constant(weights))))
    table = g.constant(rounded(random_array(g.random, (50, 37))))
    g.emit("Gather", table, g.input(n, dtype=np.int64, within=(-50, 50)))
    check(g)


@pytest.mark.parametrize(("flag", "share"), [("f16", 0.55), ("bf16", 0.55), ("int8", 0.3)])
def test_rounded_weights_are_smaller_and_compute_as_rounded(g, level, tmp_path, flag, share):
    matrix, table = (random_array(g.random, shape) / 16 for shape in ((256, 512), (700, 256)))
    matrix[:, 3] = table[1] = 0
    ids = np.array([1, 0, 699, 5, 5])
    g.emit("MatMul", g.op("Gather", g.constant(table), g.given(ids)), g.constant(matrix))
    model = g.save(tmp_path / "model.onnx")
    whole = tools.compile_model(model, tmp_path / "f32.inlay", "--target", level)
    narrow = tools.compile_model(model, tmp_path / "m.inlay", "--target", level, "--weights", flag)

    rounded = {"f16": to_f16, "bf16": to_bf16, "int8": to_int8}[flag]
    expected = rounded(table.T).T[ids] @ rounded(matrix)
    assert not differences(tools.run(narrow, g.feeds()), [expected], 2e-5)
    assert differences([expected], oracle.evaluate(model, g.feeds()), 2e-6)
    assert narrow.stat().st_size < share * whole.stat().st_size


@pytest.mark.parametrize("flag", ["f16", "int8"])
def test_rounding_spares_masks_and_folded_scales(g, tmp_path, flag):
    mask = g.constant(np.triu(np.full((8, 8), -np.inf), 1))
    g.emit("Softmax", g.op("Add", g.input(8, 8), g.op("Gather", mask, g.given(np.arange(8)))))
    # Both types hold these weights exactly, but f16 holds neither multiple of them.
    for factor in (2.0**20, 2.0**-30):
        weights = g.constant(g.random.choice([-127 / 128, 127 / 128], (16, 8)))
        x = g.given(random_array(g.random, (2, 16)) / np.float32(factor))
        g.emit("Mul", g.op("MatMul", x, weights), g.constant(factor))
    model = g.save(tmp_path / "model.onnx")
    binary = tools.compile_model(model, tmp_path / "model.inlay", "--weights", flag)
    assert not differences(tools.run(binary, g.feeds()), oracle.evaluate(model, g.feeds()), 2e-5)


def rotate(g, x, cos, sin, half):
    def part(first):
        return g.op("Slice", x, g.constant([first]), g.constant([first + half]), g.constant([-1]))

    turned = g.op("Concat", g.op("Neg", part(half)), part(0), axis=-1)
    return g.op("Add", g.op("Mul", x, cos), g.op("Mul", turned, sin))


@pytest.mark.parametrize("queries", [1, 3, "m"])
def test_grouped_queries_over_a_cache(g, check, queries):
    depth = 20
    cos, sin = (g.input(1, 1, queries, depth) for _ in range(2))

    def repeated(cache):
        wide = g.op("Unsqueeze", cache, g.constant([2]))
        wide = g.op("Expand", wide, g.constant([1, 1, 3, 1, 1]))
        return g.op("Reshape", wide, g.constant([1, 6, -1, depth]))

    query = rotate(g, g.input(1, 6, queries, depth), cos, sin, depth // 2)
    key, value = (repeated(g.input(1, 2, "n", depth)) for _ in range(2))
    scores = g.op("MatMul", query, g.op("Transpose", key, perm=[0, 1, 3, 2]))
    scores = g.op("Add", g.op("Mul", scores, g.constant(0.2)), g.input(1, 1, queries, "n"))
    g.emit("MatMul", g.op("Softmax", scores), value)
    check(g)


def test_one_hot_product(g, check, n):
    ids = g.input(n, 1, dtype=np.int32, within=(-2, 12))
    hot = g.op("Cast", g.op("Equal", ids, g.constant(np.arange(10), np.int32)), to=1)
    g.emit("MatMul", hot, g.weight(10, 21))
    check(g)
