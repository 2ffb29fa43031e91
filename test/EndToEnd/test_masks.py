"""Attention that skips what a mask hides: causal, in a window, and with padding."""

import numpy as np
import pytest

from Harness import oracle, tools
from Harness.tensors import differences

LOWEST = np.finfo(np.float32).min
HEADS, KEY_HEADS, SIZE = 6, 2, 40
# Queries and keys: few and many of each, on both sides of a block and of a part of the keys.
SIZES = [(1, 1), (1, 257), (3, 700), (4, 4), (37, 300), (150, 700)]


def spell_mask(g, query, key, given, window, hidden):
    """As transformers does: from the positions of the queries and of the keys."""
    queries, keys = (g.op("Gather", g.op("Shape", x), g.constant(2)) for x in (query, key))
    one = g.constant(1)
    rows = g.op("Unsqueeze", g.op("Range", g.op("Sub", keys, queries), keys, one), g.constant([1]))
    columns = g.op("Range", g.constant(0), keys, one)
    is_seen = g.op("LessOrEqual", columns, rows)
    if window:
        is_near = g.op("Greater", columns, g.op("Sub", rows, g.constant(window)))
        is_seen = g.op("And", is_seen, is_near)
    return g.op("Where", g.op("And", is_seen, given), g.constant(0.0), g.constant(float(hidden)))


def attend(g, query, key, value, bias):
    def repeat(cache):
        wide = g.op("Unsqueeze", cache, g.constant([2]))
        wide = g.op("Expand", wide, g.constant([1, 1, HEADS // KEY_HEADS, 1, 1]))
        return g.op("Reshape", wide, g.constant([2, HEADS, -1, SIZE]))

    scores = g.op("MatMul", query, g.op("Transpose", repeat(key), perm=[0, 1, 3, 2]))
    scores = g.op("Add", g.op("Mul", scores, g.constant(0.2)), bias)
    g.emit("MatMul", g.op("Softmax", scores), repeat(value))


def draw_operands(g):
    keys_and_values = (g.input(2, KEY_HEADS, "keys", SIZE) for _ in range(2))
    return g.input(2, HEADS, "queries", SIZE), *keys_and_values


def build(g, folder, level, *flags):
    model = g.save(folder / "model.onnx")
    flags += ("--dim=queries=1:150", "--dim=keys=1:700", f"--target={level}", "--verify-each")
    assert " visible " in tools.call("compile", model, *flags, "--stop-after=optimize").stdout
    return model, tools.compile_model(model, folder / "model.inlay", *flags)


@pytest.mark.parametrize(
    ("window", "hidden", "activations", "tolerance"),
    [(0, LOWEST, "f32", 2e-5), (100, -np.inf, "f32", 2e-5), (270, LOWEST, "int16", 2e-3)],
)
def test_a_formula(g, tmp_path, level, window, hidden, activations, tolerance):
    query, key, value = draw_operands(g)
    given = g.input(2, 1, 1, "keys", dtype=bool)
    attend(g, query, key, value, spell_mask(g, query, key, given, window, hidden))
    model, binary = build(g, tmp_path, level, f"--activations={activations}")
    for queries, keys in SIZES:
        feeds = g.feeds({"queries": queries, "keys": keys})
        # The second row is padded on the left, so far that its first queries see no key.
        feeds[given][0], feeds[given][1, ..., : keys - queries // 2] = True, False
        actual = tools.run_on_any_threads(binary, feeds)
        assert not differences(actual, oracle.evaluate(model, feeds), tolerance), (queries, keys)


def test_a_mask_that_is_given(g, tmp_path, level):
    attend(g, *draw_operands(g), bias := g.input(2, 1, "queries", "keys"))
    model, binary = build(g, tmp_path, level)
    for queries, keys in SIZES:
        feeds = g.feeds({"queries": queries, "keys": keys})
        first, end = np.sort(g.random.integers(0, keys + 1, (2, 2, 1, queries, 1)), axis=0)
        feeds[bias][(np.arange(keys) < first) | (np.arange(keys) >= end)] = LOWEST
        feeds[bias][1, 0, 0] = LOWEST
        actual = tools.run_on_any_threads(binary, feeds)
        assert not differences(actual, oracle.evaluate(model, feeds), 2e-5), (queries, keys)
