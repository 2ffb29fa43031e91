"""Tiny ONNX models that between them use every form that the reader knows."""

from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper

from Harness import layers
from Harness.exports import Parameters
from Harness.graph import Graph


def encoder_parameters(seed: int) -> Parameters:
    shapes = {"words.weight": (5, 4), "up.weight": (3, 4), "up.bias": (3,), "down.weight": (4, 3)}
    shapes |= {"norm.weight": (4,), "norm.bias": (4,), "gain.value": ()}
    random = np.random.default_rng(seed)
    drawn = {name: random.standard_normal(shape, np.float32) for name, shape in shapes.items()}
    return drawn | {"gain.value": np.array(2, np.float32)}


def encoder(parameters: Parameters) -> Graph:
    """Its layers are named in each way that exporters have, and the last is tied to the first."""
    g = Graph()

    def take(name: str) -> str:
        return g.constant(parameters[name], name=name)

    words = take("words.weight")
    x = g.op("Gather", words, g.input("seq", dtype=np.int64), name="/words/Gather")
    x = g.op("MatMul", x, g.constant(parameters["up.weight"].T), name="/up/MatMul")
    x = g.op("Relu", g.op("Add", x, take("up.bias")))
    scopes = {"pkg.torch.onnx.name_scopes": "['', 'down', 'linear']"}
    x = g.op("Gemm", x, take("down.weight"), transB=1, metadata=scopes)
    x = g.op("LayerNormalization", x, take("norm.weight"), take("norm.bias"))
    x = g.op("Mul", x, take("gain.value"))
    g.emit("MatMul", x, g.op("Transpose", words), name="/head/MatMul")
    return g


def quantized(seed: int = 0) -> Graph:
    g = Graph(seed)
    x, hidden, y = ((g.constant(0.1 * (n + seed)), g.constant(n, np.uint8)) for n in (1, 2, 3))
    filters = g.constant(g.random.integers(-9, 9, (2, 2, 1, 1)), np.int8, "conv.weight")
    steps = g.constant([0.1, 0.2]), g.constant([0, 0], np.int8)
    bias = g.constant([5, -5], np.int32)
    value = g.op(
        "QLinearConv", g.input(1, 2, 3, 3, dtype=np.uint8), *x, filters, *steps, *hidden, bias
    )
    real = g.op("DequantizeLinear", value, *hidden)
    real = g.op("Conv", real, g.op("DequantizeLinear", filters, *steps, axis=0))
    g.emit("Flatten", g.op("QuantizeLinear", real, *y))
    return g


def dynamically_quantized() -> Graph:
    g = Graph()
    x, scale, zero = g.ops("DynamicQuantizeLinear", 3, g.input(2, 3))
    sums = g.op("MatMulInteger", x, g.constant(np.ones((3, 2)), np.uint8), zero)
    g.emit("Mul", g.op("Cast", sums, to=TensorProto.FLOAT), g.op("Mul", scale, g.constant(0.5)))
    return g


def selector() -> Graph:
    """Its weights choose addresses, a size and a branch, and it has state."""
    g = Graph()
    x = g.op("Add", g.input(6, name="x"), g.constant(np.arange(6.0), name="places"))
    indices = g.op("Cast", x, to=TensorProto.INT64)
    g.emit("Gather", g.weight(6, 2), indices)
    g.emit("NonZero", x)
    is_large = g.op("Greater", g.op("ReduceSum", x, keepdims=0), g.constant(9.0))
    then = g.body(lambda: [g.op("ScatterElements", x, indices, x)])
    g.emit("If", is_large, then_branch=then, else_branch=g.body(lambda: [g.op("Neg", x)]))
    g.named_output(g.op("Concat", g.input("past", name="old"), x, axis=0), "new")
    return g


def looping() -> Graph:
    g = Graph()
    body = g.body(
        lambda _, goes_on, x: [goes_on, layers.linear(g, x, 2, 2), x],
        *((np.int64, ()), (np.bool_, ()), (np.float32, (1, 2))),
    )
    g.output(*g.ops("Loop", 2, g.constant(3), g.constant(True), g.input(1, 2), body=body))
    return g


def imaging() -> Graph:
    g = Graph()
    x = layers.conv(g, g.input(1, 2, 5, 5), 2, 2, [2, 2], pads=[1] * 4, strides=[1, 2])
    x = g.op("MaxPool", x, kernel_shape=[2, 2], dilations=[1, 1], ceil_mode=1)
    x = g.op("ConvTranspose", x, g.weight(2, 1, 2, 2), strides=[2, 2], output_padding=[1, 0])
    x = g.op("Resize", x, "", g.constant([1.0, 1.0, 2.0, 0.5]), mode="linear")
    x = g.op("Pad", x, g.constant([0, 0, 1, 1, 0, 0, 1, 0]), mode="reflect")
    g.emit("AveragePool", x, kernel_shape=[3, 2], auto_pad="SAME_UPPER")
    return g


def reshaping() -> Graph:
    g = Graph()
    x = g.op("Reshape", g.input(2, 6), g.constant([0, 3, -1]))
    x = g.op("Tile", g.op("Transpose", x, perm=[2, 0, 1]), g.constant([1, 2, 1]))
    x = g.op("Slice", x, *(g.constant([value]) for value in (3, 0, 1, -1)))
    first, second = g.ops("Split", 2, x, g.constant([1, 2]), axis=2)
    x = g.op("Concat", g.op("Expand", first, g.op("Shape", second)), second, axis=-1)
    g.output(*g.ops("TopK", 2, g.op("Softmax", x, axis=1), g.constant([2])))
    g.emit("ReduceMax", g.op("Einsum", x, x, equation="abc,abd->acd"), g.constant([1]))
    return g


def stored_forms(path: Path) -> Path:
    """Typed lists, sparse tensors, and a function whose attributes come from its caller."""
    types = [TensorProto.FLOAT, TensorProto.DOUBLE, TensorProto.FLOAT16, TensorProto.BOOL]
    types += [TensorProto.INT64, TensorProto.UINT32, TensorProto.INT8]
    tensors = [helper.make_tensor(f"t{kind}", kind, [2], [1, 0]) for kind in types]

    def sparse(name: str, *shape: int) -> onnx.SparseTensorProto:
        values = helper.make_tensor(name, TensorProto.FLOAT, [2], [1, 2])
        places = helper.make_tensor("", TensorProto.INT64, shape, [0, 1, 1, 0][: np.prod(shape)])
        return helper.make_sparse_tensor(values, places, [2, 2])

    leaky = helper.make_node("LeakyRelu", ["a"], ["b"])
    leaky.attribute.add(name="alpha", ref_attr_name="slope", type=onnx.AttributeProto.FLOAT)
    opsets = [helper.make_opsetid("", 20), helper.make_opsetid("own", 1)]
    slope = [helper.make_attribute("slope", 0.5)]
    function = helper.make_function("own", "F", ["a"], ["b"], [leaky], opsets[:1], [], slope)
    nodes = [
        helper.make_node("Constant", [], ["dense"], value=tensors[0]),
        helper.make_node("Constant", [], ["pairs"], sparse_value=sparse("", 2, 2)),
        helper.make_node("Sum", ["x", "dense", "pairs", "flat"], ["sum"]),
        helper.make_node("F", ["sum"], ["once"], domain="own", slope=0.1),
        helper.make_node("F", ["once"], ["y"], domain="own"),
    ]
    inputs = [helper.make_tensor_value_info("x", TensorProto.FLOAT, [2, 2])]
    outputs = [onnx.ValueInfoProto(name=name) for name in ("y", *(t.name for t in tensors))]
    graph = helper.make_graph(nodes, "forms", inputs, outputs, tensors)
    graph.sparse_initializer.append(sparse("flat", 2))
    onnx.save(helper.make_model(graph, opset_imports=opsets, functions=[function]), path)
    return path
