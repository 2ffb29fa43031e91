"""Exports one step of a language model of transformers to ONNX, with its cache going in and out."""

import os
from typing import Any

import torch
from transformers import DynamicCache


def _flatten(cache: Any) -> list[Any]:
    return [tensor for layer in cache.layers for tensor in (layer.keys, layer.values)]


class _Step(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, ids: Any, mask: Any, positions: Any, past: list[Any]) -> list[Any]:
        # Without the configuration, a layer with a sliding window keeps all its keys too. Its
        # cache then grows in place, and can be truncated to any length.
        cache = DynamicCache()
        for layer, pair in enumerate(zip(past[::2], past[1::2], strict=True)):
            cache.update(*pair, layer)
        result = self.model(
            ids, attention_mask=mask, position_ids=positions, past_key_values=cache, use_cache=True
        )
        return [result.logits, *_flatten(result.past_key_values)]


def freeze_rotary_frequencies(model: Any) -> int | None:
    """Some rotary embeddings change their frequencies past a length, which an export cannot follow.

    This keeps those of short texts, and returns the length up to which they are the model's.
    """
    longest = None
    for module in model.modules():
        kind = getattr(module, "rope_type", None)
        if kind == "longrope":
            longest = int(module.config.rope_parameters["original_max_position_embeddings"])
        elif kind == "dynamic":
            longest = int(module.config.max_position_embeddings)
        else:
            continue
        module.rope_type = "default"
    return longest


def export_step(model: Any, path: str | os.PathLike[str]) -> None:
    """The open dimensions are `seq`, `past` and `total`."""
    # The exporter would take sizes of 1 for fixed ones, and equal sizes for one symbol.
    past, seq = 5, 2
    ones = torch.ones(1, past + seq, dtype=torch.int64)
    step = _Step(model).eval()
    with torch.no_grad():
        _, *cache = step(ones[:, :past], ones[:, :past], torch.arange(past)[None], [])
    names = [f"{index // 2}.{'value' if index % 2 else 'key'}" for index in range(len(cache))]
    torch.onnx.export(
        step,
        (ones[:, :seq].clone(), ones, torch.arange(past, past + seq)[None], cache),
        path,
        input_names=["input_ids", "attention_mask", "position_ids"]
        + [f"past_key_values.{name}" for name in names],
        output_names=["logits"] + [f"present.{name}" for name in names],
        dynamic_shapes=({1: "seq"}, {1: "total"}, {1: "seq"}, [{2: "past"}] * len(cache)),
        verbose=False,
    )
