"""Layers that reorder, cut, join and repeat elements of any type."""

from dataclasses import replace
from typing import Any

import numpy as np

from Generator.dims import Dim, Shape, apply, is_fixed, least, most, product, with_axis
from Generator.draft import Draft, Layer, require
from Generator.value import ALL_TYPES, FLOAT, Value, either

END = np.iinfo(np.int64).max


def reshape(d: Draft, x: Value, shape: Shape) -> Value:
    """Varying sizes are copied with a 0, inferred from a -1, or read from shapes."""
    sizes = list(shape)
    for axis, dim in enumerate(shape[: x.rank]):
        if dim == x.shape[axis] and d.chance(0.6):
            sizes[axis] = 0
    unknown = [axis for axis, dim in enumerate(sizes) if not is_fixed(dim)]
    unread = [axis for axis in unknown if all(shape[axis] not in y.shape for y in d.values)]
    if shape and (unread or d.chance(0.6)):
        sizes[d.pick(*(unread or unknown or range(len(shape))))] = -1
    return d.add("Reshape", replace(x, shape=shape), x, d.spell(tuple(sizes)))


def transpose(d: Draft, x: Value, order: list[int]) -> Value:
    return d.add("Transpose", replace(x, shape=tuple(x.shape[i] for i in order)), x, perm=order)


def cut(d: Draft, x: Value, *ranges: tuple[int, int, int, int]) -> Value:
    """Each range is an axis, a start, an end and a step."""
    shape = x.shape
    for axis, start, end, step in ranges:
        shape = with_axis(shape, axis, _count_range(shape[axis], start, end, step))
    require(least(product(shape)) > 0)
    axes, starts, ends, steps = (list(column) for column in zip(*ranges, strict=True))
    return d.add("Slice", x.exactly(shape=shape), x, starts, ends, axes, steps)


def _count_range(dim: Dim, start: int, end: int, step: int) -> Dim:
    def count(size: int) -> int:
        # Unlike Python, ONNX moves a backward start that lies before the front to the front.
        return len(range(size)[max(start, -size) : end : step])

    return apply(np.vectorize(count), dim)


def divisor(d: Draft, number: int) -> int:
    divisors = [n for n in range(2, min(number, 200)) if number % n == 0]
    return int(d.pick(*(divisors or [1, number])))


def _take(d: Draft, rank: int = 1) -> Value:
    return d.take(lambda x: x.rank >= rank, ALL_TYPES)


def _reshape(d: Draft) -> None:
    """Merges neighbouring axes, splits one, or both."""
    x = _take(d)
    first = d.size(0, x.rank - 1)
    last = d.size(first + 1, min(first + 3, x.rank))
    merged = x.shape[first:last]
    parts: list[Dim] = [product(merged)]
    if len(merged) == 1 or d.chance(0.3):
        factor = divisor(d, most(product(dim for dim in merged if is_fixed(dim))))
        parts = d.pick([factor, parts[0] // factor], [parts[0] // factor, factor])
    reshape(d, x, (*x.shape[:first], *parts, *x.shape[last:]))


def _unit_axes(d: Draft) -> None:
    x = _take(d, 0)
    units = [axis for axis, dim in enumerate(x.shape) if dim == 1]
    axis = d.size(0, x.rank)
    if units and d.chance(0.6):
        axis = d.pick(*units)
        d.add("Squeeze", replace(x, shape=with_axis(x.shape, axis)), x, [axis])
    elif x.rank and d.chance(0.3):
        shape = product(x.shape[:axis]), product(x.shape[axis:])
        d.add("Flatten", replace(x, shape=shape), x, axis=axis)
    else:
        d.add("Unsqueeze", replace(x, shape=(*x.shape[:axis], 1, *x.shape[axis:])), x, [axis])


def _transpose(d: Draft) -> None:
    x = _take(d, 2)
    last, inner = x.rank - 1, list(range(1, x.rank - 1))
    channels_last, channels_first = [0, *range(2, x.rank), 1], [0, last, *inner]
    transpose(d, x, d.pick(d.order(x.rank), d.order(x.rank), channels_last, channels_first))


def _slice(d: Draft) -> None:
    x, ranges = _take(d), []
    for axis in d.axes(x)[:2]:
        size, step = most(x.shape[axis]), d.pick(1, 1, 1, 1, 2, 3, -1, -1, -2)
        near = d.size(0, least(x.shape[axis]) // 2)
        if step > 0:
            start, end = d.pick(near, near, -near), d.pick(END, d.size(near + 1, size + 1), -1)
        else:
            start, end = d.pick(-1 - near, d.size(near, size)), d.pick(-END, -END, 0)
        ranges.append((axis, start, end, step))
    cut(d, x, *ranges)


def _split(d: Draft) -> None:
    x = _take(d)
    axis, count = d.axis(x), d.size(2, 3)
    dim = x.shape[axis]
    sizes: list[Dim]
    if isinstance(dim, int) and d.chance(0.5):
        require(dim >= count)
        ends = sorted(1 + end for end in d.order(dim - 1)[: count - 1])
        given = [int(size) for size in np.diff([0, *ends, dim])]
        d.add_all("Split", _parts(x, axis, [*given]), x, given, axis=axis)
        return
    each = (dim + (count - 1)) // count
    sizes = [*[each] * (count - 1), dim + each * (1 - count)]
    require(least(sizes[-1]) > 0)
    d.add_all("Split", _parts(x, axis, sizes), x, axis=axis, num_outputs=count)


def _parts(x: Value, axis: int, sizes: list[Dim]) -> list[Value]:
    return [x.exactly(shape=with_axis(x.shape, axis, size)) for size in sizes]


def _concat(d: Draft) -> None:
    x = _take(d)
    axis, parts = d.axis(x), [x]
    rest = with_axis(x.shape, axis)
    for _ in range(d.pick(1, 1, 2, 3)):
        found = d.candidates(
            lambda y: y.rank == x.rank and with_axis(y.shape, axis) == rest, [x.dtype]
        )
        if found and d.chance(0.7):
            parts.append(d.tame(d.pick(*found)))
        elif d.chance(0.15):
            # As a cache is at first, this part may be empty.
            parts.append(d.fed(with_axis(x.shape, axis, d.bound(0, d.size(1, 9))), x.dtype))
        else:
            parts.append(d.operand(with_axis(x.shape, axis, d.extent(17)), x.dtype))
    parts = [parts[index] for index in d.order(len(parts))]
    length: Dim = 0
    for part in parts:
        length = length + part.shape[axis]
    d.add("Concat", either(with_axis(x.shape, axis, length), *parts), *parts, axis=axis)


def pad(d: Draft, x: Value, axes: list[int], mode: str, fill: int) -> Value:
    shape, pads = x.shape, [0] * (2 * x.rank)
    for axis in axes:
        size = least(shape[axis])
        widest = min(3, {"reflect": size - 1, "wrap": size}.get(mode, 3))
        crops = mode == "constant" and size > 2 and d.chance(0.15)
        for side in (axis, axis + x.rank):
            pads[side] = d.size(-1 if crops else 0, widest)
            shape = with_axis(shape, axis, shape[axis] + pads[side])
    value = d.constant(fill, x.dtype) if fill or d.chance(0.5) else ""
    return d.add("Pad", x.exactly(shape=shape, scale=max(x.scale, fill)), x, pads, value, mode=mode)


def _pad(d: Draft) -> None:
    x = _take(d)
    pad(d, x, d.axes(x), d.pick("constant", "constant", "edge", "reflect", "wrap"), d.size(0, 1))


def _indices(d: Draft, shape: Shape, size: Dim) -> Value:
    dtype, bounds = d.pick(np.int64, np.int32), (-least(size), least(size))
    if d.can_feed(shape) and (d.chance(0.5) or not is_fixed(*shape)):
        return d.fed(shape, dtype, bounds)
    require(is_fixed(*shape))
    indices = d.random.integers(*bounds, [most(dim) for dim in shape])
    if len(shape) == 1 and d.chance(0.3):
        indices = (indices[0] + np.arange(len(indices))) % least(size)
    return Value(shape, dtype, name=d.constant(indices, dtype))


def _gather(d: Draft) -> None:
    x = _take(d)
    axis = d.axis(x)
    if d.chance(0.25):
        indices = _indices(d, with_axis(x.shape, axis, d.extent(9)), x.shape[axis])
        d.add("GatherElements", x.exactly(shape=indices.shape), x, indices, axis=axis)
        return
    shape = d.pick((), (d.extent(20),), (d.extent(20),), (d.size(1, 3), d.extent(5)))
    result = x.exactly(shape=with_axis(x.shape, axis, *shape))
    d.add("Gather", result, x, _indices(d, shape, x.shape[axis]), axis=axis)


def _embedding(d: Draft) -> None:
    x = d.take(lambda x: 1 <= x.rank <= 4 and is_fixed(x.shape[-1]))
    table = d.shared(lambda w: w.shape[1:] == x.shape[-1:]) or d.stored((d.extent(), x.shape[-1]))
    indices = _indices(d, d.narrowed(x.shape[:-1]), table.shape[0])
    d.add("Gather", table.exactly(shape=(*indices.shape, x.shape[-1])), table, indices)


def _scatter(d: Draft) -> None:
    """Each line has one update, so that their order cannot matter."""
    x = d.take(lambda x: x.rank >= 1)
    axis = d.axis(x)
    updates = d.operand(with_axis(x.shape, axis, 1))
    indices = _indices(d, updates.shape, x.shape[axis])
    d.add("ScatterElements", either(x.shape, x, updates), x, indices, updates, axis=axis)


def _expand(d: Draft) -> None:
    x = _take(d, 0)
    options = [dim for y in d.values for dim in y.shape]
    shape = tuple(d.pick(d.size(1, 5), *options) if dim == 1 else dim for dim in x.shape)
    if shape == x.shape or d.chance(0.2):
        shape = (d.size(1, 3), *shape)
    d.add("Expand", x.exactly(shape=shape), x, d.spell(shape))


def _tile(d: Draft) -> None:
    x = _take(d)
    repeats = [d.pick(1, 1, 2, 3) for _ in x.shape]
    shape = tuple(dim * count for dim, count in zip(x.shape, repeats, strict=True))
    d.add("Tile", x.exactly(shape=shape), x, repeats)


def _blocks(d: Draft) -> None:
    x = d.take(lambda x: x.rank == 4)
    n, c, h, w = x.shape
    attributes: dict[str, Any] = {"blocksize": 2}
    if c // 4 * 4 == c:
        result = x.exactly(shape=(n, c // 4, h * 2, w * 2))
        d.add("DepthToSpace", result, x, mode=d.pick("DCR", "CRD"), **attributes)
    else:
        require((h // 2 * 2, w // 2 * 2) == (h, w))
        d.add("SpaceToDepth", x.exactly(shape=(n, c * 4, h // 2, w // 2)), x, **attributes)


def _triangle(d: Draft) -> None:
    x = d.take(lambda x: x.rank >= 2, (FLOAT, np.int64))
    d.add("Trilu", x.exactly(), x, d.constant(d.size(-2, 2)), upper=d.size(0, 1))


LAYERS: dict[Layer, float] = {
    _reshape: 7,
    _unit_axes: 2.5,
    _transpose: 8,
    _slice: 5,
    _split: 2.5,
    _concat: 7,
    _pad: 2.5,
    _gather: 2.5,
    _embedding: 0.7,
    _scatter: 0.4,
    _expand: 2,
    _tile: 0.7,
    _blocks: 1,
    _triangle: 0.5,
}
