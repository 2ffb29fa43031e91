"""Today's tools keep each release's flags and keys, and work with the files that it wrote."""

import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from Frozen import interfaces, python_names
from Harness import tools

HERE = Path(__file__).parent


@pytest.fixture(params=sorted(HERE.glob("v*")), ids=lambda folder: folder.name)
def version(request):
    return request.param


def lines(file):
    return file.read_text().splitlines()


@pytest.mark.parametrize("command", interfaces.COMMANDS)
def test_flags_remain(version, command):
    frozen = {line for line in lines(version / "flags.txt") if line.startswith(f"inlay-{command} ")}
    assert frozen
    assert frozen <= set(interfaces.list_flags(command))


def test_keys_remain(version):
    assert set(lines(version / "keys.txt")) <= set(interfaces.list_keys(version))


@pytest.mark.parametrize("file", sorted(HERE.glob("v*/python.txt")), ids=lambda f: f.parent.name)
def test_python_names_remain(file):
    assert set(lines(file)) <= set(python_names.list_all())


@pytest.mark.parametrize("key", sorted(HERE.glob("v*/key.pub")), ids=lambda key: key.parent.name)
def test_signatures_remain_valid(key):
    words = ["classifier.inlay", "--section=prepared.section", "--random-inputs", "--trust", key]
    tools.call("run", *words, "--min-section-version=2", cwd=key.parent)
    refused = tools.call("run", *words, "--min-section-version=3", cwd=key.parent, status=1)
    assert "version 2" in refused.stderr


def check_with_new_files(version, folder, is_made_again):
    shutil.copytree(version, folder, dirs_exist_ok=True)
    for command in filter(is_made_again, lines(version / "commands.txt")):
        words = shlex.split(command.removeprefix("inlay-"))
        (folder / words[words.index("-o") + 1]).unlink()
        tools.call(*words, cwd=folder)
    assert "outputs are right" in tools.call("frozen-client", cwd=folder).stdout


def test_old_binaries_get_new_sections(version, tmp_path):
    check_with_new_files(version, tmp_path, lambda command: command.startswith("inlay-section"))


def test_old_portable_sections_fit_new_binaries(version, tmp_path):
    check_with_new_files(version, tmp_path, lambda command: "--portable" not in command)


def test_a_version_is_never_made_again(version):
    command = [sys.executable, "-m", "Frozen.make", version.name]
    result = subprocess.run(command, cwd=HERE.parent, capture_output=True, text=True)
    assert (result.returncode, "is frozen" in result.stderr) == (1, True)
