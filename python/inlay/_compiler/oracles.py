"""The engines that inlay-check compares with: ONNX Runtime and LiteRT."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np

from .._extras import import_extra, reporting
from .._model import Model
from .._tensors import Array

Feeds = Mapping[str, Array]
Run = Callable[[], list[Array]]


class Value(NamedTuple):
    """A result of a node."""

    node: str
    operator: str
    key: Any
    """What the file calls it."""


class Oracle(Protocol):
    name: str

    def prepare(self, path: str, feeds: Feeds, threads: int, is_plain: bool) -> Run:
        """With `is_plain`, each operator runs as the file has it. Otherwise as by default."""

    def list_values(self) -> list[Value]:
        """Those that depend on an input and lead to an output, each after those that it needs."""

    def expose(self, values: Sequence[Value], feeds: Feeds, folder: Path) -> str:
        """Writes the model with these values as its last outputs."""


def _trace(
    nodes: Sequence[tuple[set[Any], list[Value]]], inputs: set[Any], outputs: set[Any]
) -> list[Value]:
    """Each node is what it reads and what it gives. A file may have them in any order."""
    given = {value.key for _, results in nodes for value in results}
    ordered, waiting = [], list(nodes)
    while waiting:
        later = []
        for reads, results in waiting:
            if reads & given:
                later.append((reads, results))
            else:
                ordered.append((reads, results))
                given -= {value.key for value in results}
        waiting = later if len(later) < len(waiting) else []
    varying, needed = set(inputs), set(outputs)
    for reads, results in ordered:
        if reads & varying:
            varying |= {value.key for value in results}
    for reads, results in reversed(ordered):
        if any(value.key in needed for value in results):
            needed |= reads
    kept = varying & needed
    return [value for _, results in ordered for value in results if value.key in kept]


class OnnxRuntime:
    name = "ONNX Runtime"

    def __init__(self, model: Model) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        self._library = import_extra("onnxruntime", "compiler[onnx]")
        self._model = model

    def prepare(self, path: str, feeds: Feeds, threads: int, is_plain: bool) -> Run:
        options = self._library.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = threads, 4
        if is_plain:
            options.graph_optimization_level = self._library.GraphOptimizationLevel.ORT_DISABLE_ALL
            # Without VNNI, its products of bytes would saturate.
            options.add_session_config_entry("session.x64quantprecision", "1")
        with reporting(f"run the model on these inputs in {self.name}"):
            session = self._library.InferenceSession(path, options, ["CPUExecutionProvider"])

        def run() -> list[Array]:
            with reporting(f"run the model on these inputs in {self.name}"):
                return list(session.run(None, feeds))

        return run

    def _list_reads(self, node: Any) -> set[str]:
        inner = [each for attribute in node.attribute for each in attribute.g.node]
        results = [value.name for attribute in node.attribute for value in attribute.g.output]
        return {*node.input, *results}.union(*map(self._list_reads, inner)) - {""}

    def list_values(self) -> list[Value]:
        graph = (
            import_extra("onnx", "compiler[onnx]")
            .load(self._model.path, load_external_data=False)
            .graph
        )
        nodes = []
        for node in graph.node:
            names = list(filter(None, node.output))
            results = [Value(node.name or names[0], node.op_type, name) for name in names]
            nodes.append((self._list_reads(node), results))
        inputs = {tensor.name for tensor in self._model.graphs[0].inputs}
        return _trace(nodes, inputs, {value.name for value in graph.output})

    def expose(self, values: Sequence[Value], feeds: Feeds, folder: Path) -> str:
        onnx = import_extra("onnx", "compiler[onnx]")
        path = self._model.write_copy(folder)
        model = onnx.load(path, "protobuf", load_external_data=False)
        for index, value in enumerate(values):
            name = f"{value.key}.checked{index}"
            model.graph.node.append(onnx.helper.make_node("Identity", [value.key], [name]))
            model.graph.output.add(name=name)
        onnx.save(model, path, "protobuf")
        # Only a run tells the types. In place of what is no tensor, an input is compared.
        results = self.prepare(path, feeds, 0, is_plain=True)()
        stand_in = next(iter(feeds))
        for at in range(-len(values), 0):
            result = results[at]
            if not isinstance(result, np.ndarray) or result.dtype.kind not in "biuf":
                model.graph.node[at].input[0], result = stand_in, feeds[stand_in]
            element = onnx.helper.np_dtype_to_tensor_dtype(result.dtype)
            model.graph.output[at].type.tensor_type.elem_type = element
        onnx.save(model, path, "protobuf")
        return path


class LiteRt:
    name = "LiteRT"

    def __init__(self, model: Model, index: int) -> None:
        self._library = import_extra("ai_edge_litert.interpreter", "compiler[tflite]")
        self._model, self._index = model, index

    def _read(self, path: str) -> tuple[Any, Any]:
        """The file, and the subgraph that is checked."""
        schema = import_extra("ai_edge_litert.schema_py_generated", "compiler[tflite]")
        model = schema.ModelT.InitFromPackedBuf(Path(path).read_bytes(), 0)
        signatures = model.signatureDefs
        return model, model.subgraphs[signatures[self._index].subgraphIndex if signatures else 0]

    def prepare(self, path: str, feeds: Feeds, threads: int, is_plain: bool) -> Run:
        model, subgraph = self._read(path)
        number = model.subgraphs.index(subgraph)
        kinds = self._library.OpResolverType
        # The interpreter's own methods reach the first subgraph alone.
        with reporting(f"run the model on these inputs in {self.name}"):
            interpreter = self._library.Interpreter(
                path,
                num_threads=threads or len(os.sched_getaffinity(0)),
                experimental_op_resolver_type=(
                    kinds.BUILTIN_WITHOUT_DEFAULT_DELEGATES if is_plain else kinds.AUTO
                ),
            )._interpreter
            names = [tensor.name for tensor in self._model.graphs[self._index].inputs]
            inputs = {int(i): feeds[name] for i, name in zip(subgraph.inputs, names, strict=True)}
            for tensor, array in inputs.items():
                interpreter.ResizeInputTensor(tensor, np.array(array.shape, "i4"), False, number)
            interpreter.AllocateTensors(number)

        def run() -> list[Array]:
            with reporting(f"run the model on these inputs in {self.name}"):
                for tensor, array in inputs.items():
                    interpreter.SetTensor(tensor, array, number)
                interpreter.Invoke(number)
                return [np.asarray(interpreter.GetTensor(int(i), number)) for i in subgraph.outputs]

        return run

    def list_values(self) -> list[Value]:
        model, subgraph = self._read(self._model.path or "")
        schema = import_extra("ai_edge_litert.schema_py_generated", "compiler[tflite]")
        operators = {code: name for name, code in vars(schema.BuiltinOperator).items()}
        nodes = []
        for node in subgraph.operators or []:
            code = model.operatorCodes[node.opcodeIndex]
            operator = operators[max(code.builtinCode, code.deprecatedBuiltinCode)]
            results = [
                Value((subgraph.tensors[i].name or b"").decode(errors="replace"), operator, int(i))
                for i in ([] if node.outputs is None else node.outputs)
            ]
            nodes.append((set(map(int, [] if node.inputs is None else node.inputs)), results))
        return _trace(nodes, set(map(int, subgraph.inputs)), set(map(int, subgraph.outputs)))

    def expose(self, values: Sequence[Value], feeds: Feeds, folder: Path) -> str:
        model, subgraph = self._read(self._model.path or "")
        subgraph.outputs = [*subgraph.outputs, *(value.key for value in values)]
        # Weights that lie after the FlatBuffer would not be where their offsets say.
        original = np.fromfile(self._model.path or "", np.uint8)
        for buffer in model.buffers:
            if buffer.offset > 1:
                buffer.data = original[buffer.offset : buffer.offset + buffer.size]
                buffer.offset = buffer.size = 0
        builder = import_extra("flatbuffers", "compiler[tflite]").Builder()
        builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
        path = folder / "exposed.tflite"
        path.write_bytes(builder.Output())
        return str(path)


def find_oracle(model: Model, index: int) -> Oracle:
    return LiteRt(model, index) if model.is_tflite else OnnxRuntime(model)
