"""What the wheels hold, and the other ways to install the package."""

import inspect
import sys
from pathlib import Path

import numpy as np
import pytest

import inlay
from Harness import tools
from Harness.small_models import linear, save

USE = """
import inlay, numpy
inlay.make_section("m.inlay", {"w": numpy.ones((8, 3), "f4")}, "m.section")
session = inlay.InferenceSession("m.inlay")
session.apply_section("m.section")
print(session.run(None, {"x": [[1] * 8]})[0])
try:
    inlay.InferenceSession("m.onnx")
except inlay.ModelError as error:
    print(error)
"""


def find_wheel(name):
    (wheel,) = (tools.ROOT / "build/wheels").glob(f"inlay_{name}-*.whl")
    return wheel


@pytest.mark.parametrize(("name", "megabytes"), [("runtime", 3), ("compiler", 60)])
def test_size_tag_and_version(name, megabytes):
    wheel = find_wheel(name)
    assert wheel.stat().st_size <= megabytes * 1e6
    assert "manylinux" in wheel.name and f"-{inlay.__version__}-" in wheel.name


def test_the_compiler_brings_its_llvm():
    libraries = tools.execute("ldd", inlay._compile.find_compiler()).stdout
    assert "libc.so" in libraries and "LLVM" not in libraries and "MLIR" not in libraries


def test_all_is_documented_and_typed():
    classes = [value for value in map(vars(inlay).get, inlay.__all__) if inspect.isclass(value)]
    members = [member for each in classes for name, member in vars(each).items() if name[0] != "_"]
    public = [*map(vars(inlay).get, inlay.__all__), *filter(inspect.isfunction, members)]
    assert [each for each in public if not each.__doc__] == []
    Path("use.py").write_text("import inlay\nreveal_type(inlay.InferenceSession('m').get_inputs())")
    report = tools.execute(sys.executable, "-m", "mypy", "--strict", "use.py").stdout
    assert "list[inlay._values.NodeArg]" in report


def check_runtime_alone(requirement):
    inlay.compile(save("m.onnx", linear()), "m.inlay", dims={"rows": 1}, updatable="w")
    tools.execute(sys.executable, "-m", "venv", "device")
    tools.execute("device/bin/pip", "install", "-q", requirement, f"numpy=={np.__version__}")
    output = tools.execute("device/bin/python", "-c", USE).stdout
    assert "[[8. 8. 8.]]" in output and "install inlay-compiler" in output
    tools.execute("device/bin/inlay-run", "m.inlay", "--random-inputs", "--section=m.section")
    assert "w" in tools.execute("device/bin/inlay-inspect", "m.section").stdout


def test_the_runtime_needs_no_compiler():
    check_runtime_alone(find_wheel("runtime"))


def test_the_runtime_installs_from_a_git_url():
    """The repository is a copy of the working tree. The compiler's build would take too long."""
    git = ["git", "--git-dir=source.git", f"--work-tree={tools.ROOT}"]
    tools.execute("git", "init", "-q", "--bare", "source.git")
    tools.execute(*git, "add", "--all")
    tools.execute(*git, "-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-m.")
    check_runtime_alone(f"git+{Path('source.git').resolve().as_uri()}#subdirectory=python/runtime")
