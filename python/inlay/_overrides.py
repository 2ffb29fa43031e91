"""Finds out whether ONNX Runtime's own SessionOptions replace any of a model's weights.

That class has no way to ask, and to miss a replacement would give a wrong answer. So its library
runs a small model with those options, whose weights have the same names.
"""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from ._options import PROVIDER, SessionOptions, refuse_option


def _varint(number: int) -> bytes:
    low, high = number & 0x7F, number >> 7
    return bytes([low | 0x80]) + _varint(high) if high else bytes([low])


def _message(*fields: tuple[int, int | bytes]) -> bytes:
    """Protobuf's encoding. The numbers below are those of onnx.proto."""
    return b"".join(
        _varint(number << 3) + _varint(value)
        if isinstance(value, int)
        else _varint(number << 3 | 2) + _varint(len(value)) + value
        for number, value in fields
    )


def _make_probe(names: Sequence[bytes], source: bytes, result: bytes) -> bytes:
    """Joins an input, which keeps the node from being folded, and a number for each name."""
    floats = _message((1, _message((1, 1))))
    axis = _message((1, b"axis"), (3, 0), (20, 2))
    node = _message(*((1, n) for n in [source, *names]), (2, result), (4, b"Concat"), (5, axis))
    weights = [
        (5, _message((1, 1), (2, 1), (8, name), (9, np.float32(-7777.5 - i).tobytes())))
        for i, name in enumerate(names)
    ]
    values = [(11, _message((1, source), (2, floats))), (12, _message((1, result), (2, floats)))]
    graph = _message((1, node), (2, b"probe"), *weights, *values)
    return _message((1, 8), (7, graph), (8, _message((2, 13))))


def refuse_overrides(options: Any, initializers: Sequence[str]) -> None:
    library = sys.modules.get("onnxruntime")
    names = [name.encode(errors="surrogateescape") for name in initializers if name]
    # A program may have put this package in that library's place.
    if library is None or isinstance(options, SessionOptions):
        return
    if not names or not isinstance(options, library.SessionOptions):
        return
    source = "x" * (max(map(len, names)) + 1)
    probe = _make_probe(names, source.encode(), source.encode() + b"y")
    # Otherwise the probe would write its own files there.
    kept = options.optimized_model_filepath, options.enable_profiling
    options.optimized_model_filepath, options.enable_profiling = "", False
    try:
        session = library.InferenceSession(probe, options, providers=[PROVIDER])
        (joined,) = session.run(None, {source: np.zeros(0, np.float32)})
        is_intact = np.array_equal(joined, -7777.5 - np.arange(len(names)))
    except Exception:  # That library's exceptions have no base of their own.
        is_intact = False
    finally:
        options.optimized_model_filepath, options.enable_profiling = kept
    if not is_intact:
        refuse_option(
            "add_initializer or add_external_initializers", "give new weights as a section"
        )
