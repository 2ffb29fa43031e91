"""A user's project, which builds against an installed Inlay."""

import re
import shutil
import time
from pathlib import Path

import numpy as np

from Harness import oracle, tools

BUILD = tools.BIN.parent
ARM_BUILD = tools.ARM_BIN.parent
ARM_TOOLCHAIN = tools.ROOT / "cmake/aarch64-linux-gnu.cmake"
EXAMPLE = tools.ROOT / "examples/app"
# The status of a build that fails.
GENERATORS = {"Ninja": 1, "Unix Makefiles": 2}


def install(build: Path, prefix: Path) -> Path:
    """Installs somewhere else first, so that every test proves that a prefix can move."""
    first = prefix.with_name("first")
    tools.execute("cmake", "--install", build, "--prefix", first)
    return first.rename(prefix)


def let_clock_tick() -> None:
    """A file's time is coarser than the gap between two steps of a test."""
    time.sleep(0.02)


class Project:
    """A CMake project, with its build folder inside."""

    def __init__(self, folder: Path, generator: str = "Ninja") -> None:
        folder.mkdir(exist_ok=True)
        self.folder, self.out, self.generator = folder, folder / "out", generator

    def write(self, body: str, languages: str = "NONE") -> None:
        (self.folder / "CMakeLists.txt").write_text(
            f"cmake_minimum_required(VERSION 3.25)\nproject(App {languages})\n"
            f"find_package(Inlay REQUIRED)\n{body}\n"
        )

    def configure(self, *flags: object, status: int = 0) -> str:
        """Returns the errors and warnings, on one line."""
        places = ("-S", self.folder, "-B", self.out, "-G", self.generator)
        return " ".join(tools.execute("cmake", *places, *flags, status=status).stderr.split())

    def build(self) -> set[str]:
        """Returns the names of the models and sections that were made."""
        log = tools.execute("cmake", "--build", self.out, "-j2").stdout
        let_clock_tick()
        return set(re.findall(r"Making (\S+) with inlay-", log))

    def failure(self) -> str:
        result = tools.execute("cmake", "--build", self.out, status=GENERATORS[self.generator])
        let_clock_tick()
        return result.stdout + result.stderr


def copy_example(inputs: Path, folder: Path) -> Path:
    """examples/app, with the files of make_classifier.py from `inputs`."""
    shutil.copytree(EXAMPLE, folder, ignore=shutil.ignore_patterns("out"))
    return shutil.copytree(inputs, folder, dirs_exist_ok=True)


def check_classify(folder: Path, *start: object, program: str = "classify") -> None:
    """out/classify must answer as the oracle does, and know the picture once it has the section."""
    command = (*start, folder / "out" / program, folder / "stripes3.npy")
    base, tuned = (
        re.findall(r"\d[\d.]*", tools.execute(*command, *section).stdout)
        for section in ((), (folder / "out/tuned.section",))
    )
    feeds = {"image": np.load(folder / "stripes3.npy")}
    expected = oracle.evaluate(folder / "classifier.onnx", feeds)[0]
    assert int(base[0]) == expected.argmax() != 3
    assert abs(float(base[1]) - expected.max()) < 1e-5
    assert int(tuned[0]) == 3
