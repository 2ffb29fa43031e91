"""inlay_add_model and inlay_add_section: what they make, and when they make it again."""

import shutil

import numpy as np
import onnx
import pytest

from Harness import consumer, exports, oracle, sections, tools
from Harness.consumer import Project
from Harness.signing import Signer

BASE, OTHER = (exports.classifier_parameters(seed) for seed in (0, 1))
BOTH = {"net.inlay", "tuned.section"}
PLAIN = """
inlay_add_model(net MODEL "the net.onnx" OPTIONS --target x86-64 --updatable * {})
inlay_add_section(tuned MODEL net FROM tuned.safetensors)
"""


def save(project, weights_file=None):
    model = exports.classifier(project.folder / "the net.onnx", BASE)
    if weights_file:
        external = {"save_as_external_data": True, "location": weights_file, "size_threshold": 0}
        onnx.save(onnx.load(model.path), model.path, **external)
    return model


def targets(binary):
    return {code["target"] for code in sections.inspect(binary)["code"]}


def start(folder, generator="Ninja"):
    project = Project(folder / "my app", generator)
    save(project)
    exports.save_checkpoint(project.folder / "tuned.safetensors", OTHER)
    return project


@pytest.fixture(params=list(consumer.GENERATORS))
def project(request, tmp_path):
    return start(tmp_path, request.param)


@pytest.fixture
def tuned(tmp_path):
    return exports.classifier(tmp_path / "tuned.onnx", OTHER)


def test_rebuilds_for_each_change_and_no_other(project, prefix, tuned, tmp_path):
    prefix = shutil.copytree(prefix, tmp_path / "own prefix", symlinks=True)
    # For Ninja, CMake rewrites the depfile, and drops the escape of a `#`.
    weights = "lr=0.1 2.data" if project.generator == "Ninja" else "lr=0.1 #2.data"
    save(project, weights)
    project.write(PLAIN.format(""))
    project.configure(f"-DCMAKE_PREFIX_PATH={prefix}")
    assert project.build() == BOTH
    sections.check_becomes(project.out / "net.inlay", project.out / "tuned.section", tuned)
    assert not project.build()

    project.write(PLAIN.format("") + "add_custom_target(unrelated)")
    assert not project.build()
    project.write(PLAIN.format("--no-winograd"))
    assert project.build() == BOTH
    for file, made in (
        (project.folder / "the net.onnx", BOTH),
        (project.folder / weights, BOTH),
        (project.folder / "tuned.safetensors", {"tuned.section"}),
        (prefix / "bin/inlay-compile", BOTH),
        (prefix / "bin/inlay-section", {"tuned.section"}),
    ):
        file.touch()
        assert project.build() == made, file
        assert not project.build(), file

    (project.folder / weights).unlink()
    save(project, "renamed.data")
    assert project.build() == BOTH
    assert not project.build()


def test_failure_leaves_nothing_stale(project, prefix):
    project.write(PLAIN.format(""))
    project.configure(f"-DCMAKE_PREFIX_PATH={prefix}")
    project.build()
    (project.folder / "the net.onnx").write_text("not a model")
    for _ in range(2):
        assert "the net.onnx' is not an ONNX model" in project.failure()
        assert not (project.out / "net.inlay").exists()
    save(project)
    assert project.build() == BOTH

    project.write(PLAIN.format("--target pentium"))
    assert "x86-64-v3" in project.failure()
    assert not (project.out / "net.inlay").exists()


def test_options_reach_the_tool_as_written(project, prefix):
    """The build folder has files that a shell would put in place of the patterns."""
    (project.folder / "more flags.rsp").write_text("--updatable bn.bias")
    project.write("""
        inlay_add_model(net MODEL "the net.onnx" OPTIONS --target=x86-64 --updatable f?.weight
                        "$<$<BOOL:1>:--updatable;conv.*>" $<$<BOOL:0>:--wrong>
                        "@more flags.rsp")""")
    project.configure(f"-DCMAKE_PREFIX_PATH={prefix}")
    for name in ("fx.weight", "conv.txt"):
        (project.out / name).touch()

    def updatable():
        assert project.build() == {"net.inlay"}
        graph = sections.inspect(project.out / "net.inlay")["graphs"][0]
        return {tensor["name"] for tensor in graph["updatable"]}

    assert updatable() == {"fc.weight", "conv.weight", "bn.bias"}
    (project.folder / "more flags.rsp").write_text("")
    assert updatable() == {"fc.weight", "conv.weight"}


def test_section_from_a_folder_in_another_directory(project, prefix):
    folder = project.folder / "updates/checkpoint"
    folder.mkdir(parents=True)
    exports.save_checkpoint(folder / "model.safetensors", OTHER)
    (folder.parent / "CMakeLists.txt").write_text(
        "inlay_add_section(far MODEL net FROM checkpoint OPTIONS --portable)"
    )
    project.write(PLAIN.format("") + "add_subdirectory(updates)")
    project.configure(f"-DCMAKE_PREFIX_PATH={prefix}")
    assert project.build() == BOTH | {"far.section"}
    assert sections.inspect(project.out / "updates/far.section")["section"]["portable"]
    (folder / "notes.txt").touch()
    assert not project.build()
    (folder / "model.safetensors").touch()
    assert project.build() == {"far.section"}
    save(project)
    assert project.build() == BOTH | {"far.section"}


def test_stripped_model_gets_a_section(prefix, tuned, tmp_path):
    project = start(tmp_path)
    project.write(PLAIN.format("--strip"))
    project.configure(f"-DCMAKE_PREFIX_PATH={prefix}")
    assert project.build() == BOTH | {"net.whole.inlay"}
    binary = project.out / "net.inlay"
    assert binary.stat().st_size < (project.out / "net.whole.inlay").stat().st_size
    sections.check_becomes(binary, project.out / "tuned.section", tuned)


def test_default_target_is_portable(prefix, tmp_path):
    project = start(tmp_path)
    project.write('inlay_add_model(net MODEL "the net.onnx")')
    for flags, levels in (
        ([], {"x86-64", "x86-64-v3", "x86-64-v4"}),
        (["-DINLAY_TARGET=x86-64-v2"], {"x86-64-v2"}),
    ):
        project.configure(f"-DCMAKE_PREFIX_PATH={prefix}", *flags)
        project.build()
        assert targets(project.out / "net.inlay") == levels


@pytest.mark.parametrize(
    ("call", "flags", "message"),
    [
        ("inlay_add_model(net a.onnx)", [], "The call is: inlay_add_model(NAME MODEL"),
        ("inlay_add_section(s MODEL net)", [], "The call is: inlay_add_section(NAME MODEL"),
        ("inlay_add_section(s MODEL net FROM a.npz)", [], "'net' is not the NAME of an earlier"),
        ("inlay_add_model(net MODEL a.onnx)", ["-DINLAY_HOST_PREFIX=/none"], "No inlay-compile"),
        (
            "inlay_add_model(net MODEL a.onnx)",
            ["-DCMAKE_SYSTEM_NAME=Linux", "-DCMAKE_SYSTEM_PROCESSOR=riscv64"],
            "the toolchain is for 'riscv64'",
        ),
    ],
)
def test_wrong_call(prefix, tmp_path, call, flags, message):
    project = Project(tmp_path)
    project.write(call)
    assert message in project.configure(f"-DCMAKE_PREFIX_PATH={prefix}", *flags, status=1)


def test_embedded_model_relinks_a_static_cpp_program(project, prefix):
    """The program prints the model's first output for an image of zeros."""
    (project.folder / "main.cpp").write_text("""
        #include "my-net.h"
        #include <inlay/inlay.h>
        #include <cstdio>
        static float in[my_net_input_bytes_image / 4], out[14];
        int main() {
          InlayContext context;
          InlayGraph graph;
          InlayExecution run;
          InlayShape shape = {my_net_input_rank_image, my_net_input_shape_image};
          return inlayContextCreateFromBuffer(my_net_binary, my_net_binary_size, 0, &context) ||
                 inlayContextFindGraph(context, 0, &graph) ||
                 inlayExecutionCreate(graph, 0, &run) ||
                 inlayExecutionSetInput(run, 0, INLAY_FLOAT32, &shape, in, sizeof(in)) ||
                 inlayExecutionSetOutput(run, 0, out, sizeof(out)) || inlayExecute(run, 0) ||
                 std::printf("%.9g", out[0]) < 0;
        }""")
    body = """
        inlay_add_model(my-net MODEL "the net.onnx" EMBED OPTIONS --target x86-64)
        add_executable(app main.cpp)
        target_link_libraries(app PRIVATE my-net Inlay::runtime_static)"""
    project.write(body, "CXX")
    project.configure(f"-DCMAKE_PREFIX_PATH={prefix}")
    answers = []
    for parameters in (BASE, OTHER):
        model = exports.classifier(project.folder / "the net.onnx", parameters)
        assert project.build() == {"my-net.inlay"}
        assert not project.build()
        expected = oracle.evaluate(model.path, {"image": np.zeros_like(model.feeds["image"])})
        answers.append(float(tools.execute(project.out / "app").stdout))
        assert answers[-1] == pytest.approx(expected[0][0, 0], abs=1e-4)
    assert answers[0] != answers[1]
    assert "libinlay" not in tools.execute("ldd", project.out / "app").stdout


def test_only_public_headers_are_installed(prefix):
    headers = {file.name for file in (prefix / "include").rglob("*.h")}
    assert headers == {"inlay.h", "qnn.h", "trust.h"}


def test_no_installed_text_names_a_path_of_the_build(prefix):
    files = [*prefix.rglob("*.cmake"), *prefix.rglob("*.pc")]
    assert len(files) > 4
    for file in files:
        assert str(tools.ROOT) not in file.read_text(), file


VERIFY = """#include <inlay/trust.h>
int main(int argc, char **argv) {
  InlayTrustOptions trust = {.size = sizeof(trust), .verify = inlayVerifyMinisign, .keys = argv[1]};
  InlayContextOptions options = {.size = sizeof(options), .trust = &trust};
  InlayContext context;
  return inlayContextCreateFromPath(argv[2], &options, &context);
}
"""


def test_signs_as_a_step_of_the_build(project, prefix):
    signer = Signer(project.folder / "release")
    (project.folder / "verify.c").write_text(VERIFY)
    body = """
    inlay_add_model(net MODEL "the net.onnx" SIGN release.key OPTIONS --target x86-64 --updatable *)
    inlay_add_section(tuned MODEL net FROM tuned.safetensors SIGN release.key VERSION ${VERSION})
    add_executable(verify verify.c)
    target_link_libraries(verify Inlay::runtime Inlay::trust)
    """
    project.write(body, "C")
    binary, section = project.out / "net.inlay", project.out / "tuned.section"
    for version in (4, 5):
        project.configure(f"-DCMAKE_PREFIX_PATH={prefix}", f"-DVERSION={version}")
        project.build()
        assert sections.inspect(section)["signature"]["version"] == version
    assert not project.build()
    tools.call("run", binary, "--section", section, "--trust", signer.public, "--random-inputs")
    tools.execute(project.out / "verify", signer.public.read_text(), binary)
    other = Signer(project.folder / "other").public.read_text()
    tools.execute(project.out / "verify", other, binary, status=21)
    assert "whole number" in project.configure("-DVERSION=1.2", status=1)
