"""A recalibrated or requantized model is a section, whole or in halves."""

import numpy as np
import pytest

from Harness import oracle, sections, tflite, tools
from Harness.graph import Graph
from Harness.quantized import CALIBRATIONS, network
from Harness.tflite import Form


def build(model, *flags):
    return tools.compile_model(model, model.with_suffix(".inlay"), "--verify-each", *flags)


def check_becomes(binary, section, model, feeds):
    expected = oracle.evaluate(model, feeds)
    assert np.array_equal(tools.run(binary, feeds, "--section", section), expected)
    assert not np.array_equal(tools.run(binary, feeds), expected)


def borders(file):
    graph = sections.inspect(file)["graphs"][0]
    found = (tensor["quantization"] for tensor in graph["inputs"] + graph["outputs"])
    return [(*entry["scales"], *entry["zero_points"]) for entry in found]


@pytest.fixture(scope="module", params=["qdq", "qlinear"])
def form(request):
    return request.param


@pytest.fixture(scope="module")
def base(form, tmp_path_factory):
    model, _ = network(tmp_path_factory.mktemp("base") / "net.onnx", form=form)
    return build(model, "--updatable=*")


@pytest.mark.parametrize("flags", [(), ("--portable",)], ids=["prepared", "portable"])
@pytest.mark.parametrize(
    ("kind", "weights", "calibration"),
    [("updatable", 1, 1), ("weights", 1, 0), ("quantization", 0, 1)],
)
def test_whole_and_halves(base, form, tmp_path, flags, kind, weights, calibration):
    source, _ = network(tmp_path / "source.onnx", 1, 1, form)
    section = sections.make(base, source, "--type", kind, *flags)
    check_becomes(base, section, *network(tmp_path / "wanted.onnx", weights, calibration, form))
    assert borders(base) == CALIBRATIONS[0][::2]
    assert borders(section) == (CALIBRATIONS[1][::2] if calibration else [])


def test_calibration_holds_no_filter(base, form, tmp_path):
    source, _ = network(tmp_path / "source.onnx", 1, 1, form)
    held = sections.inspect(sections.make(base, source, "--type=quantization"))["graphs"][0]
    names = {f"{tensor}_{part}" for tensor in "xhy" for part in ("scale", "zero")}
    assert {tensor["name"] for tensor in held["updatable"]} == names


def test_calibration_over_frozen_weights(level, tmp_path):
    """Frozen weights of seven bits meet the bytes themselves; the zero point comes off later."""
    model, _ = network(tmp_path / "net.onnx")
    binary = build(model, "--updatable=?_scale", "--updatable=?_zero", "--target", level)
    source, feeds = network(tmp_path / "source.onnx", 0, 1)
    check_becomes(binary, sections.make(binary, source), source, feeds)
    assert "frozen weight" in sections.refusal(binary, network(tmp_path / "other.onnx", 1, 1)[0])


def test_frozen_borders_are_described(tmp_path):
    binary = build(network(tmp_path / "net.onnx")[0])
    assert borders(binary) == CALIBRATIONS[0][::2]
    assert "scale 0.015625, zero point 120" in tools.call("inspect", binary).stdout


@pytest.mark.parametrize(("scale", "word"), [(np.inf, "infinity"), (np.nan, "NaN")])
def test_scale_must_be_finite(base, form, tmp_path, scale, word):
    source, _ = network(tmp_path / "source.onnx", form=form, scale=scale)
    assert f"_scale' holds {word}" in sections.refusal(base, source)


def test_dynamic_quantization(tmp_path):
    def model(name, seed):
        g = Graph(seed)
        x, scale, zero = g.ops("DynamicQuantizeLinear", 3, g.input(3, 24))
        # Unsigned, since the oracle saturates on signed weights.
        weight = g.constant(g.random.integers(0, 256, (24, 20)), np.uint8)
        sums = g.op("MatMulInteger", x, weight, zero, g.constant(120 + seed, np.uint8))
        g.emit("Mul", g.op("Cast", sums, to=1), g.op("Mul", scale, g.constant(2.0**-seed)))
        return g.save(tmp_path / name), g.feeds()

    binary, (source, feeds) = build(model("net.onnx", 1)[0], "--updatable=*"), model("new.onnx", 2)
    actual = tools.run(binary, feeds, "--section", sections.make(binary, source, "--type=weights"))
    np.testing.assert_allclose(actual, oracle.evaluate(source, feeds), rtol=1e-5)


def tflite_network(path, seed, scale=None, activation=1, moved_zero=0):
    g = tflite.Model(seed).subgraph()
    (step, zero), _, (last, last_zero) = CALIBRATIONS[seed]
    x = g.input(2, 24, form=Form(np.int8, step, zero - 128))
    weight = g.weight(20, 24, form=Form(np.int8, 2.0 ** (seed - 9)))
    bias = g.weight(20, form=Form(np.int32, step * 2.0 ** (seed - 9)), within=(-900, 900))
    result = Form(np.int8, scale or last / 4, last_zero - 128)
    options = {"kind": "FullyConnected", "fusedActivationFunction": activation}
    y = g.emit("FULLY_CONNECTED", x, weight, bias, to=result, **options)
    g.emit("RESHAPE", y, [40], to=Form(np.int8, result.scale, result.zero + moved_zero))
    return g.model.save(path), g.feeds


def test_tflite_source(tmp_path):
    binary = build(tflite_network(tmp_path / "net.tflite", 0)[0], "--updatable=*")
    source, feeds = tflite_network(tmp_path / "source.tflite", 1)
    section, expected = sections.make(binary, source), np.int32(tflite.evaluate(source, feeds))
    # LiteRT's fixed-point rounding may be one step away.
    assert abs(tools.run(binary, feeds, "--section", section) - expected).max() <= 1
    assert abs(tools.run(binary, feeds) - expected).max() > 1
    assert borders(binary) == [(2**-6, -8), (2**-5, 2)]
    assert borders(section) == [(2**-5, 3), (2**-4, -29)]

    for change, message in (
        ({"scale": -0.5}, "not positive"),
        ({"activation": 0}, "not the base's"),
        ({"moved_zero": 1}, "not the base's"),
    ):
        other, _ = tflite_network(tmp_path / "other.tflite", 1, **change)
        assert message in sections.refusal(binary, other)
