"""Attention and rotary embeddings, in the forms that exporters give them."""

from math import inf

from Generator.dims import is_fixed, most, with_axis
from Generator.draft import Draft, Layer, require
from Generator.elementwise import plus, scaled, times
from Generator.movement import END, cut, divisor, reshape, transpose
from Generator.products import matmul, swap_last_axes
from Generator.value import Value, either, product_of


def _queries(d: Draft) -> Value:
    """Three axes may be split into heads."""
    x = d.take(lambda x: 2 <= x.rank <= 4 and is_fixed(x.shape[-1]) and most(x.shape[-1]) <= 130)
    if x.rank != 3 or d.chance(0.3):
        return x
    heads = divisor(d, most(x.shape[-1]))
    return transpose(d, reshape(d, x, (*x.shape[:2], heads, x.shape[2] // heads)), [0, 2, 1, 3])


def _repeat_heads(d: Draft, x: Value, times: int) -> Value:
    batch, heads, *matrix = x.shape
    single = d.add("Unsqueeze", x.exactly(shape=(batch, heads, 1, *matrix)), x, [2])
    shape = (batch, heads, times, *matrix)
    repeated = d.add("Expand", x.exactly(shape=shape), single, d.spell(shape))
    return reshape(d, repeated, (batch, heads * times, *matrix))


def _keys_and_values(d: Draft, query: Value, group: int) -> tuple[Value, Value]:
    shape = with_axis(query.shape, -2, d.pick(query.shape[-2], d.extent(70)))
    if group > 1:
        shape = with_axis(shape, 1, shape[1] // group)
    return d.operand(shape), d.operand(with_axis(shape, -1, d.pick(shape[-1], d.extent(40))))


def _group(d: Draft, query: Value) -> int:
    """How many heads of queries share one of keys."""
    has_heads = query.rank == 4 and is_fixed(query.shape[1])
    return divisor(d, most(query.shape[1])) if has_heads and d.chance(0.4) else 1


def _mask_future(d: Draft, scores: Value) -> Value:
    """Infinities feed no other layer, which their scale sees to."""
    never = Value(scores.shape[-2:], scale=inf)
    full = d.add("Expand", never, d.pick(-inf, -1e4), d.spell(never.shape))
    mask = d.add("Trilu", never, full, d.constant(d.size(1, 3)))
    return d.add("Add", scores.exactly(scale=inf), scores, mask)


def _decomposed(d: Draft) -> None:
    query = _queries(d)
    group, factor = _group(d, query), most(query.shape[-1]) ** -0.5
    key, value = _keys_and_values(d, query, group)
    if group > 1:
        key, value = _repeat_heads(d, key, group), _repeat_heads(d, value, group)
    key = swap_last_axes(d, key)
    if d.chance(0.3):
        scores = matmul(d, scaled(d, query, factor**0.5), scaled(d, key, factor**0.5))
    else:
        scores = scaled(d, matmul(d, query, key), factor)
    if d.chance(0.4):
        scores = plus(d, scores, d.operand(d.narrowed(scores.shape)))
    if d.chance(0.25):
        scores = _mask_future(d, scores)
    weights = d.add("Softmax", scores.rounded(scale=1), scores, axis=-1)
    # The weights of a row add up to one.
    shape = with_axis(query.shape, -1, value.shape[-1])
    _merge_heads(d, d.add("MatMul", product_of(shape, weights, value), weights, value))


def _merge_heads(d: Draft, x: Value) -> None:
    if x.rank == 4 and d.chance(0.6):
        x = transpose(d, x, [0, 2, 1, 3])
        reshape(d, x, (*x.shape[:2], x.shape[2] * x.shape[3]))


def _operator(d: Draft) -> None:
    query = _queries(d)
    require(query.rank == 4)
    key, value = _keys_and_values(d, query, _group(d, query))
    shape = with_axis(query.shape, -1, key.shape[-2])
    mask = [d.operand(shape[-2:])] if d.chance(0.4) else []
    weights = either(shape, product_of(shape, query, key), *mask).rounded(scale=1)
    result = product_of(with_axis(shape, -1, value.shape[-1]), weights, value)
    is_causal = d.size(0, 1)
    _merge_heads(d, d.add("Attention", result, query, key, value, *mask, is_causal=is_causal))


def _rotary(d: Draft) -> None:
    x = d.take(lambda x: x.rank >= 2 and is_fixed(x.shape[-1]) and most(x.shape[-1]) % 2 == 0)
    half = most(x.shape[-1]) // 2
    lower, upper = cut(d, x, (-1, 0, half, 1)), cut(d, x, (-1, half, END, 1))
    turned = d.add("Concat", x.exactly(), d.add("Neg", upper, upper), lower, axis=-1)
    cos, sin = (d.operand(d.narrowed(x.shape)) for _ in range(2))
    plus(d, times(d, x, cos), times(d, turned, sin))


LAYERS: dict[Layer, float] = {_decomposed: 3.5, _operator: 1.5, _rotary: 1}
