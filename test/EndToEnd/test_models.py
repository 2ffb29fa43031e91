"""Whole networks against the oracle."""

import numpy as np
import pytest

from Harness import networks, oracle, tools
from Harness.tensors import MODEL_TOLERANCE, differences, random_array

PUBLIC_MODELS = tools.ROOT.parent / "shared/models"


def assert_agrees(model, binary, feeds):
    expected = oracle.evaluate(model, feeds)
    assert not differences(tools.run(binary, feeds), expected, MODEL_TOLERANCE)


@pytest.mark.parametrize("name", ["residual_network", "inverted_residual_network"])
def test_convolutional_network(check, name):
    check(getattr(networks, name)(batch=2), MODEL_TOLERANCE)


@pytest.mark.parametrize(
    ("flags", "shapes"),
    [
        (["--dim", "batch=2", "--dim", "seq=23"], [(2, 23)]),
        (["--shape", "input_ids=1x64", "--shape", "attention_mask=1x64"], [(1, 64)]),
        (["--dim", "batch=1:3", "--dim", "seq=1:64"], [(1, 1), (3, 17), (2, 64)]),
    ],
    ids=["dim", "shape", "ranges"],
)
def test_text_encoder(tmp_path, level, flags, shapes):
    graph = networks.text_encoder()
    model = graph.save(tmp_path / "encoder.onnx")
    binary = tools.compile_model(
        model, tmp_path / "encoder.inlay", "--verify-each", "--target", level, *flags
    )
    for batch, seq in shapes:
        assert_agrees(model, binary, graph.feeds({"batch": batch, "seq": seq}))


def test_external_weights_are_needed_only_to_compile(tmp_path):
    graph = networks.residual_network()
    model = graph.save(tmp_path / "model.onnx", weights_file="weights.bin")
    expected = oracle.evaluate(model, graph.feeds())
    binary = tools.compile_model(model, tmp_path / "model.inlay")
    model.unlink()
    (tmp_path / "weights.bin").unlink()
    assert not differences(tools.run(binary, graph.feeds()), expected, MODEL_TOLERANCE)


@pytest.mark.parametrize(
    ("file", "name", "shape"),
    [
        ("onnxruntime/mnist.onnx", "Input3", (1, 1, 28, 28)),
        ("ultraface/version-RFB-320.onnx", "input", (1, 3, 240, 320)),
    ],
    ids=["mnist", "ultraface"],
)
def test_public_model(tmp_path, file, name, shape):
    model = PUBLIC_MODELS / file
    if not model.exists():
        pytest.skip(f"the public model {model} is absent")
    feeds = {name: random_array(np.random.default_rng(0), shape, within=(-1, 1))}
    binary = tools.compile_model(model, tmp_path / "model.inlay", "--verify-each")
    assert_agrees(model, binary, feeds)
