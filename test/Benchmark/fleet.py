"""Serves MiniLM's embeddings for many tenants, each with an adapter, beside ONNX Runtime."""

import re
import runpy
import statistics
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
from onnx import helper, numpy_helper

from Benchmark import models
from Benchmark.engines import WrongAnswerError, call_in_new_process, measure_error
from Benchmark.updates import ADAPTED, RANK, adapt, find_matrices
from Harness import exports, oracle, tools
from Harness.signing import Signer
from Harness.tensors import Array, Feeds

TENANTS, CLIENTS, REQUESTS, BATCH = 1000, 32, 1500, 16
SHORTEST, LONGEST, WIDTH = 8, 32, 384
Embed = Callable[[int, list[int]], Array]


class Result(NamedTuple):
    requests_per_second: float
    slow_ms: float
    megabytes: float
    error: float


def _make_feeds(tokens: list[int]) -> Feeds:
    ids = np.array([tokens])
    return {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}


def _pool(hidden: Array) -> Array:
    total = hidden[0].sum(0)
    return np.asarray(total / np.linalg.norm(total))


def _add_adapter_inputs(model: onnx.ModelProto) -> None:
    """ONNX Runtime's adapters are inputs of the model, which are empty by default."""
    nodes = []
    for node in model.graph.node:
        nodes.append(node)
        if not node.name.endswith(tuple(f"/{layer}/MatMul" for layer in ADAPTED)):
            continue
        path, result = ".".join(node.name.split("/")[1:-1]), node.output[0]
        node.output[0] = f"{path}.base"
        for name, shape in ((f"{path}.lora_A", (WIDTH, 0)), (f"{path}.lora_B", (0, WIDTH))):
            empty = np.zeros(shape, np.float32)
            model.graph.initializer.append(numpy_helper.from_array(empty, name))
            sizes: list[int | str] = ["r" if size == 0 else size for size in empty.shape]
            model.graph.input.append(helper.make_tensor_value_info(name, 1, sizes))
        nodes += [
            helper.make_node("MatMul", [node.input[0], f"{path}.lora_A"], [f"{path}.low"]),
            helper.make_node("MatMul", [f"{path}.low", f"{path}.lora_B"], [f"{path}.change"]),
            helper.make_node("Add", [f"{path}.base", f"{path}.change"], [result]),
        ]
    del model.graph.node[:]
    model.graph.node.extend(nodes)


def _prepare(folder: Path) -> None:
    import onnxruntime

    import inlay

    source, binary = models.locate("minilm"), folder / "model.inlay"
    dims = {"batch_size": (1, BATCH), "sequence_length": (1, 128)}
    inlay.compile(source, binary, dims=dims, lora=[f"*.{n}" for n in ADAPTED], lora_rank=RANK)
    model = onnx.load(source)
    matrices = find_matrices(model)
    weights = {f"{path}.weight": numpy_helper.to_array(m).T for path, m in matrices.items()}
    _add_adapter_inputs(model)
    onnx.save(model, folder / "model.onnx")
    for tenant in range(TENANTS):
        factors = exports.low_rank_factors(weights, dict.fromkeys(matrices, RANK), tenant)
        with tempfile.TemporaryDirectory() as scratch:
            saved = exports.save_adapter(Path(scratch, "a"), factors, r=RANK, lora_alpha=RANK)
            inlay.make_section(binary, saved, folder / f"{tenant}.section")
        arrays = {name.removesuffix(".weight"): value.T.copy() for name, value in factors.items()}
        adapter = onnxruntime.AdapterFormat()
        adapter.set_parameters(
            {name: onnxruntime.OrtValue.ortvalue_from_numpy(v) for name, v in arrays.items()}
        )
        adapter.export_adapter(str(folder / f"{tenant}.onnx_adapter"))
    secret = Signer(folder / "key").secret
    tools.execute("minisign", "-S", "-s", secret, "-m", binary, *folder.glob("*.section"))


def _open_inlay(folder: Path, threads: int, workers: int) -> Embed:
    """As the example service does."""
    import inlay

    service = runpy.run_path(str(tools.ROOT / "examples/embedding_service.py"))
    options = inlay.SessionOptions()
    options.intra_op_num_threads = threads // workers
    trust = inlay.Trust(folder / "key.pub")
    session = inlay.InferenceSession(folder / "model.inlay", options, trust=trust)
    sections = [session.open_section(folder / f"{tenant}.section") for tenant in range(TENANTS)]
    batcher = service["Batcher"](session, BATCH, workers)
    return lambda tenant, tokens: batcher.embed(tokens, sections[tenant])


def _open_onnxruntime(folder: Path, threads: int, workers: int) -> Embed:
    """A run has one adapter, so each request is a run of its own."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads // workers, 3
    session = onnxruntime.InferenceSession(folder / "model.onnx", options)
    adapters = [onnxruntime.LoraAdapter() for _ in range(TENANTS)]
    for tenant, adapter in enumerate(adapters):
        adapter.Load(str(folder / f"{tenant}.onnx_adapter"))
    pool = ThreadPoolExecutor(workers)

    def run(tenant: int, tokens: list[int]) -> Array:
        chosen = onnxruntime.RunOptions()
        chosen.add_active_adapter(adapters[tenant])
        return _pool(session.run(None, _make_feeds(tokens), chosen)[0])

    return lambda tenant, tokens: pool.submit(run, tenant, tokens).result()


ENGINES = {"Inlay": _open_inlay, "ONNX Runtime": _open_onnxruntime}


def _draw_requests() -> list[tuple[int, list[int]]]:
    random = np.random.default_rng(0)
    lengths = random.integers(SHORTEST, LONGEST + 1, REQUESTS)
    texts = [random.integers(1000, 30_000, length).tolist() for length in lengths]
    return list(zip(map(int, random.permutation(REQUESTS) % TENANTS), texts, strict=True))


def _serve(engine: str, folder: Path, threads: int, workers: int, expected: list[Array]) -> Result:
    embed = ENGINES[engine](folder, threads, workers)

    def ask(request: tuple[int, list[int]]) -> tuple[Array, float]:
        start = time.perf_counter()
        return embed(*request), time.perf_counter() - start

    with ThreadPoolExecutor(CLIENTS) as clients:
        list(clients.map(ask, _draw_requests()[:CLIENTS]))
        start = time.perf_counter()
        answers, seconds = zip(*clients.map(ask, _draw_requests()), strict=True)
        rate = REQUESTS / (time.perf_counter() - start)
    (kilobytes,) = re.findall(r"VmRSS:\s*(\d+)", Path("/proc/self/status").read_text())
    error = measure_error(list(answers[: len(expected)]), expected)
    return Result(
        rate, 1000 * float(np.percentile(seconds, 99)), int(kilobytes) * 1024 / 1e6, error
    )


def measure(threads: int, rounds: int) -> dict[str, Result]:
    """Each engine has one run on all threads, or one on each, whichever serves more requests."""
    with tempfile.TemporaryDirectory() as name:
        folder, expected = Path(name), []
        _prepare(folder)
        for tenant, tokens in _draw_requests()[:4]:
            with tempfile.TemporaryDirectory() as scratch:
                _, merged = adapt(models.locate("minilm"), Path(scratch), tenant)
                expected.append(_pool(oracle.evaluate(merged, _make_feeds(tokens))[0]))
        settings = [(engine, workers) for workers in {1, threads} for engine in ENGINES]
        turns = [
            [call_in_new_process(_serve, e, folder, threads, n, expected) for e, n in settings]
            for _ in range(rounds)
        ]
    results: dict[str, Result] = {}
    for (engine, _), each in zip(settings, zip(*turns, strict=True), strict=True):
        median = Result(*map(statistics.median, zip(*each, strict=True)))
        if not all(result.error < 1e-4 for result in each):
            raise WrongAnswerError(f"{engine} has an error of {max(r.error for r in each):.2g}")
        results[engine] = max(results.get(engine, median), median)
    return results
