"""Bounded dimensions: what their sizes cost, and what is refused."""

import numpy as np
import pytest

from Harness import networks, oracle, tools
from Harness.ledger import Ledger
from Harness.session import CallError, Session
from Harness.tensors import MODEL_TOLERANCE, differences


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    graph = networks.text_encoder()
    model = graph.save(tmp_path_factory.mktemp("bounded") / "net.onnx")
    flags = ["--dim=batch=1:4", "--dim=seq=2:64"]
    return graph, model, tools.compile_model(model, model.with_suffix(".inlay"), *flags)


def test_tighter_bounds_take_less_memory(encoder):
    graph, model, binary = encoder
    totals = []
    for batch, seq in ((4, 64), (1, 64), (3, 7), (1, 2)):
        ledger, sizes = Ledger(), {"batch": batch, "seq": seq}
        session = Session(binary, ledger, sizes)
        totals.append(ledger.total)
        # The session gives each output the shape that it is told before the run.
        for feeds in (graph.feeds(sizes), graph.feeds({"batch": 1, "seq": max(seq - 1, 2)})):
            actual, expected = session.run(*feeds.values()), oracle.evaluate(model, feeds)
            assert not differences(actual, expected, MODEL_TOLERANCE)
        assert ledger.is_intact()
    whole, quarter, small = (total - totals[-1] for total in totals[:-1])
    assert quarter < 0.26 * whole
    # Keys are packed by 16, so 3 of 7 take the room of 3 of 16.
    assert 0 < small < 3 * 16 / (4 * 64) * whole


def test_an_execution_keeps_to_its_own_bounds(encoder):
    graph, _, binary = encoder
    with pytest.raises(CallError, match="seq=2 to 9"):
        session = Session(binary, upper_bounds={"batch": 4, "seq": 9})
        session.run(*graph.feeds({"batch": 1, "seq": 10}).values())
    for seq in (1, 65):
        with pytest.raises(CallError, match="'seq'"):
            Session(binary, upper_bounds={"batch": 4, "seq": seq})


@pytest.mark.parametrize(
    ("batch", "seq", "message"),
    [(5, 8, "batch=1 to 4"), (0, 8, "batch=1 to 4"), (1, 1, "seq=2 to"), (1, 65, "seq=2 to 64")],
)
def test_a_size_outside_its_bounds_names_the_symbol(encoder, batch, seq, message):
    graph, _, binary = encoder
    with pytest.raises(tools.ToolError, match=f"status 1, .*{message}"):
        tools.run(binary, graph.feeds({"batch": batch, "seq": seq}))


def test_inputs_that_disagree_name_the_symbol(encoder):
    graph, _, binary = encoder
    feeds = graph.feeds({"batch": 1, "seq": 8})
    last = list(feeds)[-1]
    with pytest.raises(tools.ToolError, match=f"status 1, .*'seq' is 8 .* and 9 in '{last}'"):
        tools.run(binary, feeds | {last: np.ones((1, 9), feeds[last].dtype)})


def test_help_shows_ranges():
    text = tools.call("compile", "--help").stdout
    assert "seq=1:512" in text
    assert "1x1:512" in text
