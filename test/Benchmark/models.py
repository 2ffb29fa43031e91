"""The benchmark's models: public networks, exported once and kept in a cache, and their inputs."""

import argparse
import contextlib
import os
import runpy
import shutil
import sys
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import onnx
from ai_edge_litert.interpreter import Interpreter

from Harness.tensors import Feeds, random_array
from Harness.tools import ROOT

IMAGE = (1, 3, 224, 224)
SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"


def load_language_model(name: str) -> Any:
    import torch
    import transformers

    return transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)


def _export(module: Any, shape: Sequence[int], path: Path) -> None:
    import torch

    torch.onnx.export(module.eval(), (torch.zeros(shape),), path, dynamo=True, verbose=False)


def _trained_classifier(name: str, path: Path) -> None:
    import timm

    _export(timm.create_model(name, pretrained=True), IMAGE, path)


def _seeded_classifier(name: str, path: Path) -> None:
    import timm
    import torch

    torch.manual_seed(0)
    module = timm.create_model(name)
    # Without fitted statistics the activations fade to nothing, and any answer would look right.
    torch.optim.swa_utils.update_bn([torch.randn(8, *IMAGE[1:])], module)
    _export(module, IMAGE, path)


def _minilm(file: str, path: Path) -> None:
    import huggingface_hub

    source = huggingface_hub.hf_hub_download("Xenova/all-MiniLM-L6-v2", f"onnx/{file}")
    shutil.copyfile(source, path)


def _quantized(model: str, path: Path) -> None:
    """Weights of seven bits, with which the peers' sums are exact too."""
    from onnxruntime import quantization

    source = locate(model)
    batches = iter([random_feeds(source, [])[0]])
    reader = SimpleNamespace(get_next=lambda: next(batches, None))
    quantization.quantize_static(
        source,
        path,
        reader,
        per_channel=True,
        reduce_range=True,
        activation_type=quantization.QuantType.QUInt8,
    )


def _smollm2(path: Path) -> None:
    # By its path, since these races need no wheel.
    exporter = runpy.run_path(str(ROOT / "python/inlay/llm/_torch_export.py"))
    exporter["export_step"](load_language_model(SMOLLM2), path)


def _vit(path: Path) -> None:
    import transformers

    name = "google/vit-base-patch16-224"
    _export(transformers.ViTForImageClassification.from_pretrained(name), IMAGE, path)


def _whisper_encoder(path: Path) -> None:
    import transformers

    whisper = transformers.WhisperModel.from_pretrained("openai/whisper-tiny")
    _export(whisper.get_encoder(), (1, 80, 3000), path)


EXPORTERS: dict[str, Callable[[Path], None]] = {
    "resnet18": partial(_trained_classifier, "resnet18.a1_in1k"),
    "resnet50": partial(_trained_classifier, "resnet50.a1_in1k"),
    "mobilenet_v2": partial(_seeded_classifier, "mobilenetv2_100"),
    "minilm": partial(_minilm, "model.onnx"),
    "vit_base": _vit,
    "whisper_encoder": _whisper_encoder,
    "smollm2_decode": _smollm2,
    "resnet50_int8": partial(_quantized, "resnet50"),
    "minilm_int8": partial(_minilm, "model_quantized.onnx"),
}
# Defaults for the models' symbolic dimensions.
SENTENCE = {"batch_size": "1", "sequence_length": "128"}
DIMENSIONS = {
    "minilm": SENTENCE,
    "minilm_int8": SENTENCE,
    "smollm2_decode": {"seq": "1", "past": "128", "total": "129"},
}


def make_once(name: str, make: Callable[[Path], None]) -> Path:
    """A folder of the cache. If it is missing, `make` fills it."""
    cache = Path(os.environ["INLAY_BENCHMARK_CACHE"])
    if not (cache / name).exists():
        print(f"Making {cache / name}", file=sys.stderr)
        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache) as scratch:
            folder = Path(scratch) / name
            folder.mkdir()
            with contextlib.redirect_stdout(sys.stderr):
                make(folder)
            folder.rename(cache / name)
    return cache / name


def locate(model: str) -> Path:
    """The file of a path or of a name in EXPORTERS, which is exported if the cache lacks it."""
    if model not in EXPORTERS:
        return Path(model)
    file = f"{model}.onnx"
    return make_once(model, lambda folder: EXPORTERS[model](folder / file)) / file


def _bindings(flags: Sequence[str], flag: str) -> dict[str, str]:
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument(flag, dest="bindings", action="append", default=[])
    pairs = (text.rpartition("=") for text in parser.parse_known_args(flags)[0].bindings)
    return {name: value for name, _, value in pairs}


def compile_flags(model: str, given: Sequence[str]) -> list[str]:
    """The given flags, after the defaults that they do not override."""
    bound = _bindings(given, "--dim")
    defaults = DIMENSIONS.get(model, {}).items()
    return [*(f"--dim={name}={size}" for name, size in defaults if name not in bound), *given]


def is_quantized(path: Path) -> bool:
    if path.suffix == ".tflite":
        return any(t["quantization"][0] for t in Interpreter(str(path)).get_tensor_details())
    nodes = onnx.load(path, load_external_data=False).graph.node
    return any("QuantizeLinear" in node.op_type or "QLinear" in node.op_type for node in nodes)


def _tflite_feeds(path: Path, flags: Sequence[str]) -> Feeds:
    random, given, feeds = np.random.default_rng(0), _shapes(flags), {}
    for entry in Interpreter(str(path)).get_input_details():
        dtype, within = np.dtype(entry["dtype"]), None
        if dtype.kind != "f":
            within = (np.iinfo(dtype).min, np.iinfo(dtype).max) if dtype.itemsize == 1 else (0, 2)
        shape = given.get(entry["name"], entry["shape"])
        feeds[entry["name"]] = random_array(random, shape, dtype, within)
    return feeds


def _shapes(flags: Sequence[str]) -> dict[str, list[int]]:
    return {
        name: [int(size.split(":")[-1]) for size in text.split("x") if size]
        for name, text in _bindings(flags, "--shape").items()
    }


def random_feeds(path: Path, flags: Sequence[str]) -> tuple[Feeds, dict[str, int]]:
    """Inputs of the largest shapes that the flags allow, and the symbols' values in them."""
    if path.suffix == ".tflite":
        return _tflite_feeds(path, flags), {}
    graph = onnx.load(path, load_external_data=False).graph
    weights = {tensor.name for tensor in graph.initializer}
    inputs = {v.name: v.type.tensor_type for v in graph.input if v.name not in weights}
    symbols = {name: int(size.split(":")[-1]) for name, size in _bindings(flags, "--dim").items()}
    shapes = _shapes(flags)
    for name, shape in shapes.items():
        named = zip(inputs[name].shape.dim, shape, strict=False)
        symbols |= {dim.dim_param: size for dim, size in named if dim.dim_param}

    random = np.random.default_rng(0)
    feeds = {}
    for name, tensor in inputs.items():
        declared = [symbols.get(dim.dim_param, dim.dim_value) for dim in tensor.shape.dim]
        dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
        # Zero and one are valid as token ids, as token types and as a mask.
        within = None if dtype.kind == "f" else (0, 2)
        feeds[name] = random_array(random, shapes.get(name, declared), dtype, within)
    return feeds, symbols
