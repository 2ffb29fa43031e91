"""A context binary as an object file and a header, linked into C and C++ programs."""

import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest

from Harness import exports, oracle, sections, tools
from Harness.graph import Graph
from Harness.tensors import MODEL_TOLERANCE, differences

CLIENT = Path(__file__).parent / "Inputs/embedded.c"
LIBRARIES = tools.BIN.parent / "lib"
STRICT = ["-Wall", "-Wextra", "-pedantic", "-Werror", "-Wl,--fatal-warnings"]


def classifier(path, seed):
    model = exports.classifier(path, exports.classifier_parameters(seed))
    proto = onnx.load(path)
    proto.graph.node[-1].output[0] = proto.graph.output[0].name = "scores"
    onnx.save(proto, path)
    return model


def link(folder, *arguments, compiler="clang-22"):
    command = [compiler, *STRICT, "-I.", f"-I{tools.ROOT}/include", "-o", "program", *arguments]
    subprocess.run(command, cwd=folder, check=True)
    return folder / "program"


def execute(program, model, *arguments):
    data = model.feeds["image"].tobytes()
    return subprocess.run([program, *arguments], input=data, capture_output=True)


def check_computes(program, model, *section):
    result = execute(program, model, "linked", *section)
    assert result.returncode == 0, result.stderr
    scores = np.frombuffer(result.stdout, np.float32).reshape(2, 7)
    assert not differences([scores], oracle.evaluate(model.path, model.feeds), MODEL_TOLERANCE)


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    folder = tmp_path_factory.mktemp("embedded")
    model = classifier(folder / "net.onnx", 0)
    flags = ["-o", "net.inlay", "--object", "net.o", "--header", "net.h", "--updatable=*"]
    tools.call("compile", "net.onnx", *flags, "--target=x86-64,x86-64-v3", cwd=folder)
    return model


@pytest.mark.parametrize(
    "flags", [["-pie", "-fPIE"], ["-static"], ["-fuse-ld=lld-22", "-Wl,--gc-sections"]], ids=str
)
def test_runs_where_no_memory_may_become_executable(base, flags):
    folder = base.path.parent
    program = link(folder, CLIENT, "net.o", LIBRARIES / "libinlay.a", *flags)
    check_computes(program, base)
    # A portable section runs the prepare code too.
    tuned = classifier(folder / "tuned.onnx", 1)
    for kind in ([], ["--portable"]):
        check_computes(program, tuned, sections.make(folder / "net.inlay", tuned.path, *kind))
    copied = execute(program, base, "copied")
    assert copied.returncode == 1 and b"executable" in copied.stderr


def test_a_shared_library_may_hold_the_model(base):
    folder = base.path.parent
    link(folder, "-shared", "net.o").rename(folder / "libnet.so")
    program = link(folder, CLIENT, folder / "libnet.so", LIBRARIES / "libinlay.a")
    check_computes(program, base)


def test_the_linked_bytes_are_a_context_binary(base):
    folder = base.path.parent
    command = ["objcopy", "-O", "binary", "-j", ".rodata.net", "net.o", "taken.inlay"]
    subprocess.run(command, cwd=folder, check=True)
    assert (folder / "taken.inlay").read_bytes().startswith((folder / "net.inlay").read_bytes())
    assert not sections.faults(folder / "taken.inlay", base)


NAMES = {
    "a.b": "a_b",
    "a/b": "a_b_2",
    "a_b_2": "a_b_2_2",
    "__a::b__": "a_b_3",
    '*/ "quoted" \\': "quoted",
    "line\nbreak??/": "line_break",
    "größe1": "gr_e1",
    "入力": "unnamed",
    "{0}": "0",
}


@pytest.mark.parametrize("language", [["-xc", "-std=c99"], ["-xc++", "-std=c++11"]], ids=str)
def test_any_name_gives_a_distinct_identifier_and_stays_text(tmp_path, language):
    g = Graph()
    g.named_output(g.op("Sum", *(g.input("n", 3, name=name) for name in NAMES)), "sum")
    g.named_output(g.op("Relu", g.input(name="scalar")), "count")
    g.save(tmp_path / "m.onnx")
    flags = ["--object", "odd-name.o", "--header", "m.h", "--name", "m", "--dim", "n=1:5"]
    tools.call("compile", "m.onnx", *flags, cwd=tmp_path)
    prints = "".join(
        f'printf("%d=%s;", m_input_index_{word}, m_input_name_{word});' for word in NAMES.values()
    )
    (tmp_path / "main.c").write_text(
        '#include "m.h"\n#include "m.h"\n#include <stdio.h>\n'
        "int main(void) { long shape[] = m_output_shape_sum, none[] = m_output_shape_count;"
        f'{prints} printf("%d %d %ld %ld %d %d %ld", m_input_count, m_output_count, shape[0],'
        "shape[1], m_output_bytes_sum, m_output_rank_count, none[0]); return !m_binary_size; }\n"
    )
    program = link(tmp_path, "odd-name.o", *language, "main.c")
    expected = "".join(f"{index}={name};" for index, name in enumerate(NAMES))
    assert subprocess.check_output([program]).decode() == expected + "10 2 -1 3 60 0 0"


def test_several_graphs_have_their_names_in_the_macros(tmp_path):
    models = [classifier(tmp_path / name, 0).path for name in ("a-b.onnx", "a_b.onnx")]
    tools.call("compile", *models, "--object", "m.o", "--header", "m.h", cwd=tmp_path)
    header = (tmp_path / "m.h").read_text()
    for line in ("graph_count 2", "graph_index_a_b_2 1", "a_b_2_input_shape_image {2, 3, 9, 8}"):
        assert f"#define m_{line}\n" in header


@pytest.mark.parametrize(
    ("flags", "status", "words"),
    [
        (["--object", "my-net.o"], 2, "'my-net' is no C identifier; give --name"),
        (["--object", "n.o", "--target", "x86-64,aarch64"], 2, "one architecture"),
        (["-o", "n.inlay", "--header", "n.h"], 2, "requires --object"),
        (["-o", "n", "--object", "./n"], 1, "named for two outputs"),
        (["--object", "n.o", "--depfile", "net.onnx"], 1, "is the input"),
        (["-o", "n.inlay", "--object", "n.o", "--header", "none/n.h"], 1, "does not exist"),
    ],
)
def test_a_refusal_writes_nothing(tmp_path, flags, status, words):
    classifier(tmp_path / "net.onnx", 0)
    assert words in tools.call("compile", "net.onnx", *flags, status=status, cwd=tmp_path).stderr
    assert [file.name for file in tmp_path.iterdir()] == ["net.onnx"]
