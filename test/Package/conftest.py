"""Installed prefixes, and the example's model."""

import sys

import pytest

from Harness import consumer, tools


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    return consumer.install(consumer.BUILD, tmp_path_factory.mktemp("host") / "prefix")


@pytest.fixture(scope="session")
def example_inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    script = tools.ROOT / "examples/make_classifier.py"
    tools.execute(sys.executable, script, folder / "classifier.onnx", "--fine-tune", folder)
    return folder


@pytest.fixture
def example(example_inputs, tmp_path):
    """A copy of examples/app that is ready to build."""
    return consumer.copy_example(example_inputs, tmp_path / "my app")
