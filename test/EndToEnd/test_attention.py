"""Attention, as exporters decompose it."""

import numpy as np

from Harness.layers import attention, split_heads

LOWEST = np.finfo(np.float32).min


def emit_attention(g, batch, queries, keys, heads, size, **options):
    operands = (g.input(batch, length, heads * size) for length in (queries, keys, keys))
    g.output(attention(g, *operands, heads, size, **options))


def test_sizes(g, check):
    for sizes in [
        (1, 1, 1, 1, 1),
        (2, 13, 13, 3, 7),
        (1, 1, 67, 2, 33),
        (1, 50, 1, 2, 16),
        (1, 197, 197, 2, 64),
        (1, 19, 1501, 1, 80),
    ]:
        emit_attention(g, *sizes, scale_operands=g.pick(True, False))
    check(g)


def test_masks(g, check, n):
    def added(*shape):
        return lambda scores: g.op("Add", scores, g.input(*shape))

    def selected(scores):
        return g.op("Where", g.input(2, 1, n, n, dtype=bool), scores, g.constant(LOWEST))

    emit_attention(g, 2, n, n, 3, 10)
    for mask in (added(2, 1, 1, n), added(1, 3, n, n), added(n, 1), selected):
        emit_attention(g, 2, n, n, 3, 10, mask=mask, scale_operands=g.pick(True, False))
    emit_attention(g, n, 5, 9, 2, 8, mask=added(n, 1, 5, 9))
    check(g)


def test_wholly_masked_rows(g, check):
    hidden = np.triu(np.ones((21, 35), bool), 1)
    hidden[[0, 8, 20]] = True
    # The only visible key is the last one, after whole vectors of hidden ones.
    hidden[5] = np.arange(35) < 34
    for fill, zero in [(LOWEST, False), (LOWEST, True), (-np.inf, True), (-np.inf, False)]:
        bias = g.given(np.where(hidden, fill, 0).astype(np.float32))

        def mask(scores, bias=bias):
            return g.op("Add", scores, bias)

        emit_attention(g, 1, 21, 35, 2, 12, mask=mask, zero_masked_rows=zero)
    check(g)


def test_near_misses(g, check):
    """Graphs that look like attention, and that the usual kernel would get wrong."""

    def scores():
        return g.op("MatMul", g.input(2, 17, 5), g.input(2, 5, 17))

    g.emit("MatMul", g.op("Softmax", scores(), axis=1), g.input(2, 17, 9))
    weights = g.op("Softmax", scores())
    g.output(weights, g.op("MatMul", weights, g.input(2, 17, 9)))
    g.emit("MatMul", g.input(2, 9, 17), g.op("Softmax", scores()))
    scaled = g.op("Mul", scores(), g.constant(-0.5))
    g.emit("MatMul", g.op("Softmax", scaled), g.input(2, 17, 35))
    # All heads share one key and one value.
    query = split_heads(g, g.input(2, 11, 18), 3, 6, [0, 2, 1, 3])
    weights = g.op("Softmax", g.op("MatMul", query, g.input(2, 1, 6, 19)))
    g.emit("MatMul", weights, g.input(2, 1, 19, 6))
    check(g)
