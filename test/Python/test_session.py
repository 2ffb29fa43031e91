"""InferenceSession as a program for ONNX Runtime uses it."""

import os
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from numpy.testing import assert_array_equal

import inlay
from Harness import tflite
from Harness.small_models import W, X, linear, parse, save, serialize

TWO = "(float[n] a, int64[n] b) => (float[n] c, int64[n] d) { c = Neg (a)  d = Neg (b) }"


@pytest.fixture
def session():
    return inlay.InferenceSession(linear())


def test_descriptions_are_those_of_onnx_runtime():
    model = parse(
        "(float[n,?,2] a, double b, bool[3] c, float[3] w) => (float[n,?,2] x, double y, bool[3] z)"
        "{ x = Neg (a)  y = Neg (b)  z = Not (c) }",
        w=np.ones(3, np.float32),
    )
    model.producer_name, model.domain, model.model_version = "maker", "org.example", 7
    model.doc_string, model.graph.doc_string = "of the model", "of the graph"
    onnx.helper.set_model_props(model, {"character": "a\né"})

    def describe(module):
        session = module.InferenceSession(model.SerializeToString())
        values = [(v.name, v.type, v.shape) for v in session.get_inputs() + session.get_outputs()]
        meta = session.get_modelmeta()
        return values, [getattr(meta, key) for key in inlay.ModelMetadata.__annotations__]

    assert describe(inlay) == describe(onnxruntime)


def test_outputs_come_in_the_order_of_their_names():
    session = inlay.InferenceSession(serialize(TWO))
    feeds = {"b": [1, 2], "a": [3, 4.5]}
    assert [y.tolist() for y in session.run(["d", "c"], feeds)] == [[-1, -2], [-3, -4.5]]
    assert [y.dtype for y in session.run([], feeds)] == [np.float32, np.int64]


@pytest.mark.parametrize(
    "convert",
    [
        np.asfortranarray,
        lambda x: x.astype(">f4"),
        lambda x: np.frombuffer(b"\0" + x.tobytes(), np.float32, offset=1).reshape(x.shape),
        lambda x: x.tolist(),
        lambda x: torch.tensor(x, requires_grad=True),
        lambda x: torch.tensor(x.T.copy()).T,
        onnxruntime.OrtValue.ortvalue_from_numpy,
    ],
)
def test_kinds_of_input(session, convert):
    for _ in range(2):
        assert_array_equal(session.run(None, {"x": convert(X)})[0], X @ W)


def test_bfloat16():
    session = inlay.InferenceSession(
        serialize("(bfloat16[n] x) => (bfloat16[n] y) { y = Add (x, x) }")
    )
    values = torch.tensor([1.00390625, 1.01171875, -3.3, float("inf"), float("nan")])
    expected = (2 * values.bfloat16()).float().numpy()
    assert_array_equal(session.run(None, {"x": values.bfloat16()})[0], expected)
    assert_array_equal(session.run(None, {"x": values.numpy()})[0], expected)


def test_outputs_go_into_the_callers_arrays(session):
    for room in (np.zeros((2, 3), np.float32), torch.zeros(2, 3)):
        assert session.run(None, {"x": X}, out={"y": room})[0] is room
        assert_array_equal(room, X @ W)


def test_tensors_are_used_in_place():
    """The runtime can only see an overlap if neither side was copied."""
    session = inlay.InferenceSession(serialize("(float[4] x) => (float[4] y) { y = Neg (x) }"))
    for both in (np.ones(4, np.float32), torch.ones(4)):
        with pytest.raises(inlay.InvalidArgument, match="overlap"):
            session.run(None, {"x": both}, out={"y": both})


def test_an_output_whose_size_depends_on_data():
    session = inlay.InferenceSession(serialize("(bool[5] x) => (int64[1,k] y) { y = NonZero (x) }"))
    feeds, room = {"x": np.array([0, 1, 0, 1, 0], bool)}, np.zeros((1, 5), np.int64)
    assert session.run(None, feeds)[0].tolist() == [[1, 3]]
    (part,) = session.run(None, feeds, out={"y": room})
    assert part.tolist() == [[1, 3]] and np.shares_memory(part, room)


def test_memory_from_a_descriptor(session):
    fd = os.memfd_create("frames")
    os.write(fd, X.tobytes() + bytes(24))
    memory = inlay.Memory(fd, writable=True)
    x, y = memory.array(np.float32, (2, 8)), memory.array(np.float32, (2, 3), X.nbytes)
    with pytest.raises(inlay.InvalidArgument, match="hold no float32 array"):
        memory.array(np.float32, (2, 4), X.nbytes)
    del memory
    session.run(None, {"x": x}, out={"y": y})
    assert os.pread(fd, 24, X.nbytes) == (X @ W).tobytes()
    with pytest.raises(inlay.InvalidArgument, match="writable"):
        session.run(None, {"x": X}, out={"y": inlay.Memory(fd).array(np.float32, (2, 3))})
    with pytest.raises(inlay.Error):
        inlay.Memory(fd, 1 << 20)
    os.close(fd)


@pytest.mark.parametrize("has_run", [False, True])
@pytest.mark.parametrize(
    ("names", "feeds", "out", "message"),
    [
        (None, {}, None, "missing: 'x'"),
        (None, {"X": X}, None, "no input 'X'; the graph has 'x'"),
        (None, {"x": X, "w": W}, None, "no input 'w'"),
        (None, {1: X}, None, "no input 1"),
        (None, [X], None, "must be a dict"),
        (None, {"x": X.astype(float)}, None, "'x' needs type float32, and is given float64"),
        (None, {"x": None}, None, "'x' needs an array"),
        (None, {"x": [[1], [1, 2]]}, None, "'x' is no array"),
        (None, {"x": X.T}, None, r"'x' needs the shape \['rows', 8\], and is given \[8, 2\]"),
        (None, {"x": np.zeros([1] * 20, np.float32)}, None, "'x' needs the shape"),
        (None, {"x": torch.zeros(2, 8, device="meta")}, None, "'x' is no dense tensor"),
        (["z"], {"x": X}, None, "no output 'z'"),
        ("y", {"x": X}, None, "must be a list"),
        (None, {"x": X}, {"z": W}, "no output 'z'"),
        (None, {"x": X}, {"y": W}, r"shape \(2, 3\), and is given \(8, 3\)"),
        (None, {"x": X}, {"y": np.zeros((3, 2), np.float32).T}, "C order"),
        (None, {"x": X}, {"y": [[0.0] * 3] * 2}, "'y' needs an array"),
    ],
)
def test_wrong_calls(session, compiles, has_run, names, feeds, out, message):
    if has_run:
        session.run(None, {"x": X})
    with pytest.raises(inlay.InvalidArgument, match=message):
        session.run(names, feeds, out=out)
    assert_array_equal(session.run(None, {"x": X})[0], X @ W)
    assert len(compiles) == 1


def test_a_list_keeps_its_integers():
    with pytest.raises(inlay.InvalidArgument, match="int64, which cannot hold"):
        inlay.InferenceSession(serialize(TWO)).run(None, {"a": [1], "b": [1.5]})


@pytest.mark.parametrize(
    ("source", "kind", "message"),
    [
        ("absent.onnx", inlay.FileError, "absent.onnx"),
        (".", inlay.FileError, "directory"),
        ("a\0b", inlay.InvalidArgument, "null"),
        (7, inlay.InvalidArgument, "path"),
        (b"", inlay.ModelError, "empty"),
        (linear()[:60], inlay.ModelError, "the model"),
        (b"\x89INLAY\r\n" + bytes(99), inlay.ModelError, "."),
        (serialize("(float[n] x) => (float[n] y) { y = custom.Odd (x) }"), inlay.ModelError, "Odd"),
        (serialize("(string[n] x) => (string[n] y) { y = Identity (x) }"), inlay.ModelError, "'x'"),
    ],
)
def test_what_cannot_be_opened(source, kind, message):
    with pytest.raises(kind, match=message):
        inlay.InferenceSession(source)


def test_data_that_a_node_refuses():
    model = serialize("(int64[n] i) => (float[n,3] y) { [pick] y = Gather (w, i) }", w=W)
    with pytest.raises(inlay.RunError, match="pick"):
        inlay.InferenceSession(model).run(None, {"i": [8]})


@pytest.mark.parametrize("module", [inlay, onnxruntime])
def test_options(module):
    options = module.SessionOptions()
    options.graph_optimization_level = module.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 7 if module is inlay else 9
    before = len(os.listdir("/proc/self/task"))
    session = inlay.InferenceSession(linear(), options, [("CPUExecutionProvider", {})])
    assert_array_equal(session.run(None, {"x": X}, module.RunOptions())[0], X @ W)
    assert len(os.listdir("/proc/self/task")) - before >= options.intra_op_num_threads - 1
    with pytest.warns(UserWarning, match="no provider 'CUDAExecutionProvider'"):
        inlay.InferenceSession(linear(), providers=["CUDAExecutionProvider"])
    options.add_session_config_entry("session.set_denormal_as_zero", "1")
    with pytest.raises(inlay.InvalidArgument, match="denormal_as_zero, which would change results"):
        inlay.InferenceSession(linear(), options)


@pytest.mark.parametrize("module", [inlay, onnxruntime])
@pytest.mark.parametrize("method", ["add_initializer", "add_external_initializers"])
def test_replaced_initializers_are_refused(module, method):
    options, value = module.SessionOptions(), onnxruntime.OrtValue.ortvalue_from_numpy(2 * W)
    with pytest.raises(inlay.InvalidArgument, match=method):
        getattr(options, method)(
            *(("w", value) if method == "add_initializer" else (["w"], [value]))
        )
        inlay.InferenceSession(linear(), options)


def test_the_package_under_the_other_name(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", inlay)
    session = inlay.InferenceSession(linear(), inlay.SessionOptions())
    assert_array_equal(session.run(None, {"x": X})[0], X @ W)


def test_random_numbers_differ_unless_they_are_seeded():
    model = serialize("(float[n] x) => (float[n] y) { y = RandomUniformLike (x) }")

    def draw(seed=None):
        session = inlay.InferenceSession(model)
        if seed:
            session.set_seed(seed)
        return [session.run(None, {"x": np.ones(n, "f4")})[0][0] for n in (4, 4, 5000)]

    first = draw(3)
    assert first == draw(3) and len({*first, *draw(4), *draw(), *draw()}) == 12


def test_profile(session):
    (step,) = session.profile({"x": X})
    assert (step.operators, step.flops) == ("MatMul", 2 * 2 * 8 * 3) and step.seconds > 0


def test_tflite_signatures():
    model = tflite.Model()
    for key, operator in (("negate", "NEG"), ("square", "SQUARE")):
        graph = model.subgraph()
        graph.emit(operator, graph.input(2, 8, free=[0]))
        graph.table.tensors[0].name = f"{key}_input"
        graph.sign(key, ["x"], ["y"])
    path = model.save(Path("two.tflite"))
    with pytest.raises(inlay.InvalidArgument, match="'negate', 'square'"):
        inlay.InferenceSession(path)
    session = inlay.InferenceSession(path.read_bytes(), graph="square")
    assert session.get_inputs() == [inlay.NodeArg("square_input", "tensor(float)", [None, 8])]
    assert_array_equal(session.run(["y"], {"x": X})[0], X * X)
    assert_array_equal(session.run(None, {"square_input": X[:1]})[0], (X * X)[:1])


def test_a_binary_from_each_kind_of_source():
    inlay.compile(save("linear.onnx", linear()), "linear.inlay", dims={"rows": (1, 4)})
    path = Path("linear.inlay")
    with path.open("rb") as file:
        sources = [path, path.read_bytes(), memoryview(path.read_bytes()), inlay.Memory(file)]
    for source in sources:
        session = inlay.InferenceSession(source)
        assert session.get_outputs() == [inlay.NodeArg("y", "tensor(float)", ["rows", 3])]
        assert_array_equal(session.run(None, {"x": X})[0], X @ W)
    with pytest.raises(inlay.InvalidArgument, match="rows"):
        session.run(None, {"x": np.ones((5, 8), np.float32)})


def test_runs_leak_nothing(session):
    x, room = X.copy(), np.zeros((2, 3), np.float32)
    session.run(None, {"x": x})
    counts = sys.getrefcount(x), sys.getrefcount(room)
    (y,) = session.run(None, {"x": x})
    session.run(None, {"x": x}, out={"y": room})
    assert (sys.getrefcount(x), sys.getrefcount(room), sys.getrefcount(y)) == (*counts, 2)
