"""Tiny TFLite models that between them use every form that the reader knows."""

from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from Harness.tflite import BOOL, FLOAT, INT32, Form, Model, sparse_weights


def quantized() -> Model:
    g = Model().subgraph()
    x = g.input(1, 3, 3, 2, form=Form(np.int8, 0.1, 3))
    filters = g.weight(2, 2, 2, 2, form=Form(np.int8, [0.1, 0.2]))
    bias = g.constant([1, 2], Form(np.int32, [0.01, 0.02]))
    x = g.emit("CONV_2D", x, filters, bias, kind="Conv2D", strideH=1, strideW=2)
    x = g.emit("RESHAPE", x, [1, 12], kind="Reshape", newShape=[1, 12])
    weights = g.weight(3, 12, form=Form(np.int8, 0.01))
    g.emit("FULLY_CONNECTED", x, weights, None, to=Form(np.int8, 0.5, -1), kind="FullyConnected")
    return g.model


def stored_forms() -> Model:
    """Weights that are sparse, of 16 bits, and of 4 bits in blocks."""
    g = Model().subgraph()
    x = g.input(1, 8, free=[0])
    half = g.emit("DEQUANTIZE", g.weight(2, 8, form=Form(np.float16)), to=FLOAT)
    scales = g.constant(np.ones((2, 2)), Form(np.float16))
    packed = g.weight(8, form=Form(np.uint8, 1))
    table = g.table.tensors[-1]
    table.type, table.shape = schema.TensorType.INT4, [2, 8]
    table.quantization.detailsType = schema.QuantizationDetails.BlockwiseQuantization
    table.quantization.details = schema.BlockwiseQuantizationT(scales.index, -1, 4)
    for weights in (half, packed, sparse_weights(g)):
        g.emit("FULLY_CONNECTED", x, weights, None, kind="FullyConnected")
    return g.model


def control_flow() -> Model:
    """Two signatures, of which one loops and branches."""
    model = Model()
    g, condition, body, negation = (model.subgraph() for _ in range(4))
    condition.emit("LESS", condition.input(form=INT32), 3, to=BOOL)
    body.emit("ADD", body.input(form=INT32), 1, kind="Add")
    negation.emit("NEG", negation.input(form=INT32))
    count = g.emit(
        "WHILE", g.input(form=INT32), kind="While", condSubgraphIndex=1, bodySubgraphIndex=2
    )
    branches = {"thenSubgraphIndex": 2, "elseSubgraphIndex": 3}
    g.emit("IF", g.input(form=BOOL), count, to=INT32, kind="If", **branches)
    g.sign("count", ["start", "up"], ["end"])
    negation.sign("negate", ["value"], ["negated"])
    return model


def imaging() -> Model:
    g = Model().subgraph()
    steps: dict[str, Any] = {"strideH": 1, "strideW": 2}
    x = g.emit("PAD", g.input(1, 4, 4, 2), [[0, 0], [1, 1], [0, 2], [0, 0]])
    x = g.emit("DEPTHWISE_CONV_2D", x, g.weight(1, 2, 2, 2), None, kind="DepthwiseConv2D", **steps)
    x = g.emit("MAX_POOL_2D", x, kind="Pool2D", filterHeight=2, filterWidth=2, **steps)
    x = g.emit("RESIZE_BILINEAR", x, [4, 4], kind="ResizeBilinear", alignCorners=True)
    x = g.emit("SPACE_TO_DEPTH", x, kind="SpaceToDepth", blockSize=2)
    g.emit("MEAN", g.emit("SOFTMAX", x, kind="Softmax", beta=1.0), [1, 2], kind="Reducer")
    return g.model


def reshaping() -> Model:
    g = Model().subgraph()
    x = g.emit("TILE", g.emit("TRANSPOSE", g.input(2, 3), [1, 0]), [2, 1])
    x = g.emit("STRIDED_SLICE", x, [0, 0], [4, 2], [2, 1], kind="StridedSlice", endMask=2)
    x = g.emit("CONCATENATION", x, x, kind="Concatenation", axis=1)
    x = g.emit("PACK", x, x, kind="Pack", valuesCount=2, axis=0)
    x = g.emit("GATHER", x, [1, 0], kind="Gather", axis=1)
    g.emit("BATCH_MATMUL", x, x, kind="BatchMatMul", adjY=True)
    return g.model
