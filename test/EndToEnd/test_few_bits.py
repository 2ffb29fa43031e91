"""Weights of 2 and 4 bits, in blocks: ONNX Runtime's operators, ONNX's types and GGUF's formats."""

import numpy as np
import pytest
from onnx import TensorProto, helper
from onnx.reference.ops.op_dequantize_packed import GGUF_BLOCK_SIZES, GGUF_FORMATS

from Harness import oracle
from Harness.contrib import compare, emit, integers, pack, scales
from Harness.graph import Graph

RANGES = {"INT4": (-8, 8), "UINT4": (0, 16), "INT2": (-2, 2), "UINT2": (0, 4)}
CODEBOOK_FORMATS = ("gguf:iq1", "gguf:iq2", "gguf:iq3")


def narrow(g, kind, *shape):
    dtype = helper.tensor_dtype_to_np_dtype(getattr(TensorProto, kind))
    return integers(g, dtype, *shape, within=RANGES[kind])


@pytest.mark.parametrize("bits", [2, 4, 8])
def test_matmul(g, tmp_path, bits):
    def add(depth, size, zeros=None, is_flat=False, more=()):
        grid = (19, -(-depth // size))
        codes = g.random.integers(0, 2**bits, (*grid, size))
        points = g.random.integers(0, 2**bits, grid)
        given = {"packed": pack(points, bits), "float": points + 0.25}.get(zeros)
        steps = g.random.uniform(-1, 1, grid) / 2**bits
        operands = [g.input("batch", "seq", depth), g.constant(pack(codes, bits))]
        operands += [
            "" if part is None else g.constant(part.ravel() if is_flat else part)
            for part in (steps, given)
        ]
        emit(g, "MatMulNBits", *operands, *more, K=depth, N=19, bits=bits, block_size=size)

    add(64, 32)
    # Three blocks leave a part of the zero points' last byte unused, and the last block is padded.
    add(40, 16, "packed", more=["", g.weight(19)])
    add(48, 16, "packed", is_flat=True)
    if bits == 4:
        add(40, 16, "float")
        # Beside 'g_idx', ONNX Runtime passes over packed zero points.
        add(48, 16, more=[integers(g, np.int32, 48, within=(0, 3))])
    compare(g, tmp_path)


def test_gather(g, tmp_path):
    # An index that is out of range gives zeros.
    picks = g.input("batch", "seq", dtype=np.int64, within=(-13, 13))

    def add(table, steps, *zeros, **attributes):
        emit(g, "GatherBlockQuantized", table, picks, steps, *zeros, block_size=16, **attributes)

    for bits in (2, 4, 8):
        table = g.constant(pack(g.random.integers(0, 2**bits, (11, 48)), bits))
        add(table, scales(g, 11, 3), bits=bits)
        zeros = pack(g.random.integers(0, 2**bits, (11, 3)), bits)
        add(table, scales(g, 11, 3), g.constant(zeros), bits=bits)
    for kind in ("INT4", "UINT4"):
        add(narrow(g, kind, 11, 35), scales(g, 11, 3))
        add(narrow(g, kind, 19, 3), scales(g, 2, 3), narrow(g, kind, 2, 3), quantize_axis=0)
        add(narrow(g, kind, 3, 11, 20), scales(g, 3, 11, 2), gather_axis=1, quantize_axis=-1)
    compare(g, tmp_path)


def test_standard_types(tmp_path):
    g = Graph(opset=25)
    for kind in RANGES:
        for depth in (32, 37):
            grid = (-(-depth // 16), 5)
            operands = narrow(g, kind, depth, 5), scales(g, *grid), narrow(g, kind, *grid)
            matrix = g.op("DequantizeLinear", *operands, axis=0, block_size=16)
            g.emit("MatMul", g.input("seq", depth), matrix)
        g.emit("DequantizeLinear", narrow(g, kind, 3, 7), scales(g, 7))
        parameters = g.constant(0.3), narrow(g, kind)
        rounded = g.op("QuantizeLinear", g.input("seq", 7, within=(-6, 6)), *parameters)
        g.emit("DequantizeLinear", rounded, *parameters)
    compare(g, tmp_path, reference=oracle.evaluate_in_python)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_gguf_formats(tmp_path):
    g = Graph(opset=29)
    for name, number in GGUF_FORMATS.items():
        if not name.startswith(CODEBOOK_FORMATS):
            elements, size = GGUF_BLOCK_SIZES[number]
            data = integers(g, np.uint8, 300 * size)
            g.emit("DequantizePacked", data, format=name, shape=[150, 2 * elements])
    compare(g, tmp_path, tolerance=0, reference=oracle.evaluate_in_python)
