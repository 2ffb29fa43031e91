"""Matrix products, with the layers that usually follow them."""

from Generator.dims import Dim, is_fixed, most
from Generator.draft import Draft, Layer, joint_shape
from Generator.elementwise import activate, plus, times
from Generator.movement import transpose
from Generator.value import Value, product_of, sum_of


def matmul(d: Draft, x: Value, y: Value) -> Value:
    batch = joint_shape(Value(x.shape[:-2]), Value(y.shape[:-2]))
    shape = (*batch, *x.shape[-2:-1], *(y.shape[-1:] if y.rank > 1 else ()))
    return d.add("MatMul", product_of(shape, x, y, most(x.shape[-1])), x, y)


def swap_last_axes(d: Draft, x: Value) -> Value:
    return transpose(d, x, [*range(x.rank - 2), x.rank - 1, x.rank - 2])


def matrix(d: Draft, rows: Dim, columns: Dim | None = None) -> Value:
    """A layer's weights. They may be another layer's, as they are or transposed."""

    def fits(shape: tuple[Dim, ...]) -> bool:
        return len(shape) == 2 and shape[0] == rows and columns in (None, shape[1])

    if weight := d.shared(lambda w: fits(w.shape) or fits(w.shape[::-1])):
        return weight if fits(weight.shape) else swap_last_axes(d, weight)
    columns = columns or (rows if most(rows) < 200 and d.chance(0.3) else d.extent())
    return d.stored((rows, columns), fan_in=most(rows))


def _has_features(x: Value) -> bool:
    return x.rank >= 1 and is_fixed(x.shape[-1])


def _linear(d: Draft) -> None:
    x = d.take(_has_features)
    y = matmul(d, x, matrix(d, x.shape[-1]))
    for _ in range(d.pick(0, 1, 1, 2, 3)):
        row = d.stored(y.shape[-1:])
        y = times(d, y, row) if d.chance(0.3) else plus(d, y, row, d.pick("Add", "Add", "Sub"))
    if d.chance(0.3):
        activate(d, y)


def _two_products(d: Draft) -> None:
    """A layer with a low-rank adapter, or a gated one."""
    x = d.take(_has_features)
    main = matmul(d, x, matrix(d, x.shape[-1]))
    if d.chance(0.6):
        x = matmul(d, x, matrix(d, x.shape[-1], d.extent(9)))
    side = matmul(d, x, matrix(d, x.shape[-1], main.shape[-1]))
    (plus if d.chance(0.7) else times)(d, main, side)


def _batched(d: Draft) -> None:
    """Either side may be computed, broadcast, or a vector."""
    x = d.take(lambda x: x.rank >= 1)
    form = d.pick("right", "right", "left", "square", "vector") if x.rank > 1 else "vector"
    if form == "square":
        other = swap_last_axes(d, d.operand(x.shape))
        matmul(d, *d.pick((x, other), (other, x)))
    elif form == "vector":
        matmul(d, x, d.operand(x.shape[-1:]))
    elif form == "left":
        matmul(d, d.operand((*d.narrowed(x.shape[:-2]), d.extent(40), x.shape[-2])), x)
    else:
        matmul(d, x, d.operand((*d.narrowed(x.shape[:-2]), x.shape[-1], d.extent(70))))


def _gemm(d: Draft) -> None:
    x = d.take(lambda x: x.rank == 2)
    flip_left, flip_right = d.chance(0.3), d.chance(0.5)
    rows, depth = x.shape[::-1] if flip_left else x.shape
    columns = d.extent()
    shape = (columns, depth) if flip_right else (depth, columns)
    y = d.stored(shape, fan_in=most(depth)) if is_fixed(depth) else d.operand(shape)
    result = product_of((rows, columns), x, y, most(depth))
    bias = [d.operand(d.narrowed(result.shape))] if d.chance(0.7) else []
    factors = {name: d.pick(1.0, 1.0, 0.5, -1.25) for name in ("alpha", "beta")}
    flips = {"transA": int(flip_left), "transB": int(flip_right)}
    d.add("Gemm", sum_of(result.shape, result, *bias), x, y, *bias, **flips, **factors)


def _einsum(d: Draft) -> None:
    x = d.take(lambda x: 1 <= x.rank <= 4)
    sizes: dict[str, Dim] = {**dict(zip("abcd", x.shape, strict=False)), "n": d.extent(20)}
    left = "abcd"[: x.rank]

    def shuffled(letters: str) -> str:
        return "".join(letters[index] for index in d.order(len(letters)))

    common = shuffled(left)[: d.size(1, 2)]
    right, result = shuffled(common + "n"), shuffled(left.replace(common[0], "n"))
    y = d.operand(tuple(sizes[letter] for letter in right))
    value = product_of(tuple(sizes[letter] for letter in result), x, y, most(sizes[common[0]]))
    d.add("Einsum", value, x, y, equation=f"{left},{right}->{result}")


LAYERS: dict[Layer, float] = {_linear: 6, _two_products: 1.2, _batched: 4, _gemm: 4, _einsum: 1}
