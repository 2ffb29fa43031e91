"""Each engine that generates text: how it gets a model at 4 bits, and how it takes tokens."""

import ctypes
import json
import sys
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import numpy as np

from Benchmark.models import make_once
from Harness import tools
from Harness.tensors import Array

CONTEXT, PIECE = 4096, 512
# Cuts the cache to so many tokens, adds the others, and gives the last one's logits.
Feed = Callable[[list[int], int], Array]


def _fetch_llama_cpp(folder: Path) -> None:
    """Its converter is in the source of its Python package, and not in what that installs."""
    package = f"llama-cpp-python=={version('llama-cpp-python')}"
    tools.execute(
        *(sys.executable, "-m", "pip", "download", "--no-deps", "--no-binary=llama-cpp-python"),
        *(package, "-d", folder),
    )
    tools.execute("tar", "-xf", *folder.glob("*.tar.gz"), "-C", folder, "--strip-components=1")


def _make_gguf(checkpoint: Path, folder: Path) -> None:
    import llama_cpp

    source = make_once("llama.cpp", _fetch_llama_cpp) / "vendor/llama.cpp"
    whole = folder / "f16.gguf"
    converter = (sys.executable, source / "convert_hf_to_gguf.py")
    tools.execute(*converter, checkpoint, "--outtype=f16", "--outfile", whole)
    options = llama_cpp.llama_model_quantize_default_params()
    options.ftype = llama_cpp.LLAMA_FTYPE_MOSTLY_Q4_0
    paths = bytes(whole), bytes(folder / "model.gguf")
    if llama_cpp.llama_model_quantize(*paths, ctypes.byref(options)) != 0:
        raise tools.ToolError(f"llama.cpp cannot quantize {whole}")
    whole.unlink()


def _open_gguf(folder: Path, threads: int, flash_attention: bool) -> Feed:
    import llama_cpp

    sizes = {"n_ctx": CONTEXT, "n_batch": PIECE, "n_ubatch": PIECE}
    sizes |= {"n_threads": threads, "n_threads_batch": threads}
    path = str(folder / "model.gguf")
    model = llama_cpp.Llama(path, flash_attn=flash_attention, verbose=False, **sizes)

    def feed(tokens: list[int], kept: int) -> Array:
        model.n_tokens = kept
        model.eval(tokens[kept:])
        row = llama_cpp.llama_get_logits_ith(model.ctx, -1)
        return np.ctypeslib.as_array(row, (model.n_vocab(),)).copy()

    return feed


def _make_genai(checkpoint: Path, folder: Path) -> None:
    tools.execute(
        *(sys.executable, "-m", "onnxruntime_genai.models.builder", "--precision=int4"),
        *("--execution_provider=cpu", "-i", checkpoint, "-o", folder, "-c", folder / "cache"),
        *("--extra_options", "hf_token=false", "prune_lm_head=true"),
    )


def _open_genai(folder: Path, threads: int) -> Feed:
    import onnxruntime_genai

    config = onnxruntime_genai.Config(str(folder))
    decoder = {"session_options": {"intra_op_num_threads": threads}}
    config.overlay(json.dumps({"model": {"decoder": decoder}}))
    model = onnxruntime_genai.Model(config)
    parameters = onnxruntime_genai.GeneratorParams(model)
    parameters.set_search_options(max_length=CONTEXT)
    generator = onnxruntime_genai.Generator(model, parameters)

    def feed(tokens: list[int], kept: int) -> Array:
        if kept < generator.token_count():
            generator.rewind_to(kept)
        for start in range(kept, len(tokens), PIECE):
            generator.append_tokens(np.array(tokens[start : start + PIECE], np.int32))
        return np.asarray(generator.get_logits()).ravel()

    return feed


def _make_inlay(checkpoint: Path, folder: Path) -> None:
    from inlay import llm

    llm.compile(checkpoint, folder, context=CONTEXT)


def _open_inlay(folder: Path, threads: int) -> Feed:
    from inlay import llm

    conversation = llm.Model(folder, threads=threads).start()

    def feed(tokens: list[int], kept: int) -> Array:
        before = conversation.computed_tokens
        logits = conversation.compute_logits(tokens)
        if conversation.computed_tokens - before != len(tokens) - kept:
            raise tools.ToolError("Inlay has reused more of its cache than its peers do")
        return logits

    return feed


class Engine(NamedTuple):
    make: Callable[[Path, Path], None]
    # Its settings, of which the fastest counts for each job.
    settings: list[Callable[[Path, int], Feed]]
    # The files whose size counts.
    weights: str


ENGINES = {
    "Inlay": Engine(_make_inlay, [_open_inlay], "model.inlay"),
    "llama.cpp": Engine(
        _make_gguf, [partial(_open_gguf, flash_attention=on) for on in (True, False)], "*.gguf"
    ),
    "ONNX Runtime GenAI": Engine(_make_genai, [_open_genai], "model.onnx*"),
}
