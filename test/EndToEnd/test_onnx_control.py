"""ONNX's If, Loop, Scan and sequences."""

import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from onnx import helper

from Harness import oracle, sections, tools
from Harness.graph import Graph
from Harness.session import CallError, Session
from Harness.tensors import differences

COUNTER = ((np.int64, ()), (np.bool_, ()))
FLOATS = (np.float32, None)


def branch(g, condition, then, otherwise, results=1):
    bodies = {"then_branch": g.body(then), "else_branch": g.body(otherwise)}
    return g.ops("If", results, condition, **bodies)


def is_below(g, x, limit):
    return g.op("Less", g.op("ReduceSum", g.op("Abs", x), keepdims=0), g.constant(limit))


def compile_graph(g, folder, *flags):
    model = g.save(folder / "model.onnx")
    return tools.compile_model(model, folder / "model.inlay", "--verify-each", *flags)


def refusal(g, folder):
    return tools.call("compile", g.save(folder / "m.onnx"), "-o", folder / "m", status=1).stderr


def test_if(g, check, n):
    x, w = g.input(n, 6), g.weight(6, 6)
    for value in (True, False):
        taken = g.given(np.array(value))

        def nested(taken=taken):
            return branch(g, g.op("Not", taken), lambda: [g.op("MatMul", x, w)], lambda: [x])

        g.output(*branch(g, taken, lambda: [g.op("MatMul", x, g.weight(6, 6))], nested))
        # The shapes differ, and two results are known to have one.
        a, b = branch(
            g, taken, lambda: [x, g.op("Neg", x)], lambda: [g.op("Concat", x, w, axis=0)] * 2, 2
        )
        g.emit("Concat", g.op("Mul", a, b), w, axis=0)
        g.output(
            *branch(
                g,
                taken,
                lambda: [g.op("NonZero", g.op("Relu", x))],
                lambda: [g.constant([[1], [2]])],
            )
        )
    check(g)


def test_a_branch_that_does_not_fit_fails_only_if_taken(g, tmp_path):
    x, taken = g.input(2, 6), g.input(dtype=np.bool_)
    misfit = g.constant([5, 5])
    g.output(*branch(g, taken, lambda: [g.op("Reshape", x, misfit)], lambda: [g.op("Neg", x)]))
    session = Session(compile_graph(g, tmp_path))
    assert session.run(np.ones((2, 6)), False)[0].tolist() == [[-1] * 6] * 2
    with pytest.raises(CallError, match=r"\(If\).*cannot reshape \[2, 6\] to \[5, 5\]"):
        session.run(np.ones((2, 6)), True)


def test_a_wrong_rank_is_a_misfit_whichever_sizes_vary(g, tmp_path):
    x, taken = g.input("n", 2, 2), g.input(dtype=np.bool_)
    g.output(*branch(g, taken, lambda: [g.op("Gemm", x, x)], lambda: [g.op("Neg", x)]))
    session = Session(compile_graph(g, tmp_path, "--dim=n=1:4"))
    assert session.run(np.ones((3, 2, 2)), False)[0].tolist() == [[[-1] * 2] * 2] * 3
    with pytest.raises(CallError, match=r"\(If\).*must have rank 2"):
        session.run(np.ones((3, 2, 2)), True)


def test_a_branch_that_cannot_be_compiled_is_refused(g, tmp_path):
    x, taken = g.input(6), g.input(dtype=np.bool_)
    g.output(*branch(g, taken, lambda: [g.op("Relu", x, unheard=1)], lambda: [x]))
    assert "(Relu): the attribute 'unheard' is not supported" in refusal(g, tmp_path)


def test_the_words_of_a_refusal_do_not_make_it_a_misfit(g, tmp_path):
    x, taken = g.input(6), g.input(dtype=np.bool_)
    ints = g.constant(np.arange(6), name="shape")
    g.output(*branch(g, taken, lambda: [g.op("Add", x, ints)], lambda: [x]))
    assert "input 'shape' must hold float" in refusal(g, tmp_path)


def test_counted_loop(g, check, n):
    x = g.input(n, 2, 8)

    def step(i, go, h):
        row = g.op("Add", g.op("Gather", x, i), g.op("MatMul", h, g.weight(8, 8, fan_in=32)))
        return [go, g.op("Tanh", row), row, i]

    count = g.op("Gather", g.op("Shape", x), g.constant(0))
    body = g.body(step, *COUNTER, FLOATS)
    g.output(*g.ops("Loop", 3, count, g.constant(True), g.input(2, 8), body=body))
    check(g)


def test_loops_that_end_with_a_condition(g, check):
    def double(_i, _go, h, rows):
        h = g.op("Add", h, h)
        return [is_below(g, h, 300.0), h, g.op("Concat", rows, h, axis=0), g.op("Neg", h)]

    for most, first in [(50, True), (3, True), (50, False)]:
        start = (g.constant(most), g.given(np.array(first)), g.input(1, 5), g.input(2, 5))
        last, rows, stack = g.ops("Loop", 3, *start, body=g.body(double, *COUNTER, FLOATS, FLOATS))
        g.output(last, rows)
        # With no iteration, ONNX Runtime does not know the shape of a row.
        g.emit("Reshape", stack, g.constant([-1]))
    for count in (0, 4):
        body = g.body(lambda _, go, h: [go, g.op("Sin", h)], *COUNTER, FLOATS)
        g.emit("Loop", g.given(np.array(count)), "", g.input(3), body=body)
    check(g)


def test_a_loop_that_grows_needs_a_bound(g, tmp_path):
    body = g.body(lambda i, go: [go, i], *COUNTER)
    g.emit("Loop", g.input(dtype=np.int64), "", body=body, name="steps")
    assert "bound it with --dim steps=0:MOST" in refusal(g, tmp_path)
    session = Session(compile_graph(g, tmp_path, "--dim=steps=0:5"))
    for count in (5, 0, 2, -1):
        assert session.run(count)[0].tolist() == list(range(count))
    for count in (6, 2**62):
        with pytest.raises(CallError, match=r"'steps' needs .* of at most 5, and gets 6"):
            session.run(count)


def test_a_bound_replaces_a_huge_trip_count(g, tmp_path):
    last = g.input(dtype=np.int64)
    body = g.body(lambda i, _: [g.op("Less", i, last), i], *COUNTER)
    g.emit("Loop", g.constant(10**9), g.constant(True), body=body, name="steps")
    session = Session(compile_graph(g, tmp_path, "--dim=steps=0:5"))
    assert session.run(2)[0].tolist() == [0, 1, 2]
    assert session.bound[-1][0].shape == (5,)


def test_scan(g, check, n):
    def step(state, a, b):
        state = g.op("Tanh", g.op("Add", state, g.op("Mul", a, b)))
        return [state, state, g.op("Sub", a, b)]

    options = {"scan_input_axes": [1, -3], "scan_input_directions": [0, 1]}
    options |= {"scan_output_axes": [-1, 0], "scan_output_directions": [1, 0]}
    inputs = g.input(2, 3), g.input(2, n, 3), g.input(n, 2, 3)
    body = g.body(step, FLOATS, FLOATS, FLOATS)
    g.output(*g.ops("Scan", 3, *inputs, num_scan_inputs=2, body=body, **options))
    check(g)


def test_sequences(g, check, n):
    x = g.input(5, n)
    rows = g.op("SplitToSequence", x, keepdims=0)
    g.emit("SequenceAt", rows, g.given(np.array(-2)))
    pairs = g.op("SplitToSequence", x, g.constant(2))
    g.emit("SequenceLength", pairs)
    pairs = g.op("SequenceInsert", g.op("SequenceErase", pairs, g.constant(0)), x, g.constant(-1))
    g.emit("ConcatFromSequence", pairs, axis=0)
    negate = g.body(lambda row: [g.op("Neg", row)], FLOATS)
    negate.output[0].type.CopyFrom(negate.input[0].type)
    negated = g.op("SequenceMap", rows, body=negate)
    g.emit("ConcatFromSequence", negated, axis=-1, new_axis=1)

    def append(i, go, done):
        return [go, g.op("SequenceInsert", done, g.op("Exp", g.op("SequenceAt", rows, i)))]

    body = g.body(append, *COUNTER, FLOATS)
    body.input[2].type.CopyFrom(helper.make_sequence_type_proto(body.input[2].type))
    done = g.op("Loop", g.constant(4), g.constant(True), g.op("SequenceEmpty"), body=body)
    (either,) = branch(
        g, g.given(np.array(False)), lambda: [done], lambda: [g.op("SequenceErase", rows)]
    )
    g.emit("ConcatFromSequence", done, axis=0)
    g.emit("ConcatFromSequence", either, axis=0)
    g.emit("OptionalGetElement", g.op("Optional", x))
    check(g)


def test_a_sequence_is_no_tensor(g, tmp_path):
    g.emit("Relu", g.op("SequenceConstruct", g.input(2)))
    assert "must be a tensor" in refusal(g, tmp_path)


def test_weights_in_bodies_are_updatable(tmp_path):
    def export(seed):
        g = Graph(seed)

        def layer(h):
            return [g.op("MatMul", h, g.weight(8, 8, fan_in=8))]

        def step(_, go, h):
            return [go, *branch(g, is_below(g, h, 4.0), lambda: layer(h), lambda: layer(h))]

        g.emit("Loop", g.constant(6), "", g.input(2, 8), body=g.body(step, *COUNTER, FLOATS))
        return g.save(tmp_path / f"{seed}.onnx"), g.feeds()

    (base, feeds), (tuned, _) = export(1), export(2)
    binary = tools.compile_model(base, tmp_path / "m.inlay", "--updatable", "*")
    wanted = oracle.evaluate(tuned, feeds)
    updated = tools.run(binary, feeds, "--section", sections.make(binary, tuned))
    assert not differences(updated, wanted, 1e-4)
    assert differences(tools.run(binary, feeds), wanted, 1e-4)


def test_signals_stop_an_endless_loop(g, tmp_path):
    body = g.body(lambda _, go, h: [go, g.op("Sin", h)], *COUNTER, FLOATS)
    g.emit("Loop", "", g.input(dtype=np.bool_), g.input(3), body=body)
    binary = compile_graph(g, tmp_path)
    session = Session(binary)
    with pytest.raises(CallError, match="took more than"):
        session.run(True, [1, 2, 3], signal=session.timeout(20_000))
    assert session.run(False, [1, 2, 3])[0].tolist() == [1, 2, 3]

    feeds = dict(zip(g.feeds(), [np.array(True), np.ones(3, np.float32)], strict=True))
    command = [tools.BIN / "inlay-run", binary, *tools.save_inputs(feeds, tmp_path)]
    # A test run in the background inherits that SIGINT is ignored.
    with subprocess.Popen(
        ["env", "--default-signal=INT", *command, "--output-dir", tmp_path / "out"]
    ) as run:
        try:
            while (
                run.poll() is None and str(binary) not in Path(f"/proc/{run.pid}/maps").read_text()
            ):
                time.sleep(0.01)
            run.send_signal(signal.SIGINT)
            assert run.wait(tools.TIME_LIMIT_SECONDS) == -signal.SIGINT
        finally:
            run.kill()
    assert not (tmp_path / "out").exists()
