"""Calls Inlay's tools: those in build/bin, or in the folder that INLAY_BIN names."""

import json
import os
import shlex
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from Harness import cpu
from Harness.tensors import Array, Feeds

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("INLAY_BIN", ROOT / "build/bin")).resolve()
ARM_BIN = ROOT / "build-aarch64/bin"
WINDOWS_BIN = ROOT / "build-windows/bin"
WINE_SETTINGS = {
    "WINEPREFIX": str(ROOT / "build-windows/wine"),
    "WINEDEBUG": "-all",
    "WINEDLLOVERRIDES": "mscoree,mshtml=",
    # Wine takes the names of files and the arguments to be in this encoding.
    "LC_ALL": "C.UTF-8",
}
# Only so that a hang ends.
TIME_LIMIT_SECONDS = 600


class ToolError(Exception):
    """A tool ended with another status than the expected one."""


def emulator(qemu_cpu: str) -> list[str]:
    """The start of a command that runs a program on this CPU of qemu."""
    if qemu_cpu in cpu.EMULATED.values():
        return ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", "-cpu", qemu_cpu]
    return ["qemu-x86_64", "-cpu", qemu_cpu]


def execute(
    *words: object, status: int = 0, cwd: Path | None = None, env: dict[str, str] | None = None
) -> subprocess.CompletedProcess[str]:
    """Runs a program, which must end with `status`. `env` adds to the environment."""
    command = [str(word) for word in words]
    result = subprocess.run(
        command,
        cwd=cwd,
        env=os.environ | (env or {}),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        errors="backslashreplace",
        timeout=TIME_LIMIT_SECONDS,
    )
    if result.returncode != status:
        raise ToolError(
            f"status {result.returncode}, not {status}: {result.stderr[:4000]}\n"
            f"{result.stdout[-4000:]}{shlex.join(command)}"
        )
    return result


def call(
    tool: str, *arguments: object, status: int = 0, cwd: Path | None = None, qemu_cpu: str = ""
) -> subprocess.CompletedProcess[str]:
    """Runs inlay-TOOL, which must end with `status`, on this machine or on an emulated CPU."""
    folder = ARM_BIN if qemu_cpu in cpu.EMULATED.values() else BIN
    start = emulator(qemu_cpu) if qemu_cpu else []
    return execute(*start, folder / f"inlay-{tool}", *arguments, status=status, cwd=cwd)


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


def _choose_cpu(binary: Path) -> str:
    """While INLAY_LEVELS names an emulated level, the CPU for a binary of such a level."""
    if not cpu.EMULATED.keys() & cpu.TESTED:
        return ""
    code = json.loads(call("inspect", binary, "--json").stdout)["code"]
    return cpu.EMULATED.get(code[0]["target"], "")


def run_with_flags(binary: Path, *flags: object, qemu_cpu: str = "") -> list[Array]:
    qemu_cpu = qemu_cpu or _choose_cpu(binary)
    with tempfile.TemporaryDirectory() as folder:
        call("run", binary, "--output-dir", folder, *flags, qemu_cpu=qemu_cpu)
        files = sorted(Path(folder).glob("*.npy"), key=lambda file: int(file.stem))
        return [np.load(file) for file in files]


def list_kernels(binary: Path) -> list[str]:
    """Each step's, as a profile names it."""
    report = call("run", binary, "--random-inputs", "--profile", "--json").stdout
    return [step["kernel"] for step in json.loads(report)["steps"]]


def run_on_any_threads(binary: Path, feeds: Feeds, qemu_cpu: str = "") -> list[Array]:
    """The outputs, which must have the same bits on one thread and on three."""
    alone, threaded = (run(binary, feeds, "--threads", n, qemu_cpu=qemu_cpu) for n in (1, 3))
    assert [x.tobytes() for x in alone] == [x.tobytes() for x in threaded]
    return alone


def run(binary: Path, feeds: Feeds, *flags: object, qemu_cpu: str = "") -> list[Array]:
    """Executes a context binary, and returns its outputs. The input files stay beside it."""
    return run_with_flags(binary, *save_inputs(feeds, binary.parent), *flags, qemu_cpu=qemu_cpu)
