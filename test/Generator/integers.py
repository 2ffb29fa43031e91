"""Casts, integer arithmetic, comparisons and the choices that follow from them."""

import numpy as np
from onnx import helper

from Generator.dims import most
from Generator.draft import Draft, Layer, joint_shape, require
from Generator.products import matmul
from Generator.value import ALL_TYPES, FLOAT, INTEGERS, Type, Value, either, product_of, sum_of

WIDE: tuple[Type, ...] = (np.int32, np.int64)


def cast(d: Draft, x: Value, dtype: Type) -> Value:
    scale = {np.bool_: 1, np.int8: 128, np.uint8: 255}.get(dtype, x.scale)
    to = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    return d.add("Cast", x.exactly(dtype=dtype, scale=scale), x, to=to)


def _to_float(d: Draft) -> None:
    cast(d, d.take(dtypes=[dtype for dtype in ALL_TYPES if dtype != FLOAT]), FLOAT)


def _from_float(d: Draft) -> None:
    x, dtype = d.take(lambda x: not x.error), d.pick(*WIDE, np.float16, np.bool_)
    if dtype in WIDE:
        x = d.times_power_of_two(x, 4)
        if d.chance(0.4):
            x = d.add(d.pick("Floor", "Ceil", "Round", "Sign"), x, x)
    cast(d, x, dtype)


def _between_integers(d: Draft) -> None:
    cast(d, d.take(dtypes=(*INTEGERS, np.bool_)), d.pick(*INTEGERS, np.bool_))


def _in_doubles(d: Draft) -> None:
    x = cast(d, d.take(lambda x: x.rank >= 1), np.float64)
    if d.chance(0.5):
        x = matmul(d, x, d.operand((x.shape[-1], d.extent(20)), np.float64))
    else:
        x = d.add("Softmax", x.rounded(scale=1), x, axis=d.axis(x))
    cast(d, x, FLOAT)


def _arithmetic(d: Draft) -> None:
    """Bytes wrap around, and wider integers stay far from their limits."""
    x = d.take(dtypes=INTEGERS)
    y = d.partner(x)
    shape = joint_shape(x, y)
    results = {name: sum_of(shape, x, y) for name in ("Add", "Sub", "BitwiseXor", "BitwiseOr")}
    results |= {name: either(shape, x, y) for name in ("Max", "Min", "BitwiseAnd")}
    results["Mul"] = product_of(shape, x, y)
    operator = d.pick(*results, "Add", "Mul")
    d.add(operator, results[operator], x, y)


def _division(d: Draft) -> None:
    x = d.take(dtypes=INTEGERS)
    sizes = [dim if isinstance(dim, int) else 1 for dim in d.narrowed(x.shape)]
    divisors = d.random.choice([1, 2, 3, 4, 7, 16] + [-2, -5] * (x.dtype != np.uint8), sizes)
    operator, fmod = d.pick(("Div", None), ("Mod", 0), ("Mod", 1))
    d.add(operator, x, x, d.constant(divisors, x.dtype), fmod=fmod)


def _integer_product(d: Draft) -> None:
    x = d.take(lambda x: x.rank >= 1 and x.scale < 1000, WIDE)
    matmul(d, x, d.operand((x.shape[-1], d.extent(20)), x.dtype))


def _positions(d: Draft) -> None:
    """Numbers that follow from a shape."""
    x = d.take(lambda x: x.rank >= 1)
    size = d.op("Squeeze", d.spell(x.shape[-1:]))
    places = Value(x.shape[-1:], np.int64, most(x.shape[-1]))
    d.add("Range", places, d.constant(0), size, d.constant(1))


def compare(d: Draft) -> Value:
    x = d.take(lambda x: not x.error, (FLOAT, *WIDE))
    y = d.partner(x, exact=True)
    operator = d.pick("Less", "Greater", "LessOrEqual", "GreaterOrEqual", "Equal")
    return d.add(operator, Value(joint_shape(x, y), np.bool_), x, y)


def _logic(d: Draft) -> None:
    x = d.take(dtypes=[np.bool_])
    if d.chance(0.3):
        d.add("Not", x, x)
    else:
        y = d.partner(x)
        d.add(d.pick("And", "Or", "Xor"), either(joint_shape(x, y), x), x, y)


def _where(d: Draft) -> None:
    x = d.take(dtypes=(FLOAT, *WIDE))
    condition, y = d.partner(x, np.bool_), d.partner(x)
    d.add("Where", either(joint_shape(condition, x, y), x, y), condition, *d.pick((x, y), (y, x)))


def _one_hot_lookup(d: Draft) -> None:
    x = d.take(lambda x: x.rank <= 3, WIDE)
    classes = d.size(2, 40)
    require(x.elements * classes < 20_000)
    column = d.add("Unsqueeze", x.exactly(shape=(*x.shape, 1)), x, [-1])
    counter = d.constant(np.arange(classes), x.dtype)
    hot = d.add("Equal", Value((*x.shape, classes), np.bool_), column, counter)
    matmul(d, cast(d, hot, FLOAT), d.stored((classes, d.extent(40))))


LAYERS: dict[Layer, float] = {
    _to_float: 8,
    _from_float: 2,
    _between_integers: 3,
    _in_doubles: 0.4,
    _arithmetic: 8,
    _division: 3,
    _integer_product: 1,
    _positions: 0.5,
    compare: 1.5,
    _logic: 3,
    _where: 2,
    _one_hot_lookup: 1,
}
