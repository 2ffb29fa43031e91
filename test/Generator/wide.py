"""Layers that are large enough for --activations int16 to take them."""

from Generator.dims import Dim, most
from Generator.draft import Draft, Layer
from Generator.elementwise import activate, plus
from Generator.products import matmul, matrix, swap_last_axes
from Generator.value import product_of


def _length(d: Draft, low: int, high: int) -> Dim:
    size = d.size(low, high)
    return d.bound(d.pick(1, size // 2), size) if d.chance(0.4) else size


def _linear(d: Draft) -> None:
    depth = d.pick(d.size(32, 130), d.size(500, 1300), 64, 1024)
    x = d.fed((*[d.size(1, 3)] * d.size(0, 1), _length(d, 8, 40), depth))
    y = matmul(d, x, matrix(d, depth, columns := d.size(60, 150)))
    if d.chance(0.3):
        plus(d, y, matmul(d, matmul(d, x, matrix(d, depth, 4)), matrix(d, 4, columns)))
    elif d.chance(0.5):
        activate(d, plus(d, y, d.stored((columns,))))


def _convolution(d: Draft) -> None:
    groups, inputs, outputs = d.pick(1, 1, 1, 2), d.pick(d.size(32, 90), 64), d.size(60, 100)
    x = d.fed((d.size(1, 2), groups * inputs, _length(d, 6, 16), _length(d, 6, 16)))
    window, stride = [d.pick(1, 3, 3, 5), d.pick(1, 3, 3)], d.pick(1, 1, 2)
    if not all(isinstance(size, int) for size in x.shape):
        stride = 1
    terms = inputs * window[0] * window[1]
    weights = d.stored((groups * outputs, inputs, *window), fan_in=terms)
    sizes = [size if stride == 1 else (most(size) + 1) // 2 for size in x.shape[2:]]
    result = product_of((x.shape[0], groups * outputs, *sizes), x, weights, terms)
    pads = [size // 2 for size in window] * 2
    d.add("Conv", result, x, weights, pads=pads, strides=[stride] * 2, group=groups)


def _attention(d: Draft) -> None:
    heads, keys, depth = d.size(1, 3), _length(d, 32, 70), 2 * d.size(16, 24)
    query, key = d.fed((1, heads, _length(d, 32, 50), depth)), d.fed((1, heads, keys, depth))
    scores = matmul(d, query, swap_last_axes(d, key))
    weights = d.add("Softmax", scores.rounded(scale=1), scores, axis=-1)
    value = d.fed((1, heads, keys, d.size(32, 50)))
    d.add("MatMul", product_of((*query.shape[:3], value.shape[3]), weights, value), weights, value)


LAYERS: dict[Layer, float] = {_linear: 12, _convolution: 12, _attention: 8}
