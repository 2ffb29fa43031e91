"""A small quantized network, in several trainings and calibrations."""

from pathlib import Path

import numpy as np

from Harness.graph import Graph
from Harness.tensors import Feeds

# The scale and zero point of the input, of the hidden layer and of the output. Scales are powers of
# two, so that every engine rounds alike.
CALIBRATIONS = [[(2**-6, 120), (2**-4, 9), (2**-3, 130)], [(2**-5, 131), (2**-3, 30), (2**-2, 99)]]


def network(
    path: Path,
    weights: int = 0,
    calibration: int = 0,
    form: str = "qdq",
    scale: float | None = None,
) -> tuple[Path, Feeds]:
    """Two layers from bytes to bytes, with the weights and calibration of these numbers."""
    g = Graph(weights)
    x, hidden, y = (
        (
            g.constant(scale or step, name=f"{name}_scale"),
            g.constant(zero, np.uint8, f"{name}_zero"),
        )
        for name, (step, zero) in zip("xhy", CALIBRATIONS[calibration], strict=True)
    )
    value = g.input(1, 8, 5, 5, dtype=np.uint8, within=(0, 256), name="x")
    for name, depth, before, after in (("first", 8, x, hidden), ("second", 20, hidden, y)):
        steps = 2.0 ** g.random.integers(-10, -7, 20)
        filters = (
            g.constant(g.random.integers(-60, 60, (20, depth, 3, 3)), np.int8, f"{name}.weight"),
            g.constant(steps, name=f"{name}.scale"),
            g.constant(np.zeros(20), np.int8, f"{name}.zero"),
        )
        bias = g.constant(g.random.integers(-900, 900, 20), np.int32, f"{name}.bias")
        if form == "qlinear":
            value = g.op("QLinearConv", value, *before, *filters, *after, bias, pads=[1] * 4)
            continue
        real = g.op(
            "Conv",
            g.op("DequantizeLinear", value, *before),
            g.op("DequantizeLinear", *filters, axis=0),
            g.op("DequantizeLinear", bias, g.constant(steps / 64), axis=0),
            pads=[1] * 4,
        )
        value = g.op("QuantizeLinear", real, *after)
    g.output(value)
    return g.save(path), g.feeds()
