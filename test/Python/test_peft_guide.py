"""Runs the code of docs/peft.md, on a small model in a folder that has the base's name."""

import json
import re
import urllib.error

import peft
import pytest
import torch
import transformers
from numpy.testing import assert_allclose

import inlay
from Harness.tools import ROOT

WORDS = "the invoice is overdue please refund my order app crashes i cannot log in a another text"


def save_base(folder):
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS.split()]
    transformers.BertTokenizer({word: i for i, word in enumerate(words)}).save_pretrained(folder)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 2}
    config = transformers.BertConfig(
        vocab_size=len(words), num_hidden_layers=2, initializer_range=0.2, **sizes
    )
    transformers.BertModel(config).save_pretrained(folder)


def test_the_guide(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    code = "\n".join(re.findall(r"(?ms)^```python\n(.*?)^```", (ROOT / "docs/peft.md").read_text()))
    torch.manual_seed(0)
    save_base(re.search(r'BASE = "(.*)"', code)[1])
    names = {}
    exec(code, names)
    tuned, batch, post, session = (names[key] for key in ("tuned", "batch", "post", "session"))
    try:
        assert_allclose(names["after"], tuned(**batch).logits.detach(), atol=1e-4)
        assert torch.tensor(names["after"]).argmax(1).tolist() == [0, 0, 1, 1]
        with tuned.disable_adapter():
            assert_allclose(names["before"], tuned(**batch).logits.detach(), atol=1e-4)
        with pytest.raises(urllib.error.HTTPError, match="400"):
            post("/adapter", b"no section")
        assert post("/classify", json.dumps(names["texts"]).encode()) == names["after"]
    finally:
        names["server"].shutdown()

    # The active one of several adapters, and a saved folder.
    config = peft.LoraConfig(
        task_type="SEQ_CLS", r=4, target_modules=["value"], init_lora_weights=False
    )
    tuned.add_adapter("second", config)
    tuned.set_adapter("second")
    tuned.eval().save_pretrained("saved")
    for source in (tuned, "saved/second"):
        section = session.open_section(inlay.get_binary_section("base.inlay", source))
        (logits,) = session.run(None, batch, section=section)
        assert_allclose(logits, tuned(**batch).logits.detach(), atol=1e-4)
