"""Matrix products."""

import itertools

import pytest

from Harness.layers import ACTIVATIONS, linear


def product(g, left, right, weights):
    depth = left[-1] if isinstance(left[-1], int) else 40
    if weights:
        other = g.weight(*right, fan_in=depth)
    else:
        bound = (3 / max(depth, 1)) ** 0.5
        other = g.input(*right, within=(-bound, bound))
    g.emit("MatMul", g.input(*left), other)


right_side = pytest.mark.parametrize("weights", [True, False], ids=["weights", "activations"])


@right_side
def test_random_shapes(g, check, weights):
    for _ in range(8):
        depth = g.size(1, 150)
        product(g, (g.size(1, 70), depth), (depth, g.size(1, 150)), weights)
    for rows, depth, columns in [(1, 1, 1), (1, 67, 131), (29, 1, 35), (53, 31, 1), (24, 64, 64)]:
        product(g, (rows, depth), (depth, columns), weights)
    check(g)


@right_side
def test_deep_and_large(g, check, weights):
    for rows, depth, columns in [(13, 3079, 37), (1, 4099, 70), (203, 517, 301), (2, 19, 2053)]:
        product(g, (rows, depth), (depth, columns), weights)
    check(g)


@right_side
def test_batches_vectors_and_empty(g, check, weights):
    for left, right in [
        ((3, 7, 19), (19, 21)),
        ((3, 7, 19), (3, 19, 21)),
        ((7, 19), (2, 19, 21)),
        ((2, 1, 7, 19), (1, 3, 19, 21)),
        ((2, 3, 1, 19), (3, 19, 5)),
        ((19,), (19,)),
        ((19,), (2, 19, 21)),
        ((2, 7, 19), (19,)),
        ((0, 19), (19, 21)),
        ((7, 0), (0, 21)),
        ((7, 19), (19, 0)),
        ((0, 7, 19), (19, 21)),
    ]:
        product(g, left, right, weights)
    check(g)


def test_one_size_in_each_position(g, check, n):
    product(g, (n, 45), (45, 51), weights=True)
    product(g, (2, n, 45), (45, 51), weights=True)
    product(g, (n, 5, 9), (n, 9, 19), weights=False)
    product(g, (11, n), (n, 19), weights=False)
    product(g, (11, 23), (23, n), weights=False)
    product(g, (2, n, n), (2, n, n), weights=False)
    check(g)


def test_transposed_operands(g, check, n):
    def flipped(value):
        return g.op("Transpose", value, perm=[0, 2, 1])

    g.emit("MatMul", flipped(g.input(2, 19, n)), g.weight(19, 21))
    g.emit("MatMul", g.input(2, 7, 19), flipped(g.input(2, n, 19)))
    g.emit("MatMul", flipped(g.input(2, n, 7)), flipped(g.input(2, 21, n)))
    g.emit("MatMul", g.input(n, 19), g.op("Transpose", g.weight(21, 19)))
    g.emit("MatMul", g.weight(21, 19), g.input(2, 19, n))
    g.output(flipped(linear(g, g.input(2, n, 19), 19, 21)))
    square = g.input(1, n, 19)
    g.emit("MatMul", square, flipped(square))
    check(g)


def test_gemm(g, check):
    for flip_a, flip_b, constant in itertools.product((0, 1), repeat=3):
        rows, depth, columns = (g.size(2, 50) for _ in range(3))
        make = g.weight if constant else g.input
        a = g.input(*((depth, rows) if flip_a else (rows, depth)))
        b = make(*((columns, depth) if flip_b else (depth, columns)))
        c = make(*g.pick((), (columns,), (1, columns), (rows, 1), (rows, columns)))
        alpha, beta = g.pick(1.0, -0.25), g.pick(1.0, 0.5, 0.0)
        g.emit("Gemm", a, b, c, transA=flip_a, transB=flip_b, alpha=alpha, beta=beta)
    g.emit("Gemm", g.input(5, 9), g.weight(9, 17))
    check(g)


def test_epilogues(g, check, n):
    def layer():
        return linear(g, g.input(2, n, 27), 27, 41)

    for activate in ACTIVATIONS.values():
        g.output(activate(g, layer()))
    g.emit("Relu", g.op("Add", layer(), g.input(2, n, 41)))
    g.emit("Sub", g.input(n, 1), layer())
    g.emit("Mul", layer(), layer())
    g.emit("Greater", g.op("Abs", layer()), g.input(41, within=(-2, -1)))
    # The addend is larger than the product, and the second product is needed as it is.
    g.emit("Add", layer(), g.input(3, 1, n, 41))
    shared = layer()
    g.output(shared, g.op("Relu", shared))
    # An epilogue runs once, after the last block of a deep sum.
    g.emit("Relu", g.op("Add", linear(g, g.input(n, 3001), 3001, 19), g.input(n, 19)))
    check(g)
