"""Relations between sizes that are proved, guarded or refused."""

import pytest

from Harness import tools
from Harness.text_models import TextModel

SKIP = """(float[1,2,H] x) => (float[?,?,?] y) <float[3] s = {1,1,2}> {
    p = MaxPool <kernel_shape = [2], strides = [2], ceil_mode = 1> (x)
    u = Resize (p, "", s)
    [join] y = Add (x, u) }"""


def test_a_skip_connection_fits_even_sizes(tmp_path):
    model = TextModel(tmp_path, SKIP, "H=2:64").build()
    for height in (2, 34, 64):
        model.agrees((1, 2, height))
    assert "'join' needs equal sizes, and gets 45 and 46 for x=1x2x45; " in model.failure(
        (1, 2, 45)
    )
    assert [guard["node"] for guard in model.graph["guards"]] == ["join"]


def test_either_of_two_names_may_be_one(tmp_path):
    text = """(float[A,3,20] x, float[B,20,3] z) => (float[?,?,?] y, float[?,?,?] m) {
        t = Transpose <perm = [0,2,1]> (z) y = Sub (x, t) m = MatMul (x, z) }"""
    model = TextModel(tmp_path, text, "A=0:4", "B=1:5").build()
    for first, second in ((3, 3), (1, 5), (4, 1), (1, 1), (0, 1)):
        model.agrees((first, 3, 20), (second, 20, 3))
    assert "gets 2 and 3" in model.failure((2, 3, 20), (3, 20, 3))


def test_a_later_guard_spares_an_earlier_node_its_broadcast(tmp_path):
    text = """(float[A,8] x, float[B,8] z) => (float[?,?] y) {
        s = Add (x, z) t = Concat <axis = 1> (x, z) y = Concat <axis = 1> (s, t) }"""
    model = TextModel(tmp_path, text, "A=1:4", "B=1:4").build()
    model.agrees((3, 8), (3, 8))
    assert "'t' needs equal sizes" in model.failure((1, 8), (3, 8))
    imported = tools.call("compile", model.model, *model.flags, "--stop-after=import").stdout
    assert "inlay.extract" not in imported


@pytest.mark.parametrize(
    ("text", "dims", "good", "bad", "message"),
    [
        (
            "(float[S] x) => (float[?,?] y) <int64[2] s = {-1,4}> { y = Reshape (x, s) }",
            ["S=1:64"],
            [(8,)],
            [(9,)],
            "'y' needs a size that is a multiple of 4, and gets 9",
        ),
        (
            "(float[A,B,1] x) => (float[?,?] y) <int64[2] s = {-1,6}> { y = Reshape (x, s) }",
            ["A=1:15", "B=1:11"],
            [(4, 9, 1)],
            [(4, 5, 1)],
            "a multiple of 6, and gets 20",
        ),
        (
            "(float[2,K] x, float[L,3] w) => (float[2,3] y) { y = MatMul (x, w) }",
            ["K=1:40", "L=1:33"],
            [(2, 17), (17, 3)],
            [(2, 40), (1, 3)],
            "gets 40 and 1",
        ),
        (
            """(float[1,C,H] x) => (float[?,?,?] y) <float[1,2,3] w = {1,2,3,4,5,6}>
            { y = Conv <auto_pad = ""> (x, w) }""",
            ["C=1:4", "H=1:9"],
            [(1, 2, 3)],
            [(1, 2, 2)],
            "an input of at least 3, and gets 2",
        ),
        (
            "(float[1,1,H,4] x) => (float[?,?,?,?] y) { y = SpaceToDepth <blocksize = 2> (x) }",
            ["H=1:9"],
            [(1, 1, 6, 4)],
            [(1, 1, 7, 4)],
            "a height",
        ),
        (
            """(float[S] x) => (float[?] y) <int64[2] p = {-3,2}>
            { y = Pad <mode = "reflect"> (x, p) }""",
            ["S=1:9"],
            [(6,)],
            [(2,)],
            "a cropped size",
        ),
        (
            """(float[A,3] x, float[B,3] z) => (float[?,?] y)
            { y = Einsum <equation = "ij,ik->jk"> (x, z) }""",
            ["A=2:9", "B=2:9"],
            [(5, 3), (5, 3)],
            [(9, 3), (2, 3)],
            "gets 9 and 2",
        ),
    ],
    ids=["patches", "rows", "product", "window", "blocks", "crop", "einsum"],
)
def test_a_broken_assumption_is_an_error(tmp_path, text, dims, good, bad, message):
    model = TextModel(tmp_path, text, *dims).build()
    model.agrees(*good)
    assert message in model.failure(*bad)


def test_what_is_proved_needs_no_guard(tmp_path):
    # Relative attention pads n rows of 2n - 1 to n + 1 rows, and windows pad to a multiple.
    text = """(float[N,N] x) => (float[?,?] y, float[?,?,?] w)
        <int64[1] zero = {0}, int64[1] one = {1}, int64[1] two = {2}, int64[1] rest = {-1},
         int64[1] seven = {7}> {
        n = Shape <end = 1> (x) less = Sub (n, one)
        p = Concat <axis = 0> (zero, zero, zero, less) wide = Pad (x, p)
        square = Mul (n, n) extra = Mul (n, less) total = Add (square, extra)
        flat = Reshape (wide, total) q = Concat <axis = 0> (n, zero) long = Pad (flat, q)
        twice = Mul (n, two) s = Concat <axis = 0> (n, twice) y = Reshape (long, s)
        minus = Neg (n) fill = Mod (minus, seven) r = Concat <axis = 0> (zero, zero, zero, fill)
        even = Pad (x, r) t = Concat <axis = 0> (n, rest, seven) w = Reshape (even, t) }"""
    model = TextModel(tmp_path, text, "N=1:400").build()
    assert not model.graph["guards"]
    for size in (1, 7, 20):
        model.agrees((size, size))


def test_shape_arithmetic_with_negatives_and_floats(tmp_path):
    text = """(float[S] x) => (float[?] a, float[?] b, float[?] c, float[?] d)
        <int64[1] zero = {0}, int64[1] three = {3}, int64[1] nine = {9}, float low = {0.5},
         float step = {2}, float[1] one = {1}> {
        n = Shape (x) e = Sub (three, n)
        q = Div (e, three) a = Slice (x, q, n)
        r = Mod <fmod = 1> (e, three) b = Slice (x, zero, r)
        f = Cast <to = 1> (n) g = Squeeze (f) c = Range (low, g, step)
        small = Less (n, nine) w = Where (small, three, n) d = Expand (one, w) }"""
    model = TextModel(tmp_path, text, "S=1:30").build()
    assert [symbol["name"] for symbol in model.graph["symbols"]] == ["S"]
    for size in (1, 2, 3, 7, 8, 9, 30):
        model.agrees((size,))


@pytest.mark.parametrize(
    ("text", "dims", "message"),
    [
        (
            "(float[S] x) => (float[?,?] y) <int64[2] s = {-1,16}> { y = Reshape (x, s) }",
            ["S=17:31"],
            "cannot reshape [S] to [-1, 16]; that holds for all of S=17:31",
        ),
        (
            """(float[A] x, float[B] z) => (float[?] y) <float[1] one = {1}> {
            a = Concat <axis = 0> (x, x) b = Concat <axis = 0> (z, z, one) y = Add (a, b) }""",
            ["A=1:1000000", "B=1:1000000"],
            "the shapes [2 * A] and [2 * B + 1] do not broadcast",
        ),
        (
            """(float[S] x) => (y, z) <int64[2] s = {-1,4}, int64[2] t = {-1,5}>
            { y = Reshape (x, s) z = Reshape (x, t) }""",
            ["S=1:19"],
            "node 'z' (Reshape): cannot reshape",
        ),
    ],
    ids=["range", "parity", "earlier guard"],
)
def test_what_no_size_meets_is_refused(tmp_path, text, dims, message):
    assert message in TextModel(tmp_path, text, *dims).refusal()
