"""Branches and loops around other layers, and sizes that depend on data."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import ceil, log2

import numpy as np
import onnx

from Generator.dims import most, with_axis
from Generator.draft import MOST_SCALE, Draft, Layer, UnfitError, require
from Generator.value import FLOAT, ROUNDING, Value, either

MOST_DEPTH = 2


def _body(
    d: Draft, arguments: Sequence[Value], build: Callable[[list[Value]], list[Value]]
) -> tuple[onnx.GraphProto, list[Value]]:
    """The body sees the values outside it, and its own end with it."""
    values, weights, used = d.values, d.weights, set(d.used)
    results: list[Value] = []

    def build_named(*names: str) -> list[str]:
        named = [replace(x, name=name) for x, name in zip(arguments, names, strict=True)]
        results.extend(build(named))
        return [x.name for x in results]

    # The compiler does not look for a captured value's integers.
    d.values, d.weights = [x.exactly() for x in values], list(weights)
    d.depth += 1
    try:
        types = ((x.dtype, None if x.rank else ()) for x in arguments)
        return d.body(build_named, *types), results
    except UnfitError:
        d.used = used
        raise
    finally:
        d.values, d.weights = values, weights
        d.depth -= 1


def _transform(d: Draft, x: Value) -> Value:
    """A few layers on `x`, which end in its shape."""
    d.values.append(x)
    first = len(d.values)
    d.grow(d.pick(0, 1, 1, 2))
    made = [y for y in d.values[first:] if y.dtype == FLOAT and y.scale <= MOST_SCALE]
    if not made:
        return x
    y = d.tame(made[-1])
    if y.shape == x.shape:
        return y
    largest = d.add("ReduceMax", y.exactly(shape=()), y, keepdims=0)
    return d.add("Sub", either(x.shape, x, y).rounded(scale=x.scale + 3 * y.scale), x, largest)


def _contract(d: Draft, y: Value, x: Value) -> Value:
    """Keeps the next value of a carried tensor within the scale and error assumed for it."""
    excess = max(y.scale / x.scale, y.error / x.error)
    return d.times_power_of_two(y, -ceil(log2(excess))) if excess > 1 else y


def _carried(x: Value) -> Value:
    return x.exactly(scale=max(x.scale, 2), error=max(x.error, 20 * ROUNDING))


def _if(d: Draft) -> None:
    require(d.depth < MOST_DEPTH)
    operands = [d.take().exactly() for _ in range(d.pick(1, 1, 2))]
    condition = d.operand((), np.bool_)
    (then, first), (otherwise, second) = (
        _body(d, [], lambda _: [_transform(d, x) for x in operands]) for _ in range(2)
    )
    results = [either(x.shape, x, y) for x, y in zip(first, second, strict=True)]
    d.add_all("If", results, condition, then_branch=then, else_branch=otherwise)


def _loop(d: Draft) -> None:
    require(d.depth < MOST_DEPTH)
    x, stacks = d.take(), d.chance(0.4)
    initial = [x, d.operand(x.shape)][: d.size(1, 2)]
    carried = _carried(either(x.shape, *initial))
    trips = d.size(stacks, 4)
    count = d.constant(trips) if stacks or d.depth else d.given(np.array(trips))

    def build(arguments: list[Value]) -> list[Value]:
        _, condition, first, *others = arguments
        d.values += others
        y = _transform(d, first)
        following = _contract(d, y, carried)
        # Two carried tensors may change places, or one may stay as it is.
        ends = d.pick([following, *others], [*others, following], [following, first])
        return [condition, *ends[: len(initial)], *[d.pick(y, first)] * stacks]

    counters = [Value((), np.int64), Value((), np.bool_)]
    body, ends = _body(d, [*counters, *[carried] * len(initial)], build)
    stacked = [y.exactly(shape=(trips, *y.shape)) for y in ends[1 + len(initial) :]]
    d.add_all("Loop", [*[carried] * len(initial), *stacked], count, "", *initial, body=body)


def _scan(d: Draft) -> None:
    require(d.depth < MOST_DEPTH)
    x = d.take(lambda x: x.rank >= 2)
    axis, place = d.size(0, x.rank - 1), d.size(0, x.rank - 1)
    require(most(x.shape[axis]) <= 40)
    row = x.exactly(shape=with_axis(x.shape, axis))
    initial = d.operand(row.shape)
    carried = _carried(either(row.shape, row, initial))

    def build(arguments: list[Value]) -> list[Value]:
        y = _transform(d, d.add("Add", carried.rounded(), *arguments))
        squashed = d.add("Tanh", y.rounded(scale=1), y)
        return [_contract(d, squashed, carried), y]

    body, (_, y) = _body(d, [carried, row], build)
    # ONNX Runtime needs the rank of what it stacks, and cannot always infer it.
    for output, value in zip(body.output, (carried, y), strict=True):
        output.type.CopyFrom(
            onnx.helper.make_tensor_type_proto(onnx.TensorProto.FLOAT, [None] * value.rank)
        )
    stacked = y.exactly(shape=(*y.shape[:place], x.shape[axis], *y.shape[place:]))
    attributes = {"scan_input_axes": [axis], "scan_output_axes": [place]}
    attributes |= {f"scan_{side}_directions": [d.size(0, 1)] for side in ("input", "output")}
    d.add_all("Scan", [carried, stacked], initial, x, body=body, num_scan_inputs=1, **attributes)


def _selection(d: Draft) -> None:
    """The size that the run finds ends in an output or in a sum."""
    x = d.take(lambda x: x.rank >= 1)
    axis = d.size(0, x.rank - 1)
    mask, count = d.fed((x.shape[axis],), np.bool_), most(x.shape[axis])
    chosen = d.op(d.pick("Relu", "Neg"), d.op("Compress", x.name, mask.name, axis=axis))
    total = x.rounded(with_axis(x.shape, axis, 1), x.scale * count**0.75, count**0.5)
    d.add("ReduceSum", total, chosen, [axis])
    if d.chance(0.5):
        d.results.append(x.exactly(name=chosen))


LAYERS: dict[Layer, float] = {_if: 1, _loop: 0.8, _scan: 0.5, _selection: 0.5}
