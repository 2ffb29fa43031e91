"""Resize: every way to place and round a source, at fixed and bounded sizes."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest

from Harness import oracle, tools
from Harness.graph import Graph

HALF = Fraction(1, 2)
ROUNDINGS = {
    "floor": math.floor,
    "ceil": math.ceil,
    "round_prefer_ceil": lambda x: math.floor(x + HALF),
    "round_prefer_floor": lambda x: math.ceil(x - HALF),
}
COORDINATES = ["half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"]


def nearest_source(position, old, new, coordinates, rounding, scale=None):
    """In fractions, since the oracles' floats put a tie on either side."""
    scale = scale or Fraction(new, old)
    if coordinates == "asymmetric":
        source = position / scale
    elif coordinates == "align_corners":
        source = Fraction(position * (old - 1), max(new - 1, 1))
    elif coordinates == "half_pixel_symmetric":
        source = (position + HALF - Fraction(new, 2)) / scale + Fraction(old - 1, 2)
    elif coordinates == "pytorch_half_pixel" and new == 1:
        source = 0
    else:
        source = (position + HALF) / scale - HALF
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


def test_nearest_by_a_fraction(g, check, n):
    x = g.op("Pad", g.input(n), g.constant([5, 0]))
    scales = [Fraction(1, 3), Fraction(4, 3), Fraction(7, 10), Fraction(6, 5)]
    cases = list(itertools.product(scales, [*COORDINATES, "half_pixel_symmetric"], ROUNDINGS))
    # With a bounded size, each case has kernels of its own to compile.
    cases = cases if n == 37 else cases[::7]
    for scale, coordinates, rounding in cases:
        modes = {"coordinate_transformation_mode": coordinates, "nearest_mode": rounding}
        g.emit("Resize", x, "", g.constant([float(scale)]), **modes)

    def reference(_, feeds):
        row = np.pad(*feeds.values(), (5, 0))
        for scale, coordinates, rounding in cases:
            new = math.floor(len(row) * scale)
            sizes = (len(row), new, coordinates, rounding, scale)
            yield row[[nearest_source(at, *sizes) for at in range(new)]]

    check(g, tolerance=0, reference=lambda *given: list(reference(*given)))


@pytest.mark.parametrize("opset", [9, 10])
def test_nearest_by_a_fraction_before_opset_11(check, opset):
    g = Graph(opset=opset)
    for scale in [4 / 3, 1.2] + [1 / 3, 2 / 3] * (opset == 10):
        scales = g.constant([1, 1, scale, scale])
        g.emit("Resize" if opset == 10 else "Upsample", g.input(1, 1, 12, 6), scales)
    check(g, tolerance=0)


def test_where_pytorch_and_onnx_runtime_agree(g, check, n):
    """PyTorch gives the oracle's results for these too, though neither is exact."""
    resize_to(g, g.input(1, 1, 1, 62), g.constant([1, 1, 1, 97]), nearest_mode="round_prefer_ceil")
    # Up to the size 7, this adds no pixel.
    x, scales = g.input(1, 1, 2, n), g.constant([1, 1, 1.125, 1.125])
    nearest = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    for image in (x, g.input(1, 1, 3, 4)):
        g.emit("Resize", image, "", scales, **nearest)
        g.emit("Resize", image, "", scales, mode="linear")
    check(g)


def test_a_crop_that_starts_on_a_pixel(g, check):
    x, region = g.given(np.arange(11, dtype=np.float32)), g.constant([0.6, 0.9])
    for rounding in ROUNDINGS:
        modes = {"coordinate_transformation_mode": "tf_crop_and_resize", "nearest_mode": rounding}
        g.emit("Resize", x, region, "", g.constant([4]), **modes)
    check(g, tolerance=0, reference=lambda *_: [np.float32([6, 7, 8, 9])] * len(ROUNDINGS))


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


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
def test_bytes_are_blended_as_onnx_runtime_does(g, check, n, dtype):
    """These scales make every weight a multiple of a quarter, so no rounding is in doubt."""
    limits = np.iinfo(dtype)
    x = g.input(1, 3, n, 6, dtype=dtype, within=(limits.min, limits.max + 1))
    for scales in ([1, 1, 2, 2], [1, 1, 1, 0.5]):
        g.emit("Resize", x, "", g.constant(np.float32(scales)), mode="linear")
    check(g, tolerance=0)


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


def test_an_empty_axis_fails_the_run(g, tmp_path):
    resize_to(g, g.input("n"), g.constant([4]))
    model = g.save(tmp_path / "model.onnx")
    binary = tools.compile_model(model, tmp_path / "model.inlay", "--dim=n=0:9")
    assert tools.run_with_flags(binary, "--random-inputs", "--dim=n=1")[0].shape == (4,)
    result = tools.call("run", binary, "--random-inputs", "--dim=n=0", status=1)
    assert "of at least 1, and gets 0" in result.stderr
