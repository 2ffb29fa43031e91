"""Optimum's merged decoders: an If whose branches start a cache and extend it."""

import numpy as np
import pytest

from Harness import merged, sections, tools
from Harness.session import CallError, Session
from Harness.tensors import MODEL_TOLERANCE, difference

DIMS = ["--dim=batch=1:2", "--dim=seq=1:300", "--dim=past=0:400", "--dim=source=1:500"]
TIED = [*DIMS, "--dim=kept=source+0", merged.STATE]
WEIGHT_BYTES = 4 * merged.WIDTH * (2 * merged.WORDS + 6 * merged.WIDTH)
RANDOM = np.random.default_rng(0)
TEXT = RANDOM.integers(0, merged.WORDS, (2, 310))
ENCODED = RANDOM.standard_normal((2, 500, merged.WIDTH), np.float32)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return merged.export(tmp_path_factory.mktemp("merged") / "net.onnx")


@pytest.fixture(scope="module")
def binary(model):
    return tools.compile_model(model, model.with_suffix(".inlay"), *TIED, "--verify-each")


def advance(session, oracle, start, end, tolerance=MODEL_TOLERANCE):
    ids = TEXT[: len(oracle.encoded), start:end]
    (logits,) = session.run(*oracle.step(ids).values())
    assert difference(logits, oracle.run(ids)[0], tolerance) is None


def test_decoding_agrees_with_the_oracle(model, binary):
    session = Session(binary)
    for encoded in (ENCODED[:, :37], ENCODED[:1, :5]):
        oracle = merged.Oracle(model, encoded)
        for start, end in [(0, 4), (4, 5), (5, 6), (6, 15), (15, 16)]:
            advance(session, oracle, start, end)
        for name, cache in session.read_state().items():
            assert difference(cache, oracle.caches[name], MODEL_TOLERANCE) is None
        session.reset()


def test_a_step_copies_neither_cache(model, binary):
    def traffic(past, source):
        session, oracle = Session(binary), merged.Oracle(model, ENCODED[:1, :source])
        advance(session, oracle, 0, past)
        advance(session, oracle, past, past + 1)
        return session.traffic()

    pairs = zip(traffic(1, 1), traffic(300, 500), strict=True)
    growing = [kernel for (kernel, small), (_, large) in pairs if large > small]
    assert growing == ["attention_parts", "attention"] * 2


def test_the_weights_are_stored_once(model, binary):
    chunks = {chunk["kind"]: chunk["bytes"] for chunk in sections.inspect(binary)["chunks"]}
    assert WEIGHT_BYTES <= chunks["frozen weights"] < 1.03 * WEIGHT_BYTES


def test_a_section_reaches_both_branches(model, tmp_path):
    binary = tools.compile_model(model, tmp_path / "net.inlay", *TIED, "--updatable=*")
    tuned = merged.export(tmp_path / "tuned.onnx", seed=1)
    path = sections.make(binary, tuned)
    assert path.stat().st_size < 1.1 * WEIGHT_BYTES
    session, oracle = Session(binary), merged.Oracle(tuned, ENCODED[:1, :9])
    section = session.create("SectionOpenPath", session.context, bytes(path), None)
    session.call("ContextApplySection", session.context, None, section)
    advance(session, oracle, 0, 3)
    advance(session, oracle, 3, 4)


def test_the_wrong_branch_is_refused_and_changes_nothing(model, binary):
    session, oracle = Session(binary), merged.Oracle(model, ENCODED[:1, :9])
    with pytest.raises(CallError, match=r"'merged' needs a cached length of at least 1, .* first"):
        session.run(TEXT[:1, :1], oracle.encoded, [True])
    advance(session, oracle, 0, 3)
    with pytest.raises(CallError, match=r"at most 0, and gets 3 .* reset the state"):
        session.run(TEXT[:1, :1], -oracle.encoded, [False])
    with pytest.raises(CallError, match="node 'embed1'"):
        session.run([[merged.WORDS]], oracle.encoded, [True])
    advance(session, oracle, 3, 4)


def test_a_cut_keeps_the_keys_of_the_encoder(model, binary):
    session, oracle = Session(binary), merged.Oracle(model, ENCODED[:, :9])
    advance(session, oracle, 0, 3)
    session.run(TEXT[:, 9:12], oracle.encoded, [True])
    session.truncate(3)
    advance(session, oracle, 3, 4)


def test_without_state_its_first_pass_seeds_the_other(model, binary):
    flags = [*DIMS, "--dim=kept=0:500", "--verify-each"]
    untied = Session(tools.compile_model(model, model.with_name("untied.inlay"), *flags))
    session, oracle = Session(binary), merged.Oracle(model, ENCODED[:, :9])
    for ids in (TEXT[:, :3], TEXT[:, 3:4]):
        outputs = untied.run(*(oracle.step(ids) | oracle.caches).values())
        for actual, expected in zip(outputs, oracle.run(ids), strict=True):
            assert difference(actual, expected, MODEL_TOLERANCE) is None
        for name, cache in zip(oracle.caches, outputs[1:], strict=True):
            if cache.size:
                session.write_state(name, cache)
    advance(session, oracle, 4, 5)


def test_half_precision_and_one_row(tmp_path):
    model = merged.export(tmp_path / "net.onnx", np.float16)
    flags = ["--dim=batch=1", *TIED[1:], "--verify-each"]
    session = Session(tools.compile_model(model, tmp_path / "net.inlay", *flags))
    oracle = merged.Oracle(model, ENCODED[:1, :9].astype(np.float16))
    for start, end in [(0, 3), (3, 4), (4, 5)]:
        advance(session, oracle, start, end, 2e-3)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--dim=kept=0:500", merged.STATE], r"equal with --dim 'kept=source\+0'"),
        (["--dim=kept=source+0", "--state=past.e*=present.e*"], "the cache .* must be state too"),
    ],
)
def test_what_cannot_be_tied(model, tmp_path, flags, message):
    with pytest.raises(tools.ToolError, match=f"status 1, .*'past.encoder.key'.*{message}"):
        tools.compile_model(model, tmp_path / "net.inlay", *DIMS, *flags)


@pytest.mark.parametrize(
    ("cached", "first", "message"),
    [
        ("prepended", "new", "a branch must give a Concat that starts with the input"),
        ("extended", "doubled", r"one branch makes it \[past \+ 2\], so the other must give \[2\]"),
    ],
)
def test_branches_that_do_not_make_a_cache(g, tmp_path, cached, first, message):
    past, new = g.input("past", name="past"), g.input(2)
    parts = {"prepended": (new, past), "extended": (past, new), "doubled": (new, new), "new": [new]}
    bodies = {
        key: g.body(lambda kind=kind: [g.op("Concat", *parts[kind], axis=0)])
        for key, kind in (("then_branch", cached), ("else_branch", first))
    }
    g.named_output(g.op("If", g.input(1, dtype=np.bool_), **bodies), "present")
    flags = ["--dim=past=0:9", "--state=past=present"]
    with pytest.raises(tools.ToolError, match=f"status 1, .*{message}"):
        tools.compile_model(g.save(tmp_path / "net.onnx"), tmp_path / "net.inlay", *flags)
