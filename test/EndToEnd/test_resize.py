"""Resize: every way to place and round a source, at fixed and bounded sizes."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest

from Harness import oracle, tools

HALF = Fraction(1, 2)
ROUNDINGS = {
    "floor": math.floor,
    "ceil": math.ceil,
    "round_prefer_ceil": lambda x: math.floor(x + HALF),
    "round_prefer_floor": lambda x: math.ceil(x - HALF),
}
COORDINATES = ["half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"]


def nearest_source(position, old, new, coordinates, rounding):
    """In fractions, since the oracles' floats put a tie on either side."""
    if coordinates == "asymmetric":
        source = Fraction(position * old, new)
    elif coordinates == "align_corners":
        source = Fraction(position * (old - 1), max(new - 1, 1))
    elif coordinates == "pytorch_half_pixel" and new == 1:
        source = 0
    else:
        source = (position + HALF) * old / new - HALF
    return min(max(ROUNDINGS[rounding](source), 0), old - 1)


def resize_to(g, x, sizes, coordinates="half_pixel", **attributes):
    g.emit("Resize", x, "", "", sizes, coordinate_transformation_mode=coordinates, **attributes)


@pytest.mark.parametrize("coordinates", COORDINATES)
def test_nearest_ties_and_edges(g, check, n, coordinates):
    pairs = [(20, 6), (4, 8), (14, 1), (3, 1030)] if n == 37 else [(n, 6), (14, n)]
    cases = []
    for (old, new), rounding in itertools.product(pairs, ROUNDINGS):
        x, like = g.input(2, old), g.input(2, new)
        resize_to(g, x, g.op("Shape", like), coordinates, nearest_mode=rounding)
        cases.append((x, like, rounding))

    def reference(_, feeds):
        for x, like, rounding in cases:
            old, new = feeds[x].shape[1], feeds[like].shape[1]
            yield feeds[x][
                :, [nearest_source(at, old, new, coordinates, rounding) for at in range(new)]
            ]

    check(g, tolerance=0, reference=lambda *given: list(reference(*given)))


@pytest.mark.parametrize("mode", ["linear", "cubic"])
def test_interpolation(g, check, n, mode):
    x, small = g.input(1, 3, n, 9), g.input(1, 3, 5, 6)
    for coordinates in ("half_pixel", "align_corners", "asymmetric"):
        resize_to(g, x, g.constant([1, 3, 12, 4]), coordinates, mode=mode)
    resize_to(g, small, g.op("Shape", x), mode=mode, exclude_outside=1, cubic_coeff_a=-0.5)
    resize_to(g, x, g.constant([1, 3, 6, 20]), mode=mode, antialias=1)
    # A learned table of positions, stretched over an image.
    resize_to(g, g.weight(1, 3, 7, 7), g.op("Shape", x), mode=mode)
    resize_to(g, g.input(1, 1, 2, 50), g.constant([1, 1, 2, 700]), mode=mode)
    check(g, reference=oracle.evaluate_in_python)


def test_scales(g, check, n):
    x = g.op("Pad", g.input(1, 2, n, 5), g.constant([0, 0, 3, 0, 0, 0, 0, 0]), mode="edge")
    for scale, attributes in [
        (2.0, {"nearest_mode": "floor"}),
        (0.5, {"mode": "linear"}),
        (0.7, {"mode": "linear", "antialias": 1}),
        (1.3, {"mode": "cubic", "coordinate_transformation_mode": "half_pixel_symmetric"}),
    ]:
        g.emit("Resize", x, "", g.constant([1, 1, scale, 1.5]), **attributes)
    # In float, 0.7 of 10 is 7, as shape inference has it. The Python reference makes it 6.
    check(g)


def test_crops(g, check, n):
    x, sizes = g.input(2, n, 9), g.constant([5, 7])
    for mode, region in itertools.product(
        ("nearest", "linear"),
        (g.constant([0.13, 0.27, 0.81, 0.93]), g.given(np.float32([-0.31, 0.9, 1.23, -0.2]))),
    ):
        g.emit(
            "Resize",
            *(x, region, "", sizes),
            mode=mode,
            axes=[1, 2],
            coordinate_transformation_mode="tf_crop_and_resize",
            extrapolation_value=9.0,
        )
    check(g, reference=oracle.evaluate_in_python)


def test_aspect_ratio(g, check):
    for policy in ("not_larger", "not_smaller"):
        x, sizes = g.input(2, 10, 7), g.constant([5, 12])
        resize_to(g, x, sizes, mode="linear", axes=[1, 2], keep_aspect_ratio_policy=policy)
    check(g, reference=oracle.evaluate_in_python)


def test_an_axis_that_may_be_empty_is_refused(g, tmp_path):
    resize_to(g, g.input("n"), g.constant([4]))
    model = g.save(tmp_path / "model.onnx")
    result = tools.call("compile", model, "--dim=n=0:9", "-o", tmp_path / "out", status=1)
    assert "cannot resize axis 0 from n[0 to 9] to 4" in result.stderr
