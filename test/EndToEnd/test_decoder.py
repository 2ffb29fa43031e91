"""A decoder with its cache as state: through the C API, and through the example."""

import numpy as np
import pytest

from Harness import decoder, exports, oracle, sections, tools
from Harness.session import CallError, Session
from Harness.tensors import MODEL_TOLERANCE, difference, distance

BASE = decoder.parameters(0)
DIMS = ["--dim=seq=1:64", "--dim=past=0:511", "--dim=total=past+seq"]
ADAPTED = [f"layers.{n}.{name}_proj" for n in range(decoder.LAYERS) for name in "qv"]
TEXT = np.random.default_rng(0).integers(0, decoder.WORDS, 600).tolist()


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return decoder.export(tmp_path_factory.mktemp("decoder") / "net.onnx", BASE)


@pytest.fixture(scope="module")
def binary(model):
    flags = [*DIMS, decoder.STATE, "--lora=*.[qv]_proj", "--lora-rank=4", "--verify-each"]
    return tools.compile_model(model, model.with_suffix(".inlay"), *flags)


@pytest.fixture(scope="module")
def untied(model):
    return tools.compile_model(model, model.with_name("untied.inlay"), *DIMS)


def feed(session, ids):
    return session.run(*decoder.step(ids, session.length()).values())[0]


def filled(binary, length):
    session = Session(binary)
    for start in range(0, length, 64):
        feed(session, TEXT[start : min(start + 64, length)])
    return session


def test_pieces_give_the_logits_of_the_whole_text(model, binary):
    session = Session(binary)
    ends = np.cumsum([5, 1, 1, 2, 3, 4, 64, 1, 17])
    actual = [feed(session, TEXT[session.length() : end]) for end in ends]
    expected = decoder.logits(model, TEXT[: ends[-1]])
    assert difference(np.concatenate(actual, 1), expected, MODEL_TOLERANCE) is None


def test_truncating_and_resetting_forget(model, binary):
    session = filled(binary, 70)
    session.truncate(9)
    expected = decoder.logits(model, [*TEXT[:9], 1, 2])[:, 9:]
    assert difference(feed(session, [1, 2]), expected, MODEL_TOLERANCE) is None
    session.reset()
    assert difference(feed(session, [3]), decoder.logits(model, [3]), MODEL_TOLERANCE) is None


def test_another_graph_seeds_the_cache(model, binary, untied):
    prefill, decode = Session(untied), Session(binary)
    _, *caches = prefill.run(*decoder.step(TEXT[:40], 0).values(), *decoder.zero_caches(0).values())
    for name, cache in zip(decoder.zero_caches(0), caches, strict=True):
        decode.write_state(name, cache)
    expected = decoder.logits(model, TEXT[:42])
    assert difference(feed(decode, TEXT[40:41]), expected[:, 40:41], MODEL_TOLERANCE) is None
    fork = filled(binary, 70)
    for name, cache in decode.read_state().items():
        fork.write_state(name, cache)
    assert difference(feed(fork, TEXT[41:42]), expected[:, 41:], MODEL_TOLERANCE) is None


def test_a_step_at_500_tokens_copies_no_cache(model, binary, untied):
    cache = decoder.zero_caches(500)["past_key_values.0.key"].nbytes

    def find_growing(run):
        """The kernels of the steps in which 500 cached tokens cost as much as half a tensor."""
        pairs = zip(run(0).traffic(), run(500).traffic(), strict=True)
        return [kernel for (kernel, early), (_, late) in pairs if late - early >= cache / 2]

    def with_state(past):
        session = filled(binary, past)
        expected = decoder.logits(model, TEXT[: past + 1])[:, past:]
        assert difference(feed(session, [TEXT[past]]), expected, MODEL_TOLERANCE) is None
        return session

    def with_inputs(past):
        session = Session(untied)
        session.run(*decoder.step([1], past).values(), *decoder.zero_caches(past).values())
        return session

    assert find_growing(with_state) == ["attention_parts"] * decoder.LAYERS
    assert len(find_growing(with_inputs)) == decoder.LAYERS + len(decoder.CACHES)


def test_attention_reads_the_cache_once(binary):
    session = filled(binary, 500)
    feed(session, [1])
    caches = sum(cache.nbytes for cache in decoder.zero_caches(501).values())
    read = sum(size for kernel, size in session.traffic() if kernel == "attention_parts")
    assert caches <= read < 1.1 * caches


def test_the_last_token_and_a_cache_of_f16(model, binary):
    flags = [*DIMS, decoder.STATE, "--last-token=logits", "--cache=f16", "--verify-each"]
    narrow = tools.compile_model(model, model.with_name("narrow.inlay"), *flags)
    session, ends = Session(narrow), np.cumsum([5, 1, 64, 64, 64, 64, 2, 17])
    actual = np.concatenate([feed(session, TEXT[session.length() : end]) for end in ends], 1)
    assert 1e-5 < distance(actual, decoder.logits(model, TEXT[: ends[-1]])[:, ends - 1]) < 2e-3
    assert {cache.dtype.name for cache in session.read_state().values()} == {"float16"}


def test_a_cache_of_f16_refuses_what_it_cannot_hold(g, tmp_path):
    present = g.op("Concat", g.input("past", name="past"), g.input(2), axis=0)
    g.named_output(present, "present")
    g.emit("Neg", present)
    flags = ["--dim=past=0:9", "--state=past=present", "--cache=f16"]
    binary = tools.compile_model(g.save(tmp_path / "net.onnx"), tmp_path / "net.inlay", *flags)
    session = Session(binary)
    with pytest.raises(CallError, match="too large for a cache of f16; compile with --cache f32"):
        session.run([1, 70000])
    assert session.run([1, 65504])[0].tolist() == [-1, -65504]


def test_memory_is_linear_in_the_context(model):
    def measure_arena(length):
        dims = [f"--dim=seq=1:{length}", f"--dim=past=0:{length}", "--dim=total=past+seq"]
        long = tools.compile_model(model, model.with_name("long.inlay"), *dims, decoder.STATE)
        entry = sections.inspect(long)["code"][0]["entries"][0]
        return entry["arena_bytes"] + entry["scratch_bytes"]

    assert measure_arena(32768) < 8.1 * measure_arena(4096)


def test_a_full_cache_names_its_symbol(binary):
    session = filled(binary, 511)
    last = feed(session, [7])
    with pytest.raises(CallError, match="full: 'past' has reached 512, and can be at most 511"):
        feed(session, [7])
    session.truncate(511)
    assert np.array_equal(feed(session, [7]), last)


def test_bad_input_leaves_the_cache_as_it_was(binary):
    session = filled(binary, 3)
    good = decoder.step([1, 2], 3)
    for change, message in [
        ({"input_ids": [[1, decoder.WORDS]]}, "node 'embedding'"),
        ({"input_ids": [[1] * 65]}, "seq=1 to 64"),
        ({"position_ids": [[3]]}, "'seq' is 2 in the input 'input_ids' and 1 in 'position_ids'"),
        ({"attention_mask": [[1, 1]]}, r"takes \[1, 5\], since 'past' is 3 and 'seq' is 2"),
    ]:
        with pytest.raises(CallError, match=message):
            session.run(*(good | change).values())
    assert np.array_equal(feed(session, [1, 2]), feed(filled(binary, 3), [1, 2]))


def test_the_runner_starts_from_an_empty_cache(binary):
    assert tools.run_with_flags(binary, "--random-inputs")[0].shape == (1, 64, decoder.WORDS)


def spell(ids):
    return ",".join(map(str, ids))


def test_example_switches_adapters_between_prompts(model, binary, tmp_path):
    models = {"-": model}
    for seed in (1, 2):
        factors = exports.low_rank_factors(BASE, dict.fromkeys(ADAPTED, 4), seed)
        adapter = exports.save_adapter(tmp_path / f"adapter{seed}", factors, r=4, lora_alpha=16)
        merged = exports.merged(BASE, factors, dict.fromkeys(ADAPTED, 4))
        models[sections.make(binary, adapter)] = decoder.export(tmp_path / f"{seed}.onnx", merged)
    # The last prompt is longer than one execution takes.
    jobs = [*((adapter, TEXT[:5]) for adapter in models), ("-", TEXT[:70])]
    expected = [spell(decoder.continuation(models[adapter], ids, 32)) for adapter, ids in jobs]
    assert len(set(expected)) == len(jobs)
    words = [word for adapter, ids in jobs for word in (adapter, spell(ids))]
    assert tools.call("example-generate", binary, 32, -1, *words).stdout.split() == expected


def test_example_stops_at_a_token(model, binary):
    text = decoder.continuation(model, [1], 4)
    printed = tools.call("example-generate", binary, 32, text[-1], "-", 1).stdout
    assert printed.strip() == spell(text[: text.index(text[-1]) + 1])


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ([8, -1, "-"], 2, "ADAPTER PROMPT"),
        ([0, -1, "-", "1"], 2, "not a count"),
        ([8, -1, "-", "1,x"], 2, "token id: x"),
        ([8, -1, "-", ""], 2, "token id"),
        ([8, -1, "-", decoder.WORDS], 1, "embedding"),
        ([8, -1, "absent.section", "1"], 1, "absent.section"),
        ([600, -1, "-", "1"], 1, "full: 'past'"),
    ],
)
def test_example_refuses(binary, arguments, status, message):
    assert message in tools.call("example-generate", binary, *arguments, status=status).stderr


def test_example_needs_state(untied):
    assert "--state" in tools.call("example-generate", untied, 8, -1, "-", 1, status=1).stderr


def test_a_half_cache_is_not_converted_in_each_step(g, tmp_path):
    past, new = (g.input(size, 8, dtype=np.float16, name=size) for size in ("past", "new"))
    present = g.op("Concat", past, new, axis=0)
    g.emit("Gather", present, g.constant([0, -1]))
    g.named_output(present, "present")
    model = g.save(tmp_path / "net.onnx")
    flags = ["--dim=past=0:600", "--dim=new=1:500", "--state=past=present", "--verify-each"]
    session = Session(tools.compile_model(model, tmp_path / "net.inlay", *flags))
    feeds = g.feeds({"past": 500, "new": 1})
    session.run(feeds["past"])
    assert difference(session.run(feeds["new"])[0], oracle.evaluate(model, feeds)[0], 0) is None
    assert sum(size for _, size in session.traffic()) < feeds["past"].nbytes


def test_state_that_keeps_its_shape(g, tmp_path):
    total = g.op("Add", g.input(2, name="in.a.h"), g.input(2, name="x"))
    g.named_output(total, "out[a]h")
    g.emit("Neg", total)
    flags = ["--state=in.*.*=out[*]*", "--verify-each"]
    binary = tools.compile_model(g.save(tmp_path / "net.onnx"), tmp_path / "net.inlay", *flags)
    session = Session(binary)
    assert [session.run([1, 2])[0].tolist() for _ in range(2)] == [[-1, -2], [-2, -4]]


@pytest.mark.parametrize(
    ("ties", "past", "message"),
    [
        (["pst=grown"], "0:4", "matches no input; the inputs are 'past', 'new', 'twin'"),
        (["p*=g*"], "0:4", "cannot tie 'gast' to 'past' .* no such output; the outputs are 'gro"),
        (["past=grown"], "4", "along axis 0, .* range that starts at 0, .* but it is 4"),
        (["past=grown"], "1:4", r"range that starts at 0, .* but it is past\[1 to 4\]"),
        (["past=prepended"], "0:4", "be a Concat that starts with the input"),
        (["past=integers"], "0:4", "their element types differ"),
        (["past=same"], "0:4", "the output is the input itself"),
        (["past=grown", "pas*=negated*"], "0:4", "no such output"),
        (["past=grown", "past=negated"], "0:4", "the input is tied already"),
        (["past=negated", "twin=negated"], "0:4", "the output is tied to another input"),
    ],
)
def test_what_cannot_be_tied(g, tmp_path, ties, past, message):
    old, new = g.input("past", name="past"), g.input(2, name="new")
    g.input("past", name="twin")
    g.named_output(g.op("Concat", old, new, axis=0), "grown")
    g.named_output(g.op("Concat", new, old, axis=0), "prepended")
    g.named_output(g.op("Cast", old, to=6), "integers")
    g.named_output(g.op("Neg", old), "negated")
    g.named_output(old, "same")
    flags = [f"--dim=past={past}", *(f"--state={tie}" for tie in ties)]
    with pytest.raises(tools.ToolError, match=f"status 1, .*{message}"):
        tools.compile_model(g.save(tmp_path / "net.onnx"), tmp_path / "net.inlay", *flags)
    assert not (tmp_path / "net.inlay").exists()


@pytest.mark.parametrize("tie", ["past", "past=", "=present", "past.*=present"])
def test_a_malformed_tie_is_a_wrong_call(model, tmp_path, tie):
    result = tools.call("compile", model, "-o", tmp_path / "net.inlay", "--state", tie, status=2)
    assert "INPUT=OUTPUT" in result.stderr
