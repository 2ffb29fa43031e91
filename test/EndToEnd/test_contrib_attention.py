"""ONNX Runtime's attention operators and its rotary embedding, against its own kernels."""

import numpy as np
import pytest

from Harness import oracle, tools
from Harness.contrib import (
    OPEN,
    SIZES,
    byte_matrix,
    compare,
    emit,
    integers,
    ops,
    run_error,
    scales,
)
from Harness.session import Session
from Harness.tensors import MODEL_TOLERANCE, difference

HEADS, KEY_HEADS, SIZE = 4, 2, 32
CACHED = [*OPEN, "--dim=past=0:12"]


def angles(g, pairs, rows=40):
    turns = g.random.uniform(-3, 3, (rows, pairs))
    return g.constant(np.cos(turns)), g.constant(np.sin(turns))


def test_rotary_embedding(g, tmp_path):
    each = g.input("batch", "seq", dtype=np.int64, within=(0, 40))
    first = g.input(1, dtype=np.int64, within=(3, 20))
    flat, split = g.input("batch", "seq", 3 * 16), g.input("batch", 3, "seq", 16)
    for interleaved in (0, 1):
        for x, positions in [(flat, each), (split, first)]:
            emit(g, "RotaryEmbedding", x, positions, *angles(g, 8), interleaved=interleaved)
        partial = {"num_heads": 3, "rotary_embedding_dim": 6, "interleaved": interleaved}
        emit(g, "RotaryEmbedding", flat, first, *angles(g, 3), **partial)
    binary = compare(g, tmp_path)
    for start in (-1, 36):
        assert "out of range" in run_error(binary, g.feeds(SIZES[1]) | {first: np.array([start])})


class Grouped:
    """Nodes of GroupQueryAttention on the same inputs. The total is a mask's length or data."""

    def __init__(self, g, past="past", total="mask", batch="batch"):
        self.g = g
        self.operands = [g.input(batch, "seq", n * SIZE) for n in (HEADS, KEY_HEADS, KEY_HEADS)]
        self.caches = [g.input(batch, KEY_HEADS, past, SIZE, name=f"past.{n}") for n in "kv"]
        self.lasts = g.input(batch, dtype=np.int32)
        self.is_data = total == "data"
        if self.is_data:
            self.total = self.total_input = g.input(dtype=np.int32)
        else:
            length = g.op("Gather", g.op("Shape", g.input("total")), g.constant(0))
            self.total = g.op("Cast", length, to=6)

    def add(self, *more, packed=False, results=3, **attributes):
        g = self.g
        operands = [g.op("Concat", *self.operands, axis=2), "", ""] if packed else self.operands
        operands = [*operands, *self.caches, self.lasts, self.total, *more]
        attributes |= {"num_heads": HEADS, "kv_num_heads": KEY_HEADS}
        return ops(g, "GroupQueryAttention", results, *operands, **attributes)

    def feeds(self, seq, past, lengths, total=None):
        total = max(lengths) if total is None else total
        feeds = self.g.feeds({"batch": len(lengths), "seq": seq, "past": past, "total": total})
        feeds[self.lasts] = np.array(lengths, np.int32) - 1
        return feeds | ({self.total_input: np.array(total, np.int32)} if self.is_data else {})

    def runs(self):
        return [
            self.feeds(7, 0, [7, 3, 1]),  # a padded prompt
            self.feeds(1, 9, [10, 10]),
            self.feeds(5, 12, [17]),
            self.feeds(1, 7, [8, 4, 2]),  # a step after a padded prompt
            self.feeds(1, 12, [5, 3]),  # a cache with room to spare
            self.feeds(4, 12, [4, 2]),
        ]


def test_group_query_attention(g, tmp_path):
    nodes = Grouped(g)
    positions = g.input("batch", "seq", dtype=np.int64, within=(0, 20))
    bias = g.input(1, HEADS, "seq", "total")
    g.output(
        *nodes.add(scale=0.3),
        *nodes.add(*angles(g, 16), do_rotary=1, packed=True),
        *nodes.add(*angles(g, 8), positions, do_rotary=1, rotary_interleaved=1),
        nodes.add(local_window_size=3)[0],
        nodes.add(softcap=1.5)[0],
        nodes.add("", "", "", bias, causal=0)[0],
        nodes.add("", "", "", "", g.weight(HEADS))[0],
        *nodes.add(smooth_softmax=1, qk_output=2, results=4)[::3],
    )
    binary = compare(g, tmp_path, nodes.runs(), [*CACHED, "--dim=total=1:32"])
    for feeds in [
        nodes.feeds(1, 3, [6]),
        nodes.feeds(2, 3, [1], total=5),
        nodes.feeds(2, 0, [0], total=2),
        nodes.feeds(1, 12, [7], total=6),
    ]:
        assert "'seqlens_k' does not fit the cache" in run_error(binary, feeds)


def test_a_window_with_a_soft_cap(g, tmp_path):
    """ONNX Runtime's kernels disagree with each other on padding, so only tokens are compared."""
    nodes = Grouped(g)
    g.output(nodes.add(local_window_size=3, softcap=1.5)[0])
    padded, *steps, _ = nodes.runs()
    binary = compare(g, tmp_path, steps, [*CACHED, "--dim=total=1:32"])
    is_token = np.arange(7) <= padded[nodes.lasts][:, None]
    (ours,), (theirs,) = tools.run(binary, padded), oracle.evaluate(tmp_path / "model.onnx", padded)
    np.testing.assert_allclose(ours[is_token], theirs[is_token], atol=2e-5)


def test_total_from_data(g, tmp_path):
    nodes = Grouped(g, total="data")
    g.output(*nodes.add(*angles(g, 16), do_rotary=1))
    compare(g, tmp_path, nodes.runs(), CACHED)


def test_cache_of_a_fixed_size(g, tmp_path):
    nodes = Grouped(g, past=20)
    g.output(*nodes.add(*angles(g, 16), do_rotary=1))
    runs = [nodes.feeds(6, 20, [6, 2]), nodes.feeds(1, 20, [20, 3])]
    compare(g, tmp_path, runs, [*OPEN, "--dim=total=1:20"])


def test_a_cache_that_is_state_takes_no_padding(g, tmp_path):
    nodes = Grouped(g)
    result, *present = nodes.add(*angles(g, 16), do_rotary=1)
    g.output(result)
    for name, value in zip("kv", present, strict=True):
        g.named_output(value, f"present.{name}")
    flags = [*CACHED, "--dim=total=1:32", "--state=past.*=present.*"]
    binary = tools.compile_model(g.save(tmp_path / "m.onnx"), tmp_path / "m.inlay", *flags)

    def without_cache(feeds):
        return {name: value for name, value in feeds.items() if name not in nodes.caches}

    assert len(tools.run(binary, without_cache(nodes.feeds(4, 0, [4, 2])))) == 1
    message = run_error(binary, without_cache(nodes.feeds(4, 0, [4], total=9)))
    assert "the new tokens must follow the whole cache" in message

    session, past = Session(binary), 0
    for seq in (5, 1, 1, 3):
        feeds = nodes.feeds(seq, past, [past + seq])
        feeds |= session.read_state() if past else {}
        actual = [*session.run(*without_cache(feeds).values()), *session.read_state().values()]
        for found, expected in zip(
            actual, oracle.evaluate(tmp_path / "m.onnx", feeds), strict=True
        ):
            assert difference(found, expected, MODEL_TOLERANCE) is None
        past += seq


def masks(g, keys):
    """Lengths, and zeros and ones of two ranks."""
    shapes = [("batch", keys), ("batch", "seq", keys)]
    lengths = g.input("batch", dtype=np.int32, within=(1, 9))
    return [lengths, *(g.input(*shape, dtype=np.int32, within=(0, 2)) for shape in shapes)]


def test_attention(g, tmp_path):
    x = g.input("batch", "seq", 20)

    def add(*more, width=72, results=1, **attributes):
        weights = g.weight(20, width, fan_in=20), g.weight(width)
        emit(g, "Attention", x, *weights, *more, results=results, num_heads=3, **attributes)

    add(width=60, qkv_hidden_sizes=[24, 24, 12], scale=0.2)
    for mask in masks(g, "seq"):
        # With the usual value, a row that is all hidden would be rounding noise.
        add(mask, mask_filter_value=-3.0)
    add("", "", g.input(1, 3, "seq", "seq"), unidirectional=1)
    add("", g.input(2, "batch", 3, 4, 8), unidirectional=1, results=2)
    compare(g, tmp_path)


def test_left_padding(g, tmp_path):
    bounds = g.given(np.array([7, 5, 2, 0], np.int32))
    weights = g.weight(8, 24, fan_in=8), g.weight(24)
    emit(g, "Attention", g.input(2, 7, 8), *weights, bounds, num_heads=2)
    compare(g, tmp_path)


def test_multi_head_attention(g, tmp_path):
    query = g.input("batch", "seq", 24)
    own, other = ([g.input("batch", n, width) for width in (24, 12)] for n in ("seq", 9))

    def add(*operands, **attributes):
        emit(g, "MultiHeadAttention", query, *operands, num_heads=3, **attributes)

    add(*other, g.weight(60), scale=0.1)
    for mask in masks(g, 9):
        add(*other, "", mask, mask_filter_value=float(np.finfo(np.float32).min))
    add(g.input("batch", 3, 9, 8), g.input("batch", 3, 9, 8), g.weight(72))
    add(*own, "", "", g.input("batch", 1, "seq", "seq"), unidirectional=1)
    cache = [g.input("batch", 3, 5, 8) for _ in range(2)]
    add(own[0], query, g.weight(72), "", "", *cache, unidirectional=1, results=3)
    compare(g, tmp_path)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
def test_quantized_attention(g, tmp_path, dtype):
    x = g.input("batch", "seq", 20, dtype=np.uint8, within=(0, 256))
    lengths = g.input("batch", dtype=np.int32, within=(1, 9))
    middle = 0 if dtype == np.int8 else 128
    for shape, past in [((), ""), ((72,), g.input(2, "batch", 3, 4, 8))]:
        operands = [x, byte_matrix(g, dtype, 20, 72), g.weight(72), scales(g, around=0.01)]
        operands += [scales(g, *shape, around=0.003), lengths, g.constant(120, np.uint8)]
        operands += [integers(g, dtype, *shape, within=(middle - 3, middle + 3)), past]
        emit(g, "QAttention", *operands, results=1 + bool(past), num_heads=3, unidirectional=1)
    compare(g, tmp_path)


def test_halves(g, tmp_path):
    def half(value):
        return g.op("Cast", value, to=10)

    x, caches = half(g.input(1, "seq", 64)), [half(g.input(1, 1, 3, 16)) for _ in range(2)]
    total = g.op("Cast", g.op("Add", g.op("Shape", x, start=1, end=2), g.constant([3])), to=6)
    operands = [x, "", "", *caches, g.op("Sub", total, g.constant([1], np.int32)), total]
    operands += map(half, angles(g, 8))
    y, *_ = ops(g, "GroupQueryAttention", 3, *operands, num_heads=2, kv_num_heads=1, do_rotary=1)
    emit(g, "SkipSimplifiedLayerNormalization", y, y, half(g.weight(32)))
    compare(g, tmp_path)
