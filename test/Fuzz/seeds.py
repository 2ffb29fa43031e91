"""Fills a new folder with what the fuzzers start from: python -m Fuzz.seeds FOLDER.

seeds/NAME  inputs that the fuzzer NAME accepts
bases       the context binaries that sections and sources are for
beside      the files that seeds refer to
"""

import json
import shutil
import sys
import zipfile
from pathlib import Path
from unittest import mock

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from Fuzz import models, tflite_models
from Harness import exports, tools
from Harness.signing import Signer

FUZZERS = [
    "adapter",
    "container",
    "npz",
    "onnx",
    "safetensors",
    "section",
    "signature",
    "tensor",
    "tflite",
]
CONFIGURATION = {"peft_type": "LORA", "r": 2, "lora_alpha": 4}


def write_onnx(folder: Path, beside: Path) -> None:
    exports.classifier(folder / "classifier.onnx", exports.classifier_parameters(0))
    exports.classifier(folder / "folded.onnx", exports.classifier_parameters(0), fold_norm=True)
    models.encoder(models.encoder_parameters(0)).save(folder / "encoder.onnx")
    models.stored_forms(folder / "forms.onnx")
    for build in (
        models.dynamically_quantized,
        models.imaging,
        models.looping,
        models.quantized,
        models.reshaping,
        models.selector,
    ):
        build().save(folder / f"{build.__name__}.onnx")
    external = models.encoder(models.encoder_parameters(1)).save(folder / "external.onnx")
    onnx.save(
        onnx.load(external), external, save_as_external_data=True, location="data", size_threshold=0
    )
    shutil.move(folder / "data", beside)


def write_tflite(folder: Path) -> None:
    for build in (
        tflite_models.control_flow,
        tflite_models.imaging,
        tflite_models.quantized,
        tflite_models.reshaping,
        tflite_models.stored_forms,
    ):
        build().save(folder / f"{build.__name__}.tflite")


def compile_bases(seeds: Path, bases: Path) -> None:
    """Each graph is named after its file, and all of them meet in one context."""

    def build(name: str, sources: dict[str, str], *flags: str) -> None:
        copies = [shutil.copy(seeds / path, bases / graph) for graph, path in sources.items()]
        tools.call("compile", *copies, "-o", bases / f"{name}.inlay", *flags)

    partly = ("--updatable=bn.*", "--updatable=fc.weight")
    build("classifier", {"classifier.onnx": "onnx/classifier.onnx"}, *partly)
    slots = ("--lora=up", "--lora=down", "--lora-rank=2")
    build(
        "encoder", {"encoder.onnx": "onnx/encoder.onnx"}, "--dim=seq=1:3", "--updatable=*", *slots
    )
    build("quantized", {"quantized.onnx": "onnx/quantized.onnx"}, "--updatable=*")
    build("bytes", {"bytes.tflite": "tflite/quantized.tflite"}, "--updatable=*")
    twins = {"first.onnx": "onnx/selector.onnx", "second.onnx": "onnx/selector.onnx"}
    build("selectors", twins, "--dim=past=0:6", "--state=old=new", "--updatable=*")


def chain(first: Path, second: Path) -> bytes:
    """The header's checksum no longer holds, which the fuzzers repair."""
    head = bytearray(first.read_bytes())
    head[28] = 1
    return bytes(head) + bytes(-len(head) % 4096) + second.read_bytes()


def write_sections(folder: Path, bases: Path, seeds: Path) -> None:
    """The bases' own values, and new ones, which a portable section must have prepared."""
    for form, flags in {"prepared": (), "portable": ("--portable",)}.items():
        for base, kind in [
            *((base.stem, "updatable") for base in bases.glob("*.inlay")),
            *(("quantized", "weights"), ("quantized", "quantization"), ("bytes", "quantization")),
        ]:
            output = folder / f"{base}-{kind}-{form}"
            tools.call(
                "section", "get", bases / f"{base}.inlay", "-o", output, "--type", kind, *flags
            )
        for base, source in [
            ("classifier", seeds / "safetensors/classifier"),
            ("encoder", seeds / "safetensors/F32"),
            ("encoder", bases.parent / "beside"),
            ("quantized", bases / "requantized.onnx"),
            ("selectors", bases / "places.npz"),
        ]:
            output = folder / f"{base}-from-{source.stem}-{form}"
            make = ("make", bases / f"{base}.inlay", "--from", source, *flags)
            tools.call("section", *make, "-o", output)
            tools.call("section", *make, "-o", f"{output}-changes", "--changed-only")
        parts = (folder / f"{base}-updatable-{form}" for base in ("bytes", "encoder"))
        (folder / f"chain-{form}").write_bytes(chain(*parts))


def write_checkpoints(folder: Path, beside: Path) -> None:
    tuned = models.encoder_parameters(1)
    for kind in ("F32", "F16", "BF16"):
        exports.save_checkpoint(folder / kind, tuned, kind)
    wrapped = {f"model.{name}": value for name, value in tuned.items()}
    exports.save_checkpoint(folder / "wrapped", wrapped | {"pooler.bias": tuned["up.bias"]})
    old, new = (exports.classifier_parameters(seed) for seed in (0, 1))
    changed = exports.retrained(old, new, "bn.")
    exports.save_checkpoint(
        folder / "classifier", {n: v for n, v in changed.items() if v.size < 50}
    )

    shards = {name: "norm" if "norm" in name else "rest" for name in tuned}
    for shard in set(shards.values()):
        exports.save_checkpoint(beside / shard, {n: tuned[n] for n in tuned if shards[n] == shard})
    (folder / "index").write_text(json.dumps({"metadata": {}, "weight_map": shards}))

    factors = exports.low_rank_factors(tuned, {"up": 2, "down": 2})
    factors["norm.modules_to_save.default.bias"] = tuned["norm.bias"]
    named = {f"base_model.model.{name}": value for name, value in factors.items()}
    shutil.copy(exports.save_checkpoint(beside / "adapter_model.safetensors", named), folder)
    (beside / "adapter_config.json").write_text(json.dumps(CONFIGURATION))


def write_configurations(folder: Path) -> None:
    for name, settings in {
        "plain": {"use_rslora": True, "bias": "all", "init_lora_weights": "gaussian"},
        "patterns": {
            "r": 8,
            "rank_pattern": {"u.+": 2, "^(down|k)": 2},
            "alpha_pattern": {"up": 1},
        },
        "switched_off": {
            "use_dora": False,
            "target_modules": ["up"],
            "loftq_config": {},
            "x": None,
        },
    }.items():
        (folder / name).write_text(json.dumps(CONFIGURATION | settings))


def write_archives(folder: Path) -> None:
    tuned = {name: value for name, value in models.encoder_parameters(1).items() if "up" in name}
    np.savez(folder / "stored.npz", allow_pickle=False, **tuned)
    np.savez_compressed(folder / "deflated.npz", allow_pickle=False, **tuned)
    with mock.patch.object(zipfile, "ZIP64_LIMIT", 0):
        np.savez_compressed(folder / "zip64.npz", allow_pickle=False, **tuned)


def write_tensors(folder: Path) -> None:
    values = np.arange(6).reshape(1, 2, 3)
    for index, array in enumerate(
        [np.asfortranarray(values, ">f8"), values > 2, np.array(1, "f2"), np.zeros((0, 2), "i2")]
    ):
        with (folder / f"{index}.npy").open("wb") as file:
            np.lib.format.write_array(file, array, (1 + index % 3, 0))
    onnx.save_tensor(numpy_helper.from_array(values), str(folder / "raw.pb"))
    for kind in (TensorProto.FLOAT, TensorProto.DOUBLE, TensorProto.INT8, TensorProto.UINT64):
        onnx.save_tensor(helper.make_tensor("", kind, [1, 2], [1, 2]), str(folder / f"{kind}.pb"))


def write_signatures(folder: Path, bases: Path) -> None:
    signer = Signer(bases / "signer.inlay.pub")
    for name, flags in {"hashed": (), "legacy": ("-l",)}.items():
        signer.sign(signer.public, *flags, version=7).rename(folder / name)


def write_all(folder: Path) -> None:
    seeds, bases, beside = (folder / name for name in ("seeds", "bases", "beside"))
    for path in (bases, beside, *(seeds / name for name in FUZZERS)):
        path.mkdir(parents=True)
    write_onnx(seeds / "onnx", beside)
    write_tflite(seeds / "tflite")
    write_checkpoints(seeds / "safetensors", beside)
    write_configurations(seeds / "adapter")
    write_archives(seeds / "npz")
    write_tensors(seeds / "tensor")
    write_signatures(seeds / "signature", bases)
    compile_bases(seeds, bases)
    models.quantized(seed=1).save(bases / "requantized.onnx")
    np.savez(bases / "places.npz", places=np.ones(6, np.float32))
    write_sections(seeds / "section", bases, seeds)
    for file in (*bases.glob("*.inlay"), *seeds.glob("section/*-updatable-*")):
        shutil.copy(file, seeds / "container")
    (seeds / "container/chain").write_bytes(chain(bases / "bytes.inlay", bases / "quantized.inlay"))


if __name__ == "__main__":
    write_all(Path(sys.argv[1]))
