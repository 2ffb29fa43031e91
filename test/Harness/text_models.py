"""Small models that are run against pages that fault, on inputs that fit them or do not."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import pytest

from Harness import oracle, sections, tools
from Harness.guards import Guards, Side
from Harness.session import CallError, Session
from Harness.tensors import Array, Feeds, differences, random_array


class TextModel:
    """A graph in ONNX's text syntax, with the values of its `--dim` flags."""

    def __init__(self, folder: Path, text: str, *dims: str) -> None:
        self.model = folder / "model.onnx"
        header = '<ir_version: 10, opset_import: ["" : 19]> test '
        onnx.save(onnx.parser.parse_model(header + text), self.model)
        self.flags = ["--verify-each", *(f"--dim={dim}" for dim in dims)]
        self.binary = folder / "model.inlay"

    def build(self) -> "TextModel":
        tools.compile_model(self.model, self.binary, *self.flags)
        self.graph = sections.inspect(self.binary)["graphs"][0]
        return self

    def refusal(self) -> str:
        return tools.call("compile", self.model, "-o", self.binary, *self.flags, status=1).stderr

    def feeds(self, inputs: Sequence[object]) -> Feeds:
        """A tuple is the shape of random floats, and anything else is the input itself."""
        random = np.random.default_rng(0)
        return {
            tensor["name"]: random_array(random, given)
            if isinstance(given, tuple)
            else np.array(given, tensor["type"])
            for tensor, given in zip(self.graph["inputs"], inputs, strict=True)
        }

    def run(self, feeds: Feeds, side: Side) -> list[Array]:
        with closing(Session(self.binary, Guards(side, 2), {}, self.graph)) as session:
            return session.run(*feeds.values())

    def agrees(self, *inputs: object) -> None:
        feeds = self.feeds(inputs)
        for side in Side:
            assert not differences(self.run(feeds, side), oracle.evaluate(self.model, feeds), 2e-5)

    def failure(self, *inputs: object) -> str:
        for side in Side:
            with pytest.raises(CallError) as caught:
                self.run(self.feeds(inputs), side)
        return str(caught.value)
