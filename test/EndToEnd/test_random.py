"""The random operators: their generator, their distributions, and what decides their results."""

import math
from itertools import combinations

import numpy as np
import onnx
import pytest
from onnx import TensorProto

from Harness import cpu, tflite, tools
from Harness.graph import Graph
from Harness.threefry import draw_bits, draw_uniform, threefry

SEED, COUNT = 0x0123_4567_89AB_CDEF, 100_003
# Kolmogorov's statistic passes this once in 10,000 samples of the right distribution.
MOST_DISTANCE = 2.23 / COUNT**0.5
CHANCES = np.float32([[0.5, 0, 0.2, 0.29, 0.01], [0, 0, 0, 0, 1], [0.2] * 5])


def distance(sample, cumulative):
    expected = np.vectorize(cumulative)(np.sort(sample.ravel().astype(np.float64)))
    return abs(expected - (np.arange(sample.size) + 0.5) / sample.size).max()


def normal(mean=0, deviation=1):
    return lambda x: (1 + math.erf((x - mean) / deviation / 2**0.5)) / 2


def has_chance(events, chance):
    return abs(events.mean() - chance) <= 4.5 * (chance * (1 - chance) / events.size) ** 0.5


def logits(chances):
    with np.errstate(divide="ignore"):
        return np.log(chances) + 100


def run(g, folder, *flags, sizes=None):
    model = g.save(folder / "model.onnx")
    binary = tools.compile_model(model, folder / "model.inlay", "--verify-each", *flags)
    return tools.run(binary, g.feeds(sizes), "--seed", SEED)


@pytest.fixture(scope="module")
def every(tmp_path_factory):
    """A model with each operator, its inputs, and its outputs."""
    g, folder = Graph(), tmp_path_factory.mktemp("random")
    g.emit("RandomUniform", shape=[COUNT])
    g.emit("RandomUniformLike", g.input("n", 3, dtype=np.int8), dtype=TensorProto.DOUBLE)
    g.emit("RandomNormal", shape=[COUNT], dtype=TensorProto.DOUBLE)
    g.emit("RandomNormalLike", g.input(COUNT), mean=3.0, scale=0.5)
    g.emit("RandomUniform", shape=[COUNT], low=-3.0, high=5.0)
    g.emit("RandomUniform", shape=[COUNT], dtype=TensorProto.FLOAT16)
    g.emit("Bernoulli", g.given(np.float32([[0], [0.25], [1]]).repeat(COUNT, 1)))
    g.emit("Multinomial", g.given(logits(CHANCES)), sample_size=COUNT)
    wide = np.float32([np.arange(1000) % 2])
    g.emit("Multinomial", g.given(logits(wide)), sample_size=COUNT, dtype=TensorProto.INT64)
    for mode in (True, False):
        inputs = g.given(np.full(COUNT, 3, np.float32)), g.constant(0.25), g.given(np.array(mode))
        g.output(*g.ops("Dropout", 2, *inputs))
    outputs = run(g, folder, "--dim=n=1:40", sizes={"n": 7})
    return folder, g.feeds({"n": 7}), outputs


@pytest.mark.parametrize(
    ("counter", "key", "expected"),
    [
        (0, 0, 0x99BA4EFE_6B200159),
        (2**64 - 1, 2**64 - 1, 0xBB002BE7_1CB996FC),
        (0x85A308D3_243F6A88, 0x03707344_13198A2E, 0x483DF7A0_C4923A9C),
    ],
)
def test_the_reference_gives_the_known_answers_of_random123(counter, key, expected):
    assert threefry(key, counter)[0] == expected


def test_numbers_follow_the_reference(every):
    single, double, wide, narrow = every[2][:4]
    assert np.array_equal(single, draw_uniform(SEED, [0], COUNT))
    assert np.array_equal(double, (draw_bits(SEED, [2], 21).reshape(7, 3) >> 11) / 2**53)
    for actual, stream, bits, error in ((wide, 4, 32, 1e-13), ((narrow - 3) * 2, 6, 31, 2e-4)):
        words = draw_bits(SEED, [stream], COUNT)
        radius = np.sqrt(-2 * np.log(((words >> (64 - bits)) + 0.5) / 2**bits))
        angle = np.pi * (((words & 0xFFFFFFFF) + 0.5) / 2**32 - 0.5)
        assert abs(actual - radius * np.sin(angle)).max() < error


def test_distributions(every):
    unit, _, standard, shifted, ranged, half, flips, few, many, *_ = every[2]
    assert distance(unit, lambda x: x) < MOST_DISTANCE
    assert distance(standard, normal()) < MOST_DISTANCE
    assert distance(shifted, normal(3, 0.5)) < MOST_DISTANCE
    assert distance(ranged, lambda x: (x + 3) / 8) < MOST_DISTANCE
    assert (half.dtype, half.max()) == (np.float16, 1 - 2**-11)
    assert set(flips.ravel()) == {0, 1}
    assert all(map(has_chance, flips, [0, 0.25, 1]))
    assert (few.dtype, many.dtype) == (np.int32, np.int64)
    for row, chances in zip(few, CHANCES, strict=True):
        assert all(has_chance(row == label, chance) for label, chance in enumerate(chances))
    assert set(many.ravel()) == set(range(1, 1000, 2))
    pairs = [*combinations([unit, standard, shifted, ranged], 2), (unit[1:], unit[:-1])]
    assert all(abs(np.corrcoef(a, b)[0, 1]) < 4.5 / COUNT**0.5 for a, b in pairs)


def test_dropout(every):
    trained, mask, passed, whole = every[2][-4:]
    assert has_chance(mask, 0.75)
    assert np.array_equal(trained, 4 * mask)
    assert (passed == 3).all()
    assert whole.all()


def test_bits_depend_on_the_seed_alone(every):
    folder, feeds, expected = every
    levels = [level for level in cpu.TESTED if not cpu.missing_features(level)]
    # The first level has no FMA, and the fixture has taken this machine's.
    for flag in (f"--target={levels[0]}", "--strategy=loops"):
        binary = tools.compile_model(folder / "model.onnx", folder / "b", "--dim=n=7", flag)
        for threads in (1, 3):
            actual = tools.run(binary, feeds, "--seed", SEED, "--threads", threads)
            assert [a.tobytes() for a in actual] == [e.tobytes() for e in expected]
    other = tools.run(folder / "model.inlay", feeds, "--seed", SEED + 1)
    assert not any(map(np.array_equal, other[:-2], expected[:-2]))


def test_nodes_calls_and_iterations_differ(tmp_path):
    model = onnx.parser.parse_model("""
        <ir_version: 9, opset_import: ["" : 20, "local" : 1]>
        test (bool yes) => (float[4] a, float[4] b, float[4] c, float[4] d, float[4] e, float[4] f,
                            float[2,3,4] nested) <int64 two = {2}, int64 three = {3}> {
          a = RandomUniform <shape = [4]> ()
          b = RandomUniform <shape = [4]> ()
          c = RandomUniform <shape = [4], seed = 5.0> ()
          d = RandomUniform <shape = [4], seed = 5.0> ()
          e = local.Draw ()
          f = local.Draw ()
          nested = Loop (two, "") <body = outer (int64 i, bool on) => (bool on, float[3,4] rows) {
            rows = Loop (three, "") <body = inner (int64 j, bool go) => (bool go, float[4] row) {
              row = If (yes) <
                then_branch = drawn () => (float[4] r) { r = RandomUniform <shape = [4]> () },
                else_branch = kept () => (float[4] k) { k = Identity (a) }>
            }>
          }>
        }
        <domain: "local", opset_import: ["" : 20]>
        Draw () => (y) { y = RandomUniform <shape = [4], seed = 6.0> () }""")
    onnx.save(model, tmp_path / "model.onnx")
    binary = tools.compile_model(tmp_path / "model.onnx", tmp_path / "model.inlay", "--verify-each")
    *single, nested = tools.run(binary, {"yes": np.array(True)}, "--seed", SEED)
    five, six = np.float64([5, 6]).view(np.uint64).tolist()
    paths = [[0], [2], [1, five], [1, five], [1, six], [3, six]]
    assert np.array_equal(single, [draw_uniform(SEED, path, 4) for path in paths])
    rows = [[draw_uniform(SEED, [4, j, i], 4) for j in range(3)] for i in range(2)]
    assert np.array_equal(nested, rows)


def test_noise_on_a_weight_is_not_baked(g, tmp_path):
    weight = g.constant(np.zeros((5, 5), np.float32))
    noisy = g.op("Add", weight, g.op("RandomUniformLike", weight))
    g.emit("MatMul", g.given(np.eye(5, dtype=np.float32)), noisy)
    assert np.array_equal(run(g, tmp_path)[0].ravel(), draw_uniform(SEED, [0], 25))


def test_tflite(tmp_path):
    m = tflite.Model().subgraph()
    shape = m.emit("SHAPE", m.input(3, 5, free=[0]), to=tflite.INT32, kind="Shape", outType=2)
    m.emit("RANDOM_UNIFORM", shape, to=tflite.FLOAT, kind="Random")
    m.emit("RANDOM_UNIFORM", [4], to=tflite.FLOAT, kind="Random", seed=7, seed2=1)
    m.emit("RANDOM_STANDARD_NORMAL", [COUNT], to=tflite.FLOAT)
    m.emit(
        "MULTINOMIAL", m.constant(logits(CHANCES), tflite.FLOAT), COUNT, to=tflite.Form(np.int64)
    )
    model = m.model.save(tmp_path / "model.tflite")
    binary = tools.compile_model(model, tmp_path / "model.inlay", "--dim=*=1:4")
    outputs = tools.run(binary, m.feeds, "--seed", SEED)
    theirs = tflite.evaluate(model, m.feeds)
    assert [(a.shape, a.dtype) for a in outputs] == [(b.shape, b.dtype) for b in theirs]
    assert np.array_equal(outputs[0].ravel(), draw_uniform(SEED, [0], 15))
    assert np.array_equal(outputs[1], draw_uniform(SEED, [1, 7 + 2**32], 4))
    for _, _, standard, classes in (outputs, theirs):
        assert distance(standard, normal()) < 2 * MOST_DISTANCE
        assert abs(np.bincount(classes[0]) / COUNT - CHANCES[0]).max() < 0.01
