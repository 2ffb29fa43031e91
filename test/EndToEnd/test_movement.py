"""Operators that only move data, and must keep every value exactly."""

import itertools

import numpy as np

END = np.iinfo(np.int64).max


def sliced(g, x, *parameters):
    """`parameters` are the starts, ends, axes and steps."""
    return g.op("Slice", x, *map(g.constant, parameters))


def test_transposes(g, check, n):
    x = g.input(5, n, 19)
    for order in itertools.permutations(range(3)):
        g.emit("Transpose", x, perm=order)
    for dtype in ("bool", "float16", "int64"):
        g.emit("Transpose", g.input(n, 35, dtype=dtype))
    for shape in ((1, n), (0, n), (263, 131), (2, 3, 1, n, 5)):
        g.emit("Transpose", g.input(*shape))
    # No strides describe a reshape of this transpose.
    g.emit("Reshape", g.op("Transpose", x, perm=[2, 0, 1]), g.constant([-1]))
    check(g, tolerance=0)


def test_slices(g, check, n):
    x = g.input(6, n, 45)
    for parameters in [
        ([1], [4], [0]),
        ([3], [-2], [2]),
        ([1], [END], [1]),
        ([-5], [END], [1]),
        ([0, 1], [END, END], [1, 2], [2, 3]),
        ([-1], [-END], [2], [-1]),
        ([-1, 40], [-END, 3], [1, 2], [-2, -7]),
        ([4], [2], [0]),
    ]:
        g.output(sliced(g, x, *parameters))
    g.emit("Neg", sliced(g, g.op("Transpose", x), [2], [30], [0], [5]))
    g.output(*g.ops("Split", 3, x, g.constant([7, 1, 37]), axis=2))
    g.output(*g.ops("Split", 2, g.input(3, n), axis=1, num_outputs=2))
    check(g, tolerance=0)


def test_concatenation_and_repetition(g, check, n):
    for axis in range(3):
        shapes = ([size if at == axis else 7 for at in range(3)] for size in (3, n, 0, 1))
        g.emit("Concat", *(g.input(*shape) for shape in shapes), axis=axis)
    x = g.input(n, 5)
    computed = g.op("Relu", x)
    inner = g.op("Concat", computed, x, computed, axis=1)
    g.output(computed, g.op("Concat", g.op("Neg", x), inner, axis=-1))
    g.emit("Concat", g.weight(2, 5), x, axis=0)
    g.emit("Expand", g.input(n, 1), g.constant([2, 1, 19]))
    g.emit("Expand", g.weight(5), g.op("Shape", x))
    g.emit("Tile", x, g.constant([2, 3]))
    check(g, tolerance=0)


def test_pads(g, check, n):
    x = g.input(n, 6, 19)
    for mode in ("constant", "reflect", "edge", "wrap"):
        g.emit("Pad", x, g.constant([0, 2, 5, 0, 4, 17]), mode=mode)
    g.emit("Pad", x, g.constant([1, 0, 3, 2, 0, 0]), g.constant(-1.5))
    g.emit("Pad", x, g.constant([0, -1, 3, 0, 2, -4]), g.input())
    g.emit("Pad", g.input(3, n), g.constant([0, 20, 0, 3]), mode="edge")
    g.emit("Pad", g.input(n, dtype="int64"), g.constant([2, 1]), g.constant(9))
    g.emit("Pad", g.input(0, 3), g.constant([1, 0, 1, 2]))
    check(g, tolerance=0)


def test_gathers(g, check, n):
    x = g.input(7, 11, 35)
    for axis, size in enumerate((7, 11, 35)):
        for shape, dtype in (((2, n), "int64"), ((), "int32")):
            g.emit("Gather", x, g.input(*shape, dtype=dtype, within=(-size, size)), axis=axis)
    g.emit("Gather", g.weight(50, 67), g.input(n, dtype="int64", within=(0, 50)))
    g.emit("Gather", g.input(3, n, 5), g.constant(-1), axis=1)
    g.emit("Gather", g.input(n, 9, dtype=bool), g.constant([8, 0, 0, -2]), axis=1)
    g.emit("Gather", x, g.input(0, dtype="int64"))
    g.emit("GatherElements", x, g.input(7, n, 35, dtype="int64", within=(-11, 11)), axis=1)
    check(g, tolerance=0)


def test_outputs_that_no_kernel_makes(g, check, n):
    x = g.input(n, 6)
    g.input(3)  # Nothing reads this one.
    computed = g.op("Neg", x)
    g.output(x, g.weight(3, 5), computed, computed)
    for value in (x, computed):
        g.emit("Identity", value)
        g.emit("Reshape", value, g.constant([-1, 2, 3]))
        g.output(sliced(g, value, [0], [1], [0]))
    g.emit("Shape", x)
    g.emit("Transpose", g.op("Neg", g.weight(19, 35)))
    g.emit("ConstantOfShape", g.op("Shape", x))
    g.emit("Abs", computed)
    check(g, tolerance=0)
