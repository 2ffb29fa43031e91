"""Graphs of many shapes with about `n` nodes, in which every node shows in the outputs."""

from collections.abc import Callable

import numpy as np

from Harness import tflite
from Harness.graph import Graph
from Harness.tensors import Array

WIDTH = 8
# The one symbolic dimension, where there is one.
ROWS = "rows"


def _shuffle(random: np.random.Generator) -> Array:
    """A matrix that neither damps nor magnifies an error."""
    return random.permutation(np.diag(random.choice([-1, 1], WIDTH))).astype(np.float32)


def _layer(g: Graph, x: str) -> str:
    return g.op("Add", g.op("MatMul", x, g.constant(_shuffle(g.random))), g.weight(WIDTH))


def elementwise(g: Graph, n: int) -> None:
    x = g.input(3, WIDTH)
    for _ in range(n // 3):
        x = g.op("Neg", g.op("Max", g.op("Add", x, g.weight(WIDTH)), g.constant(-1e6)))
    g.output(x)


def equal_products(g: Graph, n: int) -> None:
    x = g.input(3, WIDTH)
    for _ in range(n // 2):
        x = _layer(g, x)
    g.output(x)


def distinct_products(g: Graph, n: int) -> None:
    """No two layers have the same pair of widths, so each has its own kernel."""
    x, width = g.input(1, WIDTH), WIDTH
    for layer in range(n // 2):
        following = 1 + (layer // 2 % 16 if layer % 2 else 16 + layer // 32)
        x = g.op("MatMul", x, g.weight(width, following, fan_in=width))
        x, width = g.op("Add", x, g.weight(following)), following
    g.output(x)


def convolutions(g: Graph, n: int) -> None:
    x = g.input(1, WIDTH, 4, 4)
    for _ in range(n // 2):
        taps = np.pad(_shuffle(g.random)[..., None, None], [(0, 0), (0, 0), (1, 1), (1, 1)])
        x = g.op("Conv", x, g.constant(taps), pads=[1] * 4)
        ones, zeros = g.constant(np.ones(WIDTH)), g.constant(np.zeros(WIDTH))
        x = g.op("BatchNormalization", x, ones, g.weight(WIDTH), zeros, ones, epsilon=0.0)
    g.output(x)


def residuals(g: Graph, n: int) -> None:
    x = g.input(3, WIDTH)
    for _ in range(n // 3):
        change = g.op("Tanh", g.op("MatMul", x, g.weight(WIDTH, WIDTH, fan_in=WIDTH * n)))
        x = g.op("Add", x, change)
    g.output(x)


def views(g: Graph, n: int) -> None:
    x, shape = g.input(7, 10), g.constant([7, 10])
    backwards = [g.constant([value]) for value in (-1, -99, 1, -1)]
    for step in range(n // 2):
        x = g.op("Reshape", g.op("Transpose", x), shape)
        if step > n // 4:
            x = g.op("Slice", x, *backwards)
    g.output(x)


def wide_concat(g: Graph, n: int) -> None:
    x = g.input(3, WIDTH)
    g.emit("Concat", *(_layer(g, x) for _ in range(n // 2)), axis=0)


def wide_sum(g: Graph, n: int) -> None:
    x = g.input(3, WIDTH)
    g.emit("Sum", *(g.op("Mul", x, g.weight(WIDTH, fan_in=n)) for _ in range(n)))


def scaled_copies(g: Graph, n: int) -> None:
    """The nodes differ only in a number, which is part of the code."""
    x = g.input(WIDTH)
    g.emit("Sum", *(g.op("Mul", x, g.constant(1 / (2 + step))) for step in range(n)))


def appends(g: Graph, n: int) -> None:
    x = rows = g.input(1, WIDTH)
    for _ in range(n // 2):
        rows = g.op("Concat", rows, g.op("Add", x, g.weight(WIDTH)), axis=0)
    g.output(rows)


def borders(g: Graph, n: int) -> None:
    for _ in range(n):
        g.emit("Neg", g.input(WIDTH))


def quantized(g: Graph, n: int) -> None:
    def dequantize(integers: str, scale: float) -> str:
        return g.op("DequantizeLinear", integers, g.constant(scale), g.constant(0, np.int8))

    x = g.input(3, WIDTH, dtype=np.int8)
    for _ in range(n // 4):
        matrix = dequantize(g.constant(_shuffle(g.random), np.int8), 1.0)
        product = g.op("MatMul", dequantize(x, 0.5), matrix)
        x = g.op("QuantizeLinear", product, g.constant(0.5), g.constant(0, np.int8))
    g.output(x)


def shape_arithmetic(g: Graph, n: int) -> None:
    x = g.input(ROWS, WIDTH)
    for _ in range(n // 6):
        rows = g.op("Gather", g.op("Shape", x), g.constant([0]))
        x = g.op("Reshape", x, g.op("Concat", rows, g.constant([-1]), axis=0))
        x = _layer(g, x)
    g.output(x)


def constants(g: Graph, n: int) -> None:
    """One chain on weights alone, of which a branch takes the end and the graph every step."""
    x, matrix = g.input(3, WIDTH), g.weight(3, WIDTH)
    for _ in range(n // 3):
        matrix = _layer(g, matrix)
        x = g.op("Sub", matrix, x)
    taken, other = (g.body(lambda name=name: [g.op(name, x, matrix)]) for name in ("Add", "Mul"))
    g.emit("If", g.given(np.array(True)), then_branch=taken, else_branch=other)


def branches(g: Graph, n: int) -> None:
    x, conditions = g.input(3, WIDTH), [g.given(np.array(value)) for value in (True, False)]
    for step in range(n // 6):
        weight = g.weight(WIDTH)
        taken, other = (
            g.body(lambda name=name, x=x, weight=weight: [g.op(name, weight, x)])
            for name in ("Add", "Sub")
        )
        x = g.op("If", conditions[step % 2], then_branch=taken, else_branch=other)
    g.output(x)


def loop_body(g: Graph, n: int) -> None:
    """A long body, between sizes that vary and one that depends on data."""

    def body(step: str, goes_on: str, x: str) -> list[str]:
        for _ in range(n // 2):
            x = _layer(g, x)
        return [goes_on, g.op("Add", x, g.op("Cast", step, to=1))]

    found = g.op("NonZero", g.given(np.array([1, 0, 1, 1, 0], np.int32)))
    graph = g.body(body, (np.int64, []), (np.bool_, []), (np.float32, None))
    x = g.op("Loop", g.constant(3), "", g.input(ROWS, WIDTH), body=graph)
    g.emit("Add", g.op("Unsqueeze", x, g.constant([2])), g.op("Cast", found, to=1))


def tflite_layers(n: int) -> tflite.Subgraph:
    m, form = tflite.Model().subgraph(), tflite.Form(np.int8, 1.0)
    x = m.input(3, WIDTH, form=form)
    for _ in range(n):
        x = m.emit("FULLY_CONNECTED", x, m.constant(_shuffle(m.random), form), None)
    return m


BUILDERS: dict[str, Callable[[Graph, int], None]] = {
    builder.__name__: builder
    for builder in (
        *(elementwise, equal_products, distinct_products, convolutions, residuals, views),
        *(wide_concat, wide_sum, scaled_copies, appends, borders, quantized, shape_arithmetic),
        *(constants, branches, loop_body),
    )
}


def flags(g: Graph) -> list[str]:
    return [f"--dim={name}=1:9" for name in g.symbols()]
