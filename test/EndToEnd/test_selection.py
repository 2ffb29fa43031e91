"""Top-k, the scatters and running sums, at sizes that take many rounds."""

import numpy as np
import pytest

from Harness import tools
from Harness.graph import Graph


def compile_graph(g, folder, *flags):
    return tools.compile_model(g.save(folder / "model.onnx"), folder / "model.inlay", *flags)


def test_top_k(g, check, n):
    def top(x, k, **attributes):
        g.output(*g.ops("TopK", 2, x, k, **attributes))

    x = g.input(3, n)
    top(x, g.constant([1]))
    top(x, g.op("Shape", x, start=1), largest=0)
    # Small integers tie, and the earlier one wins.
    top(g.input(n, 21, dtype="int64", within=(-3, 3)), g.constant([5]))
    top(g.input(9, n, dtype="int32", within=(-3, 3)), g.constant([9]), axis=0, largest=0)
    top(g.input(2, 11, dtype="float64"), g.constant([3]))
    check(g, tolerance=0)


def test_top_k_of_many(g, tmp_path):
    scores = np.round(g.random.standard_normal(100_003), 3).astype(np.float32)
    scores[[5, 70_000, 9, 11]] = np.nan, np.inf, -np.inf, -0.0
    g.output(*g.ops("TopK", 2, g.given(scores), g.constant([300])))
    g.output(*g.ops("TopK", 2, g.given(scores[:999]), g.constant([999]), largest=0))
    best, at_best, ordered, at_ordered = tools.run(compile_graph(g, tmp_path), g.feeds())
    np.testing.assert_array_equal(at_best, [5, *np.argsort(-scores, kind="stable")[:299]])
    np.testing.assert_array_equal(best, scores[at_best])
    np.testing.assert_array_equal(at_ordered, np.argsort(scores[:999], kind="stable"))
    np.testing.assert_array_equal(ordered, scores[at_ordered])


def test_scatters(g, check, n):
    data = g.input(9, 19)
    rows = g.input(n, 1, dtype="int64", within=(-9, 9))
    for reduction in ("none", "add", "max"):
        g.emit("ScatterND", data, rows, g.input(n, 19), reduction=reduction)
    points = g.input(2, n, 2, dtype="int64", within=(0, 9))
    g.emit("ScatterND", data, points, g.input(2, n), reduction="mul")
    columns = g.input(7, n, dtype="int32", within=(-19, 19))
    g.emit("ScatterElements", data, columns, g.input(7, n), axis=1, reduction="min")
    expanded = g.op("Expand", rows, g.constant([1, 19]))
    g.emit("ScatterElements", data, expanded, g.input(n, 19), reduction="add")
    g.emit("ScatterND", g.input(n, 5, dtype=bool), g.constant([[-1]]), g.input(1, 5, dtype=bool))
    check(g)


def test_running_sums(g, check, n):
    for exclusive, reverse in ((0, 0), (1, 0), (0, 1), (1, 1)):
        options = {"exclusive": exclusive, "reverse": reverse}
        g.emit("CumSum", g.input(n, 19), g.constant(0), **options)
        g.emit("CumSum", g.input(2, 600, dtype="int64"), g.constant(1), **options)
    check(g)


def indices(g, *values):
    return g.given(np.array(values))


OUT_OF_RANGE = {
    "ScatterND": lambda g: (g.input(4, 3), indices(g, [0, 3]), g.input(1)),
    "ScatterElements": lambda g: (g.input(4), indices(g, 1, -5), g.input(2)),
    "TensorScatter": lambda g: (g.input(1, 4, 3), g.input(1, 2, 3), indices(g, 3)),
    "ReverseSequence": lambda g: (g.input(4, 2), indices(g, 4, -1)),
    "GroupedMatMul": lambda g: (g.input(1, 3), g.input(2, 3, 4), indices(g, [2])),
    "NegativeLogLikelihoodLoss": lambda g: (g.input(2, 3), indices(g, 0, 2**32)),
    "RoiAlign": lambda g: (g.input(1, 2, 4, 4), g.input(1, 4), indices(g, 1)),
}


@pytest.mark.parametrize("operator", OUT_OF_RANGE)
def test_an_index_out_of_range_fails(operator, tmp_path):
    g = Graph(opset=29)
    g.emit(operator, *OUT_OF_RANGE[operator](g))
    binary, inputs = compile_graph(g, tmp_path), tools.save_inputs(g.feeds(), tmp_path)
    result = tools.call("run", binary, *inputs, "--output-dir", tmp_path / "out", status=1)
    assert "an index is out of range" in result.stderr


def test_top_k_of_too_few_fails(g, tmp_path):
    g.output(*g.ops("TopK", 2, g.input("n"), g.constant([3])))
    binary = compile_graph(g, tmp_path, "--dim=n=1:8")
    assert tools.run(binary, g.feeds({"n": 3}))[0].shape == (3,)
    with pytest.raises(tools.ToolError, match="needs an axis of at least 3, and gets 2"):
        tools.run(binary, g.feeds({"n": 2}))
