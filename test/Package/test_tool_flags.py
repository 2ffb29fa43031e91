"""What every tool offers a build: its version, examples, response files and depfiles."""

import json
import re
import shlex

import onnx
import pytest

from Harness import exports, tools

BASE, OTHER = (exports.encoder_parameters(seed) for seed in (0, 1))
VERSION = re.search(r"Inlay VERSION (\S+)", (tools.ROOT / "CMakeLists.txt").read_text())[1]
every_tool = pytest.mark.parametrize("tool", ["compile", "inspect", "opt", "run", "section"])


@pytest.fixture(scope="module")
def binary(tmp_path_factory):
    model = exports.encoder(tmp_path_factory.mktemp("base") / "net.onnx", BASE)
    flags = ("--dim=seq=11", "--updatable=*", "--lora=*.query", "--lora-rank=2")
    return tools.compile_model(model.path, model.path.with_suffix(".inlay"), *flags)


@every_tool
def test_version_and_examples(tool):
    assert tools.call(tool, "--version").stdout.splitlines()[0] == f"inlay-{tool} {VERSION}"
    assert f"\n  inlay-{tool} " in tools.call(tool, "--help").stdout.partition("Examples:")[2]


def test_examples_of_opt_run(tmp_path):
    exports.classifier(tmp_path / "model.onnx", exports.classifier_parameters(0))
    for line in tools.call("opt", "--help").stdout.partition("Examples:")[2].strip().splitlines():
        program, *arguments = shlex.split(line)
        tools.call(program.removeprefix("inlay-"), *arguments, cwd=tmp_path)
    assert "inlay.conv" in (tmp_path / "fused.mlir").read_text()


@every_tool
def test_response_file(tool, tmp_path):
    (tmp_path / "flags").write_text("--version\n")
    assert VERSION in tools.call(tool, "@flags", cwd=tmp_path).stdout


@pytest.mark.parametrize("tool", ["compile", "inspect", "run", "section"])
def test_missing_response_file_is_a_wrong_call(tool, tmp_path):
    assert "@flags: cannot read" in tools.call(tool, "@flags", status=2, cwd=tmp_path).stderr


def shards(folder):
    names = {name: f"part{index % 2}.safetensors" for index, name in enumerate(OTHER)}
    for file in set(names.values()):
        exports.save_checkpoint(folder / file, {n: OTHER[n] for n in OTHER if names[n] == file})
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": names}))
    return folder


def adapter(folder):
    factors = exports.low_rank_factors(BASE, {"layers.0.query": 2})
    return exports.save_adapter(folder / "adapter", factors, r=2, lora_alpha=2)


def external_data(folder):
    path = exports.encoder(folder / "tuned.onnx", OTHER).path
    onnx.save(onnx.load(path), path, save_as_external_data=True, location="tuned.data")
    return path


@pytest.mark.parametrize("make_source", [shards, adapter, external_data])
def test_depfile_lists_all_that_a_section_is_made_from(binary, tmp_path, make_source):
    source = make_source(tmp_path)
    (tmp_path / "flags").write_text("-o s --depfile s.d")
    inputs = {binary, *(file for file in tmp_path.rglob("*") if file.is_file())}
    tools.call("section", "make", binary, "--from", source, "@flags", cwd=tmp_path)
    target, *listed = (tmp_path / "s.d").read_text().replace("\\\n", "").splitlines()[0].split()
    assert target == "s:"
    assert sorted(tmp_path / name for name in listed) == sorted(inputs)


@pytest.mark.parametrize(
    ("output", "depfile", "message"),
    [
        ("part0.safetensors", "s.d", "would replace an input"),
        ("s", "part1.safetensors", "would replace an input"),
        ("s", "./s", "is the section too"),
        ("s", "none/s.d", "its folder does not exist"),
    ],
)
def test_wrong_outputs_change_no_file(binary, tmp_path, output, depfile, message):
    before = {file: file.read_bytes() for file in shards(tmp_path).iterdir()}
    flags = ("--from", tmp_path, "-o", output, "--depfile", depfile)
    assert message in tools.call("section", "make", binary, *flags, status=1, cwd=tmp_path).stderr
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before
