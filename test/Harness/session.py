"""One execution object of libinlay, for what lasts from run to run and so needs one process."""

import ctypes
import re
from ctypes import byref, c_char_p, c_int64, c_size_t, c_uint64, c_void_p
from pathlib import Path
from typing import Any

import numpy as np

from Harness import sections, tools
from Harness.ledger import Ledger
from Harness.tensors import Array

# In the order of InlayElementType, from 1.
TYPES = [
    *("float32", "float16", "bfloat16", "float64"),
    *(f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)),
    "bool",
]


class _Shape(ctypes.Structure):
    _fields_ = (("rank", c_size_t), ("dims", c_int64 * 16))


class _ExecuteOptions(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("profile", c_void_p),
        ("signal", c_void_p),
        ("section", c_void_p),
    )


class _ExecutionOptions(ctypes.Structure):
    _fields_ = (("size", c_size_t), ("upper_bounds", ctypes.POINTER(c_int64)), ("seed", c_uint64))


class _ProfileEvent(ctypes.Structure):
    _fields_ = (
        *(("size", c_size_t), ("kind", ctypes.c_int32), ("step", c_size_t)),
        *((name, c_int64) for name in ("count", "nanoseconds", "flops", "bytes")),
    )


class _StepInfo(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("operators", c_char_p),
        ("kernel", c_char_p),
        ("node_count", c_size_t),
    )


class CallError(Exception):
    """A call of the C API failed. The message is the library's."""


class Session:
    def __init__(
        self,
        binary: Path,
        ledger: Ledger | None = None,
        upper_bounds: dict[str, int] | None = None,
        graph: Any = None,
        seed: int = 0,
    ) -> None:
        """`graph` is one of those that inlay-inspect lists, if there are several."""
        self.library = ctypes.CDLL(str(tools.BIN.parent / "lib/libinlay.so"))
        self.library.inlayGetLastError.restype = c_char_p
        self.graph = graph or sections.inspect(binary)["graphs"][0]
        self.place = ledger.place if ledger else lambda tensor, _: tensor
        self._handles: list[tuple[str, c_void_p]] = []
        given = byref(ledger.context_options) if ledger else None
        self.context = self.create("ContextCreateFromPath", bytes(binary), given)
        self.handle = self.create("ContextFindGraph", self.context, self.graph["name"].encode())
        options = _ExecutionOptions(ctypes.sizeof(_ExecutionOptions), seed=seed)
        if upper_bounds:
            bounds = [upper_bounds.get(s["name"], s["upper"]) for s in self.graph["symbols"]]
            options.upper_bounds = (c_int64 * len(bounds))(*bounds)
        self.execution = self.create("ExecutionCreate", self.handle, byref(options))
        self.profile = self.create("ProfileCreate", None)
        # A tensor stays bound until it is set again, so no other may get its memory.
        self.bound: list[list[Array]] = []

    def call(self, name: str, *arguments: object) -> None:
        if getattr(self.library, f"inlay{name}")(*arguments) != 0:
            raise CallError(self.library.inlayGetLastError().decode())

    def create(self, name: str, *arguments: object) -> c_void_p:
        handle = c_void_p()
        self.call(name, *arguments, byref(handle))
        if made := re.match(r"(.+)(?:Create|Open)", name):
            self._handles.append((made[1], handle))
        return handle

    def close(self) -> None:
        """Frees all that it has created, which ends the threads."""
        while self._handles:
            kind, handle = self._handles.pop()
            self.call(f"{kind}Free", handle)

    def timeout(self, microseconds: int) -> c_void_p:
        signal = self.create("SignalCreate", None)
        self.call("SignalSetTimeout", signal, c_uint64(microseconds))
        return signal

    def run(
        self, *inputs: object, signal: c_void_p | None = None, section: c_void_p | None = None
    ) -> list[Array]:
        arrays = [
            self.place(np.array(value, tensor["type"], order="C"), True)
            for value, tensor in zip(inputs, self.graph["inputs"], strict=True)
        ]
        outputs: list[Array] = []
        self.bound += [arrays, outputs]
        for index, (array, tensor) in enumerate(zip(arrays, self.graph["inputs"], strict=True)):
            self.call(
                "ExecutionSetInput",
                *(self.execution, c_size_t(index), TYPES.index(tensor["type"]) + 1),
                byref(_Shape(array.ndim, array.shape)),
                *(c_void_p(array.ctypes.data), c_size_t(array.nbytes)),
            )
        for index, tensor in enumerate(self.graph["outputs"]):
            shape = _Shape()
            self.call(
                "ExecutionGetOutputShape", self.execution, c_size_t(index), byref(shape), None
            )
            # Not zeros, so that an element which is never written shows.
            outputs.append(self.place(np.full(shape.dims[: shape.rank], 99, tensor["type"]), False))
            self.call(
                "ExecutionSetOutput",
                *(self.execution, c_size_t(index)),
                *(c_void_p(outputs[-1].ctypes.data), c_size_t(outputs[-1].nbytes)),
            )
        options = _ExecuteOptions(ctypes.sizeof(_ExecuteOptions), self.profile, signal, section)
        self.call("Execute", self.execution, byref(options))
        return [self.trim(index, room) for index, room in enumerate(outputs)]

    def trim(self, index: int, room: Array) -> Array:
        """The part of an output's room that the run has filled."""
        shape, size = _Shape(), c_size_t()
        self.call(
            "ExecutionGetOutputShape", self.execution, c_size_t(index), byref(shape), byref(size)
        )
        return room.ravel()[: size.value // room.itemsize].reshape(shape.dims[: shape.rank])

    def traffic(self) -> list[tuple[str, int]]:
        """Each step's kernel, and the bytes that it read and wrote in the last run."""
        count, steps = c_size_t(), []
        self.call("ProfileGetEventCount", self.profile, byref(count))
        for index in map(c_size_t, range(count.value)):
            event, step = (kind(ctypes.sizeof(kind)) for kind in (_ProfileEvent, _StepInfo))
            self.call("ProfileGetEvent", self.profile, index, byref(event))
            self.call("GraphGetStep", self.handle, index, byref(step))
            steps.append((step.kernel.decode(), event.bytes))
        return steps

    def read_state(self) -> dict[str, Array]:
        arrays = {}
        for index, tensor in enumerate(self.graph["states"]):
            shape = _Shape()
            self.call("ExecutionGetStateShape", self.execution, c_size_t(index), byref(shape), None)
            array = arrays[tensor["name"]] = np.full(shape.dims[: shape.rank], 99, tensor["type"])
            self.call(
                "ExecutionReadState",
                *(self.execution, c_size_t(index)),
                *(c_void_p(array.ctypes.data), c_size_t(array.nbytes)),
            )
        return arrays

    def write_state(self, name: str, value: Array) -> None:
        index = [tensor["name"] for tensor in self.graph["states"]].index(name)
        array = np.array(value, order="C")
        self.call(
            "ExecutionWriteState",
            *(self.execution, c_size_t(index), TYPES.index(array.dtype.name) + 1),
            byref(_Shape(array.ndim, array.shape)),
            *(c_void_p(array.ctypes.data), c_size_t(array.nbytes)),
        )

    def set_seed(self, seed: int) -> None:
        self.call("ExecutionSetSeed", self.execution, c_uint64(seed))

    def reset(self) -> None:
        self.call("ExecutionResetState", self.execution)

    def truncate(self, length: int) -> None:
        self.call("ExecutionTruncateState", self.execution, c_int64(length))

    def length(self) -> int:
        length = c_int64()
        self.call("ExecutionGetStateLength", self.execution, byref(length))
        return length.value


def compile_text(folder: Path, text: str, *flags: object) -> Path:
    """Compiles a graph that is written in the inlay dialect."""
    (folder / "graph.mlir").write_text(text)
    return tools.compile_model(
        folder / "graph.mlir", folder / "graph.inlay", "--verify-each", *flags
    )


def binary_map(operator: str, lhs: str, rhs: str, tensor: str, element: str = "f32") -> str:
    """The text of a map that applies an op of arith to two tensors of one type."""
    return f"""inlay.map ({lhs}, {rhs} : {tensor}, {tensor}) -> {tensor} {{
      ^bb0(%lhs: {element}, %rhs: {element}):
        %element = arith.{operator} %lhs, %rhs : {element}
        inlay.yield %element : {element}
      }}"""
