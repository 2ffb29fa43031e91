"""Operators that read images at computed places, and the Fourier transforms."""

import itertools

import numpy as np

from Harness import tools
from Harness.tensors import differences


def test_grid_sample(g, check, n):
    image, grid = g.input(2, 19, 5, 7), g.input(2, n, 3, 2, within=(-2.5, 2.5))
    for mode, padding in itertools.product(
        ("linear", "nearest", "cubic"), ("zeros", "border", "reflection")
    ):
        g.emit(
            "GridSample", image, grid, mode=mode, padding_mode=padding, align_corners=g.size(0, 1)
        )
    g.emit("GridSample", g.input(1, 2, 3, n, 4), g.input(1, 2, 3, 4, 3, within=(-1.2, 1.2)))
    check(g)


def test_regions(g, check, n):
    image = g.input(2, 19, 9, 12)
    corners = g.input(n, 2, within=(-6, 16))
    boxes = g.op("Concat", corners, g.op("Add", corners, g.input(n, 2, within=(1, 30))), axis=1)
    images = g.input(n, dtype="int64", within=(0, 2))
    for mode, ratio in itertools.product(("avg", "max"), (0, 2)):
        options = {"mode": mode, "sampling_ratio": ratio, "spatial_scale": 0.5}
        g.emit("RoiAlign", image, boxes, images, output_height=2, output_width=3, **options)
    huge = g.given(np.array([[-300, -200, 150, 100]], np.float32))
    g.emit("RoiAlign", image, huge, g.constant([1]), output_height=2)
    first = g.op("Cast", g.op("Unsqueeze", images, g.constant([1])), to=1)
    g.emit("MaxRoiPool", image, g.op("Concat", first, boxes, axis=1), pooled_shape=[2, 4])
    check(g)


def test_deformable_convolution(g, check, n):
    options = {"group": 2, "offset_group": 3, "strides": [2, 1], "pads": [1, 0, 1, 2]}
    operands = g.weight(10, 6, 3, 2, fan_in=36), g.input(n, 36, 4, 6), g.weight(10)
    mask = g.input(n, 18, 4, 6)
    g.emit("DeformConv", g.input(n, 12, 7, 6), *operands, mask, dilations=[1, 2], **options)
    check(g)


def test_pooling_and_its_inverses(g, check, n):
    x, window = g.input(n, 3, 8, 10), {"kernel_shape": [2, 2], "strides": [2, 2]}
    g.emit("MaxUnpool", *g.ops("MaxPool", 2, x, **window), **window)
    for order in (0, 1):
        options = {"pads": [1, 1, 0, 1], "dilations": [1, 2], "storage_order": order}
        g.output(*g.ops("MaxPool", 2, x, kernel_shape=[3, 2], strides=[2, 1], **options))
    shapes = g.constant([7, 6]), g.constant([3, 2])
    options = {"strides": [2, 1], "pads": [1, 0, 1, 2], "dilations": [1, 2]}
    g.emit("Col2Im", g.input(n, 12, 24), *shapes, **options)
    check(g)


def test_determinants(g, check, n):
    g.emit("Det", g.input(n, 6, 6, within=(-1, 1)))
    g.emit("Det", g.input(1, 1))
    g.emit("Det", g.given(np.array([[0, 1, 2], [0, 3, 4], [0, 5, 7]], np.float32)))
    check(g)


def test_fourier_transforms(g, tmp_path):
    """Against NumPy in doubles, with lengths that are split, prime, and varying."""

    def parts(z):
        return np.stack([z.real, z.imag], -1).astype(np.float32)

    reals, pairs, varying = g.input(2, 1500, 1), g.input(1031, 3, 2), g.input(1, "n", 1)
    window = g.input(400)
    g.emit("DFT", reals, g.constant(2048), onesided=1)
    g.emit("DFT", pairs, "", g.constant(0), inverse=1)
    g.emit("DFT", pairs, g.constant(1001), g.constant(0), inverse=1, onesided=1)
    g.emit("DFT", varying)
    g.emit("STFT", reals, g.constant(160), window)
    model = g.save(tmp_path / "model.onnx")
    binary = tools.compile_model(model, tmp_path / "model.inlay", "--dim=n=1:40")
    feeds = g.feeds({"n": 33})
    x, z = feeds[reals][..., 0].astype(np.float64), feeds[pairs] @ np.array([1, 1j])
    frames = np.lib.stride_tricks.sliding_window_view(x, 400, axis=1)[:, ::160]
    expected = [
        parts(np.fft.rfft(x, 2048)),
        parts(np.fft.ifft(z, axis=0)),
        np.fft.irfft(z, 1001, axis=0)[..., None].astype(np.float32),
        parts(np.fft.fft(feeds[varying][..., 0])),
        parts(np.fft.rfft(frames * feeds[window])),
    ]
    assert not differences(tools.run(binary, feeds), expected, 2e-5, g.labels())
