"""Block-quantized products: a model's own codes, and --weights int4 and --activations int8."""

import numpy as np
import pytest

from Harness import contrib, cpu, exports, oracle, sections, tools
from Harness.graph import Graph
from Harness.tensors import differences, distance

INT4 = ["--weights=int4", "--activations=int8"]
# A few rows unpack the codes in registers, and more in scratch memory. 300 make several tasks.
ROWS = [1, 3, 4, 13, 300]


def build(g, folder, *flags):
    model = g.save(folder / "model.onnx")
    dims = ["--dim=rows=1:300"] if g.symbols() else []
    return model, tools.compile_model(model, folder / "model.inlay", "--verify-each", *dims, *flags)


def exact_in_bytes(g, rows, depth):
    """Each run of 16 reaches 127, so rounding to bytes loses nothing."""
    x = g.random.integers(-127, 128, (rows, depth))
    x[:, ::16] = 127
    # These give the largest sums.
    x[1:2], x[2:3] = 127, -127
    return np.float32(x * 2.0 ** g.random.integers(-9, -5, (rows, 1)))


@pytest.mark.parametrize("activations", ["f32", "int8"])
def test_a_models_own_codes_keep_their_values(g, tmp_path, level, activations):
    depths = {}
    for bits, depth, size, has_zeros in [
        (4, 96, 32, False),
        (4, 40, 16, True),
        (4, 200, 128, True),
        (8, 64, 32, False),
        (8, 48, 16, True),
    ]:
        grid = (41, -(-depth // size))
        codes = g.random.integers(0, 2**bits, (*grid, size))
        codes[0], codes[1] = 0, 2**bits - 1
        operands = [x := g.input("rows", depth), g.constant(contrib.pack(codes, bits))]
        operands.append(g.constant(g.random.uniform(-1, 1, grid) / 2**bits))
        if has_zeros:
            operands.append(g.constant(contrib.pack(g.random.integers(0, 2**bits, grid), bits)))
        contrib.emit(g, "MatMulNBits", *operands, K=depth, N=41, bits=bits, block_size=size)
        depths[x] = depth
    model, binary = build(g, tmp_path, f"--target={level}", f"--activations={activations}")
    for rows in ROWS:
        feeds = {name: exact_in_bytes(g, rows, depth) for name, depth in depths.items()}
        actual = tools.run_on_any_threads(binary, feeds)
        assert not differences(actual, oracle.evaluate(model, feeds), 2e-5, g.labels())


@pytest.mark.parametrize(
    ("accuracy", "flags", "kernel"),
    [
        (0, [], "block_contract"),
        (4, [], "block_contract.i4"),
        (4, ["--activations=f32"], "block_contract"),
    ],
)
def test_four_bits_stay_four_bits(g, tmp_path, accuracy, flags, kernel):
    codes = g.constant(contrib.pack(g.random.integers(0, 16, (1024, 32, 32)), 4))
    sizes = {"K": 1024, "N": 1024, "bits": 4, "block_size": 32, "accuracy_level": accuracy}
    contrib.emit(g, "MatMulNBits", g.input(1, 1024), codes, contrib.scales(g, 1024, 32), **sizes)
    model, binary = build(g, tmp_path, *flags)
    assert binary.stat().st_size < 1.1 * model.stat().st_size
    assert kernel in tools.list_kernels(binary)


@pytest.mark.parametrize(("weights", "depth", "most"), [("int4", 77, 0.11), ("int8", 200, 0.012)])
def test_rows_of_every_kind(g, tmp_path, level, weights, depth, most):
    w = g.random.standard_normal((depth, 100)).astype(np.float32)
    w[:, 2], w[9] = 0, 0
    g.emit("MatMul", name := g.input("rows", depth), g.constant(w))
    _, binary = build(
        g, tmp_path, f"--target={level}", f"--weights={weights}", "--activations=int8"
    )
    x = g.random.standard_normal((15, depth))
    x[:5] *= np.array([0, 1e-25, 1e-16, 1e17, 1e30])[:, None]
    x[5, 40] = 1e4
    x = x.astype(np.float32)
    (y,) = tools.run_on_any_threads(binary, {name: x})
    expected = x.astype(float) @ w.astype(float)
    assert not y[0].any() and not y[:, 2].any()
    assert most / 4 < distance(y[6:], expected[6:]) < most
    assert max(map(distance, y[1:6], expected[1:6])) < 1.5 * most

    x[0, 3], x[7, -1], x[12, 0] = np.nan, np.inf, -np.inf
    (poisoned,) = tools.run(binary, {name: x})
    assert not np.isfinite(poisoned[[0, 7, 12]]).any()
    assert np.array_equal(np.delete(poisoned, [0, 7, 12], 0), np.delete(y, [0, 7, 12], 0))


def test_equalizing_spares_small_rows_and_outlier_channels(g, tmp_path):
    """Plain rounding would flush the small rows, which here carry as much as the large ones."""
    sizes = 10 ** g.random.uniform(-1, 1, (256, 1))
    w, x = (
        g.random.standard_normal((256, 256)) * sizes,
        g.random.standard_normal((9, 256)) / sizes.T,
    )
    g.emit("MatMul", g.given(np.float32(x)), g.constant(w))
    (y,) = tools.run(build(g, tmp_path, *INT4)[1], g.feeds())
    assert distance(y, x @ w) < 0.12


def test_layers_of_one_input_are_one_step(g, tmp_path, level):
    x = g.input("rows", 64)

    def linear(width):
        return g.op("Add", g.op("MatMul", x, g.weight(64, width, fan_in=64)), g.weight(width))

    g.output(linear(64), linear(40), linear(32))
    x = g.op("Relu", x)
    gate = linear(96)
    g.emit("Mul", g.op("Mul", gate, g.op("Sigmoid", gate)), linear(96))
    model, binary = build(g, tmp_path, f"--target={level}", "--activations=int8")
    if level not in cpu.EMULATED:
        assert tools.list_kernels(binary).count("block_contract.i8") == 2
    for rows in ROWS:
        feeds = g.feeds({"rows": rows})
        actual = tools.run_on_any_threads(binary, feeds)
        assert max(map(distance, actual, oracle.evaluate(model, feeds))) < 0.02


@pytest.mark.parametrize(
    ("flags", "bits", "most"),
    [
        ([], 32, 1e-5),
        (["--weights=f16"], 16, 1e-3),
        (["--weights=bf16"], 16, 0.005),
        (["--weights=int8"], 8.5, 0.015),
        (["--weights=int8", "--activations=int8"], 8.5, 0.015),
        (INT4, 6.5, 0.04),
    ],
)
def test_a_tied_embedding_is_stored_once(g, tmp_path, level, flags, bits, most):
    table = g.random.standard_normal((4001, 256))
    # A column of the largest codes.
    table[7] = np.where(np.arange(256) % 32, 1, -1.05)
    table = g.constant(table)
    x = g.op("Gather", table, ids := g.input("rows", dtype=np.int64, within=(-4001, 4001)))
    batch = g.op("Unsqueeze", x, g.constant([0]))
    g.output(x, g.op("MatMul", batch, g.op("Transpose", table)))
    model, binary = build(g, tmp_path, f"--target={level}", *flags)
    assert binary.stat().st_size < 4001 * 256 * bits / 8 + 150_000
    for rows in (1, 13):
        feeds = g.feeds({"rows": rows})
        feeds[ids][0] = 7
        assert max(map(distance, tools.run(binary, feeds), oracle.evaluate(model, feeds))) < most
    if level not in cpu.EMULATED:
        assert "index" in contrib.run_error(binary, {ids: np.array([4001])})


def network(path, seed, scale=1):
    g = Graph(seed)
    table = g.constant(g.random.standard_normal((90, 64)))
    x = g.op("Gather", table, g.given(np.arange(20)))
    gate, up = (
        g.op("MatMul", x, g.constant(scale * g.random.standard_normal((64, 64)))) for _ in "gu"
    )
    g.emit("MatMul", g.op("Mul", g.op("Relu", gate), up), g.op("Transpose", table))
    return exports.Export(g.save(path), g.feeds())


@pytest.mark.parametrize("portable", [[], ["--portable"]])
def test_a_section_equals_a_fresh_compile(tmp_path, portable):
    base, tuned = network(tmp_path / "base.onnx", 0), network(tmp_path / "tuned.onnx", 1)
    old, fresh = (
        tools.compile_model(model.path, model.path.with_suffix(".inlay"), *INT4, "--updatable=*")
        for model in (base, tuned)
    )
    assert "block_contract.i4" in tools.list_kernels(old)
    updated = tools.run(old, base.feeds, "--section", sections.make(old, tuned.path, *portable))
    assert np.array_equal(updated, tools.run(fresh, base.feeds))
    assert not np.array_equal(updated, tools.run(old, base.feeds))
    assert sections.refusal(old, network(tmp_path / "huge.onnx", 1, 1e30).path)


@pytest.mark.parametrize("rows", [1, 40])
def test_an_adapter_adds_to_the_rounded_base(g, tmp_path, rows):
    x, base = g.input("rows", 128), {}
    for name, width in (("q", 96), ("k", 32), ("v", 32)):
        base[f"{name}.weight"] = g.random.standard_normal((width, 128)).astype(np.float32)
        g.emit("MatMul", x, g.constant(base[f"{name}.weight"].T), name=f"/{name}/MatMul")
    _, binary = build(g, tmp_path, *INT4, "--lora=[qv]", "--lora-rank=4")
    assert tools.list_kernels(binary).count("block_contract.i4") == 1
    factors = exports.low_rank_factors(base, {"q": 2, "v": 2})
    section = sections.make(
        binary, exports.save_adapter(tmp_path / "a", factors, r=2, lora_alpha=2)
    )
    feeds, merged = g.feeds({"rows": rows}), exports.merged(base, factors, {"q": 1, "v": 1})
    plain = tools.run(binary, feeds)
    expected = [y + feeds[x] @ (merged[n] - base[n]).T for y, n in zip(plain, base, strict=True)]
    assert not differences(tools.run(binary, feeds, "--section", section), expected, 2e-5)
    assert differences(plain, expected, 1e-2)


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        ([*INT4, "--target=aarch64"], "aarch64 has no instruction that multiplies bytes"),
        (["--weights=int4", "--activations=int16"], "to keep --weights int4"),
        (["--cache=f16", "--target=x86-64-v2"], "has no instruction that converts f16"),
        (["--cache=f16", "--target=x86-64-v3"], "no --state names a tensor that grows"),
    ],
)
def test_it_says_where_it_falls_back(g, tmp_path, flags, reason):
    g.emit("MatMul", g.input(64, 128), g.weight(128, 128))
    model = g.save(tmp_path / "model.onnx")
    assert reason in tools.call("compile", model, *flags, "--stop-after=optimize").stderr
