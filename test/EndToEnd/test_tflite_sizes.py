"""TFLite's unproved relations and sizes from data, against LiteRT and against pages that fault."""

import re

import numpy as np
import pytest

from Harness import sections, tools
from Harness.guards import Guards, Side
from Harness.session import CallError, Session
from Harness.tensors import differences
from Harness.tflite import BOOL, FLOAT, INT32, Form, Model, evaluate

BYTES = Form(np.int8, 0.05, 3)
HALVING = {"strideH": 2, "strideW": 2}


class Cases:
    """A model whose inputs each take several values in turn, and some that break a node."""

    def __init__(self):
        self.m, self.turns, self.faults = Model().subgraph(), {}, []

    def _add(self, tensor, values):
        self.turns[self.name(tensor)] = values
        return tensor

    def name(self, tensor):
        return self.m.table.tensors[tensor.index].name

    def free(self, *shapes, form=FLOAT, within=None):
        """An input that takes these shapes. An axis is free if they differ along it."""
        free = [axis for axis, sizes in enumerate(zip(*shapes, strict=True)) if len(set(sizes)) > 1]
        tensor = self.m.input(*shapes[0], form=form, free=free)
        return self._add(tensor, [self.m.values(shape, form, within) for shape in shapes])

    def data(self, *values, form=INT32):
        tensor = self.m.input(*np.shape(values[0]), form=form)
        return self._add(tensor, [np.array(value, form.dtype) for value in values])

    def feeds(self, turn):
        return {name: values[turn % len(values)] for name, values in self.turns.items()}

    def breaks(self, tensor, *values):
        """Each of these values, or shapes if they are tuples, fails the last node in turn 0."""
        node = self.m.table.tensors[self.m.table.operators[-1].outputs[0]].name
        dtype = tensor.form.dtype
        for value in values:
            array = np.zeros(value, dtype) if isinstance(value, tuple) else np.array(value, dtype)
            self.faults.append((node, {self.name(tensor): array}))

    def check(self, folder, *flags):
        model = self.m.model.save(folder / "m.tflite")
        binary = tools.compile_model(model, folder / "m.inlay", "--verify-each", *flags)
        turns = [self.feeds(turn) for turn in range(max(map(len, self.turns.values())))]
        labels = [self.m.table.tensors[index].name for index in self.m.table.outputs]
        wanted = [evaluate(model, feeds) for feeds in turns]
        for side in Side:
            session = Session(binary, Guards(side, 1))
            for node, change in self.faults:
                with pytest.raises(CallError, match=re.escape(f"'{node}'")):
                    session.run(*(turns[0] | change).values())
            for feeds, expected in zip(turns, wanted, strict=True):
                assert not differences(session.run(*feeds.values()), expected, 2e-5, labels)
            session.close()
        return binary


@pytest.fixture
def c():
    return Cases()


def refusal(c, folder, *flags):
    model = c.m.model.save(folder / "m.tflite")
    return tools.call("compile", model, "-o", folder / "m.inlay", *flags, status=1).stderr


def test_relations_of_movement(c, tmp_path):
    m = c.m
    m.emit("SUB", c.free((3, 2), (1, 2), (4, 2)), y := c.free((3, 1), (5, 1), (1, 1)), kind="Sub")
    c.breaks(y, (2, 1))
    x, y = c.free((2, 3), (4, 1), form=BYTES), c.free((2, 5), (4, 2), form=BYTES)
    m.emit("CONCATENATION", x, y, kind="Concatenation", axis=1)
    c.breaks(y, (3, 5), (1, 5))
    m.emit("PACK", c.free((3,), (6,)), y := c.free((3,), (6,)), kind="Pack", valuesCount=2)
    c.breaks(y, (2,), (12,))
    m.emit_all("SPLIT", [0, x := c.free((6,), (3,))], [FLOAT] * 3, "Split", numSplits=3)
    c.breaks(x, (7,))
    inputs = [x := c.free((6,), (9,)), [2, -1, 3], 0]
    m.emit_all("SPLIT_V", inputs, [FLOAT] * 3, "SplitV", numSplits=3)
    c.breaks(x, (4,))
    m.emit("RESHAPE", x := c.free((6, 2), (3, 2)), [-1, 3])
    c.breaks(x, (4, 2))
    m.emit(
        "SPACE_TO_DEPTH", x := c.free((1, 4, 2, 3), (1, 2, 6, 3)), kind="SpaceToDepth", blockSize=2
    )
    c.breaks(x, (1, 3, 2, 3), (1, 4, 5, 3))
    m.emit(
        "DEPTH_TO_SPACE", x := c.free((1, 2, 3, 4), (1, 2, 3, 8)), kind="DepthToSpace", blockSize=2
    )
    c.breaks(x, (1, 2, 3, 6))
    m.emit("SPACE_TO_BATCH_ND", x := c.free((1, 5, 2), (1, 8, 2)), [3], [[1, 0]])
    c.breaks(x, (1, 6, 2))
    m.emit("BATCH_TO_SPACE_ND", x := c.free((2, 3, 2), (6, 2, 2)), [2], [[1, 1]])
    c.breaks(x, (3, 3, 2), (2, 1, 2))
    for mode in (0, 1):
        m.emit("MIRROR_PAD", x := c.free((4,), (9,)), [[3, 1]], kind="MirrorPad", mode=mode)
        c.breaks(x, (2 + (mode == 0),))
    m.emit("SLICE", x := c.free((5,), (9,)), [2], [3])
    c.breaks(x, (4,))
    m.emit(
        "STRIDED_SLICE",
        x := c.free((3,), (9,)),
        [-3],
        [0],
        [1],
        kind="StridedSlice",
        shrinkAxisMask=1,
    )
    c.breaks(x, (2,))
    m.emit("DYNAMIC_UPDATE_SLICE", c.free((4,), (7,)), y := c.free((4,), (2,)), [3])
    c.breaks(y, (5,))
    m.emit("BROADCAST_TO", x := c.free((1,), (4,)), [2, 4])
    c.breaks(x, (3,))
    c.check(tmp_path, "--dim=*=1:12")


def test_relations_of_layers(c, tmp_path):
    m = c.m
    x = c.free((1, 5, 4, 3), (1, 2, 7, 3))
    m.table.tensors[x.index].shapeSignature[3] = -1
    m.emit("CONV_2D", x, m.weight(4, 3, 3, 3), m.weight(4), kind="Conv2D", **HALVING)
    c.breaks(x, (1, 5, 4, 2), (1, 0, 4, 3))
    x = c.free((1, 5, 4, 3), (1, 2, 7, 3), (1, 1, 1, 3))
    for name in ("AVERAGE_POOL_2D", "L2_POOL_2D"):
        m.emit(name, x, kind="Pool2D", filterHeight=3, filterWidth=4, **HALVING)
    m.emit(
        "FULLY_CONNECTED", x := c.free((6, 2), (3, 2)), m.weight(5, 3), None, kind="FullyConnected"
    )
    c.breaks(x, (4, 2))
    x, y = c.free((2, 3, 4), (1, 3, 2)), c.free((2, 4, 5), (3, 2, 5))
    m.emit("BATCH_MATMUL", x, y, kind="BatchMatMul")
    c.breaks(y, (2, 3, 5), (3, 4, 5))
    x, y = c.free((2, 4), (3, 4)), c.free((2, 3), (3, 3), form=INT32, within=(0, 4))
    m.emit("GATHER", x, y, kind="Gather", axis=1, batchDims=1)
    c.breaks(y, (5, 3))
    m.emit_all("TOPK_V2", [x := c.free((2, 3), (2, 9)), 3], [FLOAT, INT32])
    c.breaks(x, (2, 2))
    c.check(tmp_path, "--dim=*=0:12")


def test_positions_and_evident_sizes_from_data(c, tmp_path):
    m, x = c.m, c.free((6, 4), (9, 4))
    m.emit("SLICE", x, at := c.data([1, 0], [7, 2], [4, 1]), [2, 2])
    c.breaks(at, [5, 0], [-1, 0], [0, 2**31 - 1])
    at, size = c.data([1, 0], [7, 2], [6, 1]), c.data([3, -1], [-1, 2], [0, 3])
    m.emit("SLICE", x, at, size)
    c.breaks(size, [6, 1], [-2, 1], [1, 2**31 - 1])
    begin, end = c.data([1, -1], [-4, 2], [99, -99]), c.data([5, 0], [2**31 - 1, -9], [2, 3])
    m.emit("STRIDED_SLICE", x, begin, end, [2, -1], kind="StridedSlice")
    at = c.data([2], [8], [-5])
    m.emit("STRIDED_SLICE", x, at, m.emit("ADD", at, [3], kind="Add"), [1], kind="StridedSlice")
    sizes = c.data([1, 5], [-1, 2], [6, -1])
    m.emit_all("SPLIT_V", [x, sizes, 0], [FLOAT] * 2, "SplitV", numSplits=2)
    c.breaks(sizes, [1, 4], [7, -1], [-2, 8])
    m.emit_all("TOPK_V2", [x, k := c.data(2, 4, 1)], [FLOAT, INT32])
    c.breaks(k, 5, -1)
    m.emit("RESHAPE", x, shape := c.data([3, 8], [-1, 6], [24, 1]))
    c.breaks(shape, [5, 5], [-1, -1], [-1, 7], [2**16, 2**16])
    shape = c.data([1, 6, 8, 2], [1, 5, 7, 2])
    inputs = shape, m.weight(2, 3, 3, 4), c.free((1, 3, 4, 4))
    m.emit("TRANSPOSE_CONV", *inputs, to=FLOAT, kind="TransposeConv", **HALVING)
    c.breaks(shape, [2, 6, 8, 2], [1, 60, 8, 2], [1, 6, 0, 2], [1, 6, 8, 3])
    c.check(tmp_path, "--dim=x0.0=1:9")


def test_bounded_sizes_from_data(c, tmp_path):
    m, x, image = c.m, c.free((3, 1)), c.free((1, 3, 4, 2))
    m.emit("RANGE", c.data(1, 9, 4), limit := c.data(6, 2, 4), c.data(2, -3, 1))
    c.breaks(limit, 100)
    m.emit(
        "RANGE", c.data(0.0, 0.5, form=FLOAT), c.data(0.3, 1.3, form=FLOAT), m.constant(0.1, FLOAT)
    )
    m.emit("BROADCAST_TO", x, shape := c.data([2, 3, 4], [1, 3, 1]))
    c.breaks(shape, [2, 2, 4], [2, 1, 4], [13, 3, 1], [-1, 3, 1])
    m.emit("TILE", x, counts := c.data([2, 3], [1, 12]))
    c.breaks(counts, [13, 1], [-1, 1])
    m.emit("PAD", c.free((3, 2), form=BYTES), pads := c.data([[1, 2], [0, 3]], [[0, 0], [12, 0]]))
    c.breaks(pads, [[-1, 2], [0, 3]], [[13, 0], [0, 0]])
    m.emit("MIRROR_PAD", x, pads := c.data([[1, 2], [0, 0]], [[0, 0], [0, 0]]), kind="MirrorPad")
    c.breaks(pads, [[3, 0], [0, 0]])
    shape = m.emit("BROADCAST_ARGS", c.data([2, 1], [0, 5]), other := c.data([3], [1]))
    filled = m.emit("FILL", shape, m.constant(2.5, FLOAT), to=FLOAT)
    c.breaks(other, [13])
    m.emit("SOFTMAX", filled, kind="Softmax", beta=1.0)
    for name, kind in [("BILINEAR", "Bilinear"), ("NEAREST_NEIGHBOR", "NearestNeighbor")]:
        resized = m.emit(
            f"RESIZE_{name}", image, size := c.data([5, 9], [2, 1]), kind=f"Resize{kind}"
        )
        c.breaks(size, [0, 3], [13, 3])
    m.emit("CONV_2D", resized, m.weight(4, 3, 3, 2), m.weight(4), kind="Conv2D", **HALVING)
    ones = [m.constant(value, FLOAT) for value in (1, 0)]
    m.emit("ONE_HOT", m.constant([0, 2]), c.data(3, 7), *ones, to=FLOAT, kind="OneHot", axis=-1)
    c.check(tmp_path, "--dim=*=1:12")


def test_branches_of_different_shapes(c, tmp_path):
    then, otherwise = c.m.model.subgraph(), c.m.model.subgraph()
    then.emit("TILE", then.input(2, 3, free=[0]), [2, 1])
    otherwise.emit("TRANSPOSE", otherwise.input(2, 3, free=[0]), [1, 0])
    inputs = c.data(True, False, form=BOOL), c.free((2, 3), (5, 3))
    chosen = c.m.emit("IF", *inputs, to=FLOAT, kind="If", thenSubgraphIndex=1, elseSubgraphIndex=2)
    c.m.emit("NEG", chosen)
    c.check(tmp_path, "--dim=*=1:6")


def test_a_size_from_data_asks_for_its_bound(c, tmp_path):
    c.m.emit("RANGE", 0, limit := c.data(3, 40), 1)
    c.breaks(limit, 41)
    assert "--dim RANGE_3=" in refusal(c, tmp_path)
    c.check(tmp_path, "--dim=RANGE_3=0:40")


def test_a_relation_that_no_size_meets_is_refused(c, tmp_path):
    c.m.emit("PACK", c.free((3,), (4,)), c.free((5,), (6,)), kind="Pack", valuesCount=2)
    message = refusal(c, tmp_path, "--shape=x0=1:4", "--shape=x1=5:9")
    assert "node 'PACK_2' (PACK): cannot join" in message


@pytest.mark.parametrize(("flag", "count"), [("--shape=x{}=1:4", 1), ("--dim=x{}.0=1:4", 2)])
def test_equal_ranges_of_shapes_are_one_symbol_if_that_spares_the_guards(c, tmp_path, flag, count):
    c.m.emit("MUL", c.free((3,), (4,)), c.free((3,), (4,)), kind="Mul")
    binary = c.check(tmp_path, flag.format(0), flag.format(1))
    assert len(sections.inspect(binary)["graphs"][0]["symbols"]) == count
