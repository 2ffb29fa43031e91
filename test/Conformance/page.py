"""Writes the results of the node tests into docs/operators.md: `python -m Conformance.page`."""

import re
import textwrap
from collections import defaultdict

import onnx

from Conformance.cases import Case, load_cases, load_refusals
from Harness.tools import ROOT

PAGE = ROOT / "docs/operators.md"
MARKER = "<!-- test/Conformance/page.py writes all that follows. -->\n"


def operators_of(case: Case) -> set[str]:
    """A test that spells out an operator's definition counts for that operator."""
    original = load_cases().get(re.sub("_expanded.*", "", case.name), case)
    return {node.op_type for node in original.model.graph.node}


def paragraph(text: str) -> str:
    return textwrap.fill(text, 120) + "\n"


def describe_results() -> str:
    cases, refusals = load_cases(), load_refusals()
    tests = defaultdict(list)
    for case in cases.values():
        for operator in operators_of(case):
            tests[operator].append(case.name)

    whole, rows = [], []
    for operator, names in sorted(tests.items()):
        refused = [refusals[name].reason for name in names if name in refusals]
        if refused:
            passed, reasons = len(names) - len(refused), "; ".join(sorted(set(refused)))
            rows.append(f"| {operator} | {passed} of {len(names)} | {reasons} |\n")
        else:
            whole.append(f"{operator}&nbsp;({len(names)})")
    untested = {schema.name for schema in onnx.defs.get_all_schemas() if not schema.domain}
    untested -= set(tests)
    return "\n".join(
        [
            paragraph(
                f"{len(cases) - len(refusals)} of the {len(cases)} tests from onnx "
                f"{onnx.__version__} pass, and the others are refused. These operators pass all "
                "of theirs, whose number is in brackets:"
            ),
            paragraph(", ".join(whole)).replace("&nbsp;", " "),
            "| Operator | Tests that pass | Why the others are refused |\n|---|---|---|\n"
            + "".join(rows),
            paragraph(f"No such test covers {', '.join(sorted(untested))}."),
        ]
    )


def render() -> str:
    written, _ = PAGE.read_text().split(MARKER)
    return f"{written}{MARKER}\n{describe_results()}"


if __name__ == "__main__":
    PAGE.write_text(render())
