"""Builds nodes of ONNX Runtime's own operators, and compares their import with its kernels."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from Harness import oracle, tools
from Harness.graph import Graph
from Harness.tensors import Array, Feeds, differences

# Both are open, so that no importer may assume a size. The runs take 1, a few, and over a vector.
OPEN = ["--dim=batch=1:3", "--dim=seq=1:20"]
SIZES = [{"batch": 1, "seq": 1}, {"batch": 3, "seq": 5}, {"batch": 2, "seq": 19}]


def ops(g: Graph, operator: str, results: int, *operands: str, **attributes: Any) -> list[str]:
    return g.ops(operator, results, *operands, domain="com.microsoft", **attributes)


def op(g: Graph, operator: str, *operands: str, **attributes: Any) -> str:
    return ops(g, operator, 1, *operands, **attributes)[0]


def emit(g: Graph, operator: str, *operands: str, results: int = 1, **attributes: Any) -> None:
    g.output(*ops(g, operator, results, *operands, **attributes))


def integers(g: Graph, dtype: Any, *shape: int, within: tuple[int, int] | None = None) -> str:
    """An initializer of random integers, by default from the whole range of their type."""
    low, high = within or (np.iinfo(dtype).min, np.iinfo(dtype).max + 1)
    return g.constant(g.random.integers(low, high, shape).astype(dtype))


def byte_matrix(g: Graph, dtype: Any, *shape: int) -> str:
    """Without VNNI, ONNX Runtime's own operators saturate on signed weights past 64."""
    return integers(g, dtype, *shape, within=(-64, 64) if dtype == np.int8 else None)


def scales(g: Graph, *shape: int, around: float = 0.02) -> str:
    return g.constant(g.random.uniform(around / 2, around * 2, shape))


def pack(codes: Array, bits: int) -> Array:
    """Along the last axis, from the low bits up. Zeros fill the last byte."""
    each = 8 // bits
    padded = np.pad(codes, [(0, 0)] * (codes.ndim - 1) + [(0, -codes.shape[-1] % each)])
    fields = padded.reshape(*codes.shape[:-1], -1, each) << np.arange(0, 8, bits)
    return np.asarray(fields.sum(-1), np.uint8)


def compare(
    g: Graph,
    folder: Path,
    runs: Sequence[Feeds] | None = None,
    flags: Sequence[str] | None = None,
    tolerance: float = 2e-5,
    reference: Callable[[Path, Feeds], list[Array]] = oracle.evaluate,
) -> Path:
    """Requires the reference's outputs for each run, and returns the binary."""
    model = g.save(folder / "model.onnx")
    if flags is None:
        flags = [flag for flag in OPEN if flag.split("=")[1] in g.symbols()]
    binary = tools.compile_model(model, folder / "model.inlay", "--verify-each", *flags)
    for feeds in runs or [g.feeds(sizes) for sizes in (SIZES if g.symbols() else [{}])]:
        found = differences(
            tools.run(binary, feeds), reference(model, feeds), tolerance, g.labels()
        )
        assert not found, "\n".join(found)
    return binary


def run_error(binary: Path, feeds: Feeds, *flags: object) -> str:
    inputs = tools.save_inputs(feeds, binary.parent)
    flags += ("--output-dir", binary.parent / "failed")
    return tools.call("run", binary, *inputs, *flags, status=1).stderr
