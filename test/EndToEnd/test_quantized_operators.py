"""ONNX's quantized operators, and those that ONNX Runtime's quantizer adds."""

import numpy as np
import pytest

from Harness import oracle, tools


def parameters(g, scale, dtype=np.uint8):
    return g.constant(scale), g.constant(g.size(3, 120), dtype)


def quantized(g, *shape, dtype=np.uint8):
    limits = np.iinfo(dtype)
    values = g.input(*shape, dtype=dtype, within=(limits.min, limits.max + 1))
    return values, *parameters(g, 0.031, dtype)


def compare(g, folder, steps):
    model, feeds = g.save(folder / "model.onnx"), g.feeds()
    actual = tools.run(tools.compile_model(model, folder / "model.inlay", "--verify-each"), feeds)
    for label, got, wanted in zip(g.labels(), actual, oracle.evaluate(model, feeds), strict=True):
        assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape), label
        assert abs(np.float64(got) - wanted).max() <= steps, label


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
def test_onnx_runtimes_operators(g, tmp_path, dtype):
    def emit(operator, *operands, **attributes):
        g.emit(operator, *operands, domain="com.microsoft", **attributes)

    a, b = quantized(g, 2, 5, 6, 7, dtype=dtype), quantized(g, 2, 5, 6, 7, dtype=dtype)
    y = parameters(g, 0.043, dtype)
    emit("QLinearAdd", *a, *quantized(g, 5, 1, 7, dtype=dtype), *y)
    emit("QLinearMul", *a, *b, *y)
    emit("QLinearSigmoid", *a, *parameters(g, 0.009, dtype))
    emit("QLinearLeakyRelu", *a, *y, alpha=0.2)
    emit("QLinearConcat", *y, *a, *b, axis=2)
    emit("QLinearWhere", g.input(2, 5, 6, 7, dtype=np.bool_), *a, *b, *y)
    emit("QLinearSoftmax", *a, *parameters(g, 1 / 128, dtype), axis=1, opset=13)
    for last in (0, 1):
        emit("QLinearGlobalAveragePool", *a, *y, channels_last=last)
        emit("QLinearAveragePool", *a, *y, kernel_shape=[3, 2], channels_last=last)
    weight = g.constant(g.random.integers(-60, 60, (9, 12)), np.int8)
    columns = g.constant(g.random.uniform(0.001, 0.004, 9)), g.constant(np.zeros(9), np.int8)
    bias = g.constant(g.random.integers(-9000, 9000, 9), np.int32)
    rows = quantized(g, 4, 12, dtype=dtype)
    emit("QGemm", *rows, weight, *columns, bias, *y, transB=1, alpha=0.5)
    # The oracle's fused arithmetic rounds differently.
    compare(g, tmp_path, steps=1)


def test_integer_products_are_exact(g, tmp_path):
    image, _, zero = quantized(g, 1, 6, 7, 7)
    filters = g.constant(g.random.integers(0, 256, (10, 3, 3, 3)), np.uint8)
    g.emit("ConvInteger", image, filters, zero, g.constant(77, np.uint8), group=2, pads=[1] * 4)
    matrix = g.constant(g.random.integers(0, 256, (7, 19)), np.uint8)
    zeros = g.constant(g.random.integers(0, 256, 19), np.uint8)
    g.emit("MatMulInteger", image, matrix, zero, zeros)
    compare(g, tmp_path, steps=0)


@pytest.mark.parametrize(
    ("shape", "zero", "message"),
    [((4,), np.uint8, "must have the shape"), ((3,), np.int8, "must hold uint8")],
)
def test_parameters_must_fit(g, tmp_path, shape, zero, message):
    scale = g.constant(np.ones(shape))
    g.emit("DequantizeLinear", g.input(2, 3, dtype=np.uint8), scale, g.constant([0] * 3, zero))
    model = g.save(tmp_path / "model.onnx")
    assert message in tools.call("compile", model, "-o", tmp_path / "out", status=1).stderr
