"""Calls Inlay's tools: those in build/bin, or in the folder that INLAY_BIN names."""

import os
import shlex
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from Harness.tensors import Array, Feeds

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("INLAY_BIN", ROOT / "build/bin")).resolve()
# Only so that a hang ends.
TIME_LIMIT_SECONDS = 600


class ToolError(Exception):
    """A tool ended with another status than the expected one."""


def call(
    tool: str, *arguments: object, status: int = 0, cwd: Path | None = None
) -> subprocess.CompletedProcess[str]:
    """Runs inlay-TOOL, which must end with `status`."""
    command = [str(word) for word in (BIN / f"inlay-{tool}", *arguments)]
    result = subprocess.run(
        command,
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        errors="backslashreplace",
        timeout=TIME_LIMIT_SECONDS,
    )
    if result.returncode != status:
        raise ToolError(
            f"status {result.returncode}, not {status}: {result.stderr[:4000]}\n"
            f"{shlex.join(command)}"
        )
    return result


def compile_model(model: Path, binary: Path, *flags: object) -> Path:
    call("compile", model, "-o", binary, *flags)
    return binary


def save_inputs(feeds: Feeds, folder: Path) -> list[str]:
    """Writes the tensors into `folder`, and returns the flags that hand them to inlay-run."""
    flags = []
    for index, (name, value) in enumerate(feeds.items()):
        path = folder / f"input{index}.npy"
        np.save(path, value)
        flags += ["--input", f"{name}={path}"]
    return flags


def run_with_flags(binary: Path, *flags: object) -> list[Array]:
    with tempfile.TemporaryDirectory() as folder:
        call("run", binary, "--output-dir", folder, *flags)
        files = sorted(Path(folder).glob("*.npy"), key=lambda file: int(file.stem))
        return [np.load(file) for file in files]


def run(binary: Path, feeds: Feeds, *flags: object) -> list[Array]:
    """Executes a context binary, and returns its outputs. The input files stay beside it."""
    return run_with_flags(binary, *save_inputs(feeds, binary.parent), *flags)
