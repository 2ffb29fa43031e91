"""Winograd's method gives noise for a window of zeros. It must stay away from what magnifies that,
and stay in ordinary networks."""

import numpy as np
from onnx import TensorProto

from Harness import tools

CHANNELS, SIDE = 16, 24
SHAPE = (1, CHANNELS, SIDE, SIDE)
LOOP_ARGUMENTS = [(np.int64, ()), (np.bool_, ()), (np.float32, SHAPE)]


def convolve(g, x, *bias):
    ones = g.constant(np.ones((CHANNELS, CHANNELS, 3, 3)))
    return g.op("Conv", x, ones, *bias, pads=[1] * 4)


def draw_mask(g):
    mask = np.broadcast_to(g.random.random((SIDE, SIDE)) < 0.04, SHAPE)
    return g.given(mask.astype(np.float32))


def count(g):
    """Each call has a mask of its own, so that no case protects another."""
    return convolve(g, draw_mask(g))


def apply(g, x, *steps):
    """Each step is an operator, alone or with the numbers that follow its first operand."""
    for step in steps:
        operator, *numbers = (step,) if isinstance(step, str) else step
        x = g.op(operator, x, *(g.constant(float(number)) for number in numbers))
    return x


def count_kernels(g, folder, *flags):
    model = g.save(folder / "model.onnx")
    text = tools.call("compile", model, "--target=x86-64-v3", "--stop-after=kernels", *flags).stdout
    return text.count("kernel.dispatch @winograd")


def add_magnifiers(g):
    for steps in [
        [("Equal", 0)],
        ["Relu", ("Greater", 0)],
        ["Sigmoid", ("Greater", 0.5)],
        ["Sign"],
        ["Floor"],
        ["Sqrt"],
        [("Pow", 0.25)],
        [("Add", 1e-8), "Log"],
        [("Max", 1e-3), "Reciprocal"],
        [("Clip", 0, 1e-6), ("Mul", 1e6)],
        [("Mul", 1e6), ("Clip", 0, 1)],
        [("Div", 1e-6), "Tanh"],
    ]:
        g.output(apply(g, count(g), *steps))
    factors = g.constant(np.arange(CHANNELS).reshape(-1, 1, 1) * 1e6)
    g.emit("Tanh", g.op("Mul", count(g), factors))
    for to in (TensorProto.BOOL, TensorProto.INT32):
        g.emit("Cast", count(g), to=to)
    # Two convolutions with the same holes: the noise of either would be magnified.
    for operator, steps in [("Div", [("Add", 1e-8)]), ("Mul", [("Max", 1e-8), "Reciprocal"])]:
        mask = draw_mask(g)
        image = g.op("Mul", mask, g.input(*SHAPE))
        g.emit(operator, convolve(g, image), apply(g, convolve(g, mask), *steps))
    g.emit("Where", apply(g, count(g), ("Greater", 0)), g.input(*SHAPE), g.constant(0.0))

    zeros = g.constant(np.zeros(CHANNELS))
    again = g.body(lambda _, going, x: [going, convolve(g, x)], *LOOP_ARGUMENTS)
    inner = g.given(np.ones(SHAPE, np.float32))
    then, otherwise = g.body(lambda: [convolve(g, inner)]), g.body(lambda: [inner])
    for x in [
        g.op("Reshape", g.op("Transpose", count(g)), g.constant([-1], np.int64)),
        g.op("AveragePool", count(g), kernel_shape=[2, 2]),
        g.op("ReduceSum", count(g), g.constant([1], np.int64)),
        convolve(g, apply(g, count(g), ("Clip", 0, 1))),
        convolve(g, count(g), zeros),
        convolve(g, apply(g, count(g), "Relu"), zeros),
        g.op("Loop", g.constant(2, np.int64), "", count(g), body=again),
        g.op("If", g.given(np.array(True)), then_branch=then, else_branch=otherwise),
    ]:
        g.output(apply(g, x, ("Equal", 0)))
    outer = count(g)
    then, otherwise = g.body(lambda: [g.op("Sign", outer)]), g.body(lambda: [outer])
    g.emit("If", g.given(np.array(True)), then_branch=then, else_branch=otherwise)


def test_holes_stay_exact(g, check):
    add_magnifiers(g)
    check(g)


def test_no_magnifier_follows_it(g, tmp_path):
    add_magnifiers(g)
    g.output(count(g))
    assert count_kernels(g, tmp_path) == 1


def test_a_restored_bias_hides_no_magnifier(g, tmp_path):
    def plain(x):
        return g.op("Conv", x, g.weight(CHANNELS, CHANNELS, 3, 3), pads=[1] * 4)

    g.output(apply(g, plain(g.op("Relu", plain(draw_mask(g)))), ("Equal", 0)))
    g.output(apply(g, plain(g.op("Relu", plain(draw_mask(g)))), ("Add", 1e-8), "Log"))
    g.output(plain(draw_mask(g)))
    assert count_kernels(g, tmp_path, "--updatable=*") == 1


def layer(g, x):
    weights = g.weight(CHANNELS, CHANNELS, 3, 3)
    return g.op("Conv", x, weights, g.weight(CHANNELS), pads=[1] * 4)


def test_pooling_a_whole_sequence_hides_the_noise(g, tmp_path):
    for axis in (2, 1):
        x = g.op("Conv", g.input(1, 64, 200), g.weight(64, 64, 3), pads=[1, 1])
        g.emit("Sqrt", g.op("ReduceMax", g.op("Relu", x), g.constant([axis], np.int64)))
    assert count_kernels(g, tmp_path) == 1


def test_ordinary_layers_keep_it(g, tmp_path):
    def features():
        return layer(g, g.input(*SHAPE))

    smooth = ["Relu", "LeakyRelu", "Elu", "Selu", "Celu", "Sigmoid", "HardSwish", "HardSigmoid"]
    smooth += ["Gelu", "Mish", "Softplus", "Softsign", "Tanh", "Softmax", "LogSoftmax", "ArgMax"]
    outputs = [g.op(operator, features()) for operator in smooth]
    scale, x, y = g.weight(CHANNELS), features(), features()
    outputs += [
        g.op("PRelu", features(), g.weight(CHANNELS, 1, 1)),
        g.op("Mul", x, g.op("Sigmoid", x)),
        g.op("Where", apply(g, y, ("Greater", 0)), y, apply(g, y, ("Mul", 0.1))),
        g.op("InstanceNormalization", features(), scale, scale),
        g.op("LayerNormalization", features(), g.weight(SIDE)),
        g.op("BatchNormalization", g.op("Relu", features()), *[scale] * 3, g.op("Abs", scale)),
        g.op("MeanVarianceNormalization", features()),
        g.op("LRN", features(), size=5),
        g.op("LpNormalization", g.op("GlobalAveragePool", features()), axis=1),
        apply(g, features(), ("Mul", 255), ("Clip", 0, 255)),
        # A detector's threshold costs it the last of these two layers alone.
        apply(g, layer(g, g.op("Relu", features())), "Sigmoid", ("Greater", 0.3)),
    ]
    # A head of one class has a bias of one number.
    head = g.op("Conv", g.op("Relu", features()), g.weight(1, CHANNELS, 1, 1), g.weight(1))
    outputs.append(apply(g, head, ("Greater", 0)))
    g.output(*outputs)
    assert count_kernels(g, tmp_path) == len(outputs)
