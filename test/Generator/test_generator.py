"""A short run of generated graphs, and proof that a run notices faults."""

import faulthandler
import multiprocessing
import signal

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

from Generator import campaign, check, graphs
from Harness import oracle, sections, tools
from Harness.graph import Graph
from Harness.guards import Guards, Side
from Harness.session import Session


@pytest.mark.parametrize("first", range(0, 9 * check.GROUP, check.GROUP))
def test_graphs(tmp_path, first):
    if failures := list(campaign.run(range(first, first + check.GROUP), tmp_path)):
        pytest.fail("\n".join(map(str, failures)), False)


@pytest.mark.parametrize("seed", [1374, 2472, 3878, 3920, 4178, 4378])
def test_sizes_that_only_guards_keep_positive_and_crops_past_an_axis(tmp_path, seed):
    assert [str(failure) for failure in campaign.run(range(seed, seed + 1), tmp_path)] == []


def test_a_seed_gives_one_graph(tmp_path):
    def content(seed):
        return graphs.generate(seed).save(tmp_path / "model.onnx").read_bytes()

    assert content(5) == content(5) != content(6)


class ShortGuards(Guards):
    """The blocks that `is_short` picks lack their last or first unit."""

    def __init__(self, side, is_short):
        super().__init__(side, 1)
        self.side, self.is_short = side, is_short

    def reserve(self, size, alignment):
        if not self.is_short(size):
            return super().reserve(size, alignment)
        room = super().reserve(size - alignment, alignment)
        if self.side == Side.START:
            room = as_strided(room, (2,), (-alignment,))[1:]
        return as_strided(room, (size,), (1,))

    def place(self, tensor, _):
        """Nothing but the generated code touches a tensor."""
        return self.reserve(tensor.nbytes, tensor.itemsize).view(tensor.dtype).reshape(tensor.shape)


@pytest.mark.parametrize("side", Side)
@pytest.mark.parametrize("victim", ["input", "output", "arena", None])
def test_a_guard_catches_an_overrun(tmp_path, side, victim):
    g = Graph()
    g.emit("MatMul", g.op("Softmax", g.input(32, 48), axis=1), g.weight(48, 39))
    binary = tools.compile_model(g.save(tmp_path / "model.onnx"), tmp_path / "model.inlay")

    def run():
        faulthandler.disable()
        # The arena holds the softmax, and is the first block of that size.
        sizes = [32 * 48 * 4] * 2 + [32 * 39 * 4]
        names = iter(["arena", "input", "output"])
        guards = ShortGuards(side, lambda size: size in sizes and next(names) == victim)
        Session(binary, guards).run(*g.feeds().values())

    child = multiprocessing.get_context("fork").Process(target=run)
    child.start()
    child.join()
    assert child.exitcode == (-signal.SIGSEGV if victim else 0)


def test_a_crash_is_put_down_to_its_seed(tmp_path, monkeypatch):
    def overrun_at_seed_1(d):
        if d.seed == 1:
            faulthandler.disable()
            as_strided(Guards(Side.END, 1).reserve(4, 4), (5,))[4] = 0
        return graphs.draw_sizes(d)

    monkeypatch.setattr(check, "draw_sizes", overrun_at_seed_1)
    (failure,) = campaign.run(range(3), tmp_path)
    assert "SIGSEGV" in str(failure)
    assert "--first 1 --count 1" in str(failure)
    assert [model.name for model in tmp_path.rglob("*.onnx")] == ["1.onnx"]


def test_a_wrong_answer_is_found(tmp_path, monkeypatch):
    def shifted(model, feeds, right=oracle.evaluate):
        return [x + np.float32(0.01) if x.dtype == np.float32 else x for x in right(model, feeds)]

    monkeypatch.setattr(oracle, "evaluate", shifted)
    (failure,) = campaign.run(range(1), tmp_path)
    assert "differ" in failure.faults[0]


def test_a_section_that_changes_nothing_is_found(tmp_path, monkeypatch):
    def of_the_base(binary, source, *flags, make=sections.make):
        return make(binary, binary.with_name(source.name), *flags)

    monkeypatch.setattr(sections, "make", of_the_base)
    faults = check.check(range(check.GROUP, check.GROUP + 4), tmp_path)
    assert any("a fresh compile" in fault for found in faults.values() for fault in found)
