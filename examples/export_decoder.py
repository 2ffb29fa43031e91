"""Exports one step of a Hugging Face language model to ONNX, with its cache going in and out."""

import argparse
from typing import Any

import torch
from transformers import AutoModelForCausalLM, DynamicCache


def flatten(cache: Any) -> list[Any]:
    return [tensor for layer in cache.layers for tensor in (layer.keys, layer.values)]


class Step(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, ids: Any, mask: Any, positions: Any, past: list[Any]) -> list[Any]:
        cache = DynamicCache()
        for layer, pair in enumerate(zip(past[::2], past[1::2], strict=True)):
            cache.update(*pair, layer)
        result = self.model(ids, attention_mask=mask, position_ids=positions, past_key_values=cache)
        return [result.logits, *flatten(result.past_key_values)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a name on the hub, or a folder")
    parser.add_argument("output", help="the .onnx file to write")
    args = parser.parse_args()

    model = AutoModelForCausalLM.from_pretrained(args.model, dtype=torch.float32)
    # The exporter would take sizes of 1 for fixed ones, and equal sizes for one symbol.
    past, seq = 5, 2
    ones = torch.ones(1, past + seq, dtype=torch.int64)
    with torch.no_grad():
        cache = flatten(model(ones[:, :past], use_cache=True).past_key_values)
    names = [f"{index // 2}.{'value' if index % 2 else 'key'}" for index in range(len(cache))]
    torch.onnx.export(
        Step(model).eval(),
        (ones[:, :seq].clone(), ones, torch.arange(past, past + seq)[None], cache),
        args.output,
        input_names=["input_ids", "attention_mask", "position_ids"]
        + [f"past_key_values.{name}" for name in names],
        output_names=["logits"] + [f"present.{name}" for name in names],
        dynamic_shapes=({1: "seq"}, {1: "total"}, {1: "seq"}, [{2: "past"}] * len(cache)),
    )


if __name__ == "__main__":
    main()
