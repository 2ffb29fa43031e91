"""Each of ONNX's node tests passes, or is refused for the reason that refusals.toml gives."""

import pytest

from Conformance import page, runner
from Conformance.cases import load_cases, load_refusals


@pytest.fixture(scope="module")
def outcomes(request):
    """Runs all selected tests at once, so that they can share compiles."""
    items = [item for item in request.session.items if item.function is test_node]
    return runner.run_all([load_cases()[item.callspec.params["name"]] for item in items])


@pytest.mark.parametrize("name", load_cases())
def test_node(outcomes, name):
    outcome, expected = outcomes[name], load_refusals().get(name)
    if outcome.fault:
        pytest.fail(outcome.fault, pytrace=False)
    if not expected and outcome.refusal:
        pytest.fail(outcome.refusal, pytrace=False)
    if expected:
        assert outcome.refusal, "it passes, so take it out of refusals.toml"
        assert expected.message in outcome.refusal


def test_refusals_name_tests():
    assert set(load_refusals()) <= set(load_cases())


def test_page_is_current():
    assert page.PAGE.read_text() == page.render(), "run python -m Conformance.page in test/"
