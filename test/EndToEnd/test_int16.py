"""--activations int16: its bound, its extremes, and what it leaves in f32."""

import numpy as np
import pytest

from Harness import cpu, exports, oracle, sections, tools
from Harness.graph import Graph
from Harness.tensors import distance

INT16 = "--activations=int16"


def build(g, folder, level="native", *flags):
    # Beside a level of x86, one of aarch64 runs the same products.
    target = f"x86-64-v3,{level}" if level in cpu.EMULATED else level
    model = g.save(folder / "model.onnx")
    flags = [INT16, f"--target={target}", "--verify-each", *flags]
    return model, tools.compile_model(model, folder / "model.inlay", *flags)


def run(binary, feeds, level="native"):
    return tools.run_on_any_threads(binary, feeds, cpu.EMULATED.get(level, ""))


def stated_bound(x, w):
    """That of docs/int16.md."""
    lengths = np.linalg.norm(x, axis=1)[:, None] + 2.0**-111
    return min(len(w), 512) ** 0.5 / 30000 * lengths * np.linalg.norm(w, axis=0)


@pytest.mark.parametrize("depth", [64, 77, 512, 1030, 4096])
def test_rows_of_every_kind_keep_the_bound(g, tmp_path, level, depth):
    w = g.random.standard_normal((depth, 100)).astype(np.float32) / depth
    # With the rows below, these give the largest sums that integers can have.
    w[:, 0], w[:, 1], w[:, 2], w[:, 3] = 1 / depth, -1 / depth, 0, np.arange(depth) == 5
    g.emit("MatMul", name := g.input("rows", depth), g.constant(w))
    _, binary = build(g, tmp_path, level, "--dim=rows=1:64")
    x = g.random.standard_normal((15, depth))
    x[:8] *= np.array([0, 1e-42, 1e-36, 1e-22, 1e-16, 1e17, 1e25, 5e37])[:, None]
    x[8], x[9], x[10, 5], x[11] = 1, -3e38, 1e6, np.arange(depth) == 5
    x = x.astype(np.float32)
    (y,) = run(binary, {name: x}, level)
    x64, w64 = x.astype(float), w.astype(float)
    assert np.all(abs(y - x64 @ w64) <= stated_bound(x64, w64) + 2.0**-149)
    assert not y[0].any() and not y[:, 2].any()
    assert 1e-6 < distance(y[12:, 4:], x64[12:] @ w64[:, 4:]) < 3e-4

    # A row has the same bits alone, and beside rows that are not finite.
    assert np.array_equal(run(binary, {name: x[13:14]}, level)[0], y[13:14])
    x[0, 3], x[7, -1], x[12, 0] = np.nan, np.inf, -np.inf
    (poisoned,) = run(binary, {name: x}, level)
    y[[0, 7, 12]] = np.nan
    np.testing.assert_array_equal(poisoned, y)


@pytest.mark.parametrize(
    ("inputs", "window", "attributes", "kernel", "tolerance"),
    [
        (96, 1, {}, "contract.i16", 2e-4),
        (65, 3, {"strides": [2, 2]}, "contract.i16", 2e-4),
        (1100, 3, {"dilations": [2, 2]}, "contract.i16", 4e-4),
        (64, 3, {"group": 2}, "contract.i16", 2e-4),
        (64, 3, {}, "winograd.i16", 1e-3),
        (603, 3, {}, "winograd.i16", 2e-3),
    ],
)
def test_convolutions(g, tmp_path, level, inputs, window, attributes, kernel, tolerance):
    groups = attributes.get("group", 1)
    x = g.input(1, inputs * groups, "height", 19)
    weight = g.weight(100 * groups, inputs, window, window, fan_in=inputs * window**2)
    bias, pads = g.weight(100 * groups), [2] * 4
    g.emit("Relu", g.op("Conv", x, weight, bias, pads=pads, **attributes))
    model, binary = build(g, tmp_path, level, "--dim=height=1:24")
    assert level in cpu.EMULATED or kernel in tools.list_kernels(binary)
    for height in (1, 13):
        feeds = g.feeds({"height": height})
        assert distance(run(binary, feeds, level)[0], oracle.evaluate(model, feeds)[0]) < tolerance
    # A NaN reaches the results whose window holds it, and by Winograd's method their tiles.
    feeds[x][0, 7, 2, 2] = np.nan
    spoiled = np.isnan(run(binary, feeds, level)[0])
    assert spoiled.any() and not spoiled[:, :, 9:].any() and not spoiled[..., 9:].any()


@pytest.mark.parametrize("depth", [32, 70])
def test_attention(g, tmp_path, level, depth):
    query, key = g.input(1, 2, "queries", depth), g.input(1, 2, "keys", depth)
    value, mask = g.input(1, 2, "keys", 40), g.input("queries", "keys")
    scores = g.op("MatMul", query, g.op("Transpose", key, perm=[0, 1, 3, 2]))
    scores = g.op("Add", g.op("Mul", scores, g.constant(depth**-0.5)), mask)
    g.emit("MatMul", g.op("Softmax", scores), value)
    model, binary = build(g, tmp_path, level, "--dim=queries=1:80", "--dim=keys=1:700")
    assert level in cpu.EMULATED or "attention.i16" in tools.list_kernels(binary)
    for queries, keys, least in [(2, 50, 0), (4, 1, 0), (37, 33, 1e-6), (80, 700, 1e-6)]:
        feeds = g.feeds({"queries": queries, "keys": keys})
        feeds[mask][:, 1::3] = -np.inf
        error = distance(run(binary, feeds, level)[0], oracle.evaluate(model, feeds)[0])
        assert least <= error < 4e-4
    # Equal probabilities and equal values give the largest sums.
    feeds[query][:], feeds[mask][:], feeds[value][:] = 0, 0, 3
    feeds[query][0, 0, 5, 0] = np.nan
    expected = np.full((1, 2, 80, 40), 3.0)
    expected[0, 0, 5] = np.nan
    np.testing.assert_allclose(run(binary, feeds, level)[0], expected, 5e-4)


def test_what_stays_in_f32(g, tmp_path):
    x = g.input(64, 128)
    g.emit("Floor", g.op("MatMul", x, g.weight(128, 128)))
    g.emit("MatMul", x, g.constant(np.full((128, 128), -1e9)))
    g.emit("MatMul", x, g.weight(128, 2))
    g.emit("MatMul", x, g.input(128, 128))
    assert not [name for name in tools.list_kernels(build(g, tmp_path)[1]) if "i16" in name]


@pytest.mark.parametrize(
    ("flag", "reason"),
    [("--target=aarch64", "aarch64 multiplies"), ("--weights=int8", "--weights")],
)
def test_it_says_where_it_has_no_effect(g, tmp_path, flag, reason):
    g.emit("MatMul", g.input(64, 128), g.weight(128, 128))
    model = g.save(tmp_path / "model.onnx")
    result = tools.call("compile", model, INT16, flag, "--stop-after=optimize")
    assert reason in result.stderr and "block" not in result.stdout


def network(path, seed, scale=1):
    g = Graph(seed)
    x = g.given(np.random.default_rng(0).standard_normal((1, 64, 16, 16), np.float32))
    x = g.op("Relu", g.op("Conv", x, g.weight(64, 64, 3, 3, fan_in=576), pads=[1] * 4))
    weight = g.constant(scale * g.random.standard_normal((256, 96)))
    g.emit("MatMul", g.op("Reshape", x, g.constant([64, 256])), weight, name="/fc/MatMul")
    return exports.Export(g.save(path), g.feeds())


@pytest.mark.parametrize("portable", [[], ["--portable"]])
def test_a_section_equals_a_fresh_compile(tmp_path, portable):
    base, tuned = network(tmp_path / "base.onnx", 0), network(tmp_path / "tuned.onnx", 1)
    old, fresh = (
        tools.compile_model(model.path, model.path.with_suffix(".inlay"), INT16, "--updatable=*")
        for model in (base, tuned)
    )
    assert {"winograd.i16", "contract.i16"} <= set(tools.list_kernels(old))
    updated = tools.run(old, base.feeds, "--section", sections.make(old, tuned.path, *portable))
    assert np.array_equal(updated, tools.run(fresh, base.feeds))
    assert sections.refusal(old, network(tmp_path / "huge.onnx", 1, 1e30).path)


def test_an_adapter(g, tmp_path):
    w = g.random.standard_normal((128, 96)).astype(np.float32)
    g.emit("MatMul", x := g.input(40, 128), g.constant(w), name="/fc/MatMul")
    _, binary = build(g, tmp_path, "native", "--lora=fc", "--lora-rank=4")
    assert tools.list_kernels(binary).count("contract.i16") == 1
    base = {"fc.weight": w.T}
    factors = exports.low_rank_factors(base, {"fc": 2})
    adapter = exports.save_adapter(tmp_path / "adapter", factors, r=2, lora_alpha=2)
    feeds = g.feeds()
    (y,) = tools.run(binary, feeds, "--section", sections.make(binary, adapter))
    expected = feeds[x] @ exports.merged(base, factors, {"fc": 1})["fc.weight"].T
    assert distance(y, expected) < 2e-4 < 0.01 * distance(feeds[x] @ w, expected)
