"""An adapter for each row of a batch."""

from ctypes import c_size_t, c_void_p

import numpy as np
import pytest

from Harness import decoder, exports, sections, tools
from Harness.layers import attention
from Harness.session import CallError, Session
from Harness.tensors import differences

WIDTH = 64
LAYERS = ["query", "key", "value", "out"]
BASE = {
    f"{name}.weight": np.random.default_rng(seed).standard_normal((WIDTH, WIDTH), "f4") / 8
    for seed, name in enumerate(LAYERS)
}
SLOTS = ["--lora=query", "--lora=value", "--lora=out", "--lora-rank=4"]


def linear(g, x, name):
    return g.op("MatMul", x, g.constant(BASE[f"{name}.weight"].T), name=f"/{name}/MatMul")


def encoder(g):
    """Its last layer takes the positions first, and flattened, as torch.nn's attention does."""
    x = g.input("batch", "seq", WIDTH)
    y = attention(g, *(linear(g, x, name) for name in LAYERS[:3]), 2, WIDTH // 2)
    turned = g.op("Transpose", y, perm=[1, 0, 2])
    flat = linear(g, g.op("Reshape", turned, g.constant([-1, WIDTH])), "out")
    y = g.op("Transpose", g.op("Reshape", flat, g.op("Shape", turned)), perm=[1, 0, 2])
    return g.op("Add", x, y)


def build(g, folder, *flags, batch="1:9"):
    dims = [f"--dim=batch={batch}", "--dim=seq=1:40"]
    model = g.save(folder / "net.onnx")
    return tools.compile_model(model, folder / "net.inlay", "--verify-each", *dims, *SLOTS, *flags)


def make_adapters(binary, base=BASE, modules=("query", "value", "out")):
    made = []
    for seed in (1, 2):
        factors = exports.low_rank_factors(base, dict.fromkeys(modules, 2 * seed), seed)
        folder = exports.save_adapter(
            binary.with_name(f"a{seed}"), factors, r=2 * seed, lora_alpha=8
        )
        made.append(sections.make(binary, folder))
    return made


def check_rows(binary, feeds, adapters, tolerance=2e-5):
    """Each row must be as in a run where all have its adapter."""
    choices = [*adapters, "-"]
    alone = [tools.run(binary, feeds, *(["--section", c] if c != "-" else [])) for c in choices]
    assert differences(alone[0], alone[1], 1e-2) and differences(alone[0], alone[2], 1e-2)
    picks = [0, 1, 1, 2, 0, 2, 1, 0, 0][: len(next(iter(feeds.values())))]
    rows = ",".join(str(choices[pick]) for pick in picks)
    expected = [
        np.stack([alone[pick][output][row] for row, pick in enumerate(picks)])
        for output in range(len(alone[0]))
    ]
    assert not differences(tools.run(binary, feeds, f"--row-sections={rows}"), expected, tolerance)


@pytest.mark.parametrize("flags", [[], ["--activations=int16"], ["--weights=int4"]], ids=str)
def test_an_encoder(g, tmp_path, level, flags):
    y = encoder(g)
    g.output(y, g.op("ReduceMean", y, g.constant([1]), keepdims=0))
    binary = build(g, tmp_path, f"--target={level}", *flags)
    adapters = make_adapters(binary)
    for batch, seq in ((1, 5), (3, 1), (9, 7), (4, 40)):
        check_rows(binary, g.feeds({"batch": batch, "seq": seq}), adapters)


def test_a_batch_of_a_fixed_size(g, tmp_path):
    g.output(encoder(g))
    binary = build(g, tmp_path, batch=2)
    check_rows(binary, g.feeds({"batch": 2, "seq": 2}), make_adapters(binary))


def refusal(binary, rows, *flags):
    words = ["--random-inputs", "--dim=batch=2", f"--row-sections={rows}", *flags]
    return tools.call("run", binary, *words, status=1).stderr


@pytest.mark.parametrize(
    "mix",
    [
        lambda g, y: g.op("Softmax", y, axis=0, name="mixer"),
        lambda g, y: g.op(
            "Sub", y, g.op("ReduceMean", y, g.constant([0]), name="mixer"), name="mixer."
        ),
        lambda g, y: g.op("CumSum", y, g.constant(0), name="mixer"),
        lambda g, y: g.op(
            "Gather", y, g.input("batch", dtype=np.int64, within=(0, 1)), name="mixer"
        ),
        lambda g, y: g.op("Slice", y, *(g.constant([n]) for n in (-1, -99, 0, -1)), name="mixer"),
    ],
    ids=["softmax", "mean", "cumsum", "gather", "reverse"],
)
def test_rows_that_are_not_independent(g, tmp_path, mix):
    g.output(mix(g, encoder(g)))
    binary = build(g, tmp_path)
    assert "is not known to keep the rows apart" in refusal(binary, "-,-")
    assert "need one adapter: node 'mixer" in tools.call("inspect", binary).stdout


def test_wrong_lists(g, tmp_path):
    g.output(encoder(g))
    binary = build(g, tmp_path, "--updatable=key")
    adapter, _ = make_adapters(binary)
    assert "the batch has 2 rows, and 3 have a section" in refusal(binary, f"{adapter},-,-")
    checkpoint = exports.save_checkpoint(
        tmp_path / "key.safetensors", {"key.weight": BASE["out.weight"]}
    )
    tuned = sections.make(binary, checkpoint)
    assert "rows 0 and 1 differ in" in refusal(binary, f"{adapter},{tuned}")
    feeds = g.feeds({"batch": 2, "seq": 3})
    both = tools.run(binary, feeds, f"--row-sections={tuned},{tuned}")
    assert np.array_equal(both, tools.run(binary, feeds, "--section", tuned))
    plain = tools.compile_model(tmp_path / "net.onnx", tmp_path / "plain.inlay", "--dim=*=1:4")
    assert "compile the model with --lora" in refusal(plain, "-,-")


@pytest.mark.parametrize(
    "flags", [[], ["--weights=int4", "--cache=f16", "--last-token=logits"]], ids=str
)
def test_a_decoder_with_a_cache_for_each_row(tmp_path, flags):
    base = decoder.parameters(0)
    model = decoder.export(tmp_path / "net.onnx", base, batch="batch")
    flags = [*flags, "--dim=batch=1:4", "--dim=seq=1:9", "--dim=past=0:20", "--dim=total=past+seq"]
    flags += [decoder.STATE, "--lora=*.[qv]_proj", "--lora-rank=4", "--verify-each"]
    binary = tools.compile_model(model, tmp_path / "net.inlay", *flags)
    modules = [f"layers.{n}.{name}_proj" for n in range(decoder.LAYERS) for name in "qv"]
    session, text = Session(binary), np.random.default_rng(0).integers(0, decoder.WORDS, (3, 9))
    first, second = (
        session.create("SectionOpenPath", session.context, bytes(path), None)
        for path in make_adapters(binary, base, modules)
    )

    def choose(*rows):
        handles = (c_void_p * len(rows))(*rows)
        session.call("ExecutionSetRowSections", session.execution, handles, c_size_t(len(rows)))

    def feed(start, end, section=None):
        positions = np.tile(np.arange(start, end), (3, 1))
        return session.run(text[:, start:end], np.ones((3, end)), positions, section=section)[0]

    def read(section=None):
        session.reset()
        return np.concatenate([feed(*ends, section) for ends in ((0, 6), (6, 7), (7, 8))], 1)

    expected = np.stack([read(each)[row] for row, each in enumerate((second, None, first))])
    choose(second, None, first)
    assert not differences([read()], [expected], 2e-5)
    with pytest.raises(CallError, match="give only one of the two"):
        feed(8, 9, first)
    choose(first, None, second)
    with pytest.raises(CallError, match="filled under other weights"):
        feed(8, 9)
    choose()
    assert differences([read()], [expected], 1e-2)
