"""State through the C API: what lasts, what a failure leaves, and whose it is."""

import numpy as np
import pytest

from Harness import sections, tools
from Harness.session import CallError, Session, binary_map, compile_text

# The gather comes last, so it fails when the next state is written already.
SUM = f"""
!t = tensor<?x2xf32, #inlay.dims<batch[1 to 3]>>
!column = tensor<?xf32, #inlay.dims<batch[1 to 3]>>
func.func @f(%x: !t, %sum: !t {{inlay.state = 0, inlay.name = "sum"}}, %at: tensor<i32>)
    -> (!t, !column) {{
  %w = inlay.weight "w" = (dense<[[1.0, 0.0], [0.0, 2.0]]> : tensor<2x2xf32>) : tensor<2x2xf32>
  %scaled = inlay.matmul %x, %w : !t, tensor<2x2xf32> -> !t
  %next = {binary_map("addf", "%sum", "%scaled", "!t")}
  %picked = inlay.gather %next[%at] axis 1 : !t, tensor<i32> -> !column
  return %next, %picked : !t, !column
}}"""

CACHE = """
!past = tensor<2x?xf32, #inlay.dims<past[0 to 5]>>
!new = tensor<2x?xf32, #inlay.dims<seq[1 to 3]>>
!all = tensor<2x?xf32, #inlay.dims<past[0 to 5] + seq[1 to 3]>>
func.func @f(%past: !past {inlay.state = 0, inlay.name = "cache"}, %new: !new, %at: tensor<1xi32>)
    -> (!all, tensor<1x?xf32, #inlay.dims<past[0 to 5] + seq[1 to 3]>>) {
  %all = inlay.concat %past, %new axis 1 : !past, !new -> !all
  %row = inlay.gather %all[%at] axis 0
      : !all, tensor<1xi32> -> tensor<1x?xf32, #inlay.dims<past[0 to 5] + seq[1 to 3]>>
  return %all, %row : !all, tensor<1x?xf32, #inlay.dims<past[0 to 5] + seq[1 to 3]>>
}"""


@pytest.fixture(scope="module")
def summing(tmp_path_factory):
    return compile_text(tmp_path_factory.mktemp("sum"), SUM, "--updatable", "w")


@pytest.fixture(scope="module")
def caching(tmp_path_factory):
    return compile_text(tmp_path_factory.mktemp("cache"), CACHE)


def add(session, **options):
    return session.run([[1, 1]], 1, **options)[0].item()


def append(session, *values):
    return session.run([[0] * len(values), values], [1])[0][0].tolist()


def test_each_execution_has_its_own_until_a_reset(summing):
    first, second = Session(summing), Session(summing)
    assert [add(first), add(first), add(second), add(first)] == [2, 4, 2, 6]
    first.reset()
    assert [add(first), add(first), add(second)] == [2, 4, 4]


def test_a_failed_run_changes_nothing(summing, caching):
    session = Session(summing)
    add(session)
    with pytest.raises(CallError, match="refused its data"):
        session.run([[5, 5]], 2)
    assert add(session) == 4
    session = Session(caching)
    append(session, 1)
    with pytest.raises(CallError, match="refused its data"):
        session.run([[5, 5], [5, 5]], [2])
    assert append(session, 2) == [1, 2]


def test_it_keeps_its_shape(summing):
    session = Session(summing)
    add(session)
    with pytest.raises(CallError, match="'batch' is 2 in the input 'input0' and 1 in the state"):
        session.run(np.ones((2, 2)), 1)
    session.reset()
    assert session.run(np.ones((2, 2)), 1)[0].tolist() == [2, 2]


def test_it_belongs_to_its_section(summing, tmp_path):
    np.savez(tmp_path / "other.npz", w=np.float32([[0, 0], [0, 10]]))
    session = Session(summing)
    path = sections.make(summing, tmp_path / "other.npz")
    section = session.create("SectionOpenPath", session.context, bytes(path), None)
    assert add(session) == 2
    with pytest.raises(CallError, match="filled under other weights"):
        add(session, section=section)
    assert add(session) == 4
    session.reset()
    assert [add(session, section=section), add(session, section=section)] == [10, 20]
    with pytest.raises(CallError, match="filled under other weights"):
        add(session)


def test_what_is_written_belongs_to_no_section(summing, tmp_path):
    np.savez(tmp_path / "other.npz", w=np.float32([[0, 0], [0, 10]]))
    session = Session(summing)
    path = sections.make(summing, tmp_path / "other.npz")
    section = session.create("SectionOpenPath", session.context, bytes(path), None)
    add(session)
    session.write_state("sum", session.read_state()["sum"])
    assert add(session, section=section) == 12


def test_the_runner_carries_it_in_files(tmp_path):
    binary = compile_text(tmp_path, CACHE.replace('"cache"', '"../%"'))
    feeds = {"input1": np.float32([[0, 0], [1, 2]]), "input2": np.int32([1])}
    save, load = (["--" + verb + "-state", tmp_path / "state"] for verb in ("save", "load"))
    assert tools.run(binary, feeds, *save)[0].tolist() == [[1, 2]]
    assert tools.run(binary, feeds, *load, *save, "--repeat", 2)[0].tolist() == [[1, 2, 1, 2]]
    assert np.load(tmp_path / "state/..%2F%25.npy").tolist() == [[0] * 4, [1, 2, 1, 2]]
    assert tools.run(binary, feeds | {"../%": np.float32([[8], [9]])})[0].tolist() == [[9, 1, 2]]
    random = tools.run(binary, feeds, "--random-inputs", "--dim", "past=3")[0]
    assert random.shape == (1, 5)
    assert random.all()
    for more, flags, message in [
        ({"../%": np.zeros((2, 6), np.float32)}, [], r"takes \[2, past=0 to 5\]"),
        ({}, ["--dim", "past=3"], "no data is given for the state"),
        ({}, ["--load-state", tmp_path], "the state '../%': .*no such file"),
    ]:
        with pytest.raises(tools.ToolError, match=f"status 1, .*{message}"):
            tools.run(binary, feeds | more, *flags)


def test_a_cache_grows_and_is_cut(caching):
    session = Session(caching)
    assert session.length() == 0
    assert append(session, 1, 2) == [1, 2]
    assert append(session, 3, 4, 5) == [1, 2, 3, 4, 5]
    assert append(session, 6, 7, 8) == [1, 2, 3, 4, 5, 6, 7, 8]
    with pytest.raises(CallError, match="full: 'past' has reached 8, and can be at most 5"):
        append(session, 9)
    for length in (-1, 9):
        with pytest.raises(CallError, match=f"from 0 to 8, and not to {length}"):
            session.truncate(length)
    session.truncate(3)
    assert append(session, 9) == [1, 2, 3, 9]
    assert session.length() == 4
    session.reset()
    assert append(session, 7) == [7]


def test_only_a_cache_has_a_length(summing):
    with pytest.raises(CallError, match="no state that grows"):
        Session(summing).truncate(0)


def test_the_tools_know_of_it(summing, caching):
    assert (
        "state   cache: float32 [2, past], grows to (past + seq)"
        in tools.call("inspect", caching).stdout
    )
    assert [state["name"] for state in sections.inspect(summing)["graphs"][0]["states"]] == ["sum"]
    feeds = {"input0": np.ones((1, 2), np.float32), "input2": np.int32(1)}
    assert tools.run(summing, feeds, "--repeat", 3)[0] == 2


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("inlay.state = 0", "inlay.state = 2", "must be tied to a result of its own"),
        (
            "%past, %new axis 1 : !past, !new",
            "%new, %past axis 1 : !new, !past",
            "must keep its type",
        ),
    ],
)
def test_a_bad_tie_is_refused(tmp_path, old, new, message):
    with pytest.raises(tools.ToolError, match=f"status 1, .*the state 'cache' {message}"):
        compile_text(tmp_path, CACHE.replace(old, new))
