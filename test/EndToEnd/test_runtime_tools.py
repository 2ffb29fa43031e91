"""inlay-run, inlay-inspect and libinlay.so as their users see them."""

import json
import re
import subprocess

import numpy as np
import onnx
import pytest

from Harness import tools
from Harness.graph import Graph

PIXELS = np.arange(24, dtype=np.float32).reshape(2, 3, 4)
TABLE = np.arange(50, dtype=np.float32).reshape(10, 5)


def compiled(graph, folders, name, *flags):
    model = graph.save(folders.mktemp("binary") / f"{name}.onnx")
    return tools.compile_model(model, model.with_suffix(".inlay"), *flags)


@pytest.fixture(scope="module")
def negation(tmp_path_factory):
    g = Graph()
    g.emit("Neg", g.input(*PIXELS.shape, name="pixels"))
    return compiled(g, tmp_path_factory, "negation")


@pytest.fixture(scope="module")
def lookup(tmp_path_factory):
    g = Graph()
    g.emit("Gather", g.constant(TABLE), g.input("n", dtype=np.int64, name="ids"), name="embedding")
    return compiled(g, tmp_path_factory, "lookup", "--dim", "n=2:8")


@pytest.fixture(scope="module")
def perceptron(tmp_path_factory):
    g = Graph()
    hidden = g.op("MatMul", g.input(8, 64, name="features"), g.weight(64, 96), name="/first/MatMul")
    g.emit("MatMul", g.op("Relu", hidden), g.weight(96, 256), name="/second/MatMul")
    return compiled(g, tmp_path_factory, "perceptron")


@pytest.fixture
def refusal(tmp_path):
    """The message of a refused run, which must write no output."""

    def refusal(binary, *flags):
        outputs = tmp_path / "outputs"
        outputs.mkdir(exist_ok=True)
        message = tools.call("run", binary, "--output-dir", outputs, *flags, status=1).stderr
        assert not list(outputs.iterdir())
        return message.replace(str(tmp_path), "")

    return refusal


def test_tensor_file_forms(negation, tmp_path):
    np.save(tmp_path / "plain.npy", PIXELS)
    np.save(tmp_path / "fortran.npy", np.asfortranarray(PIXELS))
    np.save(tmp_path / "big.npy", PIXELS.astype(">f4"))
    with (tmp_path / "version2.npy").open("wb") as file:
        np.lib.format.write_array(file, PIXELS, (2, 0))
    onnx.save_tensor(onnx.numpy_helper.from_array(PIXELS), tmp_path / "bytes.pb")
    listed = onnx.helper.make_tensor("", onnx.TensorProto.FLOAT, PIXELS.shape, PIXELS.flatten())
    onnx.save_tensor(listed, tmp_path / "listed.pb")
    PIXELS.tofile(tmp_path / "plain.raw")
    forms = sorted(map(str, tmp_path.iterdir()))
    (tmp_path / "inside.bin").write_bytes(b"\xff" * 4099 + PIXELS.tobytes() + b"\xff" * 5)
    for form in [*forms, f"{tmp_path}/inside.bin@4099"]:
        (output,) = tools.run_with_flags(negation, "--input", f"pixels={form}")
        np.testing.assert_array_equal(output, -PIXELS, form, strict=True)


def test_bad_tensor_files(negation, refusal, tmp_path):
    np.save(tmp_path / "cut.npy", PIXELS)
    (tmp_path / "cut.npy").write_bytes((tmp_path / "cut.npy").read_bytes()[:-1])
    (tmp_path / "empty.npy").touch()
    (tmp_path / "foreign.pb").write_bytes(b"\xff" * 40)
    (tmp_path / "short.raw").write_bytes(PIXELS.tobytes()[:-4])
    PIXELS.tofile(tmp_path / "whole.raw")
    offsets = [f"whole.raw@{offset}" for offset in (4, 2**63 - 1)]
    for file in ["absent.npy", "cut.npy", "empty.npy", "foreign.pb", "short.raw", *offsets]:
        assert "pixels" in refusal(negation, "--input", f"pixels={tmp_path / file}"), file


@pytest.mark.parametrize(
    ("feeds", "patterns"),
    [
        ({}, ["pixels", "--input"]),
        ({"pixles": PIXELS}, ["pixles", "pixels"]),
        ({"pixels": PIXELS.reshape(4, 3, 2)}, ["pixels", r"4\D+3\D+2", r"2\D+3\D+4"]),
        ({"pixels": PIXELS.reshape(6, 4)}, ["pixels", r"2\D+3\D+4"]),
        ({"pixels": PIXELS.astype(np.int32)}, ["pixels", "i(nt)?32", "f(loat)?32"]),
    ],
    ids=["absent", "name", "shape", "rank", "type"],
)
def test_wrong_input(negation, refusal, tmp_path, feeds, patterns):
    message = refusal(negation, *tools.save_inputs(feeds, tmp_path))
    for pattern in patterns:
        assert re.search(pattern, message)


@pytest.mark.parametrize("size", [1, 9])
def test_size_outside_its_bounds(lookup, refusal, tmp_path, size):
    assert "ids" in refusal(lookup, *tools.save_inputs({"ids": np.zeros(size, np.int64)}, tmp_path))


def test_gather_index_is_checked(lookup, refusal, tmp_path):
    valid = np.int64([9, -10, 0])
    np.testing.assert_array_equal(tools.run(lookup, {"ids": valid})[0], TABLE[valid])
    for index in (10, -11, 2**32, 2**63 - 1, -(2**63)):
        flags = tools.save_inputs({"ids": np.int64([0, index, 1])}, tmp_path)
        assert "embedding" in refusal(lookup, *flags)


def test_bad_binaries(perceptron, refusal, tmp_path):
    whole, path = perceptron.read_bytes(), tmp_path / "net.inlay"
    foreign = perceptron.with_suffix(".onnx").read_bytes()
    for content in (None, b"", whole[:20], whole[: len(whole) // 2], whole[:-1], foreign):
        if content is not None:
            path.write_bytes(content)
        assert "net.inlay" in refusal(path, "--random-inputs")
        assert "net.inlay" in tools.call("inspect", path, status=1).stderr


def test_random_inputs_follow_the_seed(negation):
    first, again, other = (
        tools.run_with_flags(negation, "--random-inputs", "--seed", seed)[0] for seed in (5, 5, 6)
    )
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_profile_names_the_nodes(perceptron):
    table = tools.call("run", perceptron, "--random-inputs", "--profile").stdout
    for word in ("/first/MatMul", "/second/MatMul", "GFLOP/s"):
        assert word in table


def test_profile_sorts_and_adds_up(perceptron):
    text = tools.call("run", perceptron, "--random-inputs", "--profile", "--sort=time").stdout
    steps, *totals = (
        [row.split() for row in table.splitlines() if re.match(r" *\d+x? +\d", row)]
        for table in re.split(r"by operators\n|by kernel\n", text)
    )
    assert len(steps) > 1 and len(totals) == 2
    for rows in (steps, *totals):
        times = [float(row[1]) for row in rows]
        assert times == sorted(times, reverse=True)
        assert sum(times) == pytest.approx(sum(float(row[1]) for row in steps), abs=1e-3)
    assert [sum(int(row[0][:-1]) for row in rows) for rows in totals] == [len(steps)] * 2


def test_trace_and_limits(perceptron, tmp_path):
    trace = tmp_path / "trace.json"
    result = tools.call("run", perceptron, "--random-inputs", "--json", "--trace", trace)
    steps, events = json.loads(result.stdout)["steps"], json.loads(trace.read_text())["traceEvents"]
    assert [event["name"] for event in events] == [step["nodes"][0] for step in steps]
    assert [event["dur"] for event in events] == [1000 * step["median_ms"] for step in steps]
    assert events[1]["ts"] == events[0]["dur"]
    assert all(step["limit_ms"] <= step["median_ms"] for step in steps)
    assert all(step["limit_ms"] > 0 and step["bound_by"] in ("compute", "memory") for step in steps)


def test_json_report(perceptron):
    result = tools.call("run", perceptron, "--random-inputs", "--repeat", 3, "--json")
    report = json.loads(result.stdout)
    assert report["load_ms"] > 0
    assert report["median_ms"] > 0


@pytest.mark.parametrize("tool", ["run", "inspect"])
def test_wrong_call(negation, tool):
    assert tools.call(tool, status=2).stderr
    assert "--no-such-flag" in tools.call(tool, negation, "--no-such-flag", status=2).stderr


def test_inspect_describes_the_graph(perceptron, tmp_path):
    copy = tmp_path / "net.inlay"
    copy.write_bytes(perceptron.read_bytes())
    report = json.loads(tools.call("inspect", copy, "--json").stdout)
    for text in (tools.call("inspect", copy).stdout, json.dumps(report)):
        assert "perceptron" in text
        assert "features" in text


def test_inspect_finds_a_damaged_weight(lookup, tmp_path):
    content = bytearray(lookup.read_bytes())
    content[content.index(TABLE[7].tobytes())] ^= 1
    (tmp_path / "net.inlay").write_bytes(content)
    assert "net.inlay" in tools.call("inspect", tmp_path / "net.inlay", status=1).stderr


def needed_libraries(path):
    listing = subprocess.check_output(["objdump", "-p", path], text=True)
    return set(re.findall(r"NEEDED\s+(\S+)", listing))


def test_runtime_is_small_and_needs_only_the_c_library():
    library = tools.BIN.parent / "lib/libinlay.so"
    assert library.stat().st_size <= 250_000
    assert needed_libraries(library) - {"ld-linux-x86-64.so.2"} == {"libc.so.6"}


@pytest.mark.parametrize("tool", ["inlay-run", "inlay-inspect"])
def test_tool_links_no_llvm(tool):
    needed = needed_libraries(tools.BIN / tool)
    assert "libc.so.6" in needed
    assert not [name for name in needed if "LLVM" in name or "MLIR" in name]
