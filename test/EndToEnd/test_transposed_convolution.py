"""Transposed convolution, whose outputs are computed phase by phase."""

import json

import pytest

from Harness import tools


def test_ranks_groups_and_padding(g, check, n):
    for shape, filter_shape, attributes in [
        ((2, 4, n), (4, 3, 5), {"strides": [3], "pads": [4, 0], "group": 2}),
        ((1, 4, n), (4, 2, 2), {"strides": [4], "output_padding": [3]}),
        ((1, 3, n), (3, 2, 3), {"dilations": [2], "pads": [1, 2]}),
        ((1, 5, n, 4), (5, 1, 4, 4), {"strides": [2, 2], "pads": [1, 1, 1, 1], "group": 5}),
        ((1, 2, 6, 5), (2, 3, 3, 2), {"strides": [2, 3], "pads": [5, 4, 3, 2]}),
        ((1, 4, 3, n, 2), (4, 3, 3, 2, 3), {"strides": [2, 2, 3], "group": 2}),
    ]:
        bias = g.weight(filter_shape[1] * attributes.get("group", 1))
        weight = g.weight(*filter_shape, fan_in=16)
        g.emit("ConvTranspose", g.input(*shape), weight, bias, **attributes)
    check(g)


def test_dilation_with_a_stride(g, check, n):
    for filter_shape, attributes in [
        ((4, 3, 5), {"strides": [3], "dilations": [2], "pads": [4, 1]}),
        ((4, 3, 3), {"strides": [4], "dilations": [2], "group": 2}),
        ((4, 3, 7), {"strides": [2], "dilations": [3], "output_padding": [1]}),
        ((4, 3, 1), {"strides": [3], "dilations": [5]}),
        ((4, 2, 3, 4), {"strides": [2, 6], "dilations": [2, 4], "pads": [1, 0, 0, 3]}),
    ]:
        x = g.input(2, 4, n, *[3] * (len(filter_shape) - 3))
        g.emit("ConvTranspose", x, g.weight(*filter_shape, fan_in=16), **attributes)
    check(g)


@pytest.mark.parametrize(("size", "stride", "dilation"), [(3, 2, 1), (4, 2, 1), (3, 2, 3)])
def test_no_product_is_with_an_inserted_zero(g, tmp_path, size, stride, dilation):
    x, weight = g.input(1, 32, 100, 100), g.weight(32, 32, size, size)
    g.emit("ConvTranspose", x, weight, strides=[stride] * 2, dilations=[dilation] * 2)
    model = g.save(tmp_path / "model.onnx")
    binary = tools.compile_model(model, tmp_path / "model.inlay", "--no-winograd")
    needed = 2 * 32 * 32 * size * size * 100 * 100
    # A few places at the edges read padding.
    report = json.loads(tools.call("run", binary, "--random-inputs", "--profile", "--json").stdout)
    assert needed <= sum(step["flops"] for step in report["steps"]) < 1.1 * needed
