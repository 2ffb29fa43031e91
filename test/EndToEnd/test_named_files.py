"""A model or an index of shards names other files. They must be its own."""

import json
import os

import pytest

from Harness import exports, oracle, sections, tools
from Harness.tensors import MODEL_TOLERANCE, differences

OUTSIDE = "is not inside the folder of"


@pytest.fixture
def model(g, tmp_path):
    """net/model.onnx, with its weights in net/data/w.bin."""
    (tmp_path / "net/data").mkdir(parents=True)
    g.emit("MatMul", g.input(3, 40), g.weight(40, 50))
    return g.save(tmp_path / "net/model.onnx", weights_file="data/w.bin")


def refusal(model):
    return tools.call("compile", model, "-o", model.with_name("out.inlay"), status=1).stderr


def move_and_link(file, destination):
    destination.parent.mkdir(exist_ok=True)
    file.rename(destination)
    file.symlink_to(os.path.relpath(destination, file.parent))


def as_cache(folder, blobs):
    """Lays the files out as Hugging Face's cache does: each is a link to a blob."""
    for number, file in enumerate([file for file in folder.rglob("*") if file.is_file()]):
        move_and_link(file, blobs / f"{number:040x}")


@pytest.mark.parametrize("location", ["../secret1", "a/../../s1", "/absent/ab"])
def test_location_outside(model, location):
    model.write_bytes(model.read_bytes().replace(b"data/w.bin", location.encode()))
    assert f"'{location}', {OUTSIDE}" in refusal(model)


@pytest.mark.parametrize("link", ["data/w.bin", "data"])
@pytest.mark.parametrize("folder", ["private", "net2"])
def test_planted_link(model, tmp_path, link, folder):
    move_and_link(model.parent / link, tmp_path / folder / "secret")
    assert OUTSIDE in refusal(model)
    # Nor does it help if the model is a link too.
    move_and_link(model, model.parent / "blobs/model")
    assert OUTSIDE in refusal(model)


def test_pipe_is_not_waited_for(model):
    (model.parent / "data/w.bin").unlink()
    os.mkfifo(model.parent / "data/w.bin")
    assert "is not a regular file" in refusal(model)


@pytest.mark.parametrize("layout", ["cache", "link inside", "linked folder"])
def test_links_that_are_followed(g, model, tmp_path, layout):
    expected = oracle.evaluate(model, g.feeds())
    if layout == "cache":
        (tmp_path / "snapshots/rev").mkdir(parents=True)
        model = model.parent.rename(tmp_path / "snapshots/rev/onnx") / model.name
        as_cache(model.parent, tmp_path / "blobs")
    elif layout == "link inside":
        move_and_link(model.parent / "data/w.bin", model.parent / "other.bin")
    else:
        move_and_link(model.parent, tmp_path / "disk/net")
    binary = tools.compile_model(model, tmp_path / "net.inlay")
    assert not differences(tools.run(binary, g.feeds()), expected, MODEL_TOLERANCE)
    tools.call("compile", model.name, "-o", "near.inlay", cwd=model.parent)
    assert (model.parent / "near.inlay").read_bytes() == binary.read_bytes()


def test_shards(tmp_path):
    base = exports.classifier(tmp_path / "base.onnx", exports.classifier_parameters(0))
    binary = tools.compile_model(base.path, tmp_path / "base.inlay", "--updatable", "*")
    parameters = exports.classifier_parameters(1)
    folder = tmp_path / "snapshot"
    folder.mkdir()
    shard = exports.save_checkpoint(folder / "shard", parameters)
    index = folder / "model.safetensors.index.json"

    def name_shard(name):
        index.write_text(json.dumps({"weight_map": dict.fromkeys(parameters, name)}))
        return index

    move_and_link(shard, tmp_path / "blobs/secret")
    assert OUTSIDE in sections.refusal(binary, name_shard("shard"))
    assert OUTSIDE in sections.refusal(binary, name_shard(".."))
    for name in ("../blobs/secret", str(tmp_path / "blobs/secret")):
        assert "not a file in the same folder" in sections.refusal(binary, name_shard(name))
    move_and_link(name_shard("shard"), tmp_path / "blobs/index")
    tuned = exports.classifier(tmp_path / "tuned.onnx", parameters)
    sections.check_becomes(binary, sections.make(binary, folder), tuned)
