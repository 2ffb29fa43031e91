"""Layers that work on each float alone, with broadcasts."""

from typing import Any

from Generator.draft import Draft, Layer, joint_shape
from Generator.value import Value, either, product_of, sum_of

# Each has a slope of about one at most.
SMOOTH: dict[str, dict[str, Any]] = {
    **{name: {} for name in ("Tanh", "Sigmoid", "Erf", "Sin", "Cos", "Atan", "Asinh", "Softsign")},
    **{name: {} for name in ("Softplus", "HardSwish", "HardSigmoid", "Elu", "Selu", "Mish")},
    "Celu": {"alpha": 1.5},
    "LeakyRelu": {"alpha": 0.1},
    "Gelu": {"approximate": "tanh"},
}


def activate(d: Draft, x: Value) -> Value:
    """A function that does not round."""
    if d.chance(0.3):
        return d.add("Clip", x.exactly(), x, d.pick(0.0, -0.5, ""), d.pick(6.0, 0.75))
    return d.add(d.pick("Relu", "Relu", "Relu", "Abs", "Neg", "Identity"), x.exactly(), x)


def plus(d: Draft, x: Value, y: Value, operator: str = "Add") -> Value:
    return d.add(operator, sum_of(joint_shape(x, y), x, y), *d.pick((x, y), (x, y), (y, x)))


def times(d: Draft, x: Value, y: Value) -> Value:
    return d.add("Mul", product_of(joint_shape(x, y), x, y), *d.pick((x, y), (y, x)))


def scaled(d: Draft, x: Value, factor: float) -> Value:
    result = x.rounded(scale=x.scale * abs(factor), gain=abs(factor))
    if d.chance(0.4):
        return d.add("Div", result, x, 1 / factor)
    return d.add("Mul", result, *d.pick((x, factor), (factor, x)))


def _unary(d: Draft) -> None:
    x, operator = d.take(), d.pick(*SMOOTH)
    if d.chance(0.4):
        activate(d, x)
    else:
        d.add(operator, x.rounded(scale=max(x.scale, 1)), x, **SMOOTH[operator])


def _binary(d: Draft) -> None:
    x = d.take()
    y, operator = d.partner(x), d.pick("Add", "Add", "Add", "Sub", "Mul", "Mul", "Max", "Min")
    if operator == "Mul":
        times(d, x, y)
    elif operator in ("Add", "Sub"):
        plus(d, x, y, operator)
    else:
        d.add(operator, either(joint_shape(x, y), x, y), x, y)


def _variadic(d: Draft) -> None:
    """Many operands pass the limit on what one kernel reads."""
    x = d.take()
    others = [d.operand(d.narrowed(x.shape)) for _ in range(d.pick(0, 2, 2, 3, 12))]
    d.add("Sum", sum_of(x.shape, x, *others), x, *others)


def _with_number(d: Draft) -> None:
    """The numbers are those for which a compiler has rules."""
    x, number = d.take(), d.pick(1.0, -1.0, 0.5, 2.0, 0.3, -1.7)
    if d.chance(0.5):
        scaled(d, x, number)
    elif d.chance(0.8):
        number = d.pick(number, 0.0)
        operands = d.pick((x, number), (number, x))
        d.add(d.pick("Add", "Sub"), x.rounded(scale=x.scale + abs(number)), *operands)
    else:
        d.add("Pow", product_of(x.shape, x, x), x, d.pick(2.0, 2.0, 1.0))


def _of_positive(d: Draft) -> None:
    """Functions that are steep near zero get operands of at least one."""
    x = d.take()
    size = d.add("Abs", x.exactly(), x)
    y = d.add("Add", size.rounded(scale=size.scale + 1), size, 1.0)
    if d.chance(0.4):
        top = d.partner(y)
        d.add("Div", product_of(joint_shape(top, y), top, y.exactly(scale=1)), top, y)
    elif d.chance(0.3):
        d.add("Pow", y.rounded(), y, d.pick(0.5, -0.5, -1.0, 0.7))
    else:
        d.add(d.pick("Sqrt", "Log", "Reciprocal"), y.rounded(), y)


def _exponential(d: Draft) -> None:
    x = d.take()
    low = d.add("Min", x.exactly(), x, 1.0)
    d.add("Exp", low.rounded(scale=2, gain=2), low)


def _gated(d: Draft) -> None:
    """SiLU or GELU, as exporters decompose them."""
    x = d.take()
    if d.chance(0.4):
        times(d, x, d.add("Sigmoid", x.rounded(scale=1), x))
        return
    inner = scaled(d, x, 0.5**0.5)
    erf = d.add("Erf", inner.rounded(scale=1), inner)
    gate = d.add("Add", erf.rounded(scale=1.5), erf, 1.0)
    if d.chance(0.5):
        times(d, scaled(d, x, 0.5), gate)
    else:
        scaled(d, times(d, x, gate), 0.5)


def _parametric_relu(d: Draft) -> None:
    x = d.take()
    slope = d.operand(d.narrowed(x.shape))
    d.add("PRelu", product_of(x.shape, x, slope.exactly(scale=max(slope.scale, 1))), x, slope)


LAYERS: dict[Layer, float] = {
    _unary: 9,
    _binary: 14,
    _variadic: 1,
    _with_number: 3,
    _of_positive: 1.5,
    _exponential: 0.5,
    _gated: 2,
    _parametric_relu: 0.5,
}
