"""The tiny models behind the frozen files, and what the client must find that they compute."""

import ctypes
import shlex
import shutil
from pathlib import Path

import numpy as np

from Harness import exports, oracle, tools
from Harness.graph import Graph
from Harness.session import Session
from Harness.signing import Signer
from Harness.tensors import Array, Feeds

BASELINES = "--target x86-64,aarch64"


def _spell(tensor: Array) -> str:
    return " ".join(map(str, [tensor.ndim, *tensor.shape, *tensor.ravel()]))


class Recorder:
    """Runs the tools in a folder, and notes those commands and the client's."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.sources = folder, folder / "sources"
        self.commands: list[str] = []
        self.cases: list[str] = []
        self._inputs: dict[int, str] = {}
        self.sources.mkdir()

    def call(self, command: str) -> None:
        tools.call(*shlex.split(command), cwd=self.folder)
        self.commands.append(f"inlay-{command}")

    def say(self, *lines: str) -> None:
        self.cases += lines

    def feed(self, feeds: Feeds) -> None:
        for index, text in enumerate(map(_spell, feeds.values())):
            if self._inputs.get(index) != text:
                self._inputs[index] = text
                self.say(f"input {index} {text}")

    def run(self, feeds: Feeds, outputs: list[Array]) -> None:
        self.feed(feeds)
        self.say("run", *(f"output {i} {_spell(value)}" for i, value in enumerate(outputs)))

    def expect(self, model: Path, feeds: Feeds, *after: str) -> None:
        """After those commands, the client's graph must compute what the oracle does."""
        self.say(*after)
        self.run(feeds, oracle.evaluate(model, feeds))


def _classifier(r: Recorder, scratch: Path) -> exports.Export:
    """Prepared and portable sections, several levels, a stripped binary, and authoring."""
    first, other = (exports.classifier_parameters(seed) for seed in (0, 1))
    second = exports.retrained(exports.retrained(first, other, "conv"), other, "fc.bias")
    third = exports.retrained(second, other, "bn.weight")
    base = exports.classifier(r.sources / "classifier.onnx", first)
    tuned = exports.classifier(r.sources / "tuned.onnx", second)
    updated = exports.classifier(scratch / "updated.onnx", third)
    build = "compile sources/classifier.onnx --updatable conv --updatable bn.weight"
    build += " --updatable fc.bias"
    r.call(f"{build} --target x86-64,x86-64-v3,x86-64-v4,aarch64 -o classifier.inlay")
    r.call(f"{build} {BASELINES} --strip -o stripped.inlay")
    make = "section make classifier.inlay --from sources/tuned.onnx"
    r.call(f"{make} -o prepared.section")
    r.call(f"{make} --portable -o portable.section")

    r.call(f"{make} --changed-only -o changes.section")
    signer = Signer(scratch / "key")
    signer.sign(r.folder / "classifier.inlay")
    signer.sign(r.folder / "prepared.section", version=2)
    shutil.copy(signer.public, r.folder / "key.pub")

    x, graph = base.feeds, "graph classifier"
    r.expect(base.path, x, "load classifier.inlay", graph)
    r.expect(tuned.path, x, "apply prepared.section")
    r.expect(base.path, x, "base")
    r.expect(tuned.path, x, "apply portable.section")
    r.expect(tuned.path, x, "base", "apply changes.section")
    r.expect(base.path, x, "load stripped.inlay", graph)
    r.expect(tuned.path, x, "apply prepared.section")
    r.say("author", "add classifier.inlay", graph, "apply portable.section")
    r.expect(updated.path, x, f"update bn.weight {_spell(other['bn.weight'])}")
    r.expect(updated.path, x, "through-section")
    r.expect(updated.path, x, "through-binary", graph)
    return tuned


def _encoder(r: Recorder, scratch: Path) -> exports.Export:
    """Adapters, a bounded dimension, 16-bit weights, and a check that fails."""
    random = np.random.default_rng(0)
    weights = {
        f"{name}.weight": exports.round_to(random.standard_normal(shape, np.float32), "BF16")
        for name, shape in {"words": (9, 6), "query": (5, 6)}.items()
    }

    def export(path: Path, parameters: exports.Parameters) -> Path:
        g = Graph()
        words, query = (g.constant(value, name=name) for name, value in parameters.items())
        x = g.op("Gather", words, g.input("seq", dtype=np.int64, name="ids"), name="lookup")
        g.emit("Softmax", g.op("Gemm", x, query, transB=1))
        return g.save(path)

    factors = exports.low_rank_factors(weights, {"query": 2})
    exports.save_adapter(r.sources / "adapter", factors, r=2, lora_alpha=4)
    base = export(r.sources / "encoder.onnx", weights)
    merged = export(scratch / "merged.onnx", exports.merged(weights, factors, {"query": 2}))
    flags = f"--dim seq=1:8 --lora query --lora-rank 3 {BASELINES}"
    r.call(f"compile sources/encoder.onnx {flags} -o encoder.inlay")
    r.call("section make encoder.inlay --from sources/adapter -o adapter.section")

    short, long = {"ids": np.array([8])}, {"ids": np.arange(8)}
    r.say("load encoder.inlay", "graph encoder")
    r.feed({"ids": np.array([9])})
    r.expect(base, short, "refused lookup")
    r.expect(base, long)
    r.expect(merged, long, "apply adapter.section")
    return exports.Export(merged, short)


def _quantized(r: Recorder) -> None:
    """Both halves of a section, which the runtime must mix, and scales that follow them."""
    # Powers of two, so that every engine rounds alike.
    calibrations = [[(2**-6, 120), (2**-5, 130)], [(2**-5, 131), (2**-3, 99)]]

    def export(path: Path, weights: int, calibration: int) -> tuple[Path, Feeds]:
        g = Graph(weights)
        x, y = (
            (g.constant(step, name=f"{name}_scale"), g.constant(zero, np.uint8, f"{name}_zero"))
            for name, (step, zero) in zip("xy", calibrations[calibration], strict=True)
        )
        matrix = (
            g.constant(g.random.integers(-127, 128, (8, 5)), np.int8, "weight"),
            g.constant(2.0 ** g.random.integers(-9, -6, 5), name="weight_scale"),
            g.constant(np.zeros(5), np.int8, "weight_zero"),
        )
        data = g.input(2, 8, dtype=np.uint8, within=(0, 256), name="x")
        g.emit("QLinearMatMul", data, *x, *matrix, *y)
        return g.save(path), g.feeds()

    base = export(r.sources / "quantized.onnx", 0, 0)
    half = export(r.sources / "recalibrated.onnx", 0, 1)
    whole = export(r.sources / "requantized.onnx", 1, 1)
    levels = "x86-64,x86-64-v3-vnni,x86-64-v4-vnni,aarch64,aarch64-dotprod"
    r.call(f"compile sources/quantized.onnx --updatable '*' --target {levels} -o quantized.inlay")
    make = "section make quantized.inlay --from sources"
    r.call(f"{make}/recalibrated.onnx --type quantization -o scales.section")
    r.call(f"{make}/requantized.onnx --type weights -o weights.section")

    before, after = ("scale {} {}".format(*calibration[1]) for calibration in calibrations)
    for (model, feeds), commands in (
        (base, ["load quantized.inlay", "graph quantized", before]),
        (half, ["apply scales.section", after]),
        (whole, ["apply weights.section", after]),
    ):
        r.say(*commands)
        # Without VNNI, ONNX Runtime's sums saturate.
        r.run(feeds, oracle.evaluate_in_python(model, feeds))


def _several_graphs(r: Recorder) -> None:
    """Both kinds of state, a size that depends on data, and work that threads share."""
    cache, total, wide = Graph(), Graph(), Graph()
    past, new = cache.input("past", 2, name="old"), cache.input("seq", 2, name="x")
    grown = cache.op("Concat", past, new, axis=0)
    cache.emit("Neg", grown)
    cache.named_output(grown, "new")
    summed = total.op("Add", total.input(1, 2, name="old"), total.input(1, 2, name="x"))
    total.emit("Neg", summed)
    total.named_output(summed, "new")
    row = wide.input(64, name="x")
    square = wide.op("Sub", wide.op("Unsqueeze", row, wide.constant([1])), row)
    cube = wide.op("Mul", wide.op("Unsqueeze", square, wide.constant([2])), row)
    means = wide.op("ReduceMean", wide.op("Abs", cube), wide.constant([1, 2]), keepdims=0)
    wide.output(means, wide.op("NonZero", wide.op("Greater", row, wide.constant(1.0))))
    graphs = {"cache": cache, "total": total, "wide": wide}
    models = {name: graph.save(r.sources / f"{name}.onnx") for name, graph in graphs.items()}
    files = " ".join(f"sources/{name}.onnx" for name in models)
    r.call(f"compile {files} --dim past=0:6 --dim seq=1:2 --state old=new {BASELINES} -o all.inlay")

    def step(name: str, state: Array, rows: int) -> Array:
        feeds = {"x": wide.random.standard_normal((rows, 2), np.float32)}
        output, state = oracle.evaluate(models[name], feeds | {"old": state})
        r.run(feeds, [output])
        return state

    r.say("load all.inlay", "graph cache")
    state = step("cache", step("cache", np.zeros((0, 2), np.float32), 2), 1)
    r.say("truncate 1")
    step("cache", state[:1], 2)
    r.say(f"write-state 0 {_spell(state)}", f"state 0 {_spell(state)}")
    step("cache", state, 1)
    r.say("graph total")
    zeros = np.zeros((1, 2), np.float32)
    step("total", step("total", zeros, 1), 1)
    r.say("reset")
    step("total", zeros, 1)
    r.expect(models["wide"], wide.feeds(), "graph wide")


def _rows(r: Recorder, scratch: Path) -> None:
    """An adapter for each row, on weights of 8 bits."""
    # Each column's largest is 127 steps of a power of two, so 8 bits hold the matrix exactly.
    steps = np.random.default_rng(0).integers(-127, 128, (16, 32))
    steps[:, 0] = 127
    weights = {"dense.weight": (steps / 256).astype(np.float32)}

    def export(path: Path, parameters: exports.Parameters) -> tuple[Path, Feeds]:
        g = Graph()
        matrix = g.constant(parameters["dense.weight"], name="dense.weight")
        g.emit("Gemm", g.input("batch", 32, name="x"), matrix, transB=1)
        return g.save(path), g.feeds({"batch": 2})

    factors = exports.low_rank_factors(weights, {"dense": 2})
    exports.save_adapter(r.sources / "tenant", factors, r=2, lora_alpha=2)
    base, feeds = export(r.sources / "rows.onnx", weights)
    merged, _ = export(scratch / "rows.onnx", exports.merged(weights, factors, {"dense": 1}))
    flags = "--dim batch=1:3 --lora dense --lora-rank 2 --weights int8 --activations f32"
    r.call(f"compile sources/rows.onnx {flags} {BASELINES} -o rows.inlay")
    r.call("section make rows.inlay --from sources/tenant -o tenant.section")
    plain, adapted = (oracle.evaluate(model, feeds)[0] for model in (base, merged))
    r.say("load rows.inlay", "graph rows", "rows 2 - tenant.section")
    r.run(feeds, [np.stack([plain[0], adapted[1]])])


def _guards_and_loops(r: Recorder) -> None:
    """A relation between sizes that is checked when the graph runs, and a loop."""
    g = Graph()
    joined = g.op(
        "Concat", g.input("a", 2, name="x"), g.input("b", 2, name="y"), axis=1, name="join"
    )
    body = g.body(
        lambda _, goes, value: [goes, g.op("Sin", value)],
        (np.int64, []),
        (np.bool_, []),
        (np.float32, None),
    )
    g.emit("Loop", g.given(np.array(3)), "", joined, body=body)
    model = g.save(r.sources / "loop.onnx")
    r.call(f"compile sources/loop.onnx --dim a=1:4 --dim b=1:4 {BASELINES} -o loop.inlay")
    r.expect(model, g.feeds({"a": 3, "b": 3}), "load loop.inlay", "graph loop")
    r.feed(g.feeds({"a": 3, "b": 2}))
    r.say("guard join 2 3")


class _Buffer(ctypes.Structure):
    _fields_ = tuple(
        (name, ctypes.c_uint64) for name in ("size", "kind", "data", "bytes", "memory", "offset")
    )


def _chain(r: Recorder, classifier: exports.Export, encoder: exports.Export) -> None:
    """One section for two binaries, which only the C API makes."""
    api, portable = Session(r.folder / "encoder.inlay"), 0x101
    context = api.create("ContextCreate", None)
    r.call("section make encoder.inlay --from sources/adapter --portable -o raw-adapter.section")
    for binary, section in (("classifier", "portable"), ("encoder", "raw-adapter")):
        api.call("ContextAddBinaryFromPath", context, bytes(r.folder / f"{binary}.inlay"))
        path = bytes(r.folder / f"{section}.section")
        api.call(
            "ContextApplySection", context, None, api.create("SectionOpenPath", context, path, None)
        )
    room, written = ctypes.create_string_buffer(1 << 16), ctypes.c_uint64()
    buffer = _Buffer(ctypes.sizeof(_Buffer), 0, ctypes.addressof(room), len(room))
    arguments = ctypes.byref(buffer), ctypes.byref(written), None, None
    api.call("ContextGetBinarySection", context, None, portable, *arguments)
    (r.folder / "chain.section").write_bytes(room.raw[: written.value])

    r.say("author", "add classifier.inlay", "add encoder.inlay", "apply chain.section")
    r.expect(classifier.path, classifier.feeds, "graph classifier")
    r.expect(encoder.path, encoder.feeds, "graph encoder")
    r.expect(encoder.path, encoder.feeds, "base", "apply raw-adapter.section")


def record(folder: Path, scratch: Path) -> Recorder:
    r = Recorder(folder)
    _chain(r, _classifier(r, scratch), _encoder(r, scratch))
    _quantized(r)
    _several_graphs(r)
    _rows(r, scratch)
    _guards_and_loops(r)
    return r
