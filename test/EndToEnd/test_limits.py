"""Past a limit, the compiler names it and the value, and needs little memory to find that out."""

import resource
import subprocess
from itertools import pairwise

import numpy as np
import onnx
import pytest
from ai_edge_litert import schema_py_generated as schema
from onnx import TensorProto, helper

from Harness import tflite, tools

# Far less than any of these models would take if it were built.
DATA_BYTES = 512 << 20
OPSETS = [helper.make_opsetid("", 20), helper.make_opsetid("local", 1)]


def refusal(model, *flags):
    result = subprocess.run(
        [tools.BIN / "inlay-compile", model, "-o", model.with_suffix(".inlay"), *flags],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (DATA_BYTES, DATA_BYTES)),
        capture_output=True,
        text=True,
        timeout=tools.TIME_LIMIT_SECONDS,
    )
    assert result.returncode == 1, result.stderr
    assert not model.with_suffix(".inlay").exists()
    return result.stderr


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.onnx"


def accept(model, *flags):
    tools.call("compile", model, "--stop-after=import", *flags)


def expand(g, value, *shape):
    return g.op("Expand", value, g.constant(shape))


@pytest.mark.parametrize(
    ("within", "past", "message"),
    [
        ([1] * 8, [1] * 9, "a rank of 9 is above the limit of 8"),
        ([2**31 - 1], [2**31], "an axis has 2147483648 elements, above the limit of 2147483647"),
        ([2**18] * 2, [2**18, 2**18 + 1], "68719738880 elements, above the limit of 68719476736"),
    ],
    ids=["rank", "size", "elements"],
)
def test_shape(tmp_path, within, past, message):
    def as_onnx(shape):
        tensor = helper.make_tensor_value_info("x", TensorProto.FLOAT, shape)
        onnx.save(
            helper.make_model(helper.make_graph([], "g", [tensor], [tensor]), opset_imports=OPSETS),
            tmp_path / "m",
        )
        return tmp_path / "m"

    def as_mlir(shape):
        tensor = f"tensor<{'x'.join(map(str, shape))}xf32>"
        return write_mlir(tmp_path, "", tensor)

    def as_tflite(shape):
        m = tflite.Model().subgraph()
        m.emit("NEG", m.input(1))
        m.table.tensors[0].shape, m.table.tensors[0].shapeSignature = shape, None
        return m.model.save(tmp_path / "m")

    # TFLite's sizes have 32 bits.
    for write in (as_onnx, as_mlir, *([as_tflite] if max(past) < 2**31 else [])):
        accept(write(within))
        assert message in refusal(write(past))


def calls(path, depth, width, name=""):
    """A model whose functions each call the one below `width` times."""

    def chain(callee, count):
        names = ["x", *(f"t{step}" for step in range(1, count)), "y"]
        domain = "" if callee == "Neg" else "local"
        return [helper.make_node(callee, [a], [b], name, domain=domain) for a, b in pairwise(names)]

    callees = ["Neg", *(f"F{level}" for level in range(depth))]
    functions = [
        helper.make_function("local", caller, ["x"], ["y"], chain(callee, width), OPSETS)
        for callee, caller in pairwise(callees)
    ]
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [4]) for name in "xy")
    graph = helper.make_graph(chain(callees[-1], 1), "g", [x], [y])
    onnx.save(helper.make_model(graph, functions=functions, opset_imports=OPSETS), path)
    return path


def composites(path, depth, width):
    model = tflite.Model()
    for level in range(depth + 1):
        m = model.subgraph()
        x = m.input(4)
        for _ in range(width if level else 1):
            x = m.emit("NEG" if level == depth else "STABLEHLO_COMPOSITE", x)
            if level < depth:
                node = m.table.operators[-1]
                node.builtinOptions2Type = schema.BuiltinOptions2.StableHLOCompositeOptions
                node.builtinOptions2 = schema.StableHLOCompositeOptionsT("f", level + 1)
    return model.save(path)


@pytest.mark.parametrize("write", [calls, composites])
def test_nodes_and_nesting_of_calls(path, write):
    accept(write(path, 32, 1))
    assert "nested more than 32 deep, which is the limit" in refusal(write(path, 33, 1))
    assert "2147483647 nodes, above the limit of 500000" in refusal(write(path, 30, 2))


def test_names_of_inlined_nodes(path):
    message = refusal(calls(path, 16, 2, "n" * 10_000))
    assert "its structure takes" in message
    assert "above the limit of 268435456" in message


def test_nodes_of_unrolled_loops(g, path):
    def repeat(depth):
        def body(_, goes_on, items):
            return [goes_on, repeat(depth - 1) if depth else items]

        graph = g.body(body, (np.int64, []), (np.bool_, []), (np.float32, None))
        return g.op("Loop", g.constant(1000), "", sequence, body=graph)

    sequence = g.op("SequenceConstruct", g.input(4))
    g.emit("SequenceAt", repeat(2), g.constant(0))
    assert "nodes, above the limit of 500000" in refusal(g.save(path))


def test_sparse_tensors_together(g, path):
    g.emit("Neg", g.input(4))
    model = onnx.load(g.save(path))
    for name in "abc":
        values = helper.make_tensor(name, TensorProto.FLOAT, [1], [1])
        indices = helper.make_tensor("", TensorProto.INT64, [1], [0])
        model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, indices, [2**26]))
    onnx.save(model, path)
    assert "take 805306368 bytes, above the limit of 536870912" in refusal(path)

    m = tflite.Model().subgraph()
    m.emit("DENSIFY", m.weight(1))
    m.table.tensors[0].shape, m.table.tensors[0].sparsity = [2**28], schema.SparsityParametersT()
    assert "take 1073741824 bytes, above the limit of 536870912" in refusal(m.model.save(path))


def test_inputs(g, path):
    g.emit("Sum", *(g.input(1) for _ in range(4097)))
    assert "4097 inputs, above the limit of 4096" in refusal(g.save(path))


def test_outputs(g, path):
    g.output(*[g.input(1)] * 4097)
    assert "4097 outputs, above the limit of 4096" in refusal(g.save(path))


def test_symbols(g, path):
    g.output(*(g.input(f"n{number}") for number in range(257)))
    flags = [f"--dim={name}=1:2" for name in g.symbols()]
    assert "257 dimensions that vary, above the limit of 256" in refusal(g.save(path), *flags)


def test_sizes_from_data(g, path):
    for _ in range(1025):
        g.emit("NonZero", g.input(2))
    assert "1025 sizes that depend on data, above the limit of 1024" in refusal(g.save(path))


def test_size_whose_formula_doubles(g, path):
    x = g.input("n")
    for _ in range(60):
        x = g.op("Slice", x, g.constant([1]), g.constant([2**40]))
    g.output(x)
    assert "parts, above the limit of 4096" in refusal(g.save(path), "--dim=n=0:100")
    accept(path, "--dim=n=60:100")


def test_shape_whose_product_has_many_terms(g, path):
    g.emit("Neg", g.input(*"stuv"))
    g.output(g.input(*"abcdef"))
    flags = [f"--dim={name}=0:1" for name in "abcdef"]
    flags += [f"--dim={name}=a+b+c+d+e+f" for name in "stuv"]
    assert "1296 terms, above the limit of 1024" in refusal(g.save(path), *flags)


def test_arena(g, path):
    x = expand(g, g.input(1, dtype=np.float64), 2**18, 2**18)
    rows = [g.op("Softmax", x)]
    for _ in range(140):
        rows.append(g.op("Softmax", rows[-1]))
    g.emit("Sum", *reversed(rows))
    assert "bytes, above the limit of 70368744177664" in refusal(g.save(path))


def count(g, size):
    return g.op("Range", g.constant(0.0), g.constant(float(size)), g.constant(1.0))


def doubled(g, size):
    rows = g.weight(1, size)
    while size > 1:
        rows, size = g.op("Concat", rows, rows, axis=0), size // 2
    return rows


LARGE_MATRICES = {
    "expand": lambda g, n: expand(g, g.weight(n), n, n),
    "constant_of_shape": lambda g, n: g.op(
        "Trilu", g.op("Add", g.op("ConstantOfShape", g.constant([n, n])), g.constant(1.0))
    ),
    "tile": lambda g, n: g.op("Tile", g.weight(2, 2), g.constant([n // 2] * 2)),
    "range": lambda g, n: g.op("Reshape", count(g, n * n), g.constant([n, n])),
    "concat": doubled,
}


@pytest.mark.parametrize("flags", [[], ["--updatable=*"]], ids=["frozen", "updatable"])
@pytest.mark.parametrize("kind", LARGE_MATRICES)
def test_large_weights_from_a_small_file(g, path, kind, flags):
    product = g.op("MatMul", g.input(1, 2**15), LARGE_MATRICES[kind](g, 2**15), name="layer")
    g.emit("Add", product, g.weight(2**15))
    message = refusal(g.save(path), *flags)
    assert "prepared weights and constants take" in message
    assert "bytes, above the limit of 10" in message


@pytest.mark.parametrize("operator", ["MatMul", "AveragePool", "ReduceSum"])
def test_long_computation_from_a_small_file(g, path, operator):
    large = expand(g, g.weight(2**10, 1), 2**5, 2**10, 2**10, 2**10)
    if operator == "MatMul":
        large = expand(g, g.weight(2**12), 2**12, 2**12)
        large = g.op("MatMul", large, large)
    elif operator == "AveragePool":
        large = expand(g, g.weight(2**10), 1, 1, 2**10, 2**10)
        large = g.op("AveragePool", large, kernel_shape=[2**9] * 2)
    g.emit("Add", g.input(1), g.op("ReduceSum", large))
    assert "operations, above the limit of 17" in refusal(g.save(path))


def test_large_constant_that_is_not_stored(g, path):
    g.emit("Gather", count(g, 2**30), g.input(3, dtype=np.int64))
    assert tools.compile_model(g.save(path), path.with_suffix(".inlay")).stat().st_size < 1 << 20


def write_mlir(folder, body, tensor="tensor<4xf32>"):
    text = f"func.func @f(%x: {tensor}) -> {tensor} {{\n{body}\nreturn %x : {tensor}\n}}"
    (folder / "m.mlir").write_text(text)
    return folder / "m.mlir"


def mlir_map(operands, ops):
    arguments = ", ".join(f"%a{number}: f32" for number in range(operands))
    body = "".join(f"%b{number} = arith.negf %a0 : f32\n" for number in range(ops))
    inputs = f"{', '.join(['%x'] * operands)} : {', '.join(['tensor<4xf32>'] * operands)}"
    return f"""%y = inlay.map ({inputs}) -> tensor<4xf32> {{
      ^bb0({arguments}): {body} inlay.yield %a0 : f32 }}"""


def mlir_branches(depth):
    inner = mlir_branches(depth - 1) if depth > 1 else ""
    condition = f"%c{depth} = inlay.constant dense<true> : tensor<i1>"
    return f"""{condition}
      inlay.if (%c{depth} : tensor<i1>) {{ {inner} inlay.end }} else {{ inlay.end }}\n"""


SUMS = " * ".join(f"max(a{n}[1 to 2] + b{n}[1 to 2], 0)" for n in range(40))
MLIR_BODIES = {
    "100002 deep, above the limit of 256": "%y = inlay.constant dense" + "[" * 100_000,
    "17 axes, above the limit of 16": f"%y = inlay.constant dense<0> : tensor<{'1x' * 17}i8>",
    "above the limit of 2147483647": "%y = inlay.constant dense<0> : tensor<4294967296xi8>",
    "4294967296 bytes, above the limit of 536870912": """
        %y = inlay.weight "w" = (dense<1.0> : tensor<1073741824xf32>) : tensor<1073741824xf32>""",
    "257 operands, above the limit of 256": mlir_map(257, 0),
    "16385 scalar ops, above the limit of 16384": mlir_map(1, 16_384),
    "nested more than 32 deep": mlir_branches(33),
    "parts, above the limit of 4096": f"""
        %y = inlay.broadcast %x : tensor<?xf32, #inlay.dims<{SUMS}>>""",
}


@pytest.mark.parametrize("message", MLIR_BODIES)
def test_mlir(tmp_path, message):
    assert message in refusal(write_mlir(tmp_path, MLIR_BODIES[message]))
