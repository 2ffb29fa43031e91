"""Models whose offsets pass 2^31 and 2^32 bytes. Their files are mostly holes."""

import os
import shutil

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from Harness import sections, tools

WIDTH = 1024


def export(path, seed, ids, table_offset):
    """Writes `table[ids] @ matrix`, with zeros in the table's other rows, and gives the answer."""
    random = np.random.default_rng(seed)
    rows, matrix = (
        random.integers(-9, 9, shape).astype(np.float32)
        for shape in ([len(ids), WIDTH], [WIDTH, 16])
    )
    count = int(ids.max()) + 1
    matrix_offset = max(table_offset + count * WIDTH * 4, 2**32) + 4
    data = path.with_suffix(".data")
    with data.open("wb") as file:
        for row, value in zip(ids, rows, strict=True):
            os.pwrite(file.fileno(), value.tobytes(), table_offset + row * WIDTH * 4)
        os.pwrite(file.fileno(), matrix.tobytes(), matrix_offset)

    def weight(name, shape, offset):
        tensor = TensorProto(name=name, data_type=TensorProto.FLOAT, dims=shape)
        tensor.data_location = TensorProto.EXTERNAL
        tensor.external_data.add(key="location", value=data.name)
        tensor.external_data.add(key="offset", value=str(offset))
        return tensor

    graph = helper.make_graph(
        [
            helper.make_node("Gather", ["table", "ids"], ["rows"]),
            helper.make_node("MatMul", ["rows", "matrix"], ["y"]),
        ],
        "large",
        [helper.make_tensor_value_info("ids", TensorProto.INT64, ids.shape)],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, [len(ids), 16])],
        [
            weight("table", [count, WIDTH], table_offset),
            weight("matrix", matrix.shape, matrix_offset),
        ],
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)]), path)
    return rows @ matrix


@pytest.fixture
def folder(tmp_path):
    """Removed after a failure too."""
    yield tmp_path
    shutil.rmtree(tmp_path)


def check_frozen_and_section(folder, ids, table_offset):
    base, tuned, binary = folder / "base.onnx", folder / "tuned.onnx", folder / "model.inlay"
    before, after = export(base, 0, ids, table_offset), export(tuned, 1, ids, table_offset)
    for flags in ([], ["--updatable=*"]):
        tools.compile_model(base, binary, *flags)
        assert np.array_equal(tools.run(binary, {"ids": ids})[0], before)
    section = sections.make(binary, tuned)
    assert np.array_equal(tools.run(binary, {"ids": ids}, "--section", section)[0], after)


def test_small_tensors_far_into_a_file(folder):
    check_frozen_and_section(folder, np.arange(4), 2**31 - 2 * WIDTH * 4)


@pytest.mark.skipif(
    not os.environ.get("INLAY_LARGE_TESTS"),
    reason="takes 13 GB of memory and 9 GB of disk; set INLAY_LARGE_TESTS=1",
)
def test_tensor_over_4_gib(folder):
    # A row has 4 KiB, so these lie on both sides of 2^31 and of 2^32 bytes.
    check_frozen_and_section(
        folder, np.array([0, 2**19 - 1, 2**19, 2**20 - 1, 2**20, 2**20 + 9]), 0
    )
