"""A small decoder with cross-attention, whose two passes are merged as Optimum merges them."""

from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from Harness import oracle
from Harness.graph import Graph
from Harness.tensors import Array, Feeds

WORDS, HEADS, SIZE = 300, 2, 16
WIDTH = HEADS * SIZE
CACHES = [f"{side}.{part}" for side in ("encoder", "decoder") for part in ("key", "value")]
STATE = "--state=past.*=present.*"


def export(path: Path, dtype: DTypeLike = np.float32, seed: int = 0) -> Path:
    """Its symbols are `batch`, `seq` and `past`, and `source` and `kept` for the encoder."""
    g = Graph(seed)
    ids = g.input("batch", "seq", dtype=np.int64, name="ids")
    encoded = g.input("batch", "source", WIDTH, dtype=dtype, name="encoded")
    use_cache = g.input(1, dtype=np.bool_, name="use_cache_branch")
    past = {
        cache: g.input(
            *("batch", HEADS, "past" if "decoder" in cache else "kept", SIZE),
            dtype=dtype,
            name=f"past.{cache}",
        )
        for cache in CACHES
    }
    shapes = dict.fromkeys([*CACHES, "encoder.query", "decoder.query"], (WIDTH, WIDTH))
    shapes |= {"embed": (WORDS, WIDTH), "head": (WIDTH, WORDS)}
    weights = {
        name: g.constant(g.random.standard_normal(shape) / WIDTH**0.5, dtype, name)
        for name, shape in shapes.items()
    }

    def heads(x: str, weight: str) -> str:
        split = g.op("Reshape", g.op("MatMul", x, weights[weight]), g.constant([0, 0, HEADS, SIZE]))
        return g.op("Transpose", split, perm=[0, 2, 1, 3])

    def decode(is_cached: bool) -> list[str]:
        x, present = g.op("Gather", weights["embed"], ids, name=f"embed{int(is_cached)}"), {}
        for side in ("decoder", "encoder"):
            seen = []
            for cache in (f"{side}.key", f"{side}.value"):
                if side == "encoder" and is_cached:
                    seen.append(past[cache])
                    present[cache] = g.constant(np.zeros((0, HEADS, 1, SIZE)), dtype)
                    continue
                new = heads(x if side == "decoder" else encoded, cache)
                present[cache] = g.op("Concat", past[cache], new, axis=2) if is_cached else new
                seen.append(present[cache])
            keys = g.op("Transpose", seen[0], perm=[0, 1, 3, 2])
            shares = g.op("Softmax", g.op("MatMul", heads(x, f"{side}.query"), keys))
            mixed = g.op("Transpose", g.op("MatMul", shares, seen[1]), perm=[0, 2, 1, 3])
            x = g.op("Add", x, g.op("Reshape", mixed, g.constant([0, 0, WIDTH])))
        return [g.op("MatMul", x, weights["head"]), *(present[cache] for cache in CACHES)]

    results = g.ops(
        *("If", 1 + len(CACHES), use_cache),
        name="merged",
        then_branch=g.body(lambda: decode(True)),
        else_branch=g.body(lambda: decode(False)),
    )
    for result, name in zip(results, ["logits", *(f"present.{c}" for c in CACHES)], strict=True):
        g.named_output(result, name)
    return g.save(path)


class Oracle:
    """Decodes as Optimum does: it passes each cache back, unless that is empty."""

    def __init__(self, model: Path, encoded: Array) -> None:
        self.model, self.encoded = model, encoded
        empty = np.zeros((len(encoded), HEADS, 0, SIZE), encoded.dtype)
        self.caches = dict.fromkeys((f"past.{cache}" for cache in CACHES), empty)

    def step(self, ids: Array) -> Feeds:
        """The inputs that are not the cache."""
        is_cached = self.caches["past.decoder.key"].size > 0
        return {"ids": ids, "encoded": self.encoded, "use_cache_branch": np.array([is_cached])}

    def run(self, ids: Array) -> list[Array]:
        outputs = oracle.evaluate(self.model, self.step(ids) | self.caches)
        self.caches |= {n: v for n, v in zip(self.caches, outputs[1:], strict=True) if v.size}
        return outputs
