"""Odd models that have crashed the compiler. Each gives the right result or a refusal."""

import numpy as np
import pytest

from Harness import tflite, tools

PARAMETERS = {
    "MelWeightMatrix": {
        "num_mel_bins": 4,
        "dft_length": 16,
        "sample_rate": 8000,
        "lower_edge_hertz": 0.0,
        "upper_edge_hertz": 4000.0,
    },
}


def refusal(g, folder):
    model = g.save(folder / "model.onnx")
    return tools.call("compile", model, "--stop-after=import", status=1).stderr


@pytest.mark.parametrize(
    ("operator", "unknown"), [(op, name) for op, names in PARAMETERS.items() for name in names]
)
def test_unknown_parameter_is_named(g, operator, unknown, tmp_path):
    operands = [
        g.input(dtype=np.float32 if isinstance(value, float) else np.int64)
        if name == unknown
        else g.constant(value)
        for name, value in PARAMETERS[operator].items()
    ]
    g.emit(operator, *operands)
    assert f"({operator}): '{unknown}' must be known when compiling" in refusal(g, tmp_path)


@pytest.mark.parametrize("negative", PARAMETERS["MelWeightMatrix"])
def test_negative_mel_parameter_is_named(g, negative, tmp_path):
    given = PARAMETERS["MelWeightMatrix"]
    given = given | {negative: -1 - given[negative]}
    g.emit("MelWeightMatrix", *map(g.constant, given.values()))
    assert f"'{negative}' must be one number between 0 and" in refusal(g, tmp_path)


def test_quantized_scalars(tmp_path):
    m = tflite.Model().subgraph()
    for dtype, scale in [(np.int8, 0.03), (np.uint8, 0.03), (np.int16, 0.0002)]:
        x = m.input(form=tflite.Form(dtype, scale))
        m.emit("RELU6", x, to=tflite.Form(dtype, 1.7 * scale))
    tflite.check(m, tmp_path, steps=1)
