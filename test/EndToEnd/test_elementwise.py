"""Elementwise operators, their broadcasts and their element types."""

import numpy as np
import pytest
from onnx.helper import np_dtype_to_tensor_dtype

UNARY = [
    *("Abs", "Ceil", "Celu", "Cos", "Elu", "Erf", "Exp", "Floor", "Gelu", "HardSigmoid"),
    *("HardSwish", "LeakyRelu", "Mish", "Neg", "Relu", "Round", "Selu", "Sigmoid", "Sign", "Sin"),
    *("Softplus", "Softsign", "Tanh"),
]
INTEGERS = ["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"]
FLOATS = ["float16", "float32", "float64"]


def test_unary(g, check):
    values = [0, -0.0, 0.5, -0.5, 1.5, 2.5, 1e-20, 20, -20, 80, -80, *g.random.normal(0, 3, 60)]
    x = g.given(np.float32(values))
    for operator in UNARY:
        g.emit(operator, x)
    g.emit("Gelu", x, approximate="tanh")
    positive = g.input(71, within=(0.01, 30))
    for operator in ("Log", "Reciprocal", "Sqrt"):
        g.emit(operator, positive)
    for exponent in (g.constant(2.0), g.constant(3.0), g.constant(-0.5), g.input(71)):
        g.emit("Pow", positive, exponent)
    check(g)


def test_infinities_and_nan(g, check):
    x = g.given(np.float32([np.nan, np.inf, -np.inf, 0, -1, 1] * 3))
    for operator in ("Exp", "Log", "Sqrt", "Tanh", "Erf", "Reciprocal", "IsNaN", "IsInf"):
        g.emit(operator, x)
    for operator in ("Equal", "LessOrEqual", "Sub", "Div"):
        g.emit(operator, x, x)
    g.emit("Mul", x, g.constant(0.0))
    check(g)


def test_broadcasts(g, check, n):
    for left, right in [
        ((3, n), (3, n)),
        ((5, n), (n,)),
        ((n, 19), (n, 1)),
        ((n, 1), (1, n)),
        ((), (n,)),
        ((), ()),
        ((2, 1, n, 1, 3), (4, 1, 5, 1)),
        ((1, 19, n, 3), (19, 1, 1)),
        ((n, 2503), (2503,)),
        ((0, n), (1, n)),
    ]:
        g.emit("Sub", g.input(*left), g.input(*right))
    g.emit("Where", g.input(n, 1, dtype=bool), g.input(21), g.input(2, 1, 1))
    g.emit("Sum", g.input(n), g.input(3, 1), g.weight(2, 1, 1))
    check(g, tolerance=1e-6)


@pytest.mark.parametrize("dtypes", [INTEGERS, FLOATS], ids=["integers", "floats"])
def test_element_types(g, check, dtypes):
    for dtype in dtypes:
        # Integers take their whole range, so that sums and products wrap.
        within = (np.iinfo(dtype).min, np.iinfo(dtype).max) if dtype in INTEGERS else None
        if dtype == "uint64":
            within = (0, 2**63)
        x, y = (g.input(*shape, dtype=dtype, within=within) for shape in ((3, 67), (67,)))
        g.emit("Sub", g.op("Mul", x, y), g.op("Add", x, y))
        g.emit("Div", x, g.input(3, 1, dtype=dtype, within=(1, 9)))
        g.emit("Less", x, y)
    check(g)


def test_logic_and_selection(g, check):
    a, b = g.input(3, 67, dtype=bool), g.input(67, dtype=bool)
    for operator in ("And", "Or", "Xor", "Equal"):
        g.emit(operator, g.op("Not", a), b)
    for dtype in ("uint8", "int32", "int64", "float32"):
        x, y = g.input(3, 67, dtype=dtype), g.input(3, 1, dtype=dtype)
        g.emit("Where", b, x, y)
        g.emit("Max", g.op("Min", x, y), g.constant(7, dtype))
    for fmod in (0, 1):
        g.emit("Mod", g.input(67, dtype="int64"), g.given(np.int64([[7], [-7]])), fmod=fmod)
    check(g, tolerance=0)


def test_casts(g, check):
    types = ["bool", *INTEGERS, *FLOATS]
    # Each type is cast to and from float32, and to its neighbours in a shuffled order.
    order = list(g.random.permutation(types))
    pairs = [*zip(order, order[1:] + order[:1], strict=True)]
    pairs += [pair for other in types for pair in ((other, "float32"), ("float32", other))]
    for source, target in pairs:
        # A float outside an integer type's range has no defined result.
        within = (0, 100) if source in FLOATS and target.startswith("u") else None
        if source in FLOATS and target.startswith("i"):
            within = (-100, 100)
        x = g.input(35, dtype=source, within=within)
        g.emit("Cast", x, to=np_dtype_to_tensor_dtype(np.dtype(target)))
    check(g, tolerance=0)
