"""Signatures, row sections and sections of the changes alone, and the service that uses them."""

import json
import pickle
import shutil
import subprocess
import sys
import time
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import tokenizers
from numpy.testing import assert_allclose

import inlay
from Harness import exports
from Harness.graph import Graph
from Harness.signing import Signer
from Harness.tools import ROOT

WORDS = ["?", "red", "green", "blue"]
RANDOM = np.random.default_rng(0)
TABLE, BASE = (
    RANDOM.standard_normal((4, 64), "f4"),
    {"fc.weight": RANDOM.standard_normal((64, 64), "f4")},
)
IDS = np.array([[1, 2], [3, 1], [2, 2]])


def make_adapter(seed, path, **options):
    """Returns the matrix that it stands for."""
    factors = exports.low_rank_factors(BASE, {"fc": 2}, seed)
    folder = exports.save_adapter(Path(f"adapter{seed}"), factors, r=2, lora_alpha=20)
    inlay.make_section("m.inlay", folder, path, **options)
    return exports.merged(BASE, factors, {"fc": 10})["fc.weight"]


@pytest.fixture
def signer():
    g = Graph()
    ids = g.input("batch", "seq", dtype=np.int64, name="input_ids")
    matrix = g.constant(BASE["fc.weight"], name="fc.weight")
    g.emit("MatMul", g.op("Gather", g.constant(TABLE), ids), g.op("Transpose", matrix))
    options = {"dims": {"batch": (1, 16), "seq": (1, 128)}, "lora": "fc", "lora_rank": 2}
    inlay.compile(g.save(Path("m.onnx")), "m.inlay", updatable="fc.*", **options)
    signer = Signer(Path("ours"))
    signer.sign("m.inlay", version=2)
    return signer


def test_a_section_for_each_row(signer):
    first, second = make_adapter(1, "1.section"), make_adapter(2, "2.section", changed_only=True)
    assert Path("2.section").stat().st_size < BASE["fc.weight"].nbytes
    session, feeds = inlay.InferenceSession("m.inlay"), {"input_ids": IDS}
    rows = [session.open_section("2.section"), None, session.open_section("1.section")]
    matrices = np.stack([second, BASE["fc.weight"], first]).transpose(0, 2, 1)
    assert_allclose(
        session.run(None, feeds, row_sections=rows)[0], TABLE[IDS] @ matrices, atol=1e-3
    )
    for wrong in (
        {"row_sections": rows[:2]},
        {"row_sections": []},
        {"row_sections": ["1.section"] * 3},
    ):
        with pytest.raises(inlay.InvalidArgument, match=r"row|open_section"):
            session.run(None, feeds, **wrong)
    assert_allclose(session.run(None, feeds)[0], TABLE[IDS] @ BASE["fc.weight"].T, atol=1e-3)


def test_signatures_of_paths_bytes_and_memory(signer):
    matrix, trust = make_adapter(1, "1.section"), inlay.Trust(signer.public)
    signature, content = (
        signer.sign("1.section", version=5).read_bytes(),
        Path("1.section").read_bytes(),
    )
    binary = {"signature": Path("m.inlay.minisig").read_bytes(), "trust": trust}
    assert inlay.InferenceSession(Path("m.inlay").read_bytes(), **binary).get_signed_version() == 2
    session = inlay.InferenceSession("m.inlay", trust=trust)
    with open("1.section", "r+b") as file:
        memory = inlay.Memory(file, writable=True)
    opened = [session.open_section(source, signature=signature) for source in (content, memory)]
    session.apply_section(session.open_section("1.section", minimum_version=5))
    copy = pickle.loads(pickle.dumps(session))

    # What changes after the check reaches no run.
    memory.array(np.uint8, [len(content)])[:] = 0
    for each, section in ((session, None), (copy, None), *((session, one) for one in opened)):
        (y,) = each.run(None, {"input_ids": IDS}, section=section)
        assert_allclose(y, TABLE[IDS] @ matrix.T, atol=1e-3)
    for source, options, message in [
        ("1.section", {}, "not the file that was signed"),
        (memory, {"signature": signature}, "not the file that was signed"),
        (content, {}, "no signature"),
        (content, {"signature": signature, "minimum_version": 6}, "none older than 6"),
    ]:
        with pytest.raises(inlay.TrustError, match=message):
            copy.open_section(source, **options)


def test_no_way_round_the_keys(signer):
    trust = inlay.Trust([signer.public.read_bytes()], minimum_binary_version=3)
    for source, message in (("m.onnx", "only a context binary"), ("m.inlay", "none older than 3")):
        with pytest.raises(inlay.TrustError, match=message):
            inlay.InferenceSession(source, trust=trust)
    make_adapter(1, "1.section")
    with pytest.raises(inlay.InvalidArgument, match="only if it is signed"):
        inlay.InferenceSession("m.inlay").open_section("1.section", minimum_version=1)
    with pytest.raises(inlay.InvalidArgument, match="public keys"):
        inlay.Trust([])


@pytest.fixture
def service(signer):
    """A thousand tenants, with two adapters between them."""
    model = tokenizers.models.WordLevel({word: at for at, word in enumerate(WORDS)}, "?")
    tokenizer = tokenizers.Tokenizer(model)
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer.save("tokenizer.json")
    Path("tenants").mkdir()
    matrices = [make_adapter(seed, f"{seed}.section") for seed in (0, 1)]
    for seed in (0, 1):
        signer.sign(f"{seed}.section", version=seed + 1)
    for tenant in range(1000):
        deliver(tenant % 2, tenant)
    script = ROOT / "examples/embedding_service.py"
    words = ["m.inlay", "tokenizer.json", "tenants", "--trust=ours.pub", "--port=0", "--poll=0.05"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, script, *words], **pipes) as process:
        try:
            *greeting, address = process.stdout.readline().split()
            assert "1000" in greeting and address.startswith("http://127.0.0.1:")
            yield address, matrices, process.stderr
        finally:
            process.terminate()


def deliver(seed, tenant):
    for suffix in (".section", ".section.minisig"):
        shutil.copyfile(f"{seed}{suffix}", f"tenants/{tenant}{suffix}")


def test_the_service(service):
    address, matrices, log = service
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def ask(tenant, text="red blue"):
        """Returns the version, whose embedding the answer must be."""
        body = json.dumps({"tenant": str(tenant), "text": text}).encode()
        with opener.open(f"{address}/embed", body, 60) as response:
            answer = json.load(response)
        total = TABLE[[WORDS.index(word) for word in text.split()]].sum(0)
        expected = matrices[answer["version"] - 1] @ total
        assert_allclose(answer["embedding"], expected / np.linalg.norm(expected), atol=1e-4)
        return answer["version"]

    with ThreadPoolExecutor(16) as pool:
        tenants = range(0, 1000, 7)
        texts = ["green red " * 5 + "blue " * (tenant % 3) for tenant in tenants]
        assert list(pool.map(ask, tenants, texts)) == [tenant % 2 + 1 for tenant in tenants]
    deliver(1, 0)
    deadline = time.monotonic() + 300
    while ask(0) != 2:
        assert time.monotonic() < deadline
    deliver(0, 1)
    assert any("1.section' is signed as version 1" in line for line in log)
    assert ask(1) == 2
    for tenant, text, status in (("nobody", "red", 404), (1, "", 422), (1, 7, 400)):
        with pytest.raises(urllib.error.HTTPError, match=str(status)):
            ask(tenant, text)
