"""Threads, Ctrl-C, fork, pickling, and the order in which objects end."""

import pickle
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import inlay
from Harness.small_models import ENDLESS, W, X, linear, run_script, save, serialize

FOREVER = '{"count": 2**62, "x": np.ones(64, "f4")}'


def test_threads_with_sizes_of_their_own():
    session = inlay.InferenceSession(linear())

    def is_right(rows):
        x = np.full((rows, 8), rows, np.float32)
        return np.array_equal(session.run(None, {"x": x})[0], x @ W)

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(is_right, np.random.default_rng(0).integers(1, 100, 2000)))


def test_a_run_releases_the_gil_and_can_be_terminated():
    session, options = inlay.InferenceSession(serialize(ENDLESS)), inlay.RunOptions()
    feeds = {"count": 2**62, "x": np.ones(64, np.float32)}
    threading.Timer(0.2, setattr, (options, "terminate", True)).start()
    with pytest.raises(inlay.Aborted):
        session.run(None, feeds, options)
    options.terminate = False
    assert session.run(None, feeds | {"count": 0}, options)[0][0] == 1


def test_ctrl_c_ends_a_run():
    script = f"""
signal.signal(signal.SIGINT, signal.default_int_handler)
session = inlay.InferenceSession(serialize(ENDLESS))
for _ in range(2):
    try:
        threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
        session.run(None, {FOREVER})
    except KeyboardInterrupt:
        print("interrupted", session.run(None, {FOREVER} | {{"count": 0}})[0][0])"""
    assert run_script(script) == "interrupted 1.0\n" * 2


def test_ctrl_c_ends_a_compile():
    save("slow", b"#!/bin/sh\nkill -INT $PPID\nexec sleep 1000\n").chmod(0o755)
    script = """
signal.signal(signal.SIGINT, signal.default_int_handler)
inlay._compile.find_compiler = lambda: "./slow"
inlay.compile("a.onnx", "a.inlay")"""
    assert "KeyboardInterrupt" in run_script(script, status=-2)


def test_the_interpreter_ends_during_runs():
    script = f"""
session = inlay.InferenceSession(serialize(ENDLESS))
def repeat(count):
    while True:
        session.run(None, {FOREVER} | {{"count": count}})
for count in (1, 100, 2**62):
    threading.Thread(target=repeat, args=[count], daemon=True).start()
time.sleep(0.2)
print("done")"""
    assert run_script(script) == "done\n"


def test_fork_while_other_threads_run_and_compile():
    script = """
import multiprocessing
session = inlay.InferenceSession(linear())
def check(rows):
    x = np.ones((rows, 8), "f4")
    return np.array_equal(session.run(None, {"x": x})[0], x @ W)
def keep_busy():
    while True:
        check(2), check(5000)
check(2)
threading.Thread(target=keep_busy, daemon=True).start()
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(pool.map(check, [1, 5000, 100_000, 3]))"""
    assert run_script(script) == "[True, True, True, True]\n"


def test_objects_end_in_any_order():
    inlay.compile(save("m.onnx", linear()), "m.inlay", dims={"rows": 2}, updatable="w")
    inlay.make_section("m.inlay", {"w": 2 * W}, "m.section")
    script = """
import gc, itertools
for order in itertools.permutations(range(5)):
    memories = [inlay.Memory(open(name)) for name in ("m.inlay", "m.section")]
    session = inlay.InferenceSession(memories[0])
    section = session.open_section(memories[1])
    session.apply_section(section)
    objects = [*memories, session, section, session.run(None, {"x": X})[0]]
    survivor, view = session.copy(), memories[0].array("u1", [6])
    del memories, session, section
    for index in order:
        objects[index] = None
        gc.collect(0)
    assert (survivor.run(None, {"x": X})[0] == 2 * X @ W).all() and bytes(view) == b"\\x89INLAY"
print("done")"""
    assert run_script(script) == "done\n"


def test_a_pickled_model_needs_no_file():
    path = save("linear.onnx", linear())
    pickled = pickle.dumps(inlay.InferenceSession(path))
    path.unlink()
    assert_array_equal(pickle.loads(pickled).run(None, {"x": X})[0], X @ W)


def test_a_pickled_binary_goes_by_its_path_with_its_sections():
    flags = {"dims": {"rows": 2}, "updatable": "w"}
    inlay.compile(save("m.onnx", linear()), "m.inlay", **flags)
    session = inlay.InferenceSession("m.inlay")
    for factor in (3, 2):
        session.apply_section(inlay.get_binary_section("m.inlay", {"w": factor * W}))
    pickled = pickle.dumps(session)
    assert Path("m.inlay").read_bytes()[:64] not in pickled
    assert_array_equal(pickle.loads(pickled).run(None, {"x": X})[0], 2 * X @ W)

    inlay.compile(save("m.onnx", linear(-W)), "m.inlay", **flags)
    with pytest.raises(inlay.FileError, match="not the file"):
        pickle.loads(pickled)
    session.return_to_base()
    assert_array_equal(pickle.loads(pickle.dumps(session)).run(None, {"x": X})[0], X @ W)
