"""Writes TFLite models, and runs them on LiteRT's reference kernels."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from numpy.typing import ArrayLike, DTypeLike

from Harness import tools
from Harness.tensors import Array, Feeds, difference, random_array


@dataclass(frozen=True)
class Form:
    """An element type, and what its integers stand for."""

    dtype: DTypeLike = np.float32
    scale: Any = None
    zero: int = 0
    axis: int = 0


FLOAT, INT32, BOOL = Form(), Form(np.int32), Form(np.bool_)


@dataclass(frozen=True)
class Tensor:
    index: int
    form: Form


class Subgraph:
    """A subgraph, in which each result that no operator reads is an output."""

    def __init__(self, model: "Model") -> None:
        self.model, self.random = model, model.random
        self.table = schema.SubGraphT()
        self.table.tensors, self.table.operators = [], []
        self.table.inputs, self.table.outputs = [], []
        self.feeds: Feeds = {}

    def tensor(self, form: Form, shape: Sequence[int] = (), name: str = "t") -> Tensor:
        table = schema.TensorT()
        table.name, table.shape = f"{name}{len(self.table.tensors)}", list(shape)
        table.type = getattr(schema.TensorType, np.dtype(form.dtype).name.upper())
        if form.scale is not None:
            table.quantization = schema.QuantizationParametersT()
            table.quantization.scale = np.atleast_1d(np.float32(form.scale))
            table.quantization.zeroPoint = [form.zero] * np.size(form.scale)
            table.quantization.quantizedDimension = form.axis
        self.table.tensors.append(table)
        return Tensor(len(self.table.tensors) - 1, form)

    def values(self, shape: Sequence[int], form: Form, within: Any = None) -> Array:
        if form.scale is not None and not within:
            limits = np.iinfo(np.dtype(form.dtype).name)
            within = (limits.min + 1, limits.max + 1)
        return random_array(self.random, shape, form.dtype, within)

    def input(
        self, *shape: int, form: Form = FLOAT, within: Any = None, free: Sequence[int] = ()
    ) -> Tensor:
        """The axes in `free` have the default size 1, and are fed with the size in `shape`."""
        tensor = self.tensor(form, [1 if a in free else n for a, n in enumerate(shape)], "x")
        table = self.table.tensors[-1]
        table.shapeSignature = [-1 if a in free else n for a, n in enumerate(shape)]
        self.table.inputs.append(tensor.index)
        self.feeds[table.name] = self.values(shape, form, within)
        return tensor

    def constant(self, value: ArrayLike, form: Form = INT32) -> Tensor:
        array = np.asarray(value, form.dtype)
        tensor = self.tensor(form, array.shape, "c")
        self.table.tensors[-1].buffer = len(self.model.table.buffers)
        self.model.table.buffers.append(schema.BufferT())
        self.model.table.buffers[-1].data = np.frombuffer(array.tobytes(), np.uint8)
        return tensor

    def weight(self, *shape: int, form: Form = FLOAT, within: Any = None) -> Tensor:
        return self.constant(self.values(shape, form, within), form)

    def emit_all(
        self,
        name: str,
        inputs: Sequence[Any],
        forms: Sequence[Form],
        kind: str = "",
        **options: Any,
    ) -> list[Tensor]:
        """Other inputs than tensors become int32 constants. A name with small letters is custom."""
        code, node = schema.OperatorCodeT(), schema.OperatorT()
        code.builtinCode = getattr(schema.BuiltinOperator, name if name.isupper() else "CUSTOM")
        code.deprecatedBuiltinCode = min(code.builtinCode, 127)
        # LiteRT has no first version of this one.
        code.version = 2 if name == "BROADCAST_TO" else 1
        code.customCode = None if name.isupper() else name
        node.opcodeIndex = len(self.model.table.operatorCodes)
        self.model.table.operatorCodes.append(code)
        node.inputs = [
            -1 if x is None else (x if isinstance(x, Tensor) else self.constant(x)).index
            for x in inputs
        ]
        results = [self.tensor(form, name=f"{name}_") for form in forms]
        node.outputs = [result.index for result in results]
        if kind:
            node.builtinOptionsType = getattr(schema.BuiltinOptions, f"{kind}Options")
            node.builtinOptions = getattr(schema, f"{kind}OptionsT")(**options)
        self.table.operators.append(node)
        self.table.outputs = [i for i in self.table.outputs if i not in node.inputs] + node.outputs
        return results

    def emit(self, name: str, *inputs: Any, to: Form | None = None, **options: Any) -> Tensor:
        """The result has the form of the first tensor, unless `to` gives one."""
        form = to or next(x for x in inputs if isinstance(x, Tensor)).form
        return self.emit_all(name, inputs, [form], **options)[0]

    def sign(self, key: str, inputs: Sequence[str], outputs: Sequence[str]) -> None:
        """Adds a signature, which lists its names in the reverse of the subgraph's order."""

        def aliases(names: Sequence[str], tensors: Sequence[int]) -> list[Any]:
            return [schema.TensorMapT(*pair) for pair in zip(names, tensors, strict=True)][::-1]

        index = self.model.table.subgraphs.index(self.table)
        self.model.table.signatureDefs.append(
            schema.SignatureDefT(
                aliases(inputs, self.table.inputs), aliases(outputs, self.table.outputs), key, index
            )
        )


class Model:
    def __init__(self, seed: int = 0) -> None:
        self.random = np.random.default_rng(seed)
        self.table = schema.ModelT()
        self.table.version, self.table.buffers = 3, [schema.BufferT()]
        self.table.subgraphs, self.table.operatorCodes, self.table.signatureDefs = [], [], []

    def subgraph(self) -> Subgraph:
        subgraph = Subgraph(self)
        self.table.subgraphs.append(subgraph.table)
        return subgraph

    def save(self, path: Path) -> Path:
        builder = flatbuffers.Builder(1024)
        builder.Finish(self.table.Pack(builder), file_identifier=b"TFL3")
        path.write_bytes(builder.Output())
        return path


def sparse_weights(m: Subgraph) -> Tensor:
    """A 4 x 8 matrix in blocks of 2 x 4, of which one is left out."""
    weights = m.weight(24)
    table = m.table.tensors[-1]
    rows = schema.DimensionMetadataT(
        1, 0, 1, schema.Int32VectorT([0, 1, 3]), 3, schema.Uint8VectorT([1, 0, 1])
    )
    levels = [
        schema.DimensionMetadataT(0, 2),
        rows,
        schema.DimensionMetadataT(0, 2),
        schema.DimensionMetadataT(0, 4),
    ]
    table.shape, table.sparsity = [4, 8], schema.SparsityParametersT([0, 1, 2, 3], [0, 1], levels)
    return m.emit("DENSIFY", weights)


def evaluate(model: Path, feeds: Feeds, optimized: bool = False) -> list[Array]:
    kernels = OpResolverType.BUILTIN if optimized else OpResolverType.BUILTIN_REF
    interpreter = Interpreter(str(model), experimental_op_resolver_type=kernels)
    inputs = [(entry["index"], feeds[entry["name"]]) for entry in interpreter.get_input_details()]
    for index, value in inputs:
        interpreter.resize_tensor_input(index, value.shape)
    interpreter.allocate_tensors()
    for index, value in inputs:
        interpreter.set_tensor(index, value)
    interpreter.invoke()
    # LiteRT hands out no tensor that is empty.
    return [
        interpreter.get_tensor(entry["index"])
        if entry["shape"].all()
        else np.zeros(entry["shape"], entry["dtype"])
        for entry in interpreter.get_output_details()
    ]


def check(
    graph: Subgraph,
    folder: Path,
    *flags: object,
    steps: int = 0,
    tolerance: float = 2e-5,
    optimized: bool = False,
) -> None:
    """Holds the compiled model against LiteRT. A quantized result may be `steps` away."""
    model = graph.model.save(folder / "model.tflite")
    expected = evaluate(model, graph.feeds, optimized)
    binary = tools.compile_model(model, folder / "model.inlay", "--verify-each", *flags)
    actual, faults = tools.run(binary, graph.feeds), []
    for index, got, wanted in zip(graph.table.outputs, actual, expected, strict=True):
        tensor = graph.table.tensors[index]
        if tensor.quantization and (got.shape, got.dtype) == (wanted.shape, wanted.dtype):
            got = np.where(abs(got.astype(int) - wanted) <= steps, wanted, got)
        if message := difference(got, wanted, tolerance):
            faults.append(f"{tensor.name}: {message}")
    assert not faults, "\n".join(faults)
