"""The tools and the library for Windows, under wine, against those for Linux."""

import json
import re
import shutil

import numpy as np
import pytest

from Harness import consumer, exports, sections, tools
from Harness.graph import Graph

TOOLCHAIN = tools.ROOT / "cmake/x86_64-w64-mingw32.cmake"


@pytest.fixture(autouse=True)
def _wine(monkeypatch):
    for name, value in tools.WINE_SETTINGS.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The working folder, whose name no code page of Windows can spell."""
    made = tmp_path / "my é模型🙂"
    made.mkdir()
    monkeypatch.chdir(made)
    return made


def call(tool, *arguments, status=0):
    return tools.execute("wine", tools.WINDOWS_BIN / f"inlay-{tool}.exe", *arguments, status=status)


def read_all(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def check_same_bits(binary, *flags):
    ours, theirs = binary.with_name("linux"), binary.with_name("windows")
    tools.call("run", binary, *flags, "--output-dir", ours, "--threads=1")
    call("run", binary, *flags, "--output-dir", theirs, "--threads=3")
    assert read_all(theirs) == read_all(ours) != {}


@pytest.mark.parametrize("flags", [[], ["--activations=int16"], ["--weights=int4"]], ids=str)
def test_runs_and_sections_have_the_same_bits(folder, flags):
    base, tuned = (
        exports.encoder(folder / f"{seed}.onnx", exports.encoder_parameters(seed))
        for seed in (0, 1)
    )
    binary = tools.compile_model(
        base.path, folder / "m.inlay", "--updatable=*", "--dim=seq=1:64", *flags
    )
    inputs = tools.save_inputs(base.feeds, folder)
    check_same_bits(binary, *inputs)
    for kind in ([], ["--portable"]):
        expected = sections.make(binary, tuned.path, *kind).read_bytes()
        call("section", "make", "m.inlay", "--from=1.onnx", "-o", ".\\ü.section", *kind)
        assert (folder / "ü.section").read_bytes() == expected
        check_same_bits(binary, *inputs, "--section=ü.section")
    for file in ("m.inlay", "ü.section"):
        assert call("inspect", file).stdout == tools.call("inspect", file).stdout


def test_checkpoints_raw_inputs_and_profiles(folder):
    base = exports.classifier(folder / "m.onnx", exports.classifier_parameters(0))
    binary = tools.compile_model(base.path, folder / "m.inlay", "--updatable=*")
    np.savez_compressed("t.npz", **exports.classifier_parameters(1), unused=np.zeros(1, "f4"))
    call("section", "make", binary, "--from=t.npz", "--ignore=un[a-z]se?", "-o", "s")
    expected = sections.make(binary, folder / "t.npz", "--ignore=unused")
    assert (folder / "s").read_bytes() == expected.read_bytes()

    ((name, value),) = base.feeds.items()
    (folder / "raw").write_bytes(bytes(70_000) + value.tobytes())
    check_same_bits(binary, f"--input={name}=raw@70000")
    steps = json.loads(call("run", binary, "--random-inputs", "--profile", "--json").stdout)[
        "steps"
    ]
    assert [step["kernel"] for step in steps] == tools.list_kernels(binary)


def test_state_grows_and_its_files_have_safe_names(folder):
    g = Graph()
    grown = g.op("Concat", g.input("past", 64, name="aux:0"), g.input(3, 64), axis=0)
    g.output(g.op("NonZero", grown))
    g.named_output(grown, "new")
    flags = ["--dim=past=0:100000", "--state=aux:0=new"]
    binary = tools.compile_model(g.save(folder / "m.onnx"), folder / "m.inlay", *flags)
    check_same_bits(binary, "--random-inputs")
    call("run", binary, "--random-inputs", "--save-state=state")
    call("run", binary, "--random-inputs", "--load-state=state", "--save-state=state")
    assert np.load("state/aux%3A0.npy").shape == (6, 64)


def test_refusals(folder):
    frozen = shutil.copytree(tools.ROOT / "test/Frozen/v1", folder / "v1")
    assert "'nö': there is no such file" in call("inspect", "nö", status=1).stderr
    assert "it is a folder" in call("run", "v1", status=1).stderr
    assert "--help" in call("run", "--unknown", status=2).stderr
    old = frozen / "classifier.inlay"
    assert "unsafe on this system" in call("run", old, "--random-inputs", status=1).stderr
    make = ["section", "make", old, "--from=v1/sources/tuned.onnx", "-o"]
    assert "unsafe on this system" in call(*make, "s", status=1).stderr
    assert "would replace an input" in call(*make, "V1\\CLASSIFIER.inlay", status=1).stderr
    assert [file.name for file in folder.iterdir()] == ["v1"]


def test_the_dll_exports_the_api_and_needs_only_the_system():
    def dump(name):
        return tools.execute("x86_64-w64-mingw32-objdump", "-p", tools.WINDOWS_BIN / name).stdout

    header = (tools.ROOT / "include/inlay/inlay.h").read_text()
    declared = re.findall(r"(?m)^INLAY_API [^(]*\b(\w+)\(", header)
    assert set(re.findall(r"(?m)^\t\[ *\d+\] (\w+)$", dump("inlay.dll"))) == set(declared) != set()
    system = {"KERNEL32.dll", "msvcrt.dll", "api-ms-win-core-synch-l1-2-0.dll"}
    assert set(re.findall(r"DLL Name: (\S+)", dump("inlay.dll"))) == system
    for tool in ("inspect", "run", "section"):
        needed = set(re.findall(r"DLL Name: (\S+)", dump(f"inlay-{tool}.exe")))
        assert needed <= {*system, "SHELL32.dll", "USER32.dll"}


def test_a_cross_build_embeds_a_model(example, prefix, tmp_path):
    windows = consumer.install(tools.WINDOWS_BIN.parent, tmp_path / "windows")
    with (example / "CMakeLists.txt").open("a") as script:
        script.write(
            "add_executable(alone classify.c)\n"
            "target_link_libraries(alone PRIVATE classifier Inlay::runtime_static)\n"
            f'add_executable(in_place "{tools.ROOT}/test/Package/in_place.c")\n'
            "target_link_libraries(in_place PRIVATE classifier Inlay::runtime)\n"
        )
    project = consumer.Project(example)
    project.configure(
        f"--toolchain={TOOLCHAIN}",
        f"-DCMAKE_PREFIX_PATH={windows}",
        f"-DINLAY_HOST_PREFIX={prefix}",
    )
    assert project.build() == {"classifier.inlay", "tuned.section"}
    consumer.check_classify(example, "wine", program="alone.exe")
    shutil.copy(windows / "bin/inlay.dll", project.out)
    consumer.check_classify(example, "wine", program="classify.exe")
    tools.execute("wine", project.out / "in_place.exe")


def test_a_coff_object_is_for_x86(example_inputs, tmp_path):
    flags = ["--object", tmp_path / "m.obj", "--object-format=coff", "--target=aarch64"]
    result = tools.call("compile", example_inputs / "classifier.onnx", *flags, status=2)
    assert "a COFF object is for x86-64" in result.stderr
