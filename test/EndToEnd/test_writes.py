"""A tool that cannot finish a file leaves the old one, and one that can disturbs no reader."""

import signal
import subprocess

import pytest

from Harness import exports, oracle, sections, tools
from Harness.session import Session
from Harness.tensors import MODEL_TOLERANCE, differences

COMMANDS = {
    "binary": "compile net.onnx -o out/net.inlay",
    "IR": "compile net.onnx --stop-after=import -o out/net.mlir",
    "made section": "section make net.inlay --from net.onnx -o out/net.section",
    "base's section": "section get net.inlay -o out/net.section",
    "outputs": "run net.inlay --random-inputs --output-dir out",
    "trace": "run net.inlay --random-inputs --trace out/trace.json",
}


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.fixture(params=COMMANDS)
def check_keeps_old_files(request, g, tmp_path):
    """Cuts the command's writing short after 0 bytes, half of them, and nearly all."""
    x = g.op("MatMul", g.input(3, 20), g.weight(20, 30))
    g.output(x, g.op("Neg", x))
    command, out = COMMANDS[request.param].split(), tmp_path / "out"
    model = g.save(tmp_path / "net.onnx")
    if "net.inlay" in command:
        tools.compile_model(model, tmp_path / "net.inlay", "--updatable=*")
    out.mkdir()
    tools.call(*command, cwd=tmp_path)
    sizes = [len(content) for content in contents(out).values()]
    for file in out.iterdir():
        file.write_text(f"the old {file.name}")
    old = contents(out)

    def check(get_wrapper, status, words, measure=sum):
        # Not the very last byte, since a trace's length varies.
        for room in (0, measure(sizes) // 2, measure(sizes) * 7 // 8):
            line = [*get_wrapper(room), tools.BIN / f"inlay-{command[0]}", *command[1:]]
            result = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True)
            assert result.returncode == status, result.stderr
            assert words in result.stderr
            assert contents(out) == old

    return check


def small_disk(folder, *settings):
    library = tools.BIN.parent / "lib/libinlay-test-small-disk.so"
    settings += (f"LD_PRELOAD={library}", f"INLAY_DISK_FOLDER={folder / 'out'}")
    return lambda room: ["env", *settings, f"INLAY_DISK_BYTES={room}"]


def test_full_disk(check_keeps_old_files, tmp_path):
    check_keeps_old_files(small_disk(tmp_path), 1, "the disk is full")


def test_kill(check_keeps_old_files, tmp_path):
    check_keeps_old_files(small_disk(tmp_path, "INLAY_DISK_KILLS=1"), -signal.SIGKILL, "")


def test_limit_on_file_sizes(check_keeps_old_files):
    check_keeps_old_files(lambda room: ["prlimit", f"--fsize={room}"], 1, "too large", max)


def test_replaced_files_go_on_serving_who_has_them_mapped(tmp_path):
    binary, section = tmp_path / "net.inlay", tmp_path / "net.section"

    def publish(seed):
        base = exports.classifier_parameters(seed)
        tuned = exports.retrained(base, exports.classifier_parameters(seed + 1), "fc")
        model = exports.classifier(tmp_path / "net.onnx", base)
        tools.compile_model(model.path, binary, "--updatable=fc")
        answers = [oracle.evaluate(model.path, model.feeds)]
        model = exports.classifier(model.path, tuned)
        assert sections.make(binary, model.path) == section
        session = Session(binary)
        opened = session.create("SectionOpenPath", session.context, bytes(section), None)
        return session, opened, model.feeds, [*answers, oracle.evaluate(model.path, model.feeds)]

    for session, opened, feeds, answers in [publish(0), publish(2)]:
        for pinned, answer in zip((None, opened), answers, strict=True):
            actual = session.run(*feeds.values(), section=pinned)
            assert not differences(actual, answer, MODEL_TOLERANCE)
