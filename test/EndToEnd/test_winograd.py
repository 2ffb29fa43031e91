"""Convolutions with enough channels for Winograd's method, at sizes that no tile divides."""

import pytest

from Harness import tools

# Inputs, outputs, height and width, window, pads.
LAYERS = [
    (48, 40, (23, 18), (3, 3), (1, 1, 1, 1)),
    (37, 51, (21, 26), (3, 3), (0, 2, 1, 0)),
    (128, 300, (7, 6), (3, 3), (1, 1, 1, 1)),
    (32, 48, (15, 17), (5, 5), (2, 2, 2, 2)),
    (90, 70, (61, 1), (5, 1), (0, 0, 0, 0)),
    (80, 100, (131,), (3,), (1, 1)),
]


def add_layer(g, inputs, outputs, sizes, window, pads):
    x = g.input(2, inputs, *sizes)
    fan_in = inputs * window[0] * window[-1]
    y = g.op(
        "Conv", x, g.weight(outputs, inputs, *window, fan_in=fan_in), g.weight(outputs), pads=pads
    )
    g.emit("Relu", y)


def test_layers(g, check):
    for layer in LAYERS:
        add_layer(g, *layer)
    check(g)


def test_bounded_sizes_and_a_residual(g, check):
    x = g.input(1, 48, "h", "w")
    g.emit("Add", x, g.op("Conv", x, g.weight(48, 48, 3, 3, fan_in=432), pads=[1] * 4))
    check(g)


@pytest.mark.parametrize(("flags", "count"), [([], len(LAYERS)), (["--no-winograd"], 0)])
def test_which_layers_take_it(g, tmp_path, flags, count):
    for layer in LAYERS:
        add_layer(g, *layer)
    model = g.save(tmp_path / "model.onnx")
    text = tools.call("compile", model, "--target=x86-64-v3", "--stop-after=kernels", *flags).stdout
    assert text.count("kernel.winograd") == count
