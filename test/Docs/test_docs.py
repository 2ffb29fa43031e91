"""The manual keeps in step with the tree."""

import re

import pytest

from Docs import reference
from Harness.tools import ROOT

README = ROOT / "README.md"
PAGES = sorted(ROOT.glob("docs/**/*.md"))


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text())


def links(page):
    """The file and the anchor of each link that stays in the tree."""
    for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", prose(page)):
        yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_reference_is_current():
    written = {page.name: page.read_text() for page in reference.FOLDER.iterdir()}
    assert written == reference.render(), "run python -m Docs.reference in test/"


@pytest.mark.parametrize("page", [README, *PAGES], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in links(page):
        assert file.exists()
        assert not anchor or anchor in anchors(file)


def test_readme_lists_every_page():
    assert set(PAGES) <= {file for file, _ in links(README)}


def test_every_pass_has_a_lit_test():
    tests = "".join(file.read_text() for file in ROOT.glob("test/**/*.mlir"))
    passes = re.findall(r"### `(-[\w-]+)`", reference.render()["passes.md"])
    assert passes
    assert [name for name in passes if name not in tests] == []
