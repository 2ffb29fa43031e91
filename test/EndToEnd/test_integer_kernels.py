"""Quantized layers. Scales are powers of two, so the oracle's floats are exact and must be met."""

import numpy as np
import pytest

from Harness import tools

# Weights that take the instruction for bytes, that could saturate it, and that have a zero point.
WEIGHTS = {"7-bit": (np.int8, -64, 65), "8-bit": (np.int8, -128, 128), "u8": (np.uint8, 0, 256)}
each_kind = pytest.mark.parametrize("kind", WEIGHTS)


def parameters(g, dtype, scale):
    limits = np.iinfo(dtype)
    return g.constant(scale), g.constant(g.size(limits.min + 20, limits.max - 20), dtype)


def real_input(g, *shape, scale=2.0**-5):
    dtype = g.pick(np.uint8, np.int8)
    stored = g.input(*shape, dtype=dtype, within=(np.iinfo(dtype).min, np.iinfo(dtype).max + 1))
    return g.op("DequantizeLinear", stored, *parameters(g, dtype, scale))


def real_weight(g, kind, *shape, axis):
    dtype, low, high = WEIGHTS[kind]
    stored = g.constant(g.random.integers(low, high, shape), dtype)
    scales = 2.0 ** -g.random.integers(7, 10, shape[axis])
    zeros = g.random.integers(100, 150, shape[axis]) * (kind == "u8")
    return g.op("DequantizeLinear", stored, g.constant(scales), g.constant(zeros, dtype), axis=axis)


def quantize(g, real, scale=2.0**-3):
    """The integers, and the real numbers that they stand for."""
    pair = parameters(g, g.pick(np.uint8, np.int8), scale)
    stored = g.op("QuantizeLinear", real, *pair)
    return stored, g.op("DequantizeLinear", stored, *pair)


def convolve(g, kind, x, inputs, outputs, size, group=1, **attributes):
    filter_ = real_weight(g, kind, outputs, inputs // group, size, size, axis=0)
    bias = g.constant(g.random.integers(-64, 64, outputs) / 16)
    return g.op("Conv", x, filter_, bias, group=group, **attributes)


@each_kind
def test_matmul(g, check, kind, n):
    for rows, depth, columns in [(1, 1, 1), (1, 130, 70), (n, 7, 17), (n, 96, 48), (13, 34, 5)]:
        product = g.op(
            "MatMul", real_input(g, 2, rows, depth), real_weight(g, kind, depth, columns, axis=1)
        )
        g.output(quantize(g, product)[0])
    g.emit("MatMul", real_input(g, 3, 5, n), real_input(g, 3, n, 19))
    check(g, 0)


@each_kind
def test_convolution(g, check, kind):
    for inputs, outputs, size, attributes in [
        (3, 20, 5, {"pads": [2, 1, 2, 0], "strides": [2, 2]}),
        (18, 33, 3, {"pads": [1] * 4}),
        (12, 8, 3, {"pads": [2] * 4, "dilations": [2, 2], "group": 2}),
        (25, 16, 1, {"strides": [2, 1]}),
        (19, 19, 3, {"pads": [1] * 4, "group": 19}),
        (8, 8, 5, {"pads": [1, 1, 2, 2], "strides": [2, 2], "group": 8}),
        (3, 6, 3, {"group": 3}),
    ]:
        x = real_input(g, 2, inputs, g.size(6, 12), g.size(6, 17))
        g.output(quantize(g, convolve(g, kind, x, inputs, outputs, size, **attributes))[0])
    check(g, 0)


@each_kind
def test_winograd_is_exact(g, check, tmp_path, kind):
    for inputs, outputs, pads in [(64, 48, [1] * 4), (51, 70, [0, 2, 1, 0])]:
        x = real_input(g, 1, inputs, 13, 10)
        g.output(convolve(g, kind, x, inputs, outputs, 3, pads=pads))
    check(g, 0)
    flags = ["--target=x86-64-v3", "--stop-after=kernels"]
    assert (
        tools.call("compile", tmp_path / "model.onnx", *flags).stdout.count("kernel.winograd") == 2
    )


@each_kind
def test_residual_block(g, check, kind, n):
    """One quantized tensor has readers that want it in different forms."""
    x = quantize(g, g.input(1, 10, 8, n), 2.0**-5)[1]
    y = quantize(g, g.op("Relu", convolve(g, kind, x, 10, 24, 1)))[1]
    y = quantize(g, convolve(g, kind, y, 24, 24, 3, group=24, pads=[1] * 4))[1]
    y = quantize(g, convolve(g, kind, y, 24, 10, 1))[1]
    stored, y = quantize(g, g.op("Add", x, y), 2.0**-2)
    g.output(stored, quantize(g, g.op("MaxPool", y, kernel_shape=[3, 3], pads=[1] * 4))[1])
    check(g, 0)


@pytest.mark.parametrize("window", [(2, 2), (3, 2), (1, 3)])
def test_winograd_with_other_windows(g, check, window):
    g.emit("Conv", real_input(g, 1, 64, 28, 27), real_weight(g, "u8", 64, 64, *window, axis=0))
    check(g, 0)


def test_pools(g, check):
    for scale in (0.25, -0.25):
        x = real_input(g, 1, 11, 8, 8, scale=scale)
        g.emit("MaxPool", x, kernel_shape=[3, 2], strides=[2, 2], pads=[1, 0, 1, 1])
        g.emit("AveragePool", x, kernel_shape=[2, 2])
        g.emit("GlobalAveragePool", x)
    check(g, 0)


@pytest.mark.parametrize("weight", [64, -64, 65, 127, -128])
def test_sums_do_not_saturate(g, level, tmp_path, weight):
    """The depth is also too great for one pass over the cache."""
    left = np.full((9, 20_002), 255, np.uint8)
    left[1::2] = g.random.integers(0, 256, left[1::2].shape)
    right = np.full((20_002, 40), weight, np.int8)
    right[::3, 20:] = 1
    g.emit("MatMulInteger", g.given(left), g.constant(right), g.constant(3, np.uint8))
    binary = tools.compile_model(
        g.save(tmp_path / "model.onnx"), tmp_path / "model.inlay", "--target", level
    )
    expected = (left.astype(np.int64) - 3) @ right.astype(np.int64)
    np.testing.assert_array_equal(tools.run(binary, g.feeds())[0], expected)
