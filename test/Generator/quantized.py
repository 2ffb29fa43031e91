"""Quantized layers. Scales are powers of two, so the oracle's floats are exact and must be met."""

from math import ceil, log2, prod

import numpy as np

from Generator.dims import Shape, is_fixed, most
from Generator.draft import Draft, Layer, joint_shape, require
from Generator.elementwise import activate
from Generator.value import FLOAT, Type, Value, either
from Generator.windows import draw_groups, draw_window, is_image, pool

# Weights that take the instruction for bytes, that could saturate it, and that have a zero point.
WEIGHTS: list[tuple[Type, int, int]] = [
    (np.int8, -64, 65),
    (np.int8, -128, 128),
    (np.uint8, 0, 256),
]
# A longer sum could pass the integers that a float holds.
MOST_TERMS = 1000


def _requantize(d: Draft, x: Value) -> Value:
    """Some elements saturate."""
    dtype = d.pick(np.uint8, np.int8)
    middle = 128 if dtype == np.uint8 else 0
    step = 2.0 ** (ceil(log2(min(max(x.scale, 0.5), 4))) - d.size(4, 6))
    pair = d.constant(step), d.constant(middle + d.pick(0, -128, d.size(-60, 60)), dtype)
    stored = d.add("QuantizeLinear", Value(x.shape, dtype, 128), x, *pair)
    return d.add("DequantizeLinear", x.exactly(is_dequantized=True), stored, *pair)


def _dequantized(d: Draft, x: Value) -> Value:
    return x if x.is_dequantized else _requantize(d, x)


def _weights(d: Draft, shape: Shape, axis: int, terms: int) -> Value:
    dtype, low, high = d.pick(*WEIGHTS)
    sizes = [most(dim) for dim in shape]
    require(terms <= MOST_TERMS)
    channels = sizes[axis : axis + 1] if d.chance(0.6) else []
    exponent = -6 - ceil(log2(terms) / 2)
    stored = d.learned(lambda random: random.integers(low, high, sizes).astype(dtype))
    scales = d.learned(
        lambda random: np.asarray(2.0 ** (exponent - random.integers(0, 2, channels)), FLOAT)
    )
    zeros = d.constant(d.random.integers(100, 150, channels) * (dtype == np.uint8), dtype)
    real = Value(shape, scale=terms**-0.5)
    return d.add("DequantizeLinear", real, stored, scales, zeros, axis=axis)


def _bias(d: Draft, count: int) -> Value:
    return d.learned(lambda random: (random.integers(-16, 16, count) / 16).astype(FLOAT))


def _finish(d: Draft, y: Value) -> None:
    if d.chance(0.4):
        y = activate(d, y)
    if d.chance(0.75):
        _requantize(d, y)


def _convolution(d: Draft) -> None:
    x = _dequantized(d, d.take(lambda x: is_image(x) and not x.error))
    channels = most(x.shape[1])
    (groups, filters), window = draw_groups(d, channels), draw_window(d, x)
    depth = channels // groups
    weight = _weights(d, (filters, depth, *window.sizes), 0, depth * prod(window.sizes))
    bias = [_bias(d, filters)] if d.chance(0.7) else []
    y = x.exactly(shape=(x.shape[0], filters, *window.places))
    _finish(d, d.add("Conv", y, x, weight, *bias, group=groups, **window.attributes))


def _has_short_rows(x: Value) -> bool:
    return x.rank >= 1 and is_fixed(x.shape[-1]) and most(x.shape[-1]) <= MOST_TERMS


def _linear(d: Draft) -> None:
    x = _dequantized(d, d.take(lambda x: _has_short_rows(x) and not x.error))
    columns = d.extent()
    weight = _weights(d, (x.shape[-1], columns), 1, most(x.shape[-1]))
    y = d.add("MatMul", x.exactly(shape=(*x.shape[:-1], columns)), x, weight)
    _finish(d, d.add("Add", y, y, _bias(d, columns)) if d.chance(0.5) else y)


def _pair(d: Draft) -> None:
    x = _dequantized(d, d.take(lambda x: not x.error))
    y = _dequantized(d, d.partner(x, exact=True))
    _finish(d, d.add(d.pick("Add", "Add", "Mul"), either(joint_shape(x, y), x, y), x, y))


def _pool(d: Draft) -> None:
    x = _dequantized(d, d.take(lambda x: 3 <= x.rank <= 5 and not x.error))
    y = pool(d, x, d.pick("MaxPool", "AveragePool"))
    if not y.error:
        _finish(d, y)


def _integer_linear(d: Draft) -> None:
    x = d.take(_has_short_rows, [np.uint8])
    y = d.operand((x.shape[-1], d.extent()), d.pick(np.uint8, np.int8))
    zeros = [d.constant(d.size(0, 100), operand.dtype) for operand in (x, y)]
    result = Value((*x.shape[:-1], y.shape[1]), np.int32, 5000 * most(x.shape[-1]))
    d.add("MatMulInteger", result, x, y, *zeros[: d.size(0, 2)])


def _from_bytes(d: Draft) -> None:
    x = d.take(dtypes=(np.uint8, np.int8))
    pair = d.constant(2.0**-6), d.constant(d.size(0, 100), x.dtype)
    d.add("DequantizeLinear", Value(x.shape, scale=2, is_dequantized=True), x, *pair)


LAYERS: dict[Layer, float] = {
    _convolution: 3,
    _linear: 1.5,
    _pair: 1,
    _pool: 0.7,
    _integer_linear: 2,
    _from_bytes: 2,
}
