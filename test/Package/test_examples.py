"""examples/app builds with CMake, Make and Meson, against a prefix that has moved."""

import numpy as np
import onnx
import pytest

from Harness import consumer, oracle, tools

COMMANDS = {
    "cmake": (["cmake", "-B", "out"], ["cmake", "--build", "out"]),
    "make": (["true"], ["make", "-j2"]),
    "meson": (["meson", "setup", "out"], ["ninja", "-C", "out"]),
}


@pytest.mark.parametrize("system", list(COMMANDS))
def test_example(example, prefix, system):
    configure, build = COMMANDS[system]
    env = {"CMAKE_PREFIX_PATH": str(prefix), "PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")}
    outputs = ["classifier.inlay", "classify", "tuned.section"]

    def build_times():
        tools.execute(*build, cwd=example, env=env)
        consumer.let_clock_tick()
        return [(example / "out" / name).stat().st_mtime_ns for name in outputs]

    tools.execute(*configure, cwd=example, env=env)
    first = build_times()
    consumer.check_classify(example)
    assert build_times() == first
    (example / "tuned.npz").touch()
    second = build_times()
    assert second[:2] == first[:2] and second[2] > first[2]
    (example / "classifier.onnx").touch()
    assert all(new > old for new, old in zip(build_times(), second, strict=True))


def test_pkg_config_links_statically(prefix, tmp_path):
    env = {"PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")}
    flags = tools.execute("pkg-config", "--static", "--cflags", "--libs", "inlay", env=env).stdout
    source, program = tools.ROOT / "examples/execute.c", tmp_path / "execute"
    tools.execute("gcc", "-static", source, *flags.split(), "-o", program)
    assert "is not" in tools.execute(program, source, status=1).stderr


def test_the_cxx_example_builds_with_gcc(prefix, example_inputs, tmp_path):
    model, program = example_inputs / "classifier.onnx", tmp_path / "classify"
    flags = ["-std=c++20", "-Wall", "-Wextra", "-Werror", f"-I{prefix}/include"]
    source = tools.ROOT / "examples/classify.cpp"
    tools.execute("g++", *flags, source, prefix / "lib/libinlay.a", "-o", program)
    (image,) = onnx.load(model).graph.input
    shape = [dim.dim_value or 1 for dim in image.type.tensor_type.shape.dim]
    ramp = np.arange(np.prod(shape), dtype=np.float32).reshape(shape)
    expected = oracle.evaluate(model, {image.name: ramp})[0].argmax()
    binary = tools.compile_model(model, tmp_path / "classifier.inlay")
    assert tools.execute(program, binary).stdout == f"class {expected}\n"
    assert "is not" in tools.execute(program, source, status=1).stderr
