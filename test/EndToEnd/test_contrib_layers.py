"""ONNX Runtime's fused norms, activations and products, against its own kernels."""

import numpy as np

from Harness.contrib import SIZES, byte_matrix, compare, emit, integers, ops, run_error, scales
from Harness.graph import Graph


def test_norms(tmp_path):
    g = Graph(opset=11)
    x, gain, shift, bias = g.input("batch", "seq", 21), *(g.weight(21) for _ in range(3))
    g.output(*g.ops("LayerNormalization", 3, x, gain, shift))
    g.output(*g.ops("SimplifiedLayerNormalization", 2, x, gain, epsilon=0.1))
    for skip in (g.input("batch", "seq", 21), g.input(1, "seq", 21), g.input("seq", 21)):
        emit(g, "SkipLayerNormalization", x, skip, gain, shift, bias, results=4, epsilon=0.1)
        emit(g, "SkipSimplifiedLayerNormalization", x, skip, gain, bias, results=4)
    # Any other default for epsilon would show in so small an input.
    tiny = g.input("seq", 21, within=(-1e-4, 1e-4))
    emit(g, "SkipLayerNormalization", tiny, tiny, gain)
    compare(g, tmp_path)


def test_embeddings(g, tmp_path):
    def ids(count):
        return g.input("batch", "seq", dtype=np.int32, within=(0, count))

    words, segments, mask = ids(30), ids(2), ids(2)
    shapes = [(30, 12), (19, 12), (2, 12), (12,), (12,)]
    real = [g.weight(*shape) for shape in shapes]
    emit(g, "EmbedLayerNormalization", words, segments, *real, mask, results=3)
    emit(g, "EmbedLayerNormalization", words, "", *real[:2], "", *real[3:], "", ids(19), results=2)
    for dtype in (np.uint8, np.int8):
        operands = [words, segments, *(integers(g, dtype, *shape) for shape in shapes), mask]
        operands += [*(scales(g) for _ in shapes), *(integers(g, dtype) for _ in shapes)]
        emit(g, "QEmbedLayerNormalization", *operands, results=2)
    binary = compare(g, tmp_path)
    feeds = g.feeds(SIZES[1])
    assert "out of range" in run_error(binary, feeds | {words: feeds[words] * 0 - 1})
    assert "out of range" in run_error(binary, g.feeds({"batch": 1, "seq": 20}))


def test_activations(g, tmp_path):
    x = g.input("batch", "seq", 19, within=(-4, 4))
    for operator in ("Gelu", "FastGelu", "QuickGelu"):
        emit(g, operator, x)
    for operator in ("BiasGelu", "FastGelu"):
        emit(g, operator, x, g.weight(19))
    emit(g, "QuickGelu", x, alpha=1.0)
    compare(g, tmp_path)


def test_products(g, tmp_path):
    emit(g, "FusedMatMul", g.input("batch", "seq", 7), g.weight(5, 7), transB=1, alpha=0.5)
    emit(g, "TransposeMatMul", g.input("batch", 7, "seq"), g.input("batch", 7, 5), transA=1)
    left, right = g.input("seq", "batch", 2, 7), g.input(5, "batch", 2, 7)
    emit(g, "FusedMatMul", left, right, transBatchA=1, transBatchB=1, transB=1)
    emit(g, "FusedMatMul", g.input(7), g.input("seq", 7, 3), transA=1)
    for attributes in [
        {"activation": "Relu", "alpha": 0.5, "beta": 2.0},
        {"activation": "LeakyRelu", "activation_alpha": 0.3},
        {"activation": "HardSigmoid", "activation_alpha": 0.3, "activation_beta": 0.4},
        {"activation": "Selu", "activation_alpha": 1.5, "activation_gamma": 1.1},
    ]:
        operands = g.input("seq", 7), g.weight(5, 7), g.weight(5)
        emit(g, "FusedGemm", *operands, transB=1, **attributes)
    compare(g, tmp_path)


def test_convolutions(g, tmp_path):
    x, residual = g.input("batch", 4, 5, 6), g.input("batch", 6, 5, 6)
    for more, attributes in [
        ([], {"activation": "Tanh"}),
        ([g.weight(6), residual], {"activation": "Relu"}),
        (["", residual], {}),
        ([g.weight(6)], {"activation": "Clip", "activation_params": [-0.5, 0.7]}),
        ([], {"activation": "HardSigmoid", "activation_params": [0.3, 0.4]}),
    ]:
        filters = g.weight(6, 2, 3, 3, fan_in=18)
        emit(g, "FusedConv", x, filters, *more, pads=[1] * 4, group=2, **attributes)
    compare(g, tmp_path)


def test_products_of_bytes(g, tmp_path):
    x = g.input("batch", "seq", 33)
    quantized, scale, zero = g.ops("DynamicQuantizeLinear", 3, x)
    for dtype, shape, bias in [(np.int8, (), ""), (np.uint8, (18,), g.weight(18))]:
        matrix, zeros = byte_matrix(g, dtype, 33, 18), integers(g, dtype, *shape)
        steps = scales(g, *shape, around=0.002)
        emit(g, "DynamicQuantizeMatMul", x, matrix, steps, zeros, bias)
        emit(g, "MatMulIntegerToFloat", quantized, matrix, scale, steps, zero, zeros, bias)
    emit(g, "MatMulIntegerToFloat", quantized, matrix, steps, scale)
    compare(g, tmp_path)


def test_quantized_lstm(g, tmp_path):
    x = g.input("seq", "batch", 10)
    for directions, each, dtype in [(1, (), np.uint8), (2, (24,), np.int8)]:
        operands = [x, *(byte_matrix(g, dtype, directions, n, 24) for n in (10, 6))]
        operands += [g.weight(directions, 48), "", g.input(directions, "batch", 6), "", ""]
        for _ in range(2):
            zero = np.full((directions, *each), 0 if dtype == np.int8 else 125, dtype)
            operands += [scales(g, directions, *each, around=0.003), g.constant(zero)]
        direction = "forward" if directions == 1 else "bidirectional"
        g.output(*ops(g, "DynamicQuantizeLSTM", 3, *operands, hidden_size=6, direction=direction))
    # A state that lies at a tie may round to the other byte.
    compare(g, tmp_path, tolerance=1e-3)
