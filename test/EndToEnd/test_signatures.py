"""--trust: only what a trusted key has signed is taken."""

import ctypes
import json
import shutil

import numpy as np
import pytest

from Harness import exports, sections, tools
from Harness.graph import Graph
from Harness.signing import Signer


def network(path, seed):
    g = Graph(seed)
    g.emit("MatMul", g.input(2, 8), g.weight(8, 3))
    return exports.Export(g.save(path), g.feeds())


@pytest.fixture(scope="module")
def signed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("signed")
    base, tuned = network(folder / "m.onnx", 0), network(folder / "tuned.onnx", 1)
    binary = tools.compile_model(base.path, folder / "m.inlay", "--updatable=*")
    signer = Signer(folder / "ours")
    signer.sign(binary, version=3)
    signer.sign(sections.make(binary, tuned.path), version=7)
    Signer(folder / "theirs")
    return folder, signer


@pytest.fixture
def signer(signed, tmp_path, monkeypatch):
    """The files are in the working folder, for a test to change."""
    shutil.copytree(signed[0], tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return signed[1]


def run(*flags, status=0):
    words = ["m.inlay", "--section=tuned.section", "--random-inputs", *flags]
    result = tools.call("run", *words, status=status)
    return result.stderr if status else result.stdout


def refusal(*flags):
    return run("--trust=ours.pub", *flags, status=1)


def test_signed_files_give_the_same_result(signer, tmp_path):
    assert run("--trust=theirs.pub", "--trust=ours.pub") == run()
    signer.sign("tuned.section", "-l")
    # As an editor on Windows saves them, and the key with no comment.
    signature = tmp_path / "m.inlay.minisig"
    signature.write_bytes(b"\xef\xbb\xbf" + signature.read_bytes().replace(b"\n", b"\r\n"))
    (tmp_path / "bare.pub").write_text(signer.public.read_text().splitlines()[1] + " ")
    assert run("--trust=bare.pub") == run()


@pytest.mark.parametrize("name", ["m.inlay", "tuned.section"])
def test_each_fault_has_its_cause(signer, tmp_path, name):
    file, signature = tmp_path / name, tmp_path / f"{name}.minisig"
    content, text = file.read_bytes(), signature.read_text()
    for at in np.linspace(0, len(content) - 1, 12, dtype=int):
        file.write_bytes(content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :])
        assert f"'{name}' is not the file that was signed" in refusal()
    file.write_bytes(content + b"\0")
    assert "is not the file that was signed" in refusal()
    file.write_bytes(content)
    for length in (0, 20, 100, len(text) - 9):
        signature.write_text(text[:length])
        assert "has a signature that is cut short" in refusal()
    signature.write_text(text.replace("version:", "version:9"))
    assert "has a signature that was changed" in refusal()
    signer.sign(file, version="1.5")
    assert "one whole number as its version" in refusal()
    Signer(tmp_path / "other").sign(file)
    assert "which is not trusted" in refusal()
    signature.unlink()
    assert "Only a file with a signature is taken" in refusal()


def test_an_older_version(signer):
    assert run("--trust=ours.pub", "--min-binary-version=3", "--min-section-version=7")
    assert "'m.inlay' is signed as version 3, and none older than 4" in refusal(
        "--min-binary-version=4"
    )
    assert "as version 7, and none older than 8" in refusal("--min-section-version=8")
    signer.sign("tuned.section")
    assert "as version 0" in refusal("--min-section-version=1")
    assert "--trust" in run("--min-section-version=1", status=2)


def test_bad_keys(signer, tmp_path):
    (tmp_path / "empty.pub").write_text("")
    (tmp_path / "comment.pub").write_text("untrusted comment: nothing\n")
    (tmp_path / "wide.pub").write_text(signer.public.read_text(), "utf-16")
    for key in ("ours.key", "empty.pub", "comment.pub", "wide.pub"):
        assert "no public key of minisign" in run(f"--trust={key}", status=1)


def test_inspect_shows_the_key_and_the_version(signer):
    key = signer.public.read_text().split()[5].zfill(16)
    expected = {"key": key, "version": 7, "verified": False}
    assert sections.inspect("tuned.section")["signature"] == expected
    report = tools.call("inspect", "tuned.section", "--json", "--trust=ours.pub").stdout
    assert json.loads(report)["signature"] == expected | {"verified": True}
    assert f"key {key} as version 3" in tools.call("inspect", "m.inlay").stdout
    assert "not trusted" in tools.call("inspect", "m.inlay", "--trust=theirs.pub", status=1).stderr


def test_only_the_trust_library_holds_libsodium():
    library = ctypes.CDLL(str(tools.BIN.parent / "lib/libinlay-trust.so"))
    assert hasattr(library, "inlayVerifyMinisign") and not hasattr(library, "sodium_init")
    assert b"sodium" not in (tools.BIN.parent / "lib/libinlay.so").read_bytes()
