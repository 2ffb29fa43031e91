"""Small networks with the structure of well-known ones."""

import numpy as np
from onnx import TensorProto

from Harness.graph import Graph
from Harness.layers import ACTIVATIONS, attention, batch_norm, conv, gelu, layer_norm, linear


def _unit(
    g: Graph, x: str, channels: int, filters: int, window: int, stride: int = 1, group: int = 1
) -> str:
    """A convolution that keeps or halves the size, and its batch norm."""
    pads, strides = [window // 2] * 4, [stride] * 2
    x = conv(g, x, channels, filters, [window] * 2, group, bias=False, pads=pads, strides=strides)
    return batch_norm(g, x, filters)


def _classify(g: Graph, x: str, channels: int) -> Graph:
    features = g.op("Flatten", g.op("GlobalAveragePool", x))
    g.emit("Gemm", features, g.weight(10, channels, fan_in=channels), g.weight(10), transB=1)
    # The average would hide a few wrong elements.
    g.output(x)
    return g


def residual_network(batch: int | str = 1) -> Graph:
    g = Graph()
    x = g.op("Relu", _unit(g, g.input(batch, 3, 67, 59), 3, 16, 7, stride=2))
    x = g.op("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for channels, filters, stride in ((16, 16, 1), (16, 16, 1), (16, 40, 2), (40, 72, 2)):
        branch = g.op("Relu", _unit(g, x, channels, filters, 3, stride))
        branch = _unit(g, branch, filters, filters, 3)
        shortcut = x if stride == 1 else _unit(g, x, channels, filters, 1, stride)
        x = g.op("Relu", g.op("Add", branch, shortcut))
    return _classify(g, x, 72)


def inverted_residual_network(batch: int | str = 1) -> Graph:
    g = Graph()
    activate = ACTIVATIONS["relu6"]
    x = activate(g, _unit(g, g.input(batch, 3, 49, 64), 3, 8, 3, stride=2))
    for channels, filters, window, stride in ((8, 12, 3, 2), (12, 12, 3, 1), (12, 20, 5, 2)):
        wide = 6 * channels
        branch = activate(g, _unit(g, x, channels, wide, 1))
        branch = activate(g, _unit(g, branch, wide, wide, window, stride, group=wide))
        squeezed = g.op("Relu", conv(g, g.op("GlobalAveragePool", branch), wide, 6, [1, 1]))
        gate = g.op("HardSigmoid", conv(g, squeezed, 6, wide, [1, 1]))
        branch = _unit(g, g.op("Mul", branch, gate), wide, filters, 1)
        x = g.op("Add", x, branch) if stride == 1 else branch
    return _classify(g, x, 20)


def text_encoder(layers: int = 2) -> Graph:
    """A BERT encoder with the symbolic dimensions `batch` and `seq`, the latter at most 64."""
    g = Graph()
    heads, size, width = 3, 16, 48
    ids = g.input("batch", "seq", dtype=np.int64, within=(0, 100), name="input_ids")
    keep = g.input("batch", "seq", dtype=np.int64, within=(0, 2), name="attention_mask")

    length = g.op("Gather", g.op("Shape", ids), g.constant(1))
    positions = g.op("Range", g.constant(0), length, g.constant(1))
    words = g.op("Gather", g.weight(100, width), ids)
    x = layer_norm(g, g.op("Add", words, g.op("Gather", g.weight(64, width), positions)), width)
    keep = g.op("Cast", g.op("Unsqueeze", keep, g.constant([1, 2])), to=TensorProto.FLOAT)
    bias = g.op("Mul", g.op("Sub", g.constant(1.0), keep), g.constant(np.finfo(np.float32).min))

    for _ in range(layers):
        query, key, value = (linear(g, x, width, width) for _ in range(3))
        mixed = attention(g, query, key, value, heads, size, lambda s: g.op("Add", s, bias))
        x = layer_norm(g, g.op("Add", linear(g, mixed, width, width), x), width)
        hidden = gelu(g, linear(g, x, width, 4 * width))
        x = g.op("Add", linear(g, hidden, 4 * width, width), x)
        x = g.op("LayerNormalization", x, g.weight(width), g.weight(width))
    g.output(x)
    g.emit("Tanh", linear(g, g.op("Gather", x, g.constant(0), axis=1), width, width))
    return g
