"""Generated kernels on tensors that lie in a memory object."""

import ctypes
import mmap
import os
import subprocess

import numpy as np
import pytest

from Harness import tools
from Harness.graph import Graph

SHAPE = (1, 5, 9, 11)
FLOAT32 = 1


@pytest.fixture(scope="module")
def network(tmp_path_factory):
    """Kernels of several kinds read the input itself, and write the outputs themselves."""
    g = Graph()
    x = g.input(*SHAPE, name="x")
    g.emit("Conv", x, g.weight(19, 5, 3, 3), pads=[1, 1, 1, 1])
    g.emit("MatMul", x, g.weight(11, 37))
    g.emit("Softmax", x)
    g.emit("Neg", x)
    model = g.save(tmp_path_factory.mktemp("binary") / "network.onnx")
    return tools.compile_model(model, model.with_suffix(".inlay"))


def test_kernels_need_only_the_alignment_of_an_element(network):
    library = ctypes.CDLL(str(tools.BIN.parent / "lib/libinlay.so"))
    library.inlayGetLastError.restype = ctypes.c_char_p

    def call(name, *arguments):
        words = [ctypes.c_int64(a) if isinstance(a, int) else a for a in arguments]
        assert getattr(library, f"inlay{name}")(*words) == 0, library.inlayGetLastError()

    def create(name, *arguments):
        handle = ctypes.c_void_p()
        call(name, *arguments, ctypes.byref(handle))
        return handle

    frames = np.random.default_rng(0).standard_normal((2, *SHAPE), np.float32)
    answers = [[x, *tools.run(network, {"x": x})] for x in frames]
    # No gaps, so a kernel that writes past its output spoils a neighbour.
    ends = np.cumsum([4, *(tensor.nbytes for tensor in answers[0])]).tolist()
    descriptor = os.memfd_create("tensors")
    os.ftruncate(descriptor, ends[-1] + 4)
    shared = mmap.mmap(descriptor, 0)
    access = mmap.PROT_READ | mmap.PROT_WRITE
    memory = create("MemoryCreateFromFd", len(shared), access, descriptor, 0)
    os.close(descriptor)

    context = create("ContextCreateFromPath", bytes(network), None)
    execution = create("ExecutionCreate", create("ContextFindGraph", context, None), None)
    shape = (ctypes.c_int64 * 17)(len(SHAPE), *SHAPE)
    call("ExecutionSetInputFromMemory", execution, 0, FLOAT32, shape, memory, 4, frames[0].nbytes)
    for index, output in enumerate(answers[0][1:]):
        call(
            "ExecutionSetOutputFromMemory", execution, index, memory, ends[index + 1], output.nbytes
        )
    call("MemoryFree", memory)
    for tensors in answers:
        shared[4 : ends[1]] = tensors[0].tobytes()
        call("Execute", execution, None)
        assert shared[:] == b"".join([bytes(4), *(t.tobytes() for t in tensors), bytes(4)])
    call("ExecutionFree", execution)
    call("ContextFree", context)


def test_frames_pass_between_the_processes_of_the_example(network):
    command = [tools.BIN / "inlay-example-frames", network]
    printed = subprocess.check_output(command, text=True, timeout=tools.TIME_LIMIT_SECONDS)
    assert len(printed.splitlines()) == 3
    for frame, line in enumerate(printed.splitlines(), 1):
        outputs = tools.run(network, {"x": np.full(SHAPE, frame, np.float32)})
        firsts = [f"output {i} begins with {y.flat[0]:g}" for i, y in enumerate(outputs)]
        assert line.split("; ") == [f"frame {frame} is done", *firsts]
