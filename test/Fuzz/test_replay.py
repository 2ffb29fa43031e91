"""Replays the seeds under the sanitizers, with no libFuzzer."""

import os
import subprocess

import pytest

from Fuzz import seeds
from Harness import tools


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fuzz")
    seeds.write_all(folder)
    return folder


def replay(files, fuzzer, *inputs):
    result = subprocess.run(
        [tools.ROOT / f"build-asan/bin/inlay-fuzz-{fuzzer}", *inputs],
        env=os.environ | {"INLAY_FUZZ_FILES": str(files)},
        capture_output=True,
        errors="backslashreplace",
        timeout=tools.TIME_LIMIT_SECONDS,
    )
    assert result.returncode == 0, result.stderr
    return result.stderr


@pytest.mark.parametrize("fuzzer", seeds.FUZZERS)
def test_seeds_get_all_the_way(files, fuzzer):
    inputs = sorted((files / "seeds" / fuzzer).iterdir())
    assert inputs
    assert replay(files, fuzzer, *inputs).splitlines() == [f"{path}: accepted" for path in inputs]
