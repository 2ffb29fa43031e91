"""Language models at 4 bits: each engine's size, its divergence from f32, and its speed."""

import hashlib
import statistics
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from Benchmark import models
from Benchmark.engines import WrongAnswerError, call_in_new_process
from Benchmark.language_engines import CONTEXT, ENGINES, PIECE, Feed
from Harness.tensors import Array
from Harness.tools import ROOT

# The tokens that are cached before each piece of a prompt. Decoding follows that piece.
DEPTHS = (0, CONTEXT - 2 * PIECE)
JOBS = [
    f"{job} at {depth + more}"
    for depth in DEPTHS
    for job, more in (("Prefill", 0), ("Decode", PIECE))
]
DECODED, PROMPT = 24, 256
# Four bits give about a tenth of this, and a wrong answer several times as much.
MOST_DIVERGENCE = 1.0


class Result(NamedTuple):
    megabytes: float
    divergence: float
    rates: list[float]


def _predict(engine: str, folder: Path, tokens: list[int]) -> Array:
    feed = ENGINES[engine].settings[0](folder, 2)
    rows = [feed(tokens[:PROMPT], 0)]
    return np.array(rows + [feed(tokens[: at + 1], at) for at in range(PROMPT, len(tokens))])


def _measure_divergence(actual: Array, expected: Array) -> float:
    import torch

    ours, right = (torch.from_numpy(logits).log_softmax(-1) for logits in (actual, expected))
    return float(torch.nn.functional.kl_div(ours, right, reduction="batchmean", log_target=True))


def _rate(feed: Feed, tokens: list[int], kept: int) -> float:
    start = time.perf_counter()
    feed(tokens, kept)
    return (len(tokens) - kept) / (time.perf_counter() - start)


def _time(engine: str, setting: int, folder: Path, threads: int) -> list[float]:
    feed, random = ENGINES[engine].settings[setting](folder, threads), np.random.default_rng(0)
    tokens: list[int] = []
    rates = []

    def draw(count: int) -> list[int]:
        return list(map(int, random.integers(100, 10_000, count)))

    for depth in DEPTHS:
        if kept := min(len(tokens), depth):
            feed(tokens := tokens + draw(depth - kept), kept)
        prompts = [tokens + draw(PIECE) for _ in range(2)]
        rates.append(max(_rate(feed, prompt, depth) for prompt in prompts))
        tokens = prompts[-1] + draw(DECODED)
        lengths = range(depth + PIECE, len(tokens))
        rates.append(statistics.median(_rate(feed, tokens[: at + 1], at) for at in lengths))
    return rates


def _save_checkpoint(model: str, folder: Path) -> None:
    import huggingface_hub

    files = ["*.json", "*.safetensors", "*.txt", "*.model", "*.jinja"]
    huggingface_hub.snapshot_download(model, local_dir=folder, allow_patterns=files)


def measure(model: str, threads: int, rounds: int) -> dict[str, Result]:
    """`model` is a name on the hub or a folder. The rates are medians over the rounds."""
    import torch
    import transformers

    stem = f"{Path(model).name}-{hashlib.sha256(model.encode()).hexdigest()[:8]}"
    checkpoint = Path(model)
    if not checkpoint.is_dir():
        checkpoint = models.make_once(stem, partial(_save_checkpoint, model))
    text = " ".join((ROOT / "docs/getting-started.md").read_text().split())
    tokens = transformers.AutoTokenizer.from_pretrained(checkpoint).encode(text)[: 2 * PIECE]
    with torch.no_grad():
        module = models.load_language_model(str(checkpoint))
        expected = module(torch.tensor([tokens])).logits[0, PROMPT - 1 :].numpy()
    del module

    with tempfile.TemporaryDirectory() as scratch:
        ENGINES["Inlay"].make(checkpoint, Path(scratch, "inlay"))
        folders = {"Inlay": Path(scratch, "inlay")} | {
            name: models.make_once(f"{stem} for {name}", partial(engine.make, checkpoint))
            for name, engine in ENGINES.items()
            if name != "Inlay"
        }
        divergences = {
            name: _measure_divergence(call_in_new_process(_predict, name, folder, tokens), expected)
            for name, folder in folders.items()
        }
        if not divergences["Inlay"] <= MOST_DIVERGENCE:
            raise WrongAnswerError(f"Inlay has a divergence of {divergences['Inlay']:.2g}")
        turns: dict[str, list[Array]] = {name: [] for name in ENGINES}
        for first in range(rounds):
            for name in np.roll(list(ENGINES), -first):
                print(f"Timing {name}", file=sys.stderr)
                rates = [
                    call_in_new_process(_time, name, setting, folders[name], threads)
                    for setting in range(len(ENGINES[name].settings))
                ]
                turns[name].append(np.max(rates, axis=0))
        return {
            name: Result(
                sum(file.stat().st_size for file in folders[name].glob(engine.weights)) / 1e6,
                divergences[name],
                list(np.median(turns[name], axis=0)),
            )
            for name, engine in ENGINES.items()
        }
