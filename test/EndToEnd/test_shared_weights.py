"""Graphs in one binary store an equal frozen weight once, and an updatable one apart."""

from Harness import exports, sections, tools
from Harness.exports import encoder

BASE, OTHER = (exports.encoder_parameters(seed) for seed in (0, 1))


def build(folder, models, *flags):
    binary = folder / f"{len(models)}.inlay"
    paths = [model.path for model in models]
    tools.call("compile", *paths, "-o", binary, "--dim=seq=1:16", "--verify-each", *flags)
    return binary


def frozen_bytes(binary):
    return sum(map(len, sections.chunks(binary, "frozen weights")))


def test_names_and_orientations_do_not_matter(tmp_path):
    models = [encoder(tmp_path / f"{style}.onnx", BASE, style) for style in exports.STYLES]
    alone, together = build(tmp_path, models[:1]), build(tmp_path, models)
    assert frozen_bytes(together) == frozen_bytes(alone) > 0
    for model in models:
        assert not sections.faults(together, model, "--graph", model.path.stem)


def test_weights_of_one_name_that_differ_in_one_element(tmp_path):
    name = "layers.1.query.weight"
    changed = BASE[name].copy()
    changed[-1, -1] += 5
    first = encoder(tmp_path / "first.onnx", BASE)
    second = encoder(tmp_path / "second.onnx", BASE | {name: changed})
    alone, together = build(tmp_path, [first]), build(tmp_path, [first, second])
    assert frozen_bytes(together) == frozen_bytes(alone) + changed.nbytes
    assert not sections.faults(together, first, "--graph=first")
    assert not sections.faults(together, second, "--graph=second")


def test_a_section_for_one_graph_leaves_the_other(tmp_path):
    first, second = (encoder(tmp_path / f"{name}.onnx", BASE) for name in ("first", "second"))
    binary = build(tmp_path, [first, second], "--updatable=*.up")
    tuned = encoder(tmp_path / "tuned.onnx", exports.retrained(BASE, OTHER, ".up."))
    section = sections.make(binary, tuned.path, "--graph=second")
    sections.check_becomes(binary, section, tuned, "--graph=second")
    assert not sections.faults(binary, first, "--graph=first")
