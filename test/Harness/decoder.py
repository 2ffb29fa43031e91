"""A small Llama, with its key-value cache as inputs and outputs, named as Hugging Face does."""

from pathlib import Path

import numpy as np

from Harness import oracle
from Harness.exports import Parameters
from Harness.graph import Graph
from Harness.layers import ACTIVATIONS, rms_norm, split_heads
from Harness.tensors import Array, Feeds

WORDS, LAYERS, HEADS, KEY_HEADS, SIZE, HIDDEN = 50, 2, 4, 2, 16, 40
WIDTH = HEADS * SIZE
CACHES = [f"{layer}.{part}" for layer in range(LAYERS) for part in ("key", "value")]
STATE = "--state=past_key_values.*=present.*"


def parameters(seed: int) -> Parameters:
    shapes = {"embed_tokens": (WORDS, WIDTH), "lm_head": (WORDS, WIDTH)}
    for layer in range(LAYERS):
        sizes = dict.fromkeys("qo", (WIDTH, WIDTH)) | dict.fromkeys("kv", (KEY_HEADS * SIZE, WIDTH))
        sizes |= {"up": (HIDDEN, WIDTH), "down": (WIDTH, HIDDEN)}
        shapes |= {f"layers.{layer}.{name}_proj": shape for name, shape in sizes.items()}
    random = np.random.default_rng(seed)
    return {
        f"{module}.weight": (random.standard_normal(shape) / shape[1] ** 0.5).astype(np.float32)
        for module, shape in shapes.items()
    }


def export(path: Path, weights: Parameters, batch: int | str = 1) -> Path:
    """Its symbolic dimensions are `seq`, `past`, and `total` for their sum."""
    g = Graph()
    ids, mask, positions = (
        g.input(batch, length, dtype=np.int64, name=name)
        for name, length in (
            ("input_ids", "seq"),
            ("attention_mask", "total"),
            ("position_ids", "seq"),
        )
    )
    past = {c: g.input(batch, KEY_HEADS, "past", SIZE, name=f"past_key_values.{c}") for c in CACHES}
    present = {}

    def take(module: str) -> str:
        return g.constant(weights[f"{module}.weight"], name=f"{module}.weight")

    def linear(x: str, module: str) -> str:
        return g.op("MatMul", x, g.op("Transpose", take(module)))

    def heads(x: str, module: str, count: int) -> str:
        return split_heads(g, linear(x, module), count, SIZE, [0, 2, 1, 3])

    column = g.op("Unsqueeze", positions, g.constant([1, 3]))
    angles = g.op("Mul", g.op("Cast", column, to=1), g.constant(0.5 ** np.arange(SIZE // 2)))
    cos, sin = (g.op(name, g.op("Concat", angles, angles, axis=-1)) for name in ("Cos", "Sin"))

    def rotate(x: str) -> str:
        first, second = g.ops("Split", 2, x, axis=-1, num_outputs=2)
        turned = g.op("Concat", g.op("Neg", second), first, axis=-1)
        return g.op("Add", g.op("Mul", x, cos), g.op("Mul", turned, sin))

    def remember(new: str, cache: str) -> str:
        """All keys or values so far, repeated for each head of their group."""
        present[cache] = g.op("Concat", past[cache], new, axis=2)
        grouped = g.op("Unsqueeze", present[cache], g.constant([2]))
        repeated = g.op("Expand", grouped, g.constant([1, 1, HEADS // KEY_HEADS, 1, 1]))
        return g.op("Reshape", repeated, g.constant([0, HEADS, -1, SIZE]))

    total = g.op("Gather", g.op("Shape", mask), g.constant(1))
    is_earlier = g.op("LessOrEqual", g.op("Range", g.constant(0), total, g.constant(1)), column)
    is_seen = g.op(
        "And", is_earlier, g.op("Unsqueeze", g.op("Cast", mask, to=9), g.constant([1, 2]))
    )
    bias = g.op("Where", is_seen, g.constant(0.0), g.constant(-1e30))

    x = g.op("Gather", take("embed_tokens"), ids, name="embedding")
    for layer in range(LAYERS):
        module, normal = f"layers.{layer}", rms_norm(g, x, WIDTH)
        query = rotate(heads(normal, f"{module}.q_proj", HEADS))
        keys = remember(rotate(heads(normal, f"{module}.k_proj", KEY_HEADS)), f"{layer}.key")
        values = remember(heads(normal, f"{module}.v_proj", KEY_HEADS), f"{layer}.value")
        scores = g.op("MatMul", query, g.op("Transpose", keys, perm=[0, 1, 3, 2]))
        scores = g.op("Add", g.op("Mul", scores, g.constant(SIZE**-0.5)), bias)
        mixed = g.op(
            "Transpose", g.op("MatMul", g.op("Softmax", scores), values), perm=[0, 2, 1, 3]
        )
        mixed = g.op("Reshape", mixed, g.constant([0, -1, WIDTH]))
        x = g.op("Add", x, linear(mixed, f"{module}.o_proj"))
        hidden = ACTIVATIONS["silu"](g, linear(rms_norm(g, x, WIDTH), f"{module}.up_proj"))
        x = g.op("Add", x, linear(hidden, f"{module}.down_proj"))
    g.named_output(linear(rms_norm(g, x, WIDTH), "lm_head"), "logits")
    for cache in CACHES:
        g.named_output(present[cache], f"present.{cache}")
    return g.save(path)


def step(ids: list[int], past: int) -> Feeds:
    """The inputs that are not the cache, for `ids` after `past` tokens."""
    return {
        "input_ids": np.array([ids], np.int64),
        "attention_mask": np.ones((1, past + len(ids)), np.int64),
        "position_ids": np.arange(past, past + len(ids))[None],
    }


def zero_caches(length: int) -> Feeds:
    zeros = np.zeros((1, KEY_HEADS, length, SIZE), np.float32)
    return {f"past_key_values.{cache}": zeros for cache in CACHES}


def logits(model: Path, ids: list[int]) -> Array:
    """The oracle's, for the whole text at once and so with no cache."""
    return oracle.evaluate(model, step(ids, 0) | zero_caches(0))[0]


def continuation(model: Path, prompt: list[int], count: int) -> list[int]:
    text = list(prompt)
    for _ in range(count):
        text.append(int(logits(model, text)[0, -1].argmax()))
    return text[len(prompt) :]
