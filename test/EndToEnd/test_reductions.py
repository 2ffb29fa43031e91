"""Reductions, softmax and normalizations."""

import numpy as np

from Harness.layers import batch_norm, layer_norm, rms_norm


def test_each_set_of_axes(g, check, n):
    x = g.input(5, n, 19)
    for axes in ([0], [1], [2], [0, 1], [0, 2], [-1, -2], [0, 1, 2]):
        for operator in ("ReduceMean", g.pick("ReduceSum", "ReduceMax", "ReduceMin")):
            g.emit(operator, x, g.constant(axes), keepdims=g.size(0, 1))
    check(g)


def test_each_operator(g, check, n):
    # A lane beyond the end that counted as zero would show in all of these.
    positive, negative = g.input(3, n, within=(0.8, 1.2)), g.input(3, n, within=(-2, -1))
    last = g.constant([-1])
    for name in ("Min", "Prod", "LogSum", "L2", "SumSquare"):
        g.emit(f"Reduce{name}", positive, last)
    for name in ("Max", "L1", "LogSumExp"):
        g.emit(f"Reduce{name}", negative, last)
    for dtype in (np.int32, np.int64):
        for name in ("Sum", "Max", "Min"):
            g.emit(f"Reduce{name}", g.input(n, n, dtype=dtype), g.constant([g.size(0, 1)]))
    check(g)


def test_long_single_and_empty_axes(g, check):
    for shape, axis in [((2, 5003), 1), ((5003, 3), 0), ((7, 1), 1), ((1, 1), 0), ((0, 5), 1)]:
        for operator in ("ReduceMean", "ReduceMax"):
            g.emit(operator, g.input(*shape), g.constant([axis]))
    g.emit("ReduceSum", g.input(3, 0), g.constant([1]))
    check(g)


def test_softmax(g, check, n):
    for axis in range(3):
        g.emit("Softmax", g.input(3, 19, n), axis=axis)
        g.emit("LogSoftmax", g.input(n, 5, 21), axis=axis)
    # These overflow or vanish unless the maximum is taken off first.
    for within in ((500, 505), (-505, -500), (-200, 200)):
        g.emit("Softmax", g.input(4, n, within=within))
    for shape in ((7, 1), (0, 5)):
        g.emit("Softmax", g.input(*shape))
    # Scaled up, so that the tolerance is small beside each probability.
    g.emit("Mul", g.op("Softmax", g.input(2, 3001)), g.constant(1000.0))
    check(g)


def test_normalizations(g, check, n):
    for shape in ([19], [5, 19], [1], [771]):
        x = g.input(2, n, *shape)
        g.emit("LayerNormalization", x, g.weight(*shape), g.weight(*shape), axis=-len(shape))
    g.emit("LayerNormalization", g.input(n, 35), g.input(35), epsilon=0.1)
    g.output(layer_norm(g, g.op("Add", g.input(n, 67), g.input(n, 67)), 67))
    g.output(rms_norm(g, g.input(n, 67), 67))
    channels_last = g.op("Transpose", g.input(1, 21, 3, n), perm=[0, 2, 3, 1])
    g.emit("Transpose", layer_norm(g, channels_last, 21), perm=[0, 3, 1, 2])
    g.output(batch_norm(g, g.input(n, 19), 19), batch_norm(g, g.input(2, 19, n, 3), 19))
    g.emit("InstanceNormalization", g.input(2, 5, n, 9), g.weight(5), g.weight(5))
    # The mean of the squares less the square of the mean loses this variance.
    g.output(layer_norm(g, g.given(np.tile(np.float32([4095, 4097]), (3, 32))), 64))
    check(g)
