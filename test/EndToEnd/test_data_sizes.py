"""Sizes that depend on data: the operators that make them, those after them, and the C API."""

import numpy as np
import pytest

from Harness import tools
from Harness.session import CallError, Session


def above(g, x, limit):
    return g.op("Greater", x, g.constant(limit))


def test_selection(g, check, n):
    x = g.input(3, n, 9)
    for limit in (-9.0, 0.5, 9.0):
        g.emit("NonZero", above(g, x, limit))
    g.emit("NonZero", g.input(70_000, dtype=np.int32, within=(0, 2)))
    g.emit("Compress", x, above(g, g.input(n), 0.0), axis=1)
    g.emit("Compress", x, g.given(np.array([True, False, True])))
    check(g, 0)


def test_operators_after_a_selection(g, check, n):
    x, y, scores = g.input(n, 8), g.input(n, 8), g.input(n)
    for limit in (0.0, 9.0):
        # Two selections by equal masks fit each other.
        a, b = (g.op("Compress", t, above(g, scores, limit), axis=0) for t in (x, y))
        g.emit("Softmax", g.op("MatMul", g.op("Add", a, b), g.weight(8, 20)))
        g.emit("ReduceSum", a, g.constant([0]))
        g.emit("Shape", a)
    # Its first part is computed before the size, on which its place depends.
    early = g.op("Exp", g.input(2, 3))
    late = g.op("Cast", g.op("NonZero", above(g, x, 0.3)), to=1)
    g.emit("Concat", early, late, g.op("Concat", early, early, axis=1), axis=1)
    check(g)


@pytest.mark.parametrize("ordered", [0, 1])
def test_unique(g, check, n, ordered):
    g.output(*g.ops("Unique", 4, g.input(n, 9, dtype=np.int64, within=(-20, 20)), sorted=ordered))
    g.output(*g.ops("Unique", 4, g.op("Round", g.input(2, n, 2)), axis=1, sorted=ordered))
    g.output(*g.ops("Unique", 4, g.input(5000, dtype=np.int8), sorted=ordered))
    check(g, 0)


def test_non_max_suppression(g, check, n):
    boxes = g.input(2, n, 4, within=(0, 1))
    # Rounding makes ties, of which the first box wins.
    scores = g.op("Round", g.op("Mul", g.input(2, 3, n), g.constant(4.0)))
    overlap = g.constant([0.2])
    g.emit("NonMaxSuppression", boxes, scores, g.constant([5]), overlap, g.constant([1.0]))
    g.emit("NonMaxSuppression", boxes, scores, g.constant([2**62]), overlap, center_point_box=1)
    g.emit("NonMaxSuppression", boxes, scores, g.given(np.array([2])))
    g.emit("NonMaxSuppression", boxes, scores, g.constant([5]), overlap, g.constant([99.0]))
    check(g, 0)


def test_a_detectors_tail(g, check):
    boxes, scores = g.input(1, 3000, 4, within=(0, 1)), g.input(1, 80, 3000, within=(0, 1))
    limits = g.constant([100]), g.constant([0.4]), g.constant([0.98])
    kept = g.op("NonMaxSuppression", boxes, scores, *limits)
    found = g.op("GatherND", scores, kept)
    k = g.op("Min", g.op("Shape", found), g.constant([300]))
    best, order = g.ops("TopK", 2, found, k)
    positions = g.op("Gather", g.op("Gather", kept, g.constant(2), axis=1), order)
    g.output(kept, best, g.op("Gather", boxes, positions, axis=1))
    check(g, 0)


def test_a_shape_is_a_bound_until_the_run(g, tmp_path):
    g.emit("NonZero", g.input(2, "n"))
    binary = tools.compile_model(g.save(tmp_path / "m.onnx"), tmp_path / "m.inlay", "--dim=n=0:50")
    session = Session(binary)
    for x in (np.eye(2, 7), np.ones((2, 3)), np.zeros((2, 50)), np.zeros((2, 0))):
        (found,) = session.run(x)
        assert found.tolist() == np.array(np.nonzero(x)).tolist()
        (room,) = session.bound[-1]
        assert room.shape == (2, x.size)
        assert (room.ravel()[found.size :] == 99).all()


def test_a_condition_longer_than_the_axis(g, tmp_path):
    g.emit("Compress", g.input(2), g.input(3, dtype=np.bool_))
    session = Session(tools.compile_model(g.save(tmp_path / "m.onnx"), tmp_path / "m.inlay"))
    assert session.run([4, 5], [False, True, False])[0].tolist() == [5]
    with pytest.raises(CallError, match="out of range"):
        session.run([4, 5], [False, True, True])
