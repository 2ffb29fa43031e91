"""TFLite's operators against LiteRT's reference kernels, which round once more than Inlay does."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from Harness import tools
from Harness.tensors import differences
from Harness.tflite import BOOL, FLOAT, INT32, Form, Model, check, evaluate

FORMS = {
    "float": FLOAT,
    "int8": Form(np.int8, 0.03, -9),
    "uint8": Form(np.uint8, 0.03, 119),
    "int16": Form(np.int16, 0.0002),
}
SAME, VALID = 0, 1


def forms(*names):
    return pytest.mark.parametrize("form", [FORMS[name] for name in names], ids=names)


@pytest.fixture
def m():
    return Model().subgraph()


def wider(form, factor=1.7):
    return form if form is FLOAT else replace(form, scale=form.scale * factor)


def layer(m, form, shape, axis=0):
    """A filter and a bias that suit activations of the given form."""
    if form is FLOAT:
        return m.weight(*shape), m.weight(shape[axis])
    weights = Form(np.uint8, 0.002, 140)
    if form.dtype != np.uint8:
        weights = Form(np.int8, m.random.uniform(0.001, 0.003, shape[axis]), axis=axis)
    bias = Form(np.int64 if form.dtype == np.int16 else np.int32, weights.scale * form.scale)
    return m.weight(*shape, form=weights), m.weight(shape[axis], form=bias, within=(-9000, 9000))


@forms("float", "int8", "uint8", "int16")
def test_layers(m, form, tmp_path):
    x, to = m.input(2, 9, 8, 6, form=form), wider(form)
    for padding, stride, dilation, activation in [
        (SAME, 2, 1, 1),
        (SAME, 1, 2, 2),
        (VALID, 2, 1, 0),
    ]:
        options = {
            "padding": padding,
            "strideH": stride,
            "strideW": 1,
            "dilationHFactor": dilation,
            "fusedActivationFunction": activation,
        }
        m.emit("CONV_2D", x, *layer(m, form, (5, 3, 2, 6)), to=to, kind="Conv2D", **options)
        m.emit(
            "DEPTHWISE_CONV_2D",
            x,
            *layer(m, form, (1, 3, 2, 6 * stride), 3),
            to=to,
            kind="DepthwiseConv2D",
            depthMultiplier=stride,
            **options,
        )
    m.emit("CONV_2D", x, *layer(m, form, (4, 1, 1, 3)), to=to, kind="Conv2D", strideH=1, strideW=1)
    m.emit(
        "FULLY_CONNECTED",
        x,
        *layer(m, form, (7, 48)),
        to=to,
        kind="FullyConnected",
        fusedActivationFunction=3,
    )
    m.emit(
        "FULLY_CONNECTED",
        x,
        layer(m, form, (7, 6))[0],
        None,
        to=to,
        kind="FullyConnected",
        keepNumDims=True,
    )
    for name, padding in product(["AVERAGE_POOL_2D", "MAX_POOL_2D"], [SAME, VALID]):
        m.emit(
            name,
            x,
            kind="Pool2D",
            padding=padding,
            strideH=2,
            strideW=3,
            filterHeight=3,
            filterWidth=2,
        )
    check(m, tmp_path, steps=1)


@forms("float", "int8")
def test_transposed_convolution(m, form, tmp_path):
    x = m.input(1, 4, 5, 3, form=form)
    for padding, taps, stride, size in [
        (SAME, 3, 2, (8, 10)),
        (SAME, 4, 2, (7, 9)),
        (VALID, 3, 2, (9, 12)),
        (SAME, 1, 3, (12, 15)),
        (VALID, 2, 1, (5, 6)),
    ]:
        weights, bias = layer(m, form, (4, taps, taps, 3))
        m.emit(
            "TRANSPOSE_CONV",
            [1, *size, 4],
            weights,
            x,
            bias,
            to=wider(form),
            kind="TransposeConv",
            padding=padding,
            strideH=stride,
            strideW=stride,
        )
    check(m, tmp_path, steps=1)


@forms("float", "int8")
def test_arithmetic(m, form, tmp_path):
    x, y, to = m.input(3, 4, 9, form=form), m.input(4, 1, form=wider(form, 0.6)), wider(form)
    for name in ["Add", "Sub", "Mul"]:
        m.emit(name.upper(), x, y, to=to, kind=name, fusedActivationFunction=1)
    m.emit("SQUARED_DIFFERENCE", x, y, to=wider(form, 9))
    m.emit("PRELU", x, m.weight(9, form=wider(form, 0.1)), to=to)
    m.emit("LEAKY_RELU", x, to=to, kind="LeakyRelu", alpha=0.3)
    for name in ["RELU", "RELU6", "RELU_N1_TO_1", "RELU_0_TO_1", "HARD_SWISH", "ABS", "EXP"]:
        m.emit(name, x, to=to)
    for approximate in [False, True]:
        m.emit("GELU", x, to=to, kind="Gelu", approximate=approximate)
    for name in ["MAXIMUM", "MINIMUM"]:
        m.emit(name, x, m.input(9, form=form))
    unit = form if form is FLOAT else Form(np.int8, 1 / 256, -128)
    signed = form if form is FLOAT else Form(np.int8, 1 / 128)
    m.emit("LOGISTIC", x, to=unit)
    m.emit("SOFTMAX", x, to=unit, kind="Softmax", beta=0.7)
    m.emit("TANH", x, to=signed)
    m.emit("L2_NORMALIZATION", x, to=signed, kind="L2Norm")
    for name, keep in product(["MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN"], [False, True]):
        m.emit(name, x, [-1, 0, 2] if keep else [1], kind="Reducer", keepDims=keep)
    m.emit("ARG_MAX", x, [-1], to=INT32, kind="ArgMax", outputType=2)
    m.emit("ARG_MIN", x, [1], to=Form(np.int64), kind="ArgMin", outputType=4)
    m.emit_all("TOPK_V2", [x, 4], [form, INT32])
    m.emit(
        "BATCH_MATMUL",
        x,
        m.input(1, 5, 9, form=form),
        to=wider(form, 9),
        kind="BatchMatMul",
        adjY=True,
    )
    m.emit(
        "BATCH_MATMUL",
        x,
        m.input(4, 2, form=form),
        to=wider(form, 9),
        kind="BatchMatMul",
        adjX=True,
    )
    check(m, tmp_path, steps=1)


def test_floats_and_integers(m, tmp_path):
    x, positive = m.input(3, 10), m.input(3, 10, within=(0.2, 3))
    i, j = m.input(3, 10, form=INT32), m.input(10, form=INT32, within=(-9, -1))
    for name in [
        "NEG",
        "SIGN",
        "SQUARE",
        "SIN",
        "COS",
        "CEIL",
        "FLOOR",
        "ROUND",
        "ELU",
        "LOG_SOFTMAX",
        "ZEROS_LIKE",
        "MATRIX_DIAG",
    ]:
        m.emit(name, x)
    for name in ["SQRT", "RSQRT", "LOG"]:
        m.emit(name, positive)
    for name in ["POW", "FLOOR_DIV", "FLOOR_MOD", "ADD_N"]:
        m.emit(name, positive, x)
    m.emit("ATAN2", x, m.input(3, 10))
    for name in ["FLOOR_DIV", "FLOOR_MOD", "BITWISE_XOR", "RIGHT_SHIFT"]:
        m.emit(name, i, j)
    for a, b in [(x, positive), (i, j)]:
        m.emit("DIV", a, b, kind="Div")
        for name in ["EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL"]:
            m.emit(name, a, b, to=BOOL)
    flags = m.input(3, 10, form=BOOL)
    for name in ["LOGICAL_AND", "LOGICAL_OR"]:
        m.emit(name, m.emit("LOGICAL_NOT", flags), m.input(10, form=BOOL))
    for name in ["REDUCE_ANY", "REDUCE_ALL"]:
        m.emit(name, flags, [0], kind="Reducer")
    m.emit("SELECT", m.input(3, form=BOOL), x, positive, to=FLOAT)
    m.emit("SELECT_V2", flags, x, m.input(10), to=FLOAT)
    for source, to in [(x, INT32), (i, FLOAT), (flags, FLOAT), (i, BOOL), (i, Form(np.int64))]:
        m.emit("CAST", source, to=to)
    m.emit("REDUCE_PROD", x, [0], kind="Reducer")
    m.emit("MEAN", i, [1], kind="Reducer")
    for exclusive, reverse in product([False, True], repeat=2):
        m.emit("CUMSUM", x, 1, kind="Cumsum", exclusive=exclusive, reverse=reverse)
    m.emit("BUCKETIZE", x, to=INT32, kind="Bucketize", boundaries=[-1.0, 0.1, 0.5])
    m.emit("FAKE_QUANT", x, kind="FakeQuant", min=-1.1, max=2.0, numBits=4)
    image = m.input(1, 4, 5, 7)
    m.emit("L2_POOL_2D", image, kind="Pool2D", strideH=2, strideW=2, filterHeight=3, filterWidth=2)
    m.emit(
        "CONV_3D",
        m.input(1, 4, 5, 6, 2),
        m.weight(2, 3, 1, 2, 4),
        m.weight(4),
        kind="Conv3D",
        strideD=1,
        strideH=2,
        strideW=3,
    )
    check(m, tmp_path)


def test_local_response_normalization(m, tmp_path):
    """The reference kernel leaves out the window's last channel; the optimized one does not."""
    options = {"radius": 2, "bias": 1.5, "alpha": 0.3, "beta": 0.6}
    m.emit(
        "LOCAL_RESPONSE_NORMALIZATION",
        m.input(1, 4, 5, 7),
        kind="LocalResponseNormalization",
        **options,
    )
    check(m, tmp_path, optimized=True)


@forms("float", "int8", "uint8")
def test_movement(m, form, tmp_path):
    x = m.input(2, 4, 6, 8, form=form)
    m.emit("RESHAPE", x, [-1, 12])
    m.emit("RESHAPE", x, kind="Reshape", newShape=[8, -1])
    m.emit("SQUEEZE", m.emit("EXPAND_DIMS", x, -2), kind="Squeeze")
    m.emit("TRANSPOSE", x, [2, 0, 3, 1])
    m.emit("REVERSE_V2", x, [2])
    m.emit("TILE", x, [1, 2, 1, 3])
    m.emit("BROADCAST_TO", m.input(3, 1, form=form), [2, 3, 4])
    m.emit("CONCATENATION", x, m.input(2, 4, 1, 8, form=form), kind="Concatenation", axis=-2)
    m.emit("PACK", x, m.input(2, 4, 6, 8, form=form), kind="Pack", valuesCount=2, axis=-1)
    m.emit_all("UNPACK", [x], [form] * 4, kind="Unpack", num=4, axis=1)
    m.emit_all("SPLIT", [3, x], [form] * 2, kind="Split", numSplits=2)
    m.emit_all("SPLIT_V", [x, [1, -1, 2], 2], [form] * 3, kind="SplitV", numSplits=3)
    margins = [[0, 1], [2, 0], [1, 3], [0, 0]]
    m.emit("PAD", x, margins)
    m.emit("PADV2", x, margins, m.constant(7, form))
    for mode in [0, 1]:
        m.emit("MIRROR_PAD", x, margins, kind="MirrorPad", mode=mode)
    m.emit("DEPTH_TO_SPACE", x, kind="DepthToSpace", blockSize=2)
    m.emit("SPACE_TO_DEPTH", x, kind="SpaceToDepth", blockSize=2)
    m.emit("SPACE_TO_BATCH_ND", x, [2, 3], [[1, 1], [2, 1]])
    m.emit("BATCH_TO_SPACE_ND", m.input(12, 3, 2, 2, form=form), [2, 3], [[1, 0], [2, 1]])
    m.emit("SLICE", x, [1, 0, 2, 3], [1, -1, 3, -1])
    m.emit("SLICE", x, m.input(4, form=INT32, within=(0, 2)), [1, 2, 3, 4])
    for begin, end, strides, masks in [
        ([0, -1, 1, 9], [2, -9, 99, 2], [1, -2, 2, -3], {}),
        ([1, 2, 3], [2, 3, 0], [1, 1, -1], {"beginMask": 2, "endMask": 4, "shrinkAxisMask": 1}),
        (
            [0, 0, -2],
            [0, 0, -1],
            [1, 1, 1],
            {"newAxisMask": 1, "ellipsisMask": 2, "shrinkAxisMask": 4},
        ),
    ]:
        m.emit("STRIDED_SLICE", x, begin, end, strides, kind="StridedSlice", **masks)
    picks = m.input(2, 3, form=INT32, within=(0, 2))
    m.emit("GATHER", x, picks, kind="Gather", axis=2)
    m.emit("GATHER", x, picks, kind="Gather", axis=2, batchDims=1)
    m.emit("GATHER_ND", x, picks)
    check(m, tmp_path, tolerance=0)


def test_requantizing(m, tmp_path):
    form, other = FORMS["uint8"], Form(np.uint8, 0.05, 30)
    x = m.input(3, 20, form=form)
    m.emit("CONCATENATION", x, m.input(2, 20, form=other), to=other, kind="Concatenation")
    m.emit("QUANTIZE", x, to=FORMS["int8"])
    m.emit("QUANTIZE", m.input(30), to=FORMS["int8"])
    m.emit("DEQUANTIZE", x, to=FLOAT)
    check(m, tmp_path, steps=1)


def test_indexing(m, tmp_path):
    x, ids = m.input(5, 6), m.input(5, form=INT32, within=(0, 4))
    for scale in [0.1, m.random.uniform(0.1, 1, 4)]:
        m.emit("EMBEDDING_LOOKUP", ids, m.weight(4, 6, form=Form(np.int8, scale)), to=FLOAT)
    m.emit("EMBEDDING_LOOKUP", ids, m.weight(4, 6), to=FLOAT)
    m.emit("ONE_HOT", ids, 3, m.constant(2, FLOAT), m.constant(-1, FLOAT), to=FLOAT, kind="OneHot")
    m.emit("SCATTER_ND", m.input(5, 1, form=INT32, within=(0, 3)), x, [4, 6], to=FLOAT)
    for name in ["SUM", "PROD", "MAX", "MIN"]:
        m.emit(f"UNSORTED_SEGMENT_{name}", x, ids, 5)
    m.emit("REVERSE_SEQUENCE", x, ids, kind="ReverseSequence", seqDim=1)
    m.emit("MATRIX_SET_DIAG", x, m.input(5))
    for within in [(1, 3), (7, 9), (-3, 0)]:
        m.emit("DYNAMIC_UPDATE_SLICE", x, m.input(2, 3), m.input(2, form=INT32, within=within))
    check(m, tmp_path)


@forms("float", "int8")
def test_resizing(m, form, tmp_path):
    x = m.input(1, 6, 5, 3, form=form)
    for size, (corners, centers) in product([[12, 3], [1, 9]], [(0, 0), (1, 0), (0, 1)]):
        options = {"alignCorners": corners, "halfPixelCenters": centers}
        m.emit("RESIZE_BILINEAR", x, size, kind="ResizeBilinear", **options)
        m.emit("RESIZE_NEAREST_NEIGHBOR", x, size, kind="ResizeNearestNeighbor", **options)
    check(m, tmp_path, steps=1)


def test_spectra(m, tmp_path):
    for shape, lengths in [((3, 1, 50), [1, 64]), ((2, 3, 20), [4, 16])]:
        spectrum = m.emit("RFFT2D", m.input(*shape), lengths, to=Form(np.complex64))
        spectrum = m.emit("RESHAPE", spectrum, [shape[0], -1])
        for name in ["COMPLEX_ABS", "REAL", "IMAG"]:
            m.emit(name, spectrum, to=FLOAT)
    check(m, tmp_path)


def test_fused_tanh(tmp_path):
    """LiteRT leaves most of them out, so the oracle runs a model with TANH operators."""

    def build(is_fused):
        m, byte = Model().subgraph(), Form(np.int8, 1 / 128)
        x, small = m.input(1, 3, 3, 4), m.input(7, form=FORMS["int8"])
        window = {"strideH": 1, "strideW": 1}
        for name, inputs, to, options in [
            ("FULLY_CONNECTED", [x, *layer(m, FLOAT, [5, 4])], FLOAT, {"kind": "FullyConnected"}),
            ("CONV_2D", [x, *layer(m, FLOAT, [5, 2, 2, 4])], FLOAT, {"kind": "Conv2D", **window}),
            ("MUL", [x, x], FLOAT, {"kind": "Mul"}),
            ("ADD", [small, small], byte, {"kind": "Add"}),
        ]:
            if is_fused:
                m.emit(name, *inputs, to=to, fusedActivationFunction=4, **options)
            else:
                exact = FLOAT if to is FLOAT else Form(np.int8, 0.06)
                m.emit("TANH", m.emit(name, *inputs, to=exact, **options), to=to)
        return m

    fused, apart = build(True), build(False)
    expected = evaluate(apart.model.save(tmp_path / "apart.tflite"), apart.feeds)
    binary = tools.compile_model(fused.model.save(tmp_path / "m.tflite"), tmp_path / "m.inlay")
    *floats, integers = tools.run(binary, fused.feeds)
    assert not differences(floats, expected[:-1], 2e-5)
    assert abs(integers.astype(int) - expected[-1]).max() <= 1


def test_quantize_from_and_to_int32(m, tmp_path):
    short = m.input(300, form=FORMS["int16"])
    for scale in (0.001, 3e-5, 0.0002 / 30_000):
        m.emit("QUANTIZE", short, to=Form(np.int32, scale, 5))
    wide = m.input(300, form=Form(np.int32, 1e-8, -70_000), within=(-(2**30), 2**30))
    for name in ("int8", "int16"):
        m.emit("QUANTIZE", wide, to=FORMS[name])
    check(m, tmp_path, steps=1)


def test_mediapipe_transposed_convolution(m, tmp_path):
    """LiteRT has it only in its XNNPACK delegate, which takes the output's size from the file."""
    x = m.input(2, 4, 5, 3)
    for padding, window, strides, size in [
        (1, (2, 2), (2, 2), (8, 10)),
        (1, (4, 3), (2, 1), (8, 5)),
        (1, (5, 3), (3, 2), (12, 9)),
        (2, (3, 4), (2, 3), (9, 16)),
        (2, (3, 3), (2, 2), (10, 11)),
    ]:
        m.emit("Convolution2DTransposeBias", x, *layer(m, FLOAT, [6, *window, 3]))
        m.table.operators[-1].customOptions = np.int32([padding, *strides[::-1]]).view(np.uint8)
        m.table.tensors[-1].shape = [2, *size, 6]
    check(m, tmp_path, optimized=True)


def test_arithmetic_on_free_dimensions(m, tmp_path):
    x, mask = m.input(2, 7, 6, free=[0, 1]), m.input(2, 7, 1, free=[0, 1])
    shape = m.emit("SHAPE", x, to=INT32, kind="Shape", outType=2)
    rows = m.emit(
        "REDUCE_PROD", m.emit("GATHER", shape, [0, 1], kind="Gather"), [0], kind="Reducer"
    )
    m.emit(
        "RESHAPE",
        m.emit("MUL", x, mask, kind="Mul"),
        m.emit("PACK", rows, 6, kind="Pack", valuesCount=2),
    )
    length = m.emit("STRIDED_SLICE", shape, [1], [2], [1], kind="StridedSlice", shrinkAxisMask=1)
    m.emit("RANGE", 0, m.emit("FLOOR_DIV", m.emit("ADD", length, 1, kind="Add"), 2), 1)
    m.emit("FILL", m.emit("BROADCAST_ARGS", shape, [1, 1, 1, 1]), m.constant(2, FLOAT), to=FLOAT)
    m.emit("RANK", x, to=INT32)
    image = m.emit("EXPAND_DIMS", x, 2)
    # Padding that varies must leave the sizes of a block and its shortcut equal.
    for stride in (2, 5):
        options = {"kind": "Conv2D", "strideH": stride, "strideW": 1}
        paths = [
            m.emit("CONV_2D", image, *layer(m, FLOAT, (4, k, 1, 6)), **options) for k in (1, 4)
        ]
        m.emit("ADD", *paths, kind="Add")
    m.emit("MAX_POOL_2D", image, kind="Pool2D", strideH=2, strideW=1, filterHeight=3, filterWidth=1)
    m.emit(
        "RESIZE_BILINEAR",
        image,
        m.emit("PACK", rows, 2, kind="Pack", valuesCount=2),
        kind="ResizeBilinear",
    )
    check(m, tmp_path, "--shape=x0=1:3x1:9x6", "--shape=x1=1:3x1:9x1")
