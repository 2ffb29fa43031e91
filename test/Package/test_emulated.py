"""Binaries that are made on this machine, and run on CPUs that qemu emulates."""

import json

import numpy as np
import pytest

from Harness import consumer, cpu, exports, oracle, quantized, sections, tools
from Harness.tensors import MODEL_TOLERANCE, differences

ARM = ",".join(cpu.EMULATED)
X86 = "x86-64-v2,x86-64-v3,x86-64-v4"


def float_model(path, seed):
    model = exports.classifier(path, exports.classifier_parameters(seed))
    return model.path, model.feeds


def int8_model(path, seed):
    return quantized.network(path, seed, seed)


@pytest.mark.parametrize("make_model", [float_model, int8_model])
@pytest.mark.parametrize(
    ("target", "choices"),
    [
        (ARM, cpu.EMULATED),
        (X86, {"x86-64-v2": "Nehalem", "x86-64-v3": "Haswell"}),
        # Each of these has its own encodings of integers.
        ("x86-64-v3,aarch64-dotprod", {"x86-64-v3": "Haswell", "aarch64-dotprod": "neoverse-n1"}),
    ],
    ids=["aarch64", "x86-64", "both"],
)
def test_one_binary_and_section_serve_every_level(tmp_path, make_model, target, choices):
    (base, feeds), (tuned, _) = (make_model(tmp_path / f"net{n}.onnx", n) for n in (0, 1))
    binary = tools.compile_model(base, tmp_path / "net.inlay", "--updatable=*", "--target", target)
    section = sections.make(binary, tuned)
    expected = [oracle.evaluate(model, feeds) for model in (base, tuned)]
    assert differences(*expected, MODEL_TOLERANCE)
    for level, name in choices.items():
        report = tools.call("run", binary, "--random-inputs", "--json", qemu_cpu=name).stdout
        assert json.loads(report)["target"] == level
        for flags, wanted in zip(((), ("--section", section)), expected, strict=True):
            actual = tools.run(binary, feeds, *flags, qemu_cpu=name)
            assert not differences(actual, wanted, MODEL_TOLERANCE), (level, flags)


@pytest.mark.parametrize("make_model", [float_model, int8_model])
def test_arm_makes_and_prepares_the_same_section(tmp_path, make_model):
    (base, feeds), (tuned, _) = (make_model(tmp_path / f"net{n}.onnx", n) for n in (0, 1))
    binary = tools.compile_model(base, tmp_path / "net.inlay", "--updatable=*", "--target", ARM)
    name, there = cpu.EMULATED["aarch64"], tmp_path / "there.section"
    tools.call("section", "make", binary, "--from", tuned, "-o", there, qemu_cpu=name)
    assert there.read_bytes() == sections.make(binary, tuned).read_bytes()
    prepared, portable = (
        tools.run(binary, feeds, "--section", section, qemu_cpu=name)
        for section in (there, sections.make(binary, tuned, "--portable"))
    )
    assert np.array_equal(prepared, portable)


@pytest.mark.parametrize(
    ("target", "name", "missing"),
    [
        ("x86-64-v3,x86-64-v4", "Nehalem", "avx"),
        ("aarch64-dotprod", "cortex-a53", "dotprod"),
        ("aarch64-i8mm", "neoverse-n1", "i8mm"),
        ("x86-64", "cortex-a53", "x86-64"),
    ],
)
def test_cpu_below_every_level_is_refused(tmp_path, target, name, missing):
    model, _ = float_model(tmp_path / "net.onnx", 0)
    binary = tools.compile_model(model, tmp_path / "net.inlay", "--target", target)
    assert missing in tools.call("run", binary, "--random-inputs", status=1, qemu_cpu=name).stderr


def test_cross_build_embeds_a_model(example, prefix, tmp_path):
    """The target's prefix has an inlay-section too, which cannot run here."""
    arm_prefix = consumer.install(consumer.ARM_BUILD, tmp_path / "arm")
    project = consumer.Project(example)
    project.configure(
        f"--toolchain={consumer.ARM_TOOLCHAIN}", f"-DCMAKE_PREFIX_PATH={arm_prefix};{prefix}"
    )
    project.build()
    code = sections.inspect(project.out / "classifier.inlay")["code"]
    assert {entry["target"] for entry in code} == {"aarch64", "aarch64-dotprod"}
    for name in cpu.EMULATED.values():
        consumer.check_classify(example, *tools.emulator(name))
