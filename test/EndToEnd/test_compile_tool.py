"""inlay-compile as its user sees it: refusals, output files and repeatable bytes."""

import shutil

import pytest

from Harness import networks, tools

LFS_POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'5a' * 32}\nsize 90000\n"


def refusal(model, *flags):
    """The message of a refused compile, which must leave the folder as it was."""
    output = model.parent / "result.inlay"
    output.write_text("earlier")
    before = sorted(model.parent.iterdir())
    message = tools.call("compile", model, "-o", output, *flags, status=1).stderr
    assert sorted(model.parent.iterdir()) == before
    assert output.read_text() == "earlier"
    # The folder is named after the test, so it would supply the words that the test looks for.
    return message.replace(str(model.parent), "")


@pytest.fixture
def model(g, tmp_path):
    g.emit("MatMul", g.input(3, 40), g.weight(40, 50))
    return g.save(tmp_path / "net.onnx")


def test_missing_file(tmp_path):
    assert "absent.onnx" in refusal(tmp_path / "absent.onnx")


def test_folder(tmp_path):
    (tmp_path / "net.onnx").mkdir()
    assert "net.onnx" in refusal(tmp_path / "net.onnx")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", ["empty"]),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), ["ONNX"]),
        (b"<!DOCTYPE html><title>Not found</title>", []),
        (LFS_POINTER.encode(), ["LFS", "git lfs pull"]),
        (b"func.func @f(%x: tensor<f32>) -> tensor<f32> { return %x : tensor<f32> }", [".mlir"]),
    ],
    ids=["empty", "picture", "page", "lfs", "ir"],
)
def test_foreign_file(model, content, words):
    model.write_bytes(content)
    message = refusal(model)
    for word in ["net.onnx", *words]:
        assert word in message


def test_cut_file(model):
    whole = model.read_bytes()
    for size in (1, 30, len(whole) // 2, len(whole) - 1):
        model.write_bytes(whole[:size])
        assert "net.onnx" in refusal(model)


def test_missing_or_cut_weights_file(g, model):
    g.save(model, weights_file="net.weights")
    weights = model.with_name("net.weights")
    weights.write_bytes(weights.read_bytes()[:-4])
    assert "net.weights" in refusal(model)
    weights.unlink()
    assert "net.weights" in refusal(model)


def test_unbound_dimensions_name_their_flags(tmp_path):
    model = networks.text_encoder(layers=0).save(tmp_path / "net.onnx")
    message = refusal(model)
    assert "--dim batch=" in message
    assert "--dim seq=" in message
    assert "--dim seq=" in refusal(model, "--dim", "batch=1")


def test_binding_that_does_not_fit(g, tmp_path):
    g.emit("Relu", g.input("rows", 4, name="table"))
    model = g.save(tmp_path / "net.onnx")
    assert "rosw" in refusal(model, "--dim", "rows=2", "--dim", "rosw=2")
    assert "tabel" in refusal(model, "--dim", "rows=2", "--shape", "tabel=2x4")
    assert "table" in refusal(model, "--shape", "table=2x5")
    assert "table" in refusal(model, "--shape", "table=2x4x1")


def test_all_unsupported_operators_are_listed_at_once(g, tmp_path):
    x = g.op("Frobnicate", g.input(4), domain="org.example")
    g.emit("Defenestrate", g.op("Relu", x), domain="org.example")
    message = refusal(g.save(tmp_path / "net.onnx"))
    assert "Frobnicate" in message
    assert "Defenestrate" in message
    assert "Relu" not in message


def test_inconsistent_node_is_named(g, tmp_path):
    g.emit("MatMul", g.input(3, 4), g.weight(5, 6), name="projection")
    message = refusal(g.save(tmp_path / "net.onnx"))
    assert "projection" in message
    assert "MatMul" in message


def test_output_that_cannot_be_written(model):
    output = model.parent / "nowhere/net.inlay"
    assert "nowhere" in tools.call("compile", model, "-o", output, status=1).stderr


@pytest.mark.parametrize("is_used", [True, False])
def test_output_that_is_a_data_file_of_no_weight(g, tmp_path, is_used):
    table = g.constant(range(300), int)
    g.emit("Add", g.input(300, dtype=int), table if is_used else g.constant(1))
    model, data = g.save(tmp_path / "net.onnx", weights_file="net.data"), tmp_path / "net.data"
    before = data.read_bytes()
    assert "is the input" in tools.call("compile", model, "-o", data, status=1).stderr
    assert data.read_bytes() == before


@pytest.mark.parametrize("flags", [["--no-such-flag"], ["--strategy", "hasty"], ["--dim"]])
def test_wrong_call(model, flags):
    output = model.with_suffix(".inlay")
    assert flags[0] in tools.call("compile", model, "-o", output, *flags, status=2).stderr
    assert not output.exists()


def test_stop_after_prints_the_ir(model):
    assert "inlay.matmul" in tools.call("compile", model, "--stop-after", "import").stdout


@pytest.mark.parametrize(
    ("name", "flags"),
    [("residual_network", []), ("text_encoder", ["--dim", "batch=1", "--dim", "seq=1:64"])],
)
def test_same_bytes_twice_and_from_another_folder(tmp_path, name, flags):
    here, there = tmp_path / "here", tmp_path / "another folder"
    here.mkdir()
    model = getattr(networks, name)().save(here / "net.onnx", weights_file="net.weights")
    shutil.copytree(here, there)
    first = tools.compile_model(model, here / "first.inlay", *flags).read_bytes()
    assert tools.compile_model(model, here / "second.inlay", *flags).read_bytes() == first
    tools.call("compile", "net.onnx", "-o", "third.inlay", *flags, cwd=there)
    assert (there / "third.inlay").read_bytes() == first
