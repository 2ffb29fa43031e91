"""Measures sections: making one for ResNet-50, and applying and holding MiniLM's LoRA adapters."""

import json
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

from Benchmark import models
from Harness import exports, sections, tools

RANK = 8
ADAPTED = ("query", "value")
Rows = list[tuple[str, str]]


def _replace(tensor: onnx.TensorProto, value: np.ndarray) -> None:
    tensor.CopyFrom(numpy_helper.from_array(value.astype(np.float32), tensor.name))


def _retrain(base: Path, path: Path) -> Path:
    """Stands in for fine-tuning: moves every weight by 5% of its spread."""
    model, random = onnx.load(base), np.random.default_rng(0)
    for tensor in model.graph.initializer:
        value = numpy_helper.to_array(tensor)
        if value.dtype == np.float32 and value.size > 1:
            _replace(tensor, value + 0.05 * value.std() * random.standard_normal(value.shape))
    onnx.save(model, path)
    return path


def find_matrices(model: onnx.ModelProto) -> dict[str, onnx.TensorProto]:
    """Those of MiniLM's adapted layers, by their paths."""
    initializers = {tensor.name: tensor for tensor in model.graph.initializer}
    return {
        ".".join(node.name.split("/")[1:-1]): initializers[node.input[1]]
        for node in model.graph.node
        if node.name.endswith(tuple(f"/{layer}/MatMul" for layer in ADAPTED))
    }


def adapt(base: Path, folder: Path, seed: int = 0) -> tuple[Path, Path]:
    """A random adapter's folder, and the model with that adapter merged in."""
    model = onnx.load(base)
    matrices = find_matrices(model)
    weights = {f"{path}.weight": numpy_helper.to_array(m).T for path, m in matrices.items()}
    factors = exports.low_rank_factors(weights, dict.fromkeys(matrices, RANK), seed)
    merged = exports.merged(weights, factors, dict.fromkeys(matrices, 1))
    for path, matrix in matrices.items():
        _replace(matrix, merged[f"{path}.weight"].T)
    onnx.save(model, folder / "merged.onnx")
    adapter = exports.save_adapter(folder / "adapter", factors, r=RANK, lora_alpha=RANK)
    return adapter, folder / "merged.onnx"


def _seconds(action: Callable[[], object], rounds: int) -> float:
    times = []
    for _ in range(rounds):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def _check(binary: Path, section: Path, model: Path, flags: list[str]) -> None:
    feeds, _ = models.random_feeds(model, flags)
    sections.check_becomes(binary, section, exports.Export(model, feeds))


def _making(folder: Path, rounds: int) -> Rows:
    base, binary = models.locate("resnet50"), folder / "resnet50.inlay"
    tuned = _retrain(base, folder / "tuned.onnx")
    compiling = _seconds(lambda: tools.compile_model(base, binary, "--updatable=*"), rounds)
    _check(binary, sections.make(binary, tuned), tuned, [])
    making = _seconds(lambda: sections.make(binary, tuned), rounds)
    return [
        ("Compiling ResNet-50, all weights updatable", f"{compiling:.2f} s"),
        ("Making a section of all its weights", f"{making:.2f} s"),
        ("Making over compiling", f"{making / compiling:.3f}"),
    ]


def _serving(folder: Path) -> Rows:
    base, flags = models.locate("minilm"), models.compile_flags("minilm", [])
    slots = [*(f"--lora=*.{layer}" for layer in ADAPTED), f"--lora-rank={RANK}"]
    binary = tools.compile_model(base, folder / "minilm.inlay", *flags, *slots)
    adapter, merged = adapt(base, folder)
    section = sections.make(binary, adapter)
    _check(binary, section, merged, flags)
    whole = tools.compile_model(base, folder / "whole.inlay", *flags, *slots, "--updatable=*")
    changes = sections.make(whole, adapter, "--changed-only")
    _check(whole, changes, merged, flags)
    changed_bytes = changes.stat().st_size
    section = sections.make(binary, adapter)
    report = json.loads(tools.call("bench-sections", binary, section).stdout)
    return [
        ("MiniLM's binary", f"{binary.stat().st_size / 1e6:.1f} MB"),
        (f"Its adapter of rank {RANK}, as a section", f"{section.stat().st_size / 1e6:.2f} MB"),
        (
            "With `--changed-only`, for a base that is all updatable",
            f"{changed_bytes / 1e6:.2f} MB",
        ),
        ("Applying an opened adapter, the median", f"{report['apply_median_us']:.2f} µs"),
        ("Resident memory, the base alone", f"{report['resident_before_mb']:.1f} MB"),
        (f"With {report['sections_open']} adapters open", f"{report['resident_after_mb']:.1f} MB"),
    ]


def measure(rounds: int) -> Rows:
    """Each section's answers are checked against the oracle before it is timed."""
    with tempfile.TemporaryDirectory() as folder:
        return _making(Path(folder), rounds) + _serving(Path(folder))
