"""Small models with PyTorch's parameter names, as its exporters, checkpoints and PEFT save them."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from Harness.graph import Graph
from Harness.layers import attention
from Harness.tensors import Array, Feeds

Parameters = dict[str, Array]
# How a linear layer is exported. All but the last two hide the matrix's name.
STYLES = ["node_names", "metadata", "gemm", "transposed"]
WIDTH, HIDDEN, LAYERS = 32, 40, 2


def _draw(seed: int, shapes: dict[str, tuple[int, ...]]) -> Parameters:
    random = np.random.default_rng(seed)
    return {
        name: np.asarray(
            random.uniform(0.5, 1.5, shape)
            if name.endswith("running_var")
            else random.standard_normal(shape) / np.prod(shape[1:]) ** 0.5,
            np.float32,
        )
        for name, shape in shapes.items()
    }


def classifier_parameters(seed: int) -> Parameters:
    shapes: dict[str, tuple[int, ...]] = {"conv.weight": (20, 3, 3, 3)}
    shapes |= {f"bn.{role}": (20,) for role in ("weight", "bias", "running_mean", "running_var")}
    return _draw(seed, shapes | {"fc.weight": (7, 20), "fc.bias": (7,)})


def encoder_parameters(seed: int) -> Parameters:
    shapes: dict[str, tuple[int, ...]] = {"words.weight": (50, WIDTH)}
    linears = {"head": (1, WIDTH)}
    for layer in range(LAYERS):
        path = f"layers.{layer}"
        linears |= {f"{path}.{name}": (WIDTH, WIDTH) for name in ("query", "key", "value")}
        linears |= {f"{path}.up": (HIDDEN, WIDTH), f"{path}.down": (WIDTH, HIDDEN)}
        shapes |= {f"{path}.norm.weight": (WIDTH,), f"{path}.norm.bias": (WIDTH,)}
    for path, shape in linears.items():
        shapes |= {f"{path}.weight": shape, f"{path}.bias": shape[:1]}
    return _draw(seed, shapes)


def retrained(base: Parameters, other: Parameters, part: str) -> Parameters:
    """`base`, with the values of `other` for the names that contain `part`."""
    return {name: other[name] if part in name else value for name, value in base.items()}


@dataclass(frozen=True)
class Export:
    path: Path
    feeds: Feeds


def classifier(
    path: Path, parameters: Parameters, fold_norm: bool = False, activation: str = "Relu"
) -> Export:
    g = Graph()

    def take(module: str, *roles: str) -> list[str]:
        return [g.constant(parameters[f"{module}.{r}"], name=f"{module}.{r}") for r in roles]

    x = g.input(2, 3, 9, 8, name="image")
    if fold_norm:
        scale = parameters["bn.weight"] / np.sqrt(parameters["bn.running_var"] + np.float32(1e-5))
        shift = parameters["bn.bias"] - parameters["bn.running_mean"] * scale
        weight = parameters["conv.weight"] * scale[:, None, None, None]
        folded = g.constant(weight, name="onnx::Conv_7"), g.constant(shift, name="onnx::Conv_8")
        x = g.op("Conv", x, *folded, name="/conv/Conv")
    else:
        x = g.op("Conv", x, *take("conv", "weight"), name="/conv/Conv")
        statistics = take("bn", "weight", "bias", "running_mean", "running_var")
        x = g.op("BatchNormalization", x, *statistics, name="/bn/BatchNormalization")
    x = g.op("Flatten", g.op("GlobalAveragePool", g.op(activation, x)))
    g.emit("Gemm", x, *take("fc", "weight", "bias"), transB=1, name="/fc/Gemm")
    return Export(g.save(path), g.feeds())


def encoder(path: Path, parameters: Parameters, style: str = STYLES[0]) -> Export:
    """Under the wrapper module `model`, with the symbolic dimension `seq`."""
    g = Graph()

    def take(name: str) -> str:
        return g.constant(parameters[name], name=f"model.{name}")

    def linear(x: str, module: str) -> str:
        name, bias = f"{module}.weight", take(f"{module}.bias")
        if style == "gemm":
            rows = g.op("Flatten", x, axis=2)
            return g.op(
                "Unsqueeze", g.op("Gemm", rows, take(name), bias, transB=1), g.constant([0])
            )
        if style == "transposed":
            return g.op("Add", g.op("MatMul", x, g.op("Transpose", take(name))), bias)
        scopes = str(["", "model", f"model.{module}", "linear"])
        place: dict[str, Any] = {"metadata": {"pkg.torch.onnx.name_scopes": scopes}}
        if style == "node_names":
            place = {"name": "/model/" + "/".join(module.rsplit(".", 1)) + "/MatMul"}
        return g.op("Add", g.op("MatMul", x, g.constant(parameters[name].T), **place), bias)

    ids = g.input(1, "seq", dtype=np.int64, within=(0, 50), name="ids")
    x = g.op("Gather", take("words.weight"), ids)
    for layer in (f"layers.{number}" for number in range(LAYERS)):
        query, key, value = (linear(x, f"{layer}.{name}") for name in ("query", "key", "value"))
        x = g.op("Add", attention(g, query, key, value, 2, WIDTH // 2), x)
        x = g.op("Add", linear(g.op("Relu", linear(x, f"{layer}.up")), f"{layer}.down"), x)
        x = g.op("LayerNormalization", x, take(f"{layer}.norm.weight"), take(f"{layer}.norm.bias"))
    g.output(x, linear(x, "head"))
    return Export(g.save(path), g.feeds({"seq": 11}))


def round_to(value: Array, kind: str) -> Array:
    """The nearest F32, F16 or BF16 numbers, as float32."""
    if kind == "BF16":
        bits = value.view(np.uint32)
        return np.asarray((bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000).view(np.float32)
    return value.astype(np.float16).astype(np.float32) if kind == "F16" else value


def save_checkpoint(path: Path, parameters: Parameters, kind: str = "F32") -> Path:
    """Writes a .safetensors file."""
    header, data = {}, b""
    for name, value in parameters.items():
        stored = value.astype(np.float16) if kind == "F16" else value
        if kind == "BF16":
            stored = (round_to(value, kind).view(np.uint32) >> 16).astype(np.uint16)
        offsets = [len(data), len(data) + stored.nbytes]
        header[name] = {"dtype": kind, "shape": value.shape, "data_offsets": offsets}
        data += stored.tobytes()
    text = json.dumps(header).encode()
    path.write_bytes(len(text).to_bytes(8, "little") + text + data)
    return path


def low_rank_factors(base: Parameters, ranks: dict[str, int], seed: int = 0) -> Parameters:
    """PEFT's lora_A and lora_B for each of the modules."""
    shapes: dict[str, tuple[int, ...]] = {}
    for module, rank in ranks.items():
        results, features = base[f"{module}.weight"].shape
        shapes[f"{module}.lora_A.weight"] = (rank, features)
        shapes[f"{module}.lora_B.weight"] = (results, rank)
    return {name: value / 2 for name, value in _draw(seed, shapes).items()}


def merged(base: Parameters, factors: Parameters, scales: dict[str, float]) -> Parameters:
    result = dict(base)
    for module, scale in scales.items():
        change = factors[f"{module}.lora_B.weight"] @ factors[f"{module}.lora_A.weight"]
        result[f"{module}.weight"] = base[f"{module}.weight"] + np.float32(scale) * change
    return result


def save_adapter(folder: Path, tensors: Parameters, **settings: Any) -> Path:
    folder.mkdir()
    (folder / "adapter_config.json").write_text(json.dumps({"peft_type": "LORA"} | settings))
    named = {f"base_model.model.{name}": value for name, value in tensors.items()}
    save_checkpoint(folder / "adapter_model.safetensors", named)
    return folder
