"""Updatable weights: a section turns a base into the retrained model, or it is refused."""

import numpy as np
import onnx
import pytest

from Harness import exports, sections, tools
from Harness.exports import classifier, encoder, retrained, save_checkpoint
from Harness.graph import Graph

BASE, OTHER = (exports.classifier_parameters(seed) for seed in (0, 1))
NEW_HEAD = retrained(BASE, OTHER, "fc.")
TEXT, OTHER_TEXT = (exports.encoder_parameters(seed) for seed in (0, 1))


def build(model, *flags):
    return tools.compile_model(
        model.path, model.path.with_suffix(".inlay"), "--verify-each", *flags
    )


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    """The classifier, with every weight updatable."""
    return build(classifier(tmp_path_factory.mktemp("whole") / "net.onnx", BASE), "--updatable=*")


@pytest.fixture(scope="module")
def head(tmp_path_factory):
    """The classifier, with its last layer updatable."""
    return build(classifier(tmp_path_factory.mktemp("head") / "net.onnx", BASE), "--updatable=fc")


def test_retrained_export(whole, tmp_path):
    assert not sections.faults(whole, classifier(tmp_path / "base.onnx", BASE))
    tuned = classifier(tmp_path / "tuned.onnx", OTHER)
    sections.check_becomes(whole, sections.make(whole, tuned.path), tuned)


def test_updatable_costs_no_step_and_changes_no_bit(whole, tmp_path):
    model = classifier(tmp_path / "net.onnx", BASE)
    frozen = build(model)
    assert sections.inspect(frozen)["code"] == sections.inspect(whole)["code"]
    assert np.array_equal(tools.run(frozen, model.feeds), tools.run(whole, model.feeds))
    assert "--updatable" in sections.refusal(frozen, model.path)


def test_own_section_changes_no_bit(whole, tmp_path):
    model, own = classifier(tmp_path / "net.onnx", BASE), tmp_path / "own.section"
    tools.call("section", "get", whole, "-o", own)
    for section in (own, sections.make(whole, model.path)):
        applied = tools.run(whole, model.feeds, "--section", section)
        assert np.array_equal(applied, tools.run(whole, model.feeds))


@pytest.mark.parametrize("kind", ["F32", "F16", "BF16"])
def test_checkpoint_with_frozen_weights_at_any_precision(head, tmp_path, kind):
    section = sections.make(head, save_checkpoint(tmp_path / "tuned.safetensors", NEW_HEAD, kind))
    rounded = {name: exports.round_to(value, kind) for name, value in OTHER.items()}
    tuned = classifier(tmp_path / "tuned.onnx", retrained(BASE, rounded, "fc."))
    sections.check_becomes(head, section, tuned)


@pytest.mark.parametrize("name", ["bn.weight", "bn.running_mean", "conv.weight", "fc.bias"])
def test_one_tensor_keeps_the_rest_of_the_base(whole, tmp_path, name):
    np.savez(tmp_path / "one.npz", **{name: OTHER[name]})
    tuned = classifier(tmp_path / "tuned.onnx", retrained(BASE, OTHER, name))
    sections.check_becomes(whole, sections.make(whole, tmp_path / "one.npz"), tuned)


@pytest.mark.parametrize(("pattern", "moves_filter"), [("bn.weight", True), ("bn.bias", False)])
def test_batch_norm_folds_into_a_frozen_filter(whole, tmp_path, pattern, moves_filter):
    binary = build(classifier(tmp_path / "net.onnx", BASE), "--updatable", pattern)
    assert sections.inspect(binary)["code"] == sections.inspect(whole)["code"]
    tuned = classifier(tmp_path / "tuned.onnx", retrained(BASE, OTHER, pattern))
    section = sections.make(binary, tuned.path)
    sections.check_becomes(binary, section, tuned)
    assert (section.stat().st_size > BASE["conv.weight"].nbytes) == moves_filter


@pytest.mark.parametrize("style", exports.STYLES)
def test_checkpoint_finds_hidden_and_transposed_matrices(tmp_path, style):
    binary = build(encoder(tmp_path / "net.onnx", TEXT, style), "--dim=seq=1:16", "--updatable=*")
    section = sections.make(binary, save_checkpoint(tmp_path / "tuned.safetensors", OTHER_TEXT))
    sections.check_becomes(binary, section, encoder(tmp_path / "tuned.onnx", OTHER_TEXT, style))


def test_updatable_values_reach_no_code_frozen_data_or_id(tmp_path):
    # Zeros, ones and equal tensors are what a compiler would like to fold.
    plain = {
        name: np.eye(*value.shape, dtype=np.float32)
        if value.ndim == 2
        else np.full_like(value, name.endswith("weight"))
        for name, value in TEXT.items()
    }
    flags = ["--dim=seq=11", "--updatable=layers.0.*", "--updatable=head"]
    facts = []
    for index, values in enumerate((TEXT, plain)):
        parameters = retrained(retrained(TEXT, values, "layers.0."), values, "head.")
        model = encoder(tmp_path / f"net{index}.onnx", parameters)
        binary = build(model, *flags)
        assert not sections.faults(binary, model)
        found = [sections.chunks(binary, kind) for kind in ("code", "frozen weights")]
        assert all(found)
        facts.append([*found, *(sections.inspect(binary)[id] for id in ("model_id", "layout_id"))])
    assert facts[0] == facts[1]
    section = sections.make(tmp_path / "net1.inlay", model.path)
    sections.check_becomes(tmp_path / "net0.inlay", section, model)


def test_sections_after_another_compile(head, tmp_path):
    model, tuned = classifier(tmp_path / "a.onnx", BASE), classifier(tmp_path / "b.onnx", NEW_HEAD)
    known = sections.inspect(head)

    foreign = build(model, "--updatable=fc.*", "--target=aarch64")
    assert all(sections.inspect(foreign)[id] == known[id] for id in ("model_id", "layout_id"))
    prepared = sections.make(foreign, tuned.path)
    sections.check_becomes(head, prepared, tuned)

    unpacked = build(model, "--updatable=fc.*", "--strategy=loops")
    assert sections.inspect(unpacked)["model_id"] == known["model_id"]
    assert sections.inspect(unpacked)["layout_id"] != known["layout_id"]
    assert "portable" in sections.run_refusal(unpacked, tuned, prepared)
    sections.check_becomes(unpacked, sections.make(head, tuned.path, "--portable"), tuned)


def test_graphs_share_by_name_and_value_and_update_apart(tmp_path):
    first = classifier(tmp_path / "first.onnx", BASE)
    second = classifier(tmp_path / "second.onnx", NEW_HEAD, activation="Tanh")
    binary = tools.compile_model(first.path, tmp_path / "both.inlay", second.path, "--updatable=*")
    assert not sections.faults(binary, first, "--graph=first")
    assert not sections.faults(binary, second, "--graph=second")
    # This statistic is in no prepared tensor, so only its raw value can be found.
    assert binary.read_bytes().count(BASE["bn.running_var"].tobytes()) == 1

    tuned = classifier(tmp_path / "tuned.onnx", OTHER, activation="Tanh")
    section = sections.make(binary, tuned.path, "--graph=second")
    sections.check_becomes(binary, section, tuned, "--graph=second")
    assert "first" in sections.run_refusal(binary, first, section, "--graph=first")

    both = tmp_path / "both.section"
    tools.call("section", "get", binary, "-o", both)
    assert not sections.faults(binary, first, "--graph=first", "--section", both)
    assert 0 < both.stat().st_size - section.stat().st_size < BASE["conv.weight"].nbytes


def test_weight_that_decides_a_shape_stays_frozen(tmp_path):
    def export(name, sizes, gain):
        g = Graph()
        shape = g.op("Cast", g.constant(sizes, name="grid.sizes"), to=onnx.TensorProto.INT64)
        x = g.op("Mul", g.input(6, name="x"), g.constant(np.full(6, gain), name="grid.gain"))
        g.emit("Reshape", x, shape)
        return exports.Export(g.save(tmp_path / name), g.feeds())

    binary = tmp_path / "net.inlay"
    model = export("net.onnx", [2.0, 3.0], 1.0)
    assert "grid.sizes" in tools.call("compile", model.path, "-o", binary, "--updatable=*").stderr
    tuned = export("tuned.onnx", [2.0, 3.0], 2.0)
    sections.check_becomes(binary, sections.make(binary, tuned.path), tuned)
    np.savez(tmp_path / "turned.npz", **{"grid.sizes": np.float32([3, 2])})
    assert "grid.sizes" in sections.refusal(binary, tmp_path / "turned.npz")


def test_matches_are_reported(tmp_path):
    model = encoder(tmp_path / "net.onnx", TEXT)
    flags = ["--dim=seq=4", "--updatable=*.query", "--stop-after=import", "--list-matches"]
    listing = tools.call("compile", model.path, *flags, "-o", tmp_path / "ir").stdout
    assert "'*.query' matches 4 weights" in listing
    assert "model.layers.1.query.weight" in listing
    assert "key" not in listing


def test_pattern_that_matches_nothing(tmp_path):
    model, binary = classifier(tmp_path / "net.onnx", BASE), tmp_path / "net.inlay"
    flags = ["--updatable=fc", "--updatable=classifier.*"]
    message = tools.call("compile", model.path, "-o", binary, *flags, status=1).stderr
    assert "'classifier.*'" in message
    assert "'fc'" not in message
    assert not binary.exists()


def test_source_that_changes_a_frozen_weight(head, tmp_path):
    changed = retrained(NEW_HEAD, OTHER, "bn.running_var")
    export = classifier(tmp_path / "tuned.onnx", changed).path
    for source in (export, save_checkpoint(tmp_path / "tuned.safetensors", changed, "F16")):
        assert "bn.running_var" in sections.refusal(head, source)


def test_source_that_changes_the_graph(whole, tmp_path):
    tuned = classifier(tmp_path / "tuned.onnx", OTHER, activation="Tanh")
    assert "graph" in sections.refusal(whole, tuned.path)


@pytest.mark.parametrize(
    ("tensors", "word"),
    [
        ({"decoder.weight": OTHER["fc.weight"]}, "decoder.weight"),
        ({"fc.weight": OTHER["fc.weight"].T.copy()}, "fc.weight"),
        ({"fc.weight": OTHER["fc.weight"], "fc.bias": OTHER["fc.bias"][:6]}, "fc.bias"),
        ({"fc.bias": np.float32([0, 0, np.nan, 0, 0, 0, 0])}, "fc.bias"),
        ({"student.fc.bias": OTHER["fc.bias"], "teacher.fc.bias": -OTHER["fc.bias"]}, "fc.bias"),
    ],
    ids=["no match", "transposed", "short", "nan", "ambiguous"],
)
def test_bad_checkpoint(whole, tmp_path, tensors, word):
    assert word in sections.refusal(whole, save_checkpoint(tmp_path / "bad.safetensors", tensors))


def test_checkpoint_whose_batch_norm_the_exporter_folded(tmp_path):
    binary = build(classifier(tmp_path / "net.onnx", BASE, fold_norm=True), "--updatable=*")
    assert "conv" in sections.refusal(binary, save_checkpoint(tmp_path / "a.safetensors", OTHER))
    tuned = classifier(tmp_path / "tuned.onnx", OTHER, fold_norm=True)
    sections.check_becomes(binary, sections.make(binary, tuned.path), tuned)


def test_damaged_section(head, tmp_path):
    tuned = classifier(tmp_path / "tuned.onnx", NEW_HEAD)
    section = sections.make(head, tuned.path)
    good = section.read_bytes()
    damaged = [good[:size] for size in (0, 20, len(good) - 1)]
    for at in (0, 30, len(good) // 2, len(good) - 1):
        damaged.append(good[:at] + bytes([good[at] ^ 1]) + good[at + 1 :])
    for content in damaged:
        section.write_bytes(content)
        assert "tuned.section" in sections.run_refusal(head, tuned, section)


def test_section_for_another_base(head, tmp_path):
    model = classifier(tmp_path / "net.onnx", retrained(BASE, OTHER, "bn.bias"))
    other = build(model, "--updatable=fc")
    for flags in ([], ["--portable"]):
        section = sections.make(other, model.path, *flags)
        assert "another" in sections.run_refusal(head, model, section)
