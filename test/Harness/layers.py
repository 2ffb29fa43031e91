"""Layers, decomposed into ONNX nodes as exporters decompose them."""

from collections.abc import Callable, Sequence
from math import prod
from typing import Any

from Harness.graph import Graph


def conv(
    g: Graph,
    x: str,
    channels: int,
    filters: int,
    window: Sequence[int],
    group: int = 1,
    bias: bool = True,
    **attributes: Any,
) -> str:
    depth = channels // group
    operands = [x, g.weight(filters, depth, *window, fan_in=depth * prod(window))]
    if bias:
        operands.append(g.weight(filters))
    return g.op("Conv", *operands, group=group, **attributes)


def linear(g: Graph, x: str, features: int, results: int) -> str:
    product = g.op("MatMul", x, g.weight(features, results, fan_in=features))
    return g.op("Add", product, g.weight(results))


def batch_norm(g: Graph, x: str, channels: int) -> str:
    scale, variance = (g.constant(g.random.uniform(0.5, 1.5, channels)) for _ in range(2))
    return g.op("BatchNormalization", x, scale, g.weight(channels), g.weight(channels), variance)


def _mean(g: Graph, x: str) -> str:
    return g.op("ReduceMean", x, g.constant([-1]))


def rms_norm(g: Graph, x: str, features: int) -> str:
    variance = _mean(g, g.op("Pow", x, g.constant(2.0)))
    deviation = g.op("Sqrt", g.op("Add", variance, g.constant(1e-5)))
    return g.op("Mul", g.op("Div", x, deviation), g.weight(features))


def layer_norm(g: Graph, x: str, features: int) -> str:
    return g.op("Add", rms_norm(g, g.op("Sub", x, _mean(g, x)), features), g.weight(features))


def gelu(g: Graph, x: str) -> str:
    erf = g.op("Erf", g.op("Div", x, g.constant(2**0.5)))
    return g.op("Mul", g.op("Mul", x, g.op("Add", erf, g.constant(1.0))), g.constant(0.5))


ACTIVATIONS: dict[str, Callable[[Graph, str], str]] = {
    "relu": lambda g, x: g.op("Relu", x),
    "relu6": lambda g, x: g.op("Clip", x, g.constant(0.0), g.constant(6.0)),
    "leaky_relu": lambda g, x: g.op("LeakyRelu", x, alpha=0.1),
    "hard_swish": lambda g, x: g.op("HardSwish", x),
    "silu": lambda g, x: g.op("Mul", x, g.op("Sigmoid", x)),
    "tanh": lambda g, x: g.op("Tanh", x),
    "gelu": gelu,
}


def split_heads(g: Graph, x: str, heads: int, size: int, order: Sequence[int]) -> str:
    """Splits [batch, seq, heads * size] into [batch, seq, heads, size], and permutes that."""
    return g.op("Transpose", g.op("Reshape", x, g.constant([0, 0, heads, size])), perm=order)


def attention(
    g: Graph,
    query: str,
    key: str,
    value: str,
    heads: int,
    size: int,
    mask: Callable[[str], str] = lambda scores: scores,
    scale_operands: bool = False,
    zero_masked_rows: bool = False,
) -> str:
    """Attention over [batch, seq, heads * size].

    PyTorch's fused attention exports with both options; a handwritten one with neither.
    """
    query = split_heads(g, query, heads, size, [0, 2, 1, 3])
    key = split_heads(g, key, heads, size, [0, 2, 3, 1])
    value = split_heads(g, value, heads, size, [0, 2, 1, 3])
    if scale_operands:
        scores = g.op("MatMul", *(g.op("Mul", x, g.constant(size**-0.25)) for x in (query, key)))
    else:
        scores = g.op("Div", g.op("MatMul", query, key), g.constant(size**0.5))
    weights = g.op("Softmax", mask(scores), axis=-1)
    if zero_masked_rows:
        weights = g.op("Where", g.op("IsNaN", weights), g.constant(0.0), weights)
    mixed = g.op("Transpose", g.op("MatMul", weights, value), perm=[0, 2, 1, 3])
    return g.op("Reshape", mixed, g.constant([0, 0, heads * size]))
