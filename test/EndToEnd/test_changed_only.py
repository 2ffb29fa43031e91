"""--changed-only: sections that leave out what equals the base."""

import numpy as np
import pytest

from Harness import exports, sections, tools
from Harness.graph import Graph
from Harness.session import Session
from Harness.tensors import differences

BASE, OTHER = (
    {
        f"{name}.weight": np.random.default_rng([seed, rows]).standard_normal((rows, 256), "f4")
        / 16
        for name, rows in (("body", 256), ("head", 4))
    }
    for seed in (0, 1)
)
FLAGS = ["--updatable=*", "--lora=body", "--lora-rank=2"]


def network(path, parameters):
    g = Graph()
    x = g.input(3, 256)
    for name, matrix in parameters.items():
        x = g.op("Gemm", x, g.constant(matrix, name=name), transB=1)
    g.output(g.op("Tanh", x))
    return exports.Export(g.save(path), g.feeds())


def build(path, parameters, *flags):
    return tools.compile_model(
        network(path, parameters).path, path.with_suffix(".inlay"), *FLAGS, *flags
    )


@pytest.fixture(scope="module")
def binary(tmp_path_factory):
    return build(tmp_path_factory.mktemp("changes") / "net.onnx", BASE)


@pytest.mark.parametrize("portable", [[], ["--portable"]])
def test_it_holds_the_changes_alone(binary, tmp_path, portable):
    tuned = network(tmp_path / "tuned.onnx", exports.retrained(BASE, OTHER, "head"))
    section = sections.make(binary, tuned.path, "--changed-only", *portable)
    assert section.stat().st_size < 24_000 and sections.inspect(section)["section"]["changed_only"]
    sections.check_becomes(binary, section, tuned)
    # The same layout, and another value of what the section leaves out.
    other = build(tmp_path / "net.onnx", exports.retrained(BASE, OTHER, "body"))
    assert "another base" in sections.run_refusal(other, tuned, section)


@pytest.mark.parametrize("portable", [[], ["--portable"]])
def test_it_takes_the_place_of_all_that_was_active(binary, tmp_path, portable):
    whole = sections.make(binary, network(tmp_path / "whole.onnx", OTHER).path)
    factors = exports.low_rank_factors(BASE, {"body": 2})
    adapter = exports.save_adapter(tmp_path / "adapter", factors, r=2, lora_alpha=2)
    changes = sections.make(binary, adapter, "--changed-only", *portable)
    adapted = network(tmp_path / "adapted.onnx", exports.merged(BASE, factors, {"body": 1}))
    session = Session(binary)
    for path in (whole, changes):
        section = session.create("SectionOpenPath", session.context, bytes(path), None)
        session.call("ContextApplySection", session.context, None, section)
    expected = tools.run(binary, adapted.feeds, "--section", changes)
    assert not differences(session.run(*adapted.feeds.values()), expected, 0)
    sections.check_becomes(binary, changes, adapted)


def test_it_sets_a_flag_that_older_runtimes_refuse(binary, tmp_path):
    source = network(tmp_path / "tuned.onnx", OTHER).path
    flags = [
        sections.make(binary, source, *more).read_bytes()[28] for more in ([], ["--changed-only"])
    ]
    assert flags == [0, 2]
