"""A session chooses bounds, compiles again only when it must, and keeps the results."""

import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import pytest
from numpy.testing import assert_array_equal

import inlay
from Harness import oracle
from Harness.small_models import W, X, linear, run_script, save, serialize


def check(model, *calls, session=None):
    session = session or inlay.InferenceSession(model)
    for feeds in calls:
        for ours, theirs in zip(
            session.run(None, feeds), oracle.evaluate(model, feeds), strict=True
        ):
            np.testing.assert_allclose(ours, theirs, 1e-5, strict=True)


def ones(*shape):
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape) % 5


def rows(*counts):
    return [{"x": ones(count, 8)} for count in counts]


def test_only_a_passed_bound_compiles_again(compiles):
    session = inlay.InferenceSession(linear())
    for counts, expected in [((2, 1, 8), 1), ((9, 36, 2), 2), ((0, 64, 1), 3)]:
        check(linear(), *rows(*counts), session=session)
        assert len(compiles) == expected
    check(linear(), *rows(1, 64, 0))
    assert len(compiles) == 3


def test_one_name_with_two_sizes(compiles):
    model = serialize("(float[n] a, float[n] b) => (float[m] c) { c = Concat <axis = 0> (a, b) }")
    check(model, *({"a": ones(a), "b": ones(b)} for a, b in [(2, 2), (2, 3), (7, 1), (4, 4)]))
    assert len(compiles) == 2


def test_an_input_with_no_rank():
    model = serialize("(float[] x) => (float[] y) { y = Neg (x) }")
    check(model, *({"x": ones(*shape)} for shape in [(3,), (2, 3), (4, 1), (5,)]))
    assert inlay.InferenceSession(model).run(None, {"x": np.float32(2)})[0].shape == ()


def test_a_size_from_data_grows(compiles):
    model = serialize(
        "(int64 n) => (int64[k] y) <int64 zero = {0}, int64 one = {1}> { y = Range (zero, n, one) }"
    )
    check(model, *({"n": np.array(n)} for n in (3, 4096, 5000, 0, 20000)))
    check(model, {"n": np.array(20000)})
    assert len(compiles) == 2
    session = inlay.InferenceSession(model)
    with pytest.raises(inlay.RunError, match="at most"):
        session.run(None, {"n": 2**40})
    check(model, {"n": np.array(7)}, session=session)


def test_a_loop_that_grows():
    model = serialize(
        """(int64 n) => (int64[k] y) { y = Loop (n, "") <body = b (int64 i, bool c) =>
           (bool d, int64 o) { d = Identity (c)  o = Identity (i) }> }"""
    )
    check(model, {"n": np.array(5)}, {"n": np.array(6000)})


def test_a_result_whose_rank_follows_the_sizes(compiles):
    model = serialize("(float[n,1,3] x) => (float[] y) { y = Squeeze (x) }")
    check(model, *({"x": ones(n, 1, 3)} for n in (2, 1, 3, 1, 2)))
    assert len(compiles) == 2


def test_sizes_that_the_model_cannot_take():
    model = serialize("(float[n] a, float[m] b) => (float[k] c) { [sum] c = Add (a, b) }")
    session = inlay.InferenceSession(model)
    with pytest.raises(inlay.InvalidArgument, match=r"'sum'.* 2 and 3"):
        session.run(None, {"a": ones(2), "b": ones(3)})
    check(model, {"a": ones(1), "b": ones(3)}, session=session)


def test_a_model_that_compiles_for_fixed_sizes_alone():
    model = serialize(
        """(float[n] x) => (float[] y) <float[2,2,2] t = {1,2,3,4,5,6,7,8}> {
           axes = Shape (x)  y = ReduceSum <keepdims = 0> (t, axes) }"""
    )
    check(model, *({"x": ones(n)} for n in (1, 2, 1)))


def test_compile_options():
    weight = np.random.default_rng(0).standard_normal((8, 3), np.float32)
    exact, rounded = (
        inlay.InferenceSession(linear(weight), compile_options=options).run(None, {"x": X})[0]
        for options in (None, {"weights": "int8"})
    )
    assert 1e-4 < abs(exact - rounded).max() < 1
    with pytest.raises(inlay.InvalidArgument, match=r"'lora', call inlay\.compile"):
        inlay.InferenceSession(linear(), compile_options={"lora": "*"})


def save_apart(weight, columns=3):
    model = onnx.load_from_string(linear(weight))
    model.graph.output[0].type.tensor_type.shape.dim[1].dim_value = columns
    shutil.rmtree("model", ignore_errors=True)
    os.mkdir("model")
    onnx.save(model, "model/m.onnx", save_as_external_data=True, location="w", size_threshold=0)
    return inlay.InferenceSession("model/m.onnx")


@pytest.mark.parametrize("columns", [3, 600_000])
def test_a_session_keeps_the_model_that_it_was_given(columns):
    weight = ones(8, columns)
    first, second = save_apart(weight, columns), save_apart(-weight, columns)
    assert_array_equal(second.run(None, {"x": X})[0], X @ -weight)
    assert_array_equal(first.run(None, {"x": X})[0], X @ weight)
    shutil.rmtree("model")
    assert_array_equal(second.run(None, rows(9)[0])[0], ones(9, 8) @ -weight)


def test_a_large_file_that_was_overwritten_is_refused():
    session = save_apart(ones(8, 600_000), 600_000)
    Path("model/w").write_bytes(bytes(8 * 600_000 * 4))
    with pytest.raises(inlay.FileError, match="overwritten"):
        session.run(None, {"x": X})


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data.replace(W[0].tobytes(), W[1].tobytes()).replace(b"8]", b"9]"),
    ],
)
@pytest.mark.parametrize("suffix", ["inlay", "bounds"])
def test_a_damaged_entry_is_compiled_again(cache, compiles, damage, suffix):
    check(linear(), {"x": X})
    (entry,) = cache.glob(f"*.{suffix}")
    data = entry.read_bytes()
    assert damage(data) != data
    entry.unlink()
    entry.write_bytes(damage(data))
    check(linear(), {"x": X})
    assert entry.read_bytes() == data and len(compiles) == 1 + (suffix == "inlay")


def test_a_cache_that_cannot_be_written(cache, compiles):
    cache.parent.write_text("a file")
    check(linear(), *rows(2, 3))
    assert len(compiles) == 1


def test_the_cache_is_private(cache, compiles):
    check(linear(), {"x": X})
    assert cache.stat().st_mode & 0o777 == 0o700
    cache.chmod(0o777)
    check(linear(), {"x": X})
    assert len(compiles) == 2


def test_the_cache_has_a_limit(cache, compiles, monkeypatch):
    monkeypatch.setenv("INLAY_CACHE_MB", "1")
    random = np.random.default_rng(0)
    graph = "(float[1,100] x) => (float[1,1000] y) { y = MatMul (x, w) }"
    models = [serialize(graph, w=random.random((100, 1000), np.float32)) for _ in range(3)]
    for index, expected in [(0, 1), (1, 2), (0, 2), (2, 3), (0, 3), (1, 4)]:
        inlay.InferenceSession(models[index])
        assert len(compiles) == expected
        for path in cache.iterdir():
            os.utime(path, ns=(0, path.stat().st_mtime_ns - 10**9))
        assert sum(path.stat().st_size for path in cache.iterdir()) <= 1 << 20


def test_processes_fill_the_cache_at_once(cache):
    save("linear.onnx", linear())
    script = """
run = inlay._model.run_compiler
inlay._model.run_compiler = lambda flags, *rest: (print(flags), run(flags, *rest))
assert (inlay.InferenceSession("linear.onnx").run(None, {"x": X})[0] == X @ W).all()"""
    with ThreadPoolExecutor(4) as pool:
        assert "".join(pool.map(run_script, [script] * 4)).count("--output") == 1
    assert not list(cache.glob("*.part"))


def test_a_terminal_shows_a_long_compile(monkeypatch):
    slow = save("slow", b"#!/bin/sh\nsleep 2.5\n")
    slow.chmod(0o755)
    monkeypatch.setattr(inlay._compile, "find_compiler", lambda: slow)
    screen, terminal = os.openpty()
    with open(terminal, "w") as stream, monkeypatch.context() as patch:
        patch.setattr(sys, "stderr", stream)
        inlay.compile("big.onnx", "big.inlay")
        assert b"inlay: compiling big.onnx: " in os.read(screen, 1000)
    os.close(screen)
