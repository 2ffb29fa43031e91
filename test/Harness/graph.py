"""Builds ONNX models with seeded weights, and inputs for them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike, DTypeLike
from onnx import helper, numpy_helper

from Harness.tensors import Array, Feeds, random_array

Shape = Sequence[int | str]  # a string is a symbolic dimension


@dataclass(frozen=True)
class _Input:
    shape: Shape
    dtype: DTypeLike
    within: tuple[float, float] | None = None
    value: Array | None = None


class Graph:
    """A model under construction. Values are their ONNX names, and "" is an absent operand."""

    def __init__(self, seed: int = 0, opset: int = 20) -> None:
        self.random = np.random.default_rng(seed)
        self._opset = opset
        self._proto = onnx.GraphProto(name="test")
        self._inputs: dict[str, _Input] = {}
        self._formulas = {"": "_"}

    def size(self, low: int, high: int) -> int:
        """A seeded integer in [low, high]."""
        return int(self.random.integers(low, high + 1))

    def pick(self, *choices: Any) -> Any:
        return choices[self.size(0, len(choices) - 1)]

    def _define(self, stem: str, formula: str) -> str:
        name = f"{stem}_{len(self._formulas)}"
        self._formulas[name] = formula if len(formula) < 500 else formula[:500] + "..."
        return name

    def _add_input(self, source: _Input, name: str = "") -> str:
        dtype = np.dtype(source.dtype)
        formula = f"{dtype}{list(source.shape)}"
        name = name or self._define("input", formula)
        self._formulas[name] = formula
        self._inputs[name] = source
        element = helper.np_dtype_to_tensor_dtype(dtype)
        self._proto.input.append(helper.make_tensor_value_info(name, element, source.shape))
        return name

    def input(
        self,
        *shape: int | str,
        dtype: DTypeLike = np.float32,
        within: tuple[float, float] | None = None,
        name: str = "",
    ) -> str:
        """An input that is fed random values."""
        return self._add_input(_Input(shape, dtype, within), name)

    def given(self, value: Array) -> str:
        """An input that is fed `value`, which the compiler cannot see."""
        return self._add_input(_Input(value.shape, value.dtype, value=value))

    def constant(self, value: ArrayLike, dtype: DTypeLike | None = None, name: str = "") -> str:
        """An initializer. Python's floats become float32."""
        array = np.asarray(value, dtype)
        if dtype is None and array.dtype == np.float64:
            array = array.astype(np.float32)
        formula = str(array.tolist()) if array.size <= 8 else f"weight{list(array.shape)}"
        name = name or self._define("weight", formula)
        self._formulas.setdefault(name, formula)
        self._proto.initializer.append(numpy_helper.from_array(array, name))
        return name

    def weight(self, *shape: int, fan_in: int = 1) -> str:
        """Random values, scaled so that a sum of `fan_in` products stays near one."""
        return self.constant(random_array(self.random, shape) / max(fan_in, 1) ** 0.5)

    def ops(self, operator: str, results: int, *operands: str, **attributes: Any) -> list[str]:
        """Adds a node; `name`, `domain`, `metadata` and `outputs` are the node's own fields."""
        outputs = attributes.pop("outputs", None)
        metadata = attributes.pop("metadata", {})
        parts = [self._formulas[operand] for operand in operands]
        parts += [f"{key}={getattr(value, 'name', value)}" for key, value in attributes.items()]
        names = [self._define(operator, f"{operator}({', '.join(parts)})") for _ in range(results)]
        if outputs:
            self._formulas |= dict.fromkeys(outputs, self._formulas[names[0]])
            names = outputs
        attributes.setdefault("name", f"node_{names[0]}")
        self._proto.node.append(helper.make_node(operator, operands, names, **attributes))
        helper.set_metadata_props(self._proto.node[-1], metadata)
        return names

    def op(self, operator: str, *operands: str, **attributes: Any) -> str:
        return self.ops(operator, 1, *operands, **attributes)[0]

    def output(self, *values: str) -> None:
        self._proto.output.extend(onnx.ValueInfoProto(name=value) for value in values)

    def named_output(self, value: str, name: str) -> None:
        self._formulas[name] = self._formulas[value]
        self._proto.node.append(helper.make_node("Identity", [value], [name]))
        self.output(name)

    def emit(self, operator: str, *operands: str, **attributes: Any) -> None:
        """Adds a node whose result is an output."""
        self.output(self.op(operator, *operands, **attributes))

    def body(
        self, build: Callable[..., Sequence[str]], *inputs: tuple[DTypeLike, Shape | None]
    ) -> onnx.GraphProto:
        """The graph of an If, Loop or Scan. `build` gets its inputs, and gives its outputs."""
        outer, self._proto = self._proto, onnx.GraphProto(name="body")
        names = [self._define("argument", "argument") for _ in inputs]
        for name, (dtype, shape) in zip(names, inputs, strict=True):
            element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
            self._proto.input.append(helper.make_tensor_value_info(name, element, shape))
        try:
            self.output(*(self.op("Identity", value) for value in build(*names)))
            return self._proto
        finally:
            self._proto = outer

    def symbols(self) -> list[str]:
        shapes = (source.shape for source in self._inputs.values())
        return sorted({dim for shape in shapes for dim in shape if isinstance(dim, str)})

    def labels(self) -> list[str]:
        """How each output is computed, for the message of a failure."""
        return [self._formulas[output.name] for output in self._proto.output]

    def feeds(self, sizes: Mapping[str, int] | None = None) -> Feeds:
        """The same inputs for the same sizes of the symbolic dimensions."""
        random = np.random.default_rng(1)
        feeds = {}
        for name, source in self._inputs.items():
            shape = [(sizes or {})[dim] if isinstance(dim, str) else dim for dim in source.shape]
            drawn = random_array(random, shape, source.dtype, source.within)
            feeds[name] = drawn if source.value is None else source.value
        return feeds

    def save(self, path: Path, weights_file: str | None = None) -> Path:
        """Writes the model, with its larger weights in `weights_file` beside it if one is named."""
        domains = sorted({node.domain for node in self._proto.node} - {""})
        opsets = [helper.make_opsetid("", self._opset)]
        opsets += [helper.make_opsetid(domain, 1) for domain in domains]
        model = helper.make_model(self._proto, opset_imports=opsets, ir_version=9)
        # Only the outputs keep their inferred types: the importer has to find the others itself.
        inferred = onnx.shape_inference.infer_shapes(model, data_prop=True).graph
        types = {
            tensor.name: helper.make_tensor_type_proto(tensor.data_type, tensor.dims)
            for tensor in inferred.initializer
        }
        for value in (*inferred.output, *inferred.value_info, *inferred.input):
            if value.type.HasField("tensor_type"):
                types[value.name] = value.type
        for output in model.graph.output:
            if output.name in types:
                output.type.CopyFrom(types[output.name])
        onnx.save(model, path, save_as_external_data=bool(weights_file), location=weights_file)
        return path
