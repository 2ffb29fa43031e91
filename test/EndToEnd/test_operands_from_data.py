"""Operators that take their sizes and positions from data."""

import pytest

from Harness.text_models import TextModel


def get_symbols(model):
    return [(symbol["lower"], symbol["upper"]) for symbol in model.graph["symbols"]]


def test_a_window_at_a_position_is_clamped(tmp_path):
    text = """(float[900,2] x, int64[1] at) => (float[?,?] y, float[?,?] back)
        <int64[1] n = {3}, int64[1] zero = {0}, int64[1] step = {-2}> {
        end = Add (at, n) y = Slice (x, at, end) back = Slice (x, end, at, zero, step) }"""
    model = TextModel(tmp_path, text).build()
    assert get_symbols(model)[0] == (0, 3)
    for position in (0, 4, 898, 900, -2, -5, -902, 2**40, -(2**62)):
        model.agrees((900, 2), [position])


SPEECH = """(float[1,2,N] x, int64[N] durations) => (float[?,?,?] y, float[?] z)
    <int64 zero = {0}, int64 one = {1}, int64[1] last = {1}, float[2,1,4] w = {1,2,3,4,5,6,7,8},
     int64[1] first = {0}> {
    ends = CumSum (durations, zero) total = ReduceMax <keepdims = 0> (ends)
    [frames] time = Range (zero, total, one)
    column = Unsqueeze (ends, last) before = Less (time, column) path = Cast <to = 1> (before)
    spread = MatMul (x, path) y = ConvTranspose <strides = [2], pads = [1,1]> (spread, w)
    count = Unsqueeze (total, first) z = ConstantOfShape (count) }"""


@pytest.mark.parametrize("bound", ["frames=1:40", "frames=0:40", "*=1:40"])
def test_a_model_computes_its_own_length(tmp_path, bound):
    model = TextModel(tmp_path, SPEECH, "N=1:8", bound).build()
    for durations in ([1], [3, 0, 4], [5] * 8):
        model.agrees((1, 2, len(durations)), durations)
    message = model.failure((1, 2, 2), [40, 1])
    assert "'frames' needs a size of at most 40, and gets 41" in message
    assert "--dim frames=" in message
    model.failure((1, 2, 1), [-3])


def test_a_refusal_gives_the_flag(tmp_path):
    message = TextModel(tmp_path, SPEECH, "N=1:8").refusal()
    assert "node 'frames' (Range): it takes a length from data" in message
    assert "--dim frames=0:MOST" in message


def test_a_bound_may_be_one_size(tmp_path):
    model = TextModel(tmp_path, SPEECH, "N=2", "frames=7").build()
    assert model.graph["outputs"][0]["shape"] == [1, 1, 14]
    model.agrees((1, 2, 2), [3, 4])
    for wrong in (3, 5):
        assert f"gets {3 + wrong}" in model.failure((1, 2, 2), [3, wrong])


# Each has its integers' count, its node, its bound, integers that fit and integers that do not.
CASES = {
    "reshape": (
        3,
        "Reshape (x, n)",
        None,
        [[4, 3, 2], [0, -1, 1], [-1, 0, 4]],
        [[5, 5, 1], [-1, -1, 2]],
    ),
    "expand": (
        4,
        "Expand (x, n)",
        "0:9",
        [[9, 1, 1, 1], [1, 2, 3, 4]],
        [[10, 1, 1, 1], [1, 1, 2, 1]],
    ),
    "tile": (3, "Tile (x, n)", "0:3", [[1, 1, 1], [3, 2, 3], [0, 1, 1]], [[1, 4, 1], [-1, 1, 1]]),
    "fill": (2, "ConstantOfShape (n)", "0:9", [[9, 9], [0, 2]], [[10, 1], [2**62, 4], [-1, 1]]),
    "pad": (
        6,
        "Pad (x, n)",
        "0:4",
        [[4, 0, 1, 4, 2, 0], [0, -1, -3, 1, -1, 2]],
        [[5, 0, 0, 0, 0, 0], [0, -2, 0, 0, -2, 0], [-(2**63), 0, 0, 0, 0, 0]],
    ),
    "reflect": (
        6,
        'Pad <mode = "reflect"> (x, n)',
        "0:4",
        [[1, 2, 3, 0, 1, 3]],
        [[2, 0, 0, 0, 0, 0]],
    ),
    "top": (1, "TopK (x, n)", None, [[1], [4]], [[5], [-1]]),
    "split": (2, "Split <axis = 2> (x, n)", None, [[1, 3], [4, 0]], [[3, 3], [5, -1]]),
    "resize": (
        3,
        'Resize <mode = "linear"> (x, "", "", n)',
        "1:2000",
        [[2, 3, 7], [2, 3, 2000]],
        [[2, 3, 2001], [1, 3, 4]],
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_an_operand_from_data(tmp_path, case):
    count, node, bound, good, bad = CASES[case]
    results = "y, other" if case in ("top", "split") else "y"
    text = f"(float[2,3,4] x, int64[{count}] n) => (y) {{ {results} = {node} }}"
    model = TextModel(tmp_path, text, *[f"y={bound}"] * bool(bound)).build()
    for integers in good:
        model.agrees((2, 3, 4), integers)
    for integers in bad:
        assert "'y' needs" in model.failure((2, 3, 4), integers)


def test_one_size_from_data_leaves_a_reshape_fixed(tmp_path):
    text = """(float[2,3,4] x, int64[1] n) => (y) <int64[1] four = {4}>
        { s = Concat <axis = 0> (n, four) y = Reshape (x, s) }"""
    model = TextModel(tmp_path, text).build()
    assert model.graph["outputs"][0]["shape"] == [6, 4]
    for size in (6, -1):
        model.agrees((2, 3, 4), [size])
    model.failure((2, 3, 4), [5])


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
def test_scales_from_data(tmp_path, mode):
    text = f"""(float[1,2,6,9] x, float[2] n) => (y) <float[2] ones = {{1,1}}>
        {{ s = Concat <axis = 0> (ones, n) y = Resize <mode = "{mode}"> (x, "", s) }}"""
    model = TextModel(tmp_path, text, "y=1:30").build()
    for scales in ([2, 3], [0.5, 0.33333334], [1.7, 0.6], [1.01, 1.1]):
        model.agrees((1, 2, 6, 9), scales)
    for scales in ([6, 1], [-1, 1], [float("nan"), 1], [float("inf"), 1]):
        model.failure((1, 2, 6, 9), scales)


@pytest.mark.parametrize("kind", ["int32", "int64", "float"])
def test_a_range_with_all_three_from_data(tmp_path, kind):
    text = f"({kind} a, {kind} b, {kind} c) => (y) {{ y = Range (a, b, c) }}"
    model = TextModel(tmp_path, text, "y=0:10").build()
    for ends in ([0, 10, 1], [3, 10, 3], [9, -4, -2], [5, 2, 1], [2, 5, -7]):
        model.agrees(*ends)
    assert "step is 0" in model.failure(0, 5, 0)
    assert "gets 11" in model.failure(0, 11, 1)


def test_a_size_that_the_graph_clips_needs_no_flag(tmp_path):
    text = """(int64[1] n) => (y) <int64 low = {2}, int64 high = {9}>
        { m = Clip (n, low, high) y = ConstantOfShape (m) }"""
    model = TextModel(tmp_path, text).build()
    for size in (-4, 5, 100):
        model.agrees([size])
