"""The forms that a TFLite file gives its weights and graphs, and files that must be refused."""

import functools
import subprocess

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from Harness import tools
from Harness.tensors import differences
from Harness.tflite import FLOAT, Form, Model, check, evaluate, sparse_weights

PEOPLE = tools.ROOT.parent / "shared/models/tflite-micro"


@pytest.fixture
def m():
    return Model().subgraph()


def dense(m, x, weights, **options):
    return m.emit("FULLY_CONNECTED", x, weights, None, kind="FullyConnected", **options)


def compile_model(m, folder, *flags):
    return tools.compile_model(m.model.save(folder / "m.tflite"), folder / "m.inlay", *flags)


def refusal(m, folder, *flags):
    model = m.model.save(folder / "m.tflite")
    message = tools.call("compile", model, "-o", folder / "m.inlay", *flags, status=1).stderr
    assert not (folder / "m.inlay").exists()
    return message


def test_half_and_sparse_weights(m, tmp_path):
    x = m.input(3, 8)
    dense(m, x, m.emit("DEQUANTIZE", m.weight(5, 8, form=Form(np.float16)), to=FLOAT))
    dense(m, x, sparse_weights(m))
    check(m, tmp_path)


def test_hybrid_weights_are_exact(m, tmp_path):
    """LiteRT rounds the input to bytes, so here NumPy is the oracle."""
    x, scales = m.input(3, 64), m.random.uniform(0.1, 1, 5)
    values = m.random.integers(-8, 8, (5, 64))
    blocks = m.random.uniform(0.1, 1, (5, 2)).astype(np.float16)
    dense(m, x, m.constant(values, Form(np.int8, scales)))
    dense(m, x, m.constant(values.astype(np.uint8), Form(np.uint8, 0.5)))
    for details in [
        None,
        schema.BlockwiseQuantizationT(m.constant(blocks, Form(np.float16)).index, -1, 32),
    ]:
        packed = m.constant(
            values[:, ::2] & 15 | (values[:, 1::2] & 15) << 4, Form(np.uint8, scales)
        )
        table = m.table.tensors[-1]
        table.type, table.shape = schema.TensorType.INT4, [5, 64]
        table.quantization.detailsType, table.quantization.details = 2 if details else 0, details
        dense(m, x, packed)
    factors = [scales[:, None], 0.5, scales[:, None], blocks.repeat(32, 1)]
    expected = [np.float32(m.feeds["x0"] @ (values * factor).T) for factor in factors]
    assert not differences(tools.run(compile_model(m, tmp_path), m.feeds), expected, 2e-5)


@pytest.mark.parametrize("zeros", ["absent", "absent beside a constant", "all 0", "not 0"])
def test_zero_points_of_blocks(m, tmp_path, zeros):
    """Where a file leaves their index out, it reads as 0."""
    values, scales = m.random.integers(-8, 8, (5, 64)), m.random.uniform(0.1, 1, (5, 2))
    if zeros != "absent":
        m.constant([1, 2] if "absent" in zeros else np.full((5, 2), zeros == "not 0"))
    x, table = m.input(3, 64), m.constant(scales, Form(np.float16))
    weights = m.constant(values[:, ::2] & 15 | (values[:, 1::2] & 15) << 4, Form(np.uint8))
    packed = m.table.tensors[-1]
    packed.type, packed.shape = schema.TensorType.INT4, [5, 64]
    packed.quantization = schema.QuantizationParametersT(
        detailsType=2, details=schema.BlockwiseQuantizationT(table.index, blockSize=32)
    )
    dense(m, x, weights)
    if zeros == "not 0":
        assert "whose zero points are 0" in refusal(m, tmp_path)
        return
    (rows,) = m.feeds.values()
    expected = np.float32(rows @ (values * np.float16(scales).repeat(32, 1).astype(float)).T)
    assert not differences(tools.run(compile_model(m, tmp_path), m.feeds), [expected], 2e-5)


def test_operators_that_no_output_needs(m, tmp_path):
    x = m.input(3)
    m.emit("SKIP_GRAM", m.emit("Sharpen", m.emit("RESHAPE", x, [7])))
    m.table.outputs = [m.emit("NEG", x).index]
    assert not differences(tools.run(compile_model(m, tmp_path), m.feeds), [-m.feeds["x0"]], 0)


def test_a_tensor_that_is_defined_twice(m, tmp_path):
    x = m.input(3)
    m.emit("ABS", x)
    m.table.operators[0].outputs = [x.index]
    m.table.outputs = [m.emit("NEG", x).index]
    assert "is defined twice" in refusal(m, tmp_path)


def test_free_dimension_takes_its_default(m, tmp_path):
    m.emit("NEG", m.input(1, 4, free=[0]))
    assert "input 'x0' has the shape Nx4" in refusal(m, tmp_path, "--shape", "x0=2x5")
    check(m, tmp_path)


def test_signatures_are_graphs_and_their_names_aliases(m, tmp_path):
    m.emit("SUB", m.input(3, free=[0]), m.input(1), kind="Sub")
    m.sign("subtract", ["left", "right"], ["difference"])
    other = m.model.subgraph()
    other.emit("NEG", other.input(2))
    other.sign("negate", ["value"], ["negated"])
    binary = compile_model(m, tmp_path, "--shape", "left=3")
    assert "x0: float32 [3], also called left" in tools.call("inspect", binary).stdout
    a, b = m.feeds.values()
    for feeds in [{"left": a, "right": b}, {"x0": a, "right": b}]:
        assert not differences(tools.run(binary, feeds, "--graph", "subtract"), [a - b], 0)
    assert not differences(
        tools.run(binary, other.feeds, "--graph", "negate"), [-other.feeds["x0"]], 0
    )


def add_composite(m, x, subgraph):
    m.emit("STABLEHLO_COMPOSITE", x)
    node = m.table.operators[-1]
    node.builtinOptions2Type = schema.BuiltinOptions2.StableHLOCompositeOptions
    node.builtinOptions2 = schema.StableHLOCompositeOptionsT("negate", subgraph)


def test_composite_is_its_decomposition(m, tmp_path):
    add_composite(m, m.input(5), 1)
    body = m.model.subgraph()
    body.emit("NEG", body.input(5))
    assert not differences(tools.run(compile_model(m, tmp_path), m.feeds), [-m.feeds["x0"]], 0)


def test_composite_that_calls_itself(m, tmp_path):
    add_composite(m, m.input(5), 0)
    assert "nested more than 32 deep" in refusal(m, tmp_path)


def test_unsupported_operators_are_all_named(m, tmp_path):
    m.emit("SKIP_GRAM", m.emit("FlexErf", m.emit("Sharpen", m.input(3))))
    message = refusal(m, tmp_path)
    assert "Sharpen (a custom operator): node 'Sharpen_1'" in message
    assert "FlexErf (a TensorFlow operator): node 'FlexErf_2'" in message
    assert "SKIP_GRAM: node 'SKIP_GRAM_3'" in message


@pytest.mark.parametrize(
    ("form", "reason"),
    [
        (Form(np.int8, np.nan), "must be finite"),
        (Form(np.int8, -1), "must be positive"),
        (Form(np.int8, 1, 128), "the zero point 128, which is no int8"),
        (Form(np.int8, [1, 2, 3]), "must have one scale"),
        (Form(np.int8, [1, 2]), "scales do not match its quantized dimension"),
    ],
)
def test_bad_quantization(m, tmp_path, form, reason):
    m.emit("DEQUANTIZE", m.input(3, form=form), to=FLOAT)
    assert reason in refusal(m, tmp_path)


@pytest.mark.parametrize(
    ("part", "field", "value", "reason"),
    [
        ("operator", "inputs", [0, 99], "names a tensor that does not exist"),
        ("operator", "inputs", [0, 2], "is no input, constant or output of an earlier node"),
        ("operator", "inputs", [0], "input 1 is missing"),
        ("operator", "outputs", [0, 2], "must have 1 outputs, but has 2"),
        ("operator", "opcodeIndex", 7, "its operator code does not exist"),
        ("tensor", "buffer", 9, "its buffer does not exist"),
        ("tensor", "shape", [4, 4], "size does not match its shape"),
        ("tensor", "shape", [-4], "a negative size"),
        ("buffer", "offset", 2**64 - 1, "past the file's end"),
    ],
)
def test_bad_reference(m, tmp_path, part, field, value, reason):
    dense(m, m.input(2, 4), m.weight(3, 4))
    parts = {
        "operator": m.table.operators[0],
        "tensor": m.table.tensors[1],
        "buffer": m.model.table.buffers[1],
    }
    setattr(parts[part], field, value)
    assert reason in refusal(m, tmp_path)


def shared(table):
    """The table is written once, however often it is named."""
    table.Pack = functools.cache(table.Pack)
    return table


def test_shared_tables_stand_for_too_many(m, tmp_path):
    m.emit("NEG", m.input(1))
    m.table.tensors += [shared(schema.TensorT())] * 100
    m.model.table.subgraphs = [shared(m.table)] * 100
    assert "damaged" in refusal(m, tmp_path)


def test_shared_options_stand_for_too_much(m, tmp_path):
    m.emit("NEG", m.input(1))
    m.table.operators[0].customOptions = np.zeros(100_000, np.uint8)
    m.table.operators = [shared(m.table.operators[0])] * 100
    assert "repeats its lists" in refusal(m, tmp_path)


def test_sparse_tensors_are_bounded_together(m, tmp_path):
    for _ in range(2):
        weights = m.weight(1)
        one = schema.DimensionMetadataT(
            1, 0, 1, schema.Int32VectorT([0, 1]), 1, schema.Int32VectorT([0])
        )
        m.table.tensors[-1].shape = [10 << 20]
        m.table.tensors[-1].sparsity = schema.SparsityParametersT([0], [], [one])
        m.emit("DENSIFY", weights)
    assert "thousands of times its size" in refusal(m, tmp_path)


def test_buffer_behind_the_flatbuffer(m, tmp_path):
    dense(m, m.input(2, 4), m.weight(3, 4))
    expected = evaluate(m.model.save(tmp_path / "m.tflite"), m.feeds)
    buffer = m.model.table.buffers[1]
    data, buffer.data, buffer.offset, buffer.size = buffer.data, None, 4096, 48
    path = m.model.save(tmp_path / "m.tflite")
    path.write_bytes(path.read_bytes().ljust(4096) + data.tobytes())
    binary = tools.compile_model(path, tmp_path / "m.inlay")
    assert not differences(tools.run(binary, m.feeds), expected, 2e-5)


def test_damage_never_crashes(m, tmp_path):
    x = m.emit("QUANTIZE", m.input(1, 4, 4, 2), to=Form(np.int8, 0.1, 3))
    weights = m.weight(2, 2, 2, 2, form=Form(np.int8, [0.1, 0.2]))
    x = m.emit("CONV_2D", x, weights, [1, 2], kind="Conv2D", strideH=2, strideW=2)
    dense(m, m.emit("DEQUANTIZE", m.emit("RESHAPE", x, [1, 8]), to=FLOAT), sparse_weights(m))
    path = m.model.save(tmp_path / "m.tflite")
    whole, statuses = path.read_bytes(), set()
    for trial in range(100):
        damaged = bytearray(whole if trial % 10 else whole[: m.random.integers(12, len(whole))])
        damaged[m.random.integers(2, len(damaged) // 4) * 4] = m.random.choice([0, 1, 3, 8, 255])
        path.write_bytes(damaged)
        command = [tools.BIN / "inlay-compile", path, "--stop-after=import", "-o", tmp_path / "ir"]
        result = subprocess.run(command, capture_output=True, timeout=tools.TIME_LIMIT_SECONDS)
        assert result.returncode in (0, 1), (trial, result.stderr)
        statuses.add(result.returncode)
    assert statuses == {0, 1}


@pytest.mark.skipif(not PEOPLE.exists(), reason="../shared/models is absent")
def test_person_detector_tells_its_pictures_apart(tmp_path):
    binary = tools.compile_model(PEOPLE / "person_detect.tflite", tmp_path / "person.inlay")
    for name, label in [("no_person", 0), ("person", 1)]:
        # The bitmap ends with its rows, from the bottom up. The model reads their bytes as signed.
        pixels = np.frombuffer((PEOPLE / f"{name}.bmp").read_bytes()[-96 * 96 :], np.int8)
        (scores,) = tools.run(binary, {"input": pixels.reshape(1, 96, 96, 1)[:, ::-1]})
        assert scores.argmax() == label, (name, scores)
