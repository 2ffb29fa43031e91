"""Makes sections, and checks what they do to a context binary."""

import json
from pathlib import Path
from typing import Any

from Harness import oracle, tools
from Harness.exports import Export
from Harness.tensors import MODEL_TOLERANCE, differences


def make(binary: Path, source: Path, *flags: object) -> Path:
    """The section lies beside its source."""
    section = source.with_suffix(".section")
    tools.call("section", "make", binary, "--from", source, "-o", section, *flags)
    return section


def refusal(binary: Path, source: Path, *flags: object) -> str:
    """The message for a source that makes no section, without the folders' names."""
    section = source.with_suffix(".refused")
    result = tools.call(
        "section", "make", binary, "--from", source, "-o", section, *flags, status=1
    )
    assert not section.exists()
    return result.stderr.replace(str(source.parent), "").replace(str(binary.parent), "")


def run_refusal(binary: Path, model: Export, section: Path, *flags: object) -> str:
    inputs = tools.save_inputs(model.feeds, section.parent)
    flags += ("--section", section, "--output-dir", section.parent / "refused")
    message = tools.call("run", binary, *inputs, *flags, status=1).stderr
    return message.replace(str(section.parent), "").replace(str(binary.parent), "")


def faults(binary: Path, model: Export, *flags: object) -> list[str]:
    """How the binary, run with these flags, differs from the oracle on `model`."""
    actual = tools.run(binary, model.feeds, *flags)
    return differences(actual, oracle.evaluate(model.path, model.feeds), MODEL_TOLERANCE)


def check_becomes(binary: Path, section: Path, model: Export, *flags: object) -> None:
    """With the section, and only with it, the binary must compute `model`."""
    found = faults(binary, model, "--section", section, *flags)
    assert not found, found
    assert faults(binary, model, *flags), "the base gives these answers too"


def inspect(file: Path) -> Any:
    return json.loads(tools.call("inspect", file, "--json").stdout)


def chunks(file: Path, kind: str) -> list[bytes]:
    content = file.read_bytes()
    found = (chunk for chunk in inspect(file)["chunks"] if chunk["kind"] == kind)
    return [content[chunk["offset"] : chunk["offset"] + chunk["bytes"]] for chunk in found]
