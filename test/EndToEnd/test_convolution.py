"""Convolutions and pooling."""

import pytest

from Harness.layers import ACTIVATIONS, batch_norm, conv


def random_window(g, rank):
    """Sizes of an image, a window that fits into it, and the window's attributes."""
    window = [g.size(1, 5 if rank < 3 else 3) for _ in range(rank)]
    dilations = [g.pick(1, 1, 2, 3) for _ in range(rank)]
    extra = {1: 70, 2: 20, 3: 6}[rank]
    sizes = [(k - 1) * d + g.size(1, extra) for k, d in zip(window, dilations, strict=True)]
    strides = [g.pick(1, 1, 2, 3) for _ in range(rank)]
    pads = [g.size(0, k - 1) for k in window * 2]
    return sizes, window, {"dilations": dilations, "strides": strides, "pads": pads}


def emit_conv(g, shape, filters, window, group=1, **attributes):
    g.output(conv(g, g.input(*shape), shape[1], filters, window, group, **attributes))


@pytest.mark.parametrize("rank", [1, 2, 3])
def test_random_windows(g, check, rank):
    for group, depth, filters in [
        *((1, g.size(1, 40), g.size(1, 70)) for _ in range(4)),
        (g.size(2, 4), g.size(2, 9), g.size(1, 19)),
        (g.size(2, 70), 1, 1),
        (g.size(2, 20), 1, g.size(2, 3)),
    ]:
        sizes, window, attributes = random_window(g, rank)
        shape = (g.size(1, 2), group * depth, *sizes)
        emit_conv(g, shape, group * filters, window, group, bias=g.pick(True, False), **attributes)
    check(g)


def test_usual_layers(g, check):
    emit_conv(g, (1, 3, 45, 51), 35, [7, 7], strides=[2, 2], pads=[3] * 4)
    emit_conv(g, (1, 3, 33, 48), 50, [16, 16], strides=[16, 16])
    emit_conv(g, (1, 1, 28, 28), 1, [5, 5], pads=[2] * 4)
    emit_conv(g, (2, 67, 15, 29), 83, [3, 3], pads=[1] * 4)
    emit_conv(g, (1, 389, 7, 7), 35, [3, 3], pads=[1] * 4)
    emit_conv(g, (2, 37, 13, 11), 53, [1, 1])
    emit_conv(g, (1, 37, 13, 11), 53, [1, 1], strides=[2, 2])
    emit_conv(g, (1, 128, 9, 9), 128, [3, 3], group=32, pads=[1] * 4)
    g.emit("Conv", g.input(1, 5, 9, 11), g.input(19, 5, 3, 3), g.input(19), pads=[1] * 4)
    check(g)


@pytest.mark.parametrize("group", [1, 19], ids=["dense", "depthwise"])
def test_borders(g, check, group):
    for sizes, window, attributes in [
        ((5, 6), [3, 3], {"pads": [4, 0, 7, 5]}),
        ((5, 6), [1, 1], {"pads": [1, 2, 0, 3]}),
        ((1, 1), [3, 3], {"pads": [1] * 4}),
        ((2, 3), [7, 7], {"pads": [3] * 4}),
        ((4, 4), [3, 3], {"pads": [6] * 4, "dilations": [6, 6]}),
        ((5, 7), [5, 7], {}),
        ((11, 14), [2, 2], {"strides": [5, 4]}),
        ((10, 13), [3, 4], {"auto_pad": "SAME_UPPER", "strides": [2, 2]}),
        ((10, 13), [3, 4], {"auto_pad": "SAME_LOWER", "strides": [2, 2]}),
    ]:
        emit_conv(g, (1, 19, *sizes), 19, window, group, **attributes)
    emit_conv(g, (0, 19, 5, 5), 19, [3, 3], group)
    check(g)


def test_one_size_in_each_position(g, check, n):
    for group in (1, 21):
        emit_conv(g, (n, 21, 5, 6), 21, [3, 3], group, pads=[1] * 4)
        emit_conv(g, (1, 21, n, n), 21, [3, 3], group, pads=[1] * 4)
        emit_conv(g, (1, 21, n, n), 42, [5, 3], group, pads=[2, 0, 2, 2], strides=[2, 2])
    emit_conv(g, (2, 9, n), 18, [3], 3, pads=[2, 2], dilations=[2])
    emit_conv(g, (1, 21, 3, n), 35, [1, 1])
    check(g)


@pytest.mark.parametrize("group", [1, 27], ids=["dense", "depthwise"])
def test_epilogues(g, check, group):
    shape = (2, 27, 9, 13)

    def layer():
        return conv(g, g.input(*shape), 27, 27, [3, 3], group, pads=[1] * 4)

    for name in ("relu6", "silu", "hard_swish"):
        g.output(ACTIVATIONS[name](g, batch_norm(g, layer(), 27)))
    g.emit("Relu", g.op("Add", layer(), g.input(*shape)))
    g.emit("PRelu", layer(), g.weight(27, 1, 1))
    g.emit("Mul", layer(), g.input(2, 1, 9, 1))
    g.output(batch_norm(g, g.op("Relu", layer()), 27))
    shared = layer()
    g.output(shared, batch_norm(g, shared, 27))
    # Padding adds zeros after this batch norm, so it cannot be folded into the filter.
    g.output(conv(g, batch_norm(g, g.input(*shape), 27), 27, 27, [3, 3], group, pads=[1] * 4))
    check(g)


@pytest.mark.parametrize("operator", ["MaxPool", "AveragePool"])
def test_random_pools(g, check, operator):
    for rank in (1, 1, 2, 2, 2, 2, 2, 3):
        sizes, window, attributes = random_window(g, rank)
        if operator == "AveragePool":
            attributes["count_include_pad"] = g.size(0, 1)
        # Every window must hold an element: one of padding alone has no defined result.
        sizes = [max(pair) for pair in zip(sizes, attributes["dilations"], strict=True)]
        # Negative values show a maximum that takes padding for zero.
        x = g.input(g.size(1, 2), g.size(1, 40), *sizes, within=(-3, 1))
        g.emit(operator, x, kernel_shape=window, **attributes)
    x = g.input(1, 19, 8, 11)
    g.emit(operator, x, kernel_shape=[3, 3], strides=[2, 3], ceil_mode=1)
    g.emit(operator, x, kernel_shape=[3, 2], strides=[2, 2], auto_pad="SAME_UPPER")
    check(g)


def test_usual_pools(g, check, n):
    for operator in ("MaxPool", "AveragePool"):
        g.emit(operator, g.input(1, 19, n, n), kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
        g.emit(operator, g.input(n, 35, 4, 6), kernel_shape=[2, 2], strides=[2, 2])
        g.emit(f"Global{operator}", g.input(2, 19, n, 7))
        g.emit(f"Global{operator}", conv(g, g.input(1, 3, 5, n), 3, 35, [1, 1]))
    check(g)
