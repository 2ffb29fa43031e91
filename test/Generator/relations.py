"""Layers for a `Trial`: those that need a relation between sizes, and those that read integers."""

from collections.abc import Sequence
from math import prod

import numpy as np
from onnx import TensorProto

from Generator.draft import require
from Generator.trials import MOST_FROM_DATA, Layer, Tensor, Trial

Result = tuple[str, Sequence[int]]


def _with(sizes: Sequence[int], axis: int, *others: int) -> list[int]:
    return [*sizes[:axis], *others, *sizes[axis + 1 :]]


def _any_axis(t: Trial, least_rank: int = 1) -> tuple[Tensor, int]:
    x = t.take(least_rank)
    return x, t.size(0, x.rank - 1)


def _like(t: Trial, shape: Sequence[int]) -> Tensor:
    """An earlier tensor or a new input that has this shape on the witness."""
    found = [x for x in t.tensors if x.shape == tuple(shape)]
    return t.pick(*found) if len(found) > 1 and t.chance(0.6) else t.fed(shape)


def _sizes(t: Trial, x: Tensor) -> list[str | int]:
    return [t.size_of(x, axis) for axis in range(x.rank)]


def _scalar(t: Trial, one: str) -> str:
    return t.op("Squeeze", one, t.constant([0]))


def _broadcast(t: Trial) -> Result:
    x = t.take()
    shape = [1 if t.chance(0.2) else size for size in x.shape][t.pick(0, 0, 1) :]
    other = _like(t, shape)
    most = np.maximum(x.most, (1,) * (x.rank - other.rank) + other.most)
    operands = [x.name, other.name][:: t.pick(1, -1)]
    return t.op(t.pick("Add", "Sub", "Max"), *operands), most.tolist()


def _concat(t: Trial) -> Result:
    x, axis = _any_axis(t)
    other = _like(t, _with(x.shape, axis, t.pick(x.shape[axis], t.size(1, 4))))
    most = _with(np.maximum(x.most, other.most).tolist(), axis, x.most[axis] + other.most[axis])
    return t.op("Concat", x.name, other.name, axis=axis), most


def _product(t: Trial) -> Result:
    x = t.take(2)
    batch = x.shape[:-2] if t.chance(0.5) else ()
    other = t.fed((*batch, x.shape[-1], t.size(1, 5)))
    scaled = t.op("Mul", other.name, t.constant(0.25))
    return t.op("MatMul", x.name, scaled), (*x.most[:-1], other.most[-1])


def _skip_connection(t: Trial) -> Result:
    x, factor = t.take(3), t.pick(2, 2, 3)
    window = [factor] * (x.rank - 2)
    # ONNX Runtime gives a pool that rounds down a place that the specification denies it.
    if t.chance(0.5):
        small = t.op("MaxPool", x.name, kernel_shape=window, strides=window, ceil_mode=1)
    else:
        weight = t.weight(x.shape[1], x.shape[1], *window, fan_in=x.shape[1] * prod(window))
        small = t.op("Conv", x.name, weight, strides=window)
    large = t.op("Resize", small, "", t.constant([1.0, 1.0, *map(float, window)]))
    if t.chance(0.5):
        return t.op("Add", large, x.name), x.most
    return t.op("Concat", x.name, large, axis=1), _with(x.most, 1, 2 * x.most[1])


def _convolution(t: Trial) -> Result:
    x, outputs = t.take(3), t.size(1, 5)
    window, stride = [t.size(1, 4) for _ in x.shape[2:]], t.size(1, 3)
    options = {"strides": [stride] * len(window), "pads": [t.size(0, 1)] * 2 * len(window)}
    fan_in = x.shape[1] * prod(window)
    if t.chance(0.5):
        weight = t.weight(outputs, x.shape[1], *window, fan_in=fan_in)
        return t.op("Conv", x.name, weight, **options), _with(x.most, 1, outputs)
    weight = t.weight(x.shape[1], outputs, *window, fan_in=fan_in)
    options["dilations"] = [t.size(1, 3) for _ in window]
    most = (x.most[0], outputs, *(size * stride + 9 for size in x.most[2:]))
    return t.op("ConvTranspose", x.name, weight, **options), most


def _patches(t: Trial) -> Result:
    x, axis = _any_axis(t)
    block = t.pick(*[size for size in range(1, 6) if x.shape[axis] % size == 0])
    sizes = _sizes(t, x)
    count = t.pick(-1, t.op("Div", str(sizes[axis]), t.constant([block])))
    shape = t.join(*sizes[:axis], count, block, *sizes[axis + 1 :])
    return t.op("Reshape", x.name, shape), _with(x.most, axis, x.most[axis] // block, block)


def _flatten(t: Trial) -> Result:
    x = t.take(2)
    width = t.pick(*[size for size in range(1, 9) if prod(x.shape) % size == 0])
    return t.op("Reshape", x.name, t.constant([-1, width])), (prod(x.most) // width, width)


def _split(t: Trial) -> Result:
    x, axis = _any_axis(t)
    first = t.size(0, x.shape[axis])
    sizes = [t.pick(first, t.number(first, -1, x.most[axis])), x.shape[axis] - first]
    if t.chance(0.5):
        sizes[1] = t.op("Sub", t.size_of(x, axis), t.join(sizes[0]))
    return t.pick(*t.ops("Split", 2, x.name, t.join(*sizes), axis=axis)), x.most


def _squeeze(t: Trial) -> Result:
    x, axis = _any_axis(t, 2)
    return t.op("Squeeze", x.name, t.constant([axis])), _with(x.most, axis)


def _roll(t: Trial) -> Result:
    x, axis = _any_axis(t)
    size, axes = t.size_of(x, axis), t.constant([axis])
    middle = t.op("Mod", t.constant([t.size(-7, 7)]), size, fmod=t.pick(0, 0, 1))
    head = t.op("Slice", x.name, t.constant([0]), middle, axes)
    return t.op("Concat", t.op("Slice", x.name, middle, size, axes), head, axis=axis), x.most


def _formula(t: Trial, x: Tensor, axis: int) -> str:
    """An integer from about -6 to 6 that follows a size, and may have either sign."""
    size, number = t.size_of(x, axis), t.constant([t.size(2, 5)])
    kind = t.size(0, 3)
    if kind == 0:
        return t.op("Mod", t.op("Neg", size), number, fmod=t.pick(0, 1))
    excess = t.op("Sub", size, t.constant([x.shape[axis] + t.size(-2, 2)]))
    if kind == 1:
        excess = t.op("Div", excess, t.constant([t.pick(2, -2, 3)]))
    if kind == 2:
        excess = t.op("Where", t.op("Less", size, number), number, excess)
    return t.op("Min", t.op("Max", excess, t.constant([-6])), t.constant([6]))


def _pad(t: Trial) -> Result:
    x, axis = _any_axis(t)
    is_data = t.chance(0.5)
    pads = [
        t.number(t.size(-1, 3), -3, 6) if is_data else _formula(t, x, axis),
        t.pick(0, 1, _formula(t, x, axis)),
    ]
    operands = x.name, t.join(*pads[:: t.pick(1, -1)]), "", t.constant([axis])
    mode = t.pick("constant", "constant", "edge", "reflect")
    padded = (t.bounded_op if is_data else t.op)("Pad", *operands, mode=mode)
    return padded, _with(x.most, axis, x.most[axis] + 2 * MOST_FROM_DATA)


def _slice(t: Trial) -> Result:
    x, axis = _any_axis(t)
    size, reach = x.shape[axis], x.most[axis] + 2

    def position() -> str:
        kind, witness = t.size(0, 3), t.size(-size, size)
        if kind < 2:
            return t.number(witness, -reach, reach)
        return _formula(t, x, axis) if kind == 2 else t.constant([witness])

    start = position()
    end = t.op("Add", start, t.constant([t.size(1, 4)])) if t.chance(0.4) else position()
    steps = t.constant([t.pick(1, 1, 1, 2, -1, -2)])
    return t.op("Slice", x.name, start, end, t.constant([axis]), steps), x.most


def _along(t: Trial, x: Tensor, axis: int, values: str) -> Result:
    """Adds a list to one axis."""
    column = t.op("Reshape", values, t.constant([-1] + [1] * (x.rank - 1 - axis)))
    return t.op("Add", x.name, column), _with(x.most, axis, max(x.most[axis], MOST_FROM_DATA))


def _range(t: Trial) -> Result:
    x, axis = _any_axis(t)
    is_data, is_float = t.chance(0.6), t.chance(0.4)
    limit = t.number(x.shape[axis], -2, MOST_FROM_DATA) if is_data else t.size_of(x, axis)
    step = t.number(1, 1, 3) if is_data and t.chance(0.3) else t.constant([1])
    ends = [_scalar(t, part) for part in (t.constant([0]), limit, step)]
    if is_float:
        ends = [t.op("Cast", end, to=TensorProto.FLOAT) for end in ends]
    values = (t.bounded_op if is_data else t.op)("Range", *ends)
    return _along(t, x, axis, t.op("Sin", t.op("Cast", values, to=TensorProto.FLOAT)))


def _filled(t: Trial) -> Result:
    x, axis = _any_axis(t)
    shape = t.number(t.pick(1, x.shape[axis]), -1, MOST_FROM_DATA)
    return _along(t, x, axis, t.op("Cos", t.bounded_op("ConstantOfShape", shape)))


def _expand(t: Trial) -> Result:
    x, axis = _any_axis(t)
    count = t.number(t.size(1, 4), -1, MOST_FROM_DATA)
    if t.chance(0.5):
        shape = t.join(count, *[1] * x.rank)
        return t.bounded_op("Expand", x.name, shape), (MOST_FROM_DATA, *x.most)
    repeats = t.join(*[1] * axis, count, *[1] * (x.rank - 1 - axis))
    most = _with(x.most, axis, x.most[axis] * MOST_FROM_DATA)
    return t.bounded_op("Tile", x.name, repeats), most


def _reshape(t: Trial) -> Result:
    x = t.take(2)
    total = prod(x.shape)
    rows = t.pick(*[size for size in range(1, 9) if total % size == 0])
    require(prod(x.most) <= 2000)
    first = t.number(t.pick(rows, rows, -1), -2, 8)
    second = t.pick(-1, total // rows, t.number(total // rows, -1, total))
    return t.op("Reshape", x.name, t.join(first, second)), (prod(x.most), prod(x.most))


def _top(t: Trial) -> Result:
    x, axis = _any_axis(t)
    count = t.size(1, x.shape[axis])
    k = t.number(count, -1, x.most[axis] + 1) if t.chance(0.7) else t.constant([count])
    return t.ops("TopK", 2, x.name, k, axis=axis)[0], x.most


def _resize(t: Trial) -> Result:
    x = t.take(3)
    require(x.rank == 4 and x.most[-1] <= 40)
    mode, coordinates = t.pick(("linear", "half_pixel"), ("nearest", "asymmetric"))
    options = {"mode": mode, "coordinate_transformation_mode": coordinates}
    size = t.number(t.size(1, 9), 1, MOST_FROM_DATA)
    if t.chance(0.6):
        operands = "", "", t.join(*_sizes(t, x)[:-1], size)
        # ONNX Runtime breaks ties by a scale that it has rounded.
        options["mode"] = "linear"
    else:
        length = t.op("Cast", t.size_of(x, 3), to=TensorProto.FLOAT)
        scale = t.op("Div", t.op("Cast", size, to=TensorProto.FLOAT), length)
        operands = "", t.op("Concat", t.constant([1.0] * 3), scale, axis=0), ""
    return t.bounded_op("Resize", x.name, *operands, **options), (*x.most[:-1], MOST_FROM_DATA)


def _plain(t: Trial) -> Result:
    """A layer that only has to cope with the sizes that it is given."""
    x, axis = _any_axis(t)
    kind = t.size(0, 3)
    if kind == 0:
        order = [int(index) for index in t.random.permutation(x.rank)]
        return t.op("Transpose", x.name, perm=order), [x.most[index] for index in order]
    if kind == 1:
        return t.op("Softmax", x.name, axis=axis), x.most
    if kind == 2:
        return t.op("Tanh", t.op("CumSum", x.name, t.constant(axis))), x.most
    total = t.op("ReduceSum", x.name, t.constant([axis]))
    return t.op("Tanh", total), _with(x.most, axis, 1)


LAYERS: list[Layer] = [
    *(_broadcast, _broadcast, _concat, _product, _skip_connection, _convolution, _patches),
    *(_flatten, _split, _squeeze, _roll, _pad, _slice, _slice, _range, _filled, _expand),
    *(_reshape, _top, _resize, _plain, _plain),
]


def generate(seed: int) -> Trial:
    t = Trial(seed)
    t.tensors.append(
        t.fed([t.pick(1, 2, 4, 6, t.size(1, 9)) for _ in range(t.pick(2, 3, 3, 4, 4))])
    )
    count = t.size(3, 6)
    while len(t.tensors) < count:
        t.attempt(t.pick(*LAYERS))
    t.output(*(x.name for x in t.tensors[1:]))
    return t
