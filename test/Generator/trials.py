"""Graphs that only some inputs fit: their sizes are in relations that nothing proves, or come from
data. Layers are drawn loosely, and one stays if the oracle runs it on one input, the witness."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from onnx import helper

from Generator.draft import UnfitError, require
from Harness import oracle
from Harness.graph import Graph
from Harness.tensors import Array, Feeds

MOST_ELEMENTS = 3000
# No size that a node takes from data passes this.
MOST_FROM_DATA = 12


@dataclass(frozen=True)
class Tensor:
    name: str
    # On the witness.
    shape: tuple[int, ...]
    # An estimate of each size's upper bound, which keeps memory small.
    most: tuple[int, ...]

    @property
    def rank(self) -> int:
        return len(self.shape)


@dataclass(frozen=True)
class Choice:
    """A dimension, or an integer that is fed."""

    low: int
    high: int
    witness: int


class Trial(Graph):
    def __init__(self, seed: int) -> None:
        super().__init__(seed, opset=19)
        self.seed = seed
        self.dims: dict[str, Choice] = {}
        self.numbers: dict[str, Choice] = {}
        # The nodes whose sizes the user must bound.
        self.bounded: list[str] = []
        self.tensors: list[Tensor] = []

    def chance(self, probability: float) -> bool:
        return bool(self.random.random() < probability)

    def dim(self, witness: int) -> int | str:
        """A size of a new input: fixed, a symbol that is there, or a new one."""
        alike = [name for name, choice in self.dims.items() if choice.witness == witness]
        if alike and self.chance(0.4):
            return str(self.pick(*alike))
        if len(self.dims) >= 4 or self.chance(0.3):
            return witness
        low = self.pick(1, 1, self.size(1, witness))
        name = f"size{self.seed}_{len(self.dims)}"
        self.dims[name] = Choice(low, witness + self.size(1, 9), witness)
        return name

    def fed(self, shape: Sequence[int]) -> Tensor:
        dims = [self.dim(size) for size in shape]
        most = [self.dims[dim].high if isinstance(dim, str) else dim for dim in dims]
        return Tensor(self.input(*dims), tuple(shape), tuple(most))

    def number(self, witness: int, low: int, high: int) -> str:
        """A list of one integer from data, which is `witness` on that input."""
        alike = [n for n, c in self.numbers.items() if c.witness == witness and c.high <= high]
        if alike and self.chance(0.5):
            return str(self.pick(*alike))
        require(low <= witness <= high)
        offset = self.pick(0, 0, 2)
        name = self.given(np.array([witness - offset]))
        self.numbers[name] = Choice(low - offset, high - offset, witness - offset)
        return self.op("Add", name, self.constant([offset])) if offset else name

    def size_of(self, x: Tensor, axis: int) -> str:
        """A list of one integer."""
        return self.op("Gather", self.op("Shape", x.name), self.constant([axis]))

    def join(self, *parts: str | int) -> str:
        lists = [self.constant([part]) if isinstance(part, int) else part for part in parts]
        return self.op("Concat", *lists, axis=0)

    def bounded_op(self, operator: str, *operands: str, **attributes: Any) -> str:
        """A node that takes a size from data, with no evident bound."""
        self.bounded.append(f"node{self.seed}_{len(self.bounded)}")
        return self.op(operator, *operands, name=self.bounded[-1], **attributes)

    def take(self, least_rank: int = 1) -> Tensor:
        found = [x for x in self.tensors if x.rank >= least_rank]
        require(found)
        return found[-1] if self.chance(0.7) else self.pick(*found)

    def inputs_for(self, choices: dict[str, int]) -> Feeds:
        feeds = self.feeds(choices)
        return feeds | {name: np.array([choices[name]]) for name in self.numbers}

    def witness(self) -> dict[str, int]:
        return {name: choice.witness for name, choice in (self.dims | self.numbers).items()}

    def evaluate(self, names: Sequence[str], feeds: Feeds) -> list[Array] | None:
        """None where the oracle fails."""
        graph = onnx.GraphProto()
        graph.CopyFrom(self._proto)
        graph.ClearField("output")
        graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
        opsets = [helper.make_opsetid("", self._opset)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=9)
        return oracle.try_to_evaluate(model.SerializeToString(), feeds)

    def attempt(self, layer: "Layer") -> None:
        """Adds the layer, or leaves the graph as it was."""
        graph = onnx.GraphProto()
        graph.CopyFrom(self._proto)
        saved = dict(self._inputs), dict(self.dims), dict(self.numbers), list(self.bounded)
        try:
            name, most = layer(self)
            results = self.evaluate([name], self.inputs_for(self.witness()))
            if results is None or not 0 < results[0].size <= MOST_ELEMENTS:
                raise UnfitError
            require(len(most) == results[0].ndim <= 4 and np.prod(most) <= 200 * MOST_ELEMENTS)
            self.tensors.append(Tensor(name, results[0].shape, tuple(most)))
        except UnfitError:
            self._proto = graph
            self._inputs, self.dims, self.numbers, self.bounded = saved

    def flags(self) -> list[str]:
        flags = [f"--dim={name}={choice.low}:{choice.high}" for name, choice in self.dims.items()]
        return flags + [f"--dim={node}=0:{MOST_FROM_DATA}" for node in self.bounded]

    def draw_choices(self) -> list[dict[str, int]]:
        """The witness, inputs that differ from it in one place, and others."""
        random, choices = np.random.default_rng(self.seed), self.dims | self.numbers

        def draw(name: str) -> int:
            low, high = choices[name].low, choices[name].high
            return int(random.choice([low, high, *random.integers(low, high + 1, 3)]))

        names = list(choices)
        near = [self.witness() | {name: draw(name)} for name in names * 2]
        return [self.witness(), *near, *({name: draw(name) for name in names} for _ in range(3))]


# It gives its result, and an estimate of that result's upper bounds.
Layer = Callable[[Trial], tuple[str, Sequence[int]]]
