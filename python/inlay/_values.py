"""Descriptions of a model's tensors, of the model itself, and of the steps of a run."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ._errors import InvalidArgument

_ONNX_SPELLINGS = {"float32": "float", "float64": "double"}


@dataclass(frozen=True)
class NodeArg:
    """An input, an output or a tensor of the state, as ONNX Runtime describes one."""

    name: str
    type: str
    """Such as `tensor(float)`."""
    shape: list[int | str | None]
    """An open dimension is its name, or None. The list is empty if the model gives no rank."""


@dataclass(frozen=True)
class ModelMetadata:
    """What an ONNX file says about itself. Other files give only the graph's name."""

    producer_name: str = ""
    graph_name: str = ""
    domain: str = ""
    description: str = ""
    graph_description: str = ""
    version: int = 0
    custom_metadata_map: dict[str, str] = field(default_factory=dict)


class Step(NamedTuple):
    """One kernel call of a run. For a step in a loop, the figures are totals."""

    nodes: tuple[str, ...]
    operators: str
    kernel: str
    seconds: float
    flops: int
    bytes: int


class Tensor(NamedTuple):
    name: str
    type: str
    """As NumPy spells it."""
    shape: list[int | str | None] | None
    alias: str | None
    """A second name, such as a TFLite signature's."""

    def describe(self) -> NodeArg:
        element = _ONNX_SPELLINGS.get(self.type, self.type)
        return NodeArg(self.name, f"tensor({element})", list(self.shape or []))


class Graph:
    def __init__(self, name: str, *lists: Iterable[tuple[Any, ...]]) -> None:
        spellings = {theirs: ours for ours, theirs in _ONNX_SPELLINGS.items()}
        self.name = name
        self.inputs, self.outputs, self.states = (
            [Tensor(key, spellings.get(kind, kind), *rest) for key, kind, *rest in tensors]
            for tensors in lists
        )


def quote(names: Iterable[object]) -> str:
    return ", ".join(map(repr, names)) or "none"


def find_graph(graphs: Sequence[Graph], name: str | None) -> int:
    names = [graph.name for graph in graphs]
    if name in names:
        return names.index(name)
    if name is None and len(graphs) == 1:
        return 0
    problem = "the file has several graphs" if name is None else f"there is no graph {name!r}"
    raise InvalidArgument(f"{problem}; set `graph` to one of {quote(names)}")


def index_names(tensors: Sequence[Tensor]) -> dict[str, int]:
    aliases = {tensor.alias: i for i, tensor in enumerate(tensors) if tensor.alias}
    return aliases | {tensor.name: i for i, tensor in enumerate(tensors)}


def explain_names(kind: str, given: Iterable[Any], known: list[tuple[str, str | None]]) -> str:
    """Says what is wrong with the names that a call has given."""
    given = list(given)
    for name in given:
        if not isinstance(name, str) or not any(name in names for names in known):
            return f"there is no {kind} {name!r}; the graph has {quote(n for n, _ in known)}"
    for name, alias in known:
        if name != alias and name in given and alias in given:
            return f"the {kind} {name!r} is given twice, once as {alias!r}"
    missing = [name for name, alias in known if name not in given and alias not in given]
    return f"these {kind}s are missing: {quote(missing)}"


def refuse_names(kind: str, given: Iterable[Any], known: Sequence[Tensor]) -> InvalidArgument:
    return InvalidArgument(explain_names(kind, given, [(t.name, t.alias) for t in known]))
