"""Reductions, softmax and norms, as operators and decomposed."""

import numpy as np

from Generator.dims import Shape, is_fixed, least, most, product, with_axis
from Generator.draft import Draft, Layer, require
from Generator.elementwise import plus, times
from Generator.value import FLOAT, Value

# A norm multiplies the error of a flat row by the inverse root of its epsilon, so that is large.
EPSILON, NORM_GAIN = 0.1, 3


def _reduced(x: Value, axes: list[int], keeps: bool = True) -> Shape:
    gone = [axis % x.rank for axis in axes]
    return tuple(1 if i in gone else dim for i, dim in enumerate(x.shape) if keeps or i not in gone)


def _reduce(d: Draft) -> None:
    x = d.take(lambda x: x.rank >= 1, (FLOAT, np.int32, np.int64))
    axes, keeps = d.pick(d.axes(x), [d.axis(x)]), d.chance(0.6)
    y, count = x.exactly(shape=_reduced(x, axes, keeps)), most(product(x.shape[i] for i in axes))
    total = y.rounded(scale=x.scale * count**0.75, gain=count**0.5)
    results = {"ReduceMax": y, "ReduceMin": y, "ReduceSum": total}
    if x.dtype == FLOAT:
        results |= {
            "ReduceMean": y.rounded(gain=2),
            "ReduceL1": y.rounded(scale=x.scale * count, gain=count**0.5),
            "ReduceL2": y.rounded(scale=x.scale * count**0.5),
            "ReduceLogSumExp": y.rounded(scale=x.scale + 4),
        }
    operator = d.pick(*results, *list(results)[2:4])
    d.add(operator, results[operator], x, axes, keepdims=int(keeps))


def _running_sum(d: Draft) -> None:
    x = d.take(lambda x: x.rank >= 1, (FLOAT, np.int32, np.int64))
    axis = d.axis(x)
    count = most(x.shape[axis])
    y = x.rounded(scale=x.scale * count**0.75, gain=count**0.5)
    d.add("CumSum", y, x, d.constant(axis), exclusive=d.size(0, 1), reverse=d.size(0, 1))


def _largest(d: Draft) -> None:
    x = d.take(lambda x: x.rank >= 1 and not x.error)
    axis, keeps = d.axis(x), d.chance(0.5)
    places = Value(_reduced(x, [axis], keeps), np.int64, most(x.shape[axis]))
    if d.chance(0.7):
        attributes = {"axis": axis, "keepdims": int(keeps), "select_last_index": d.size(0, 1)}
        d.add(d.pick("ArgMax", "ArgMin"), places, x, **attributes)
        return
    require(most(x.shape[axis]) <= 16)
    count = d.size(1, least(x.shape[axis]))
    shape = with_axis(x.shape, axis, count)
    d.add_all("TopK", [y.exactly(shape=shape) for y in (x, places)], x, [count], axis=axis)


def _softmax(d: Draft) -> None:
    x = d.take(lambda x: x.rank >= 1)
    if d.chance(0.7):
        d.add("Softmax", x.rounded(scale=1), x, axis=d.axis(x))
    else:
        d.add("LogSoftmax", x.rounded(scale=x.scale + 4, gain=2), x, axis=d.axis(x))


def batch_norm(d: Draft, x: Value) -> Value:
    channels = most(x.shape[1])
    scale, variance = (
        d.learned(lambda random: random.uniform(0.6, 1.4, channels).astype(FLOAT)) for _ in range(2)
    )
    shift, mean = d.stored((channels,), fan_in=4), d.stored((channels,), fan_in=4)
    y = x.rounded(scale=x.scale + 0.5, gain=1.5)
    return d.add("BatchNormalization", y, x, scale, shift, mean, variance)


def _norm_of_channels(d: Draft) -> None:
    x = d.take(lambda x: x.rank >= 3 and is_fixed(x.shape[1]))
    if d.chance(0.4):
        batch_norm(d, x)
        return
    channels, y = most(x.shape[1]), x.rounded(gain=NORM_GAIN).rounded(scale=1.5, gain=NORM_GAIN)
    operands = x, d.stored((channels,)), d.stored((channels,))
    if d.chance(0.5):
        d.add("InstanceNormalization", y, *operands, epsilon=EPSILON)
    else:
        groups = d.pick(*(count for count in range(1, channels + 1) if channels % count == 0))
        d.add("GroupNormalization", y, *operands, epsilon=EPSILON, num_groups=groups)


def _norm_of_rows(d: Draft) -> None:
    x = d.take(lambda x: x.rank >= 1)
    axis = d.pick(-1, -1, d.axis(x))
    y, scale = x.rounded().rounded(scale=1.5, gain=NORM_GAIN), d.operand(x.shape[axis:])
    y = y.rounded(scale=y.scale * scale.scale, gain=max(scale.scale, 1))
    y = y.exactly(error=y.error + scale.error)
    if d.chance(0.3):
        d.add("RMSNormalization", y, x, scale, axis=axis, epsilon=EPSILON)
    else:
        bias = [d.stored(scale.shape)] if is_fixed(*scale.shape) and d.chance(0.7) else []
        d.add("LayerNormalization", y, x, scale, *bias, axis=axis, epsilon=EPSILON)


def _decomposed_norm(d: Draft) -> None:
    x = d.take(lambda x: x.rank >= 1)
    axes = d.pick([-1], [d.axis(x)], d.axes(x))
    rows = _reduced(x, axes)
    if d.chance(0.6):
        x = d.add("Sub", x.rounded(gain=2), x, d.add("ReduceMean", x.rounded(rows), x, axes))
    square = x.rounded(scale=x.scale**2, gain=x.scale)
    square = d.add("Pow", square, x, 2.0) if d.chance(0.5) else d.add("Mul", square, x, x)
    variance = d.add("ReduceMean", square.rounded(rows), square, axes)
    variance = d.add("Add", variance.rounded(scale=variance.scale + EPSILON), variance, EPSILON)
    root = d.add("Sqrt", variance.rounded(scale=variance.scale**0.5), variance)
    y = x.rounded(scale=1, gain=NORM_GAIN)
    if d.chance(0.6):
        y = d.add("Div", y, x, root)
    else:
        y = d.add("Mul", y, x, d.add("Reciprocal", root.rounded(scale=3, gain=NORM_GAIN), root))
    if d.chance(0.5):
        y = times(d, y, d.operand(d.narrowed(y.shape)))
        plus(d, y, d.operand(d.narrowed(y.shape)))


LAYERS: dict[Layer, float] = {
    _reduce: 5,
    _running_sum: 0.4,
    _largest: 1,
    _softmax: 3,
    _norm_of_channels: 2,
    _norm_of_rows: 2,
    _decomposed_norm: 1.5,
}
