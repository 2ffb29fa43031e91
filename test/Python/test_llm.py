"""inlay.llm and inlay-llm, on small seeded models of several architectures."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import peft
import pytest
import tokenizers
import torch
import transformers
from numpy.testing import assert_allclose

import inlay
from Harness.tensors import distance
from inlay import llm
from inlay.llm._text import cut_at, decode

CONTEXT = 96
SIZES = {"hidden_size": 64, "intermediate_size": 96, "num_hidden_layers": 2}
SIZES |= {"num_attention_heads": 4, "num_key_value_heads": 2, "initializer_range": 0.1}
SIZES |= {"vocab_size": 260, "pad_token_id": 0, "bos_token_id": 0, "eos_token_id": 1}
WINDOW = {"sliding_window": 8, "layer_types": ["sliding_attention", "full_attention"]}
LONG_ROPE = {"rope_type": "longrope", "short_factor": [1.5] * 8, "long_factor": [4.0] * 8}
ARCHITECTURES = {
    "llama": {"tie_word_embeddings": True},
    "qwen2": {},
    "qwen3": {"head_dim": 32},
    "gemma3_text": {"head_dim": 32, **WINDOW},
    "phi3": {"original_max_position_embeddings": CONTEXT, "rope_parameters": LONG_ROPE},
}
TEMPLATE = (
    "{% for m in messages %}<s>{{ m.role }}:{{ m.content }}</s>{% endfor %}"
    "{% if add_generation_prompt %}<s>assistant:{% endif %}"
)
TOKENS = np.random.default_rng(0).integers(2, 258, 60).tolist()
EXACT = {"weights": "f32", "activations": "f32", "cache": "f32"}


def save_model(folder, architecture, **changes):
    """Its tokens are bytes."""
    words = ["<s>", "</s>", *sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())]
    backend = tokenizers.Tokenizer(tokenizers.models.BPE({w: i for i, w in enumerate(words)}, []))
    backend.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = tokenizers.decoders.ByteLevel()
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend, bos_token="<s>", eos_token="</s>", chat_template=TEMPLATE
    ).save_pretrained(folder)
    torch.manual_seed(0)
    settings = SIZES | ARCHITECTURES.get(architecture, {}) | changes
    config = transformers.AutoConfig.for_model(architecture, **settings)
    module = transformers.AutoModelForCausalLM.from_config(config).eval()
    module.save_pretrained(folder)
    return module


def logits_of(module, tokens):
    with torch.no_grad():
        return module(torch.tensor([tokens])).logits[0].numpy()


def continue_greedily(module, tokens, count):
    text = list(tokens)
    for _ in range(count):
        text.append(int(logits_of(module, text)[-1].argmax()))
    return text[len(tokens) :]


def tool(*words, status=0, text=""):
    command = [Path(sys.executable).with_name("inlay-llm"), *map(str, words)]
    result = subprocess.run(command, input=text.encode(), capture_output=True, timeout=600)
    assert result.returncode == status, result.stderr
    return (result.stderr if status else result.stdout).decode()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("llm")


@pytest.fixture(scope="module")
def module(folder):
    return save_model(folder / "source", "llama")


@pytest.fixture(scope="module")
def model(folder, module):
    """In f32, so that it must choose the tokens that PyTorch does."""
    flags = [f"--{key}={value}" for key, value in EXACT.items()]
    flags += [f"--context={CONTEXT}", "--lora=*.[qv]_proj", "--lora-rank=4"]
    tool("compile", folder / "source", "-o", folder / "exact", *flags)
    return llm.Model(folder / "exact")


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_architectures(architecture, monkeypatch):
    expected = logits_of(save_model("source", architecture), TOKENS)
    ends = [20, 21, 22, 25, 59, 60]

    def compile_twice(onnx, binary, real=inlay._compile.compile, **options):
        """The export is the slow part, so one serves both."""
        real(onnx, "exact.inlay", **options | EXACT)
        return real(onnx, binary, **options)

    def measure():
        conversation = llm.Model("made").start()
        actual = np.array([conversation.compute_logits(TOKENS[:end]) for end in ends])
        return distance(actual, expected[np.array(ends) - 1])

    monkeypatch.setattr(inlay._compile, "compile", compile_twice)
    llm.compile("source", "made", context=CONTEXT)
    assert 0.01 < measure() < 0.35
    feeds = {"input_ids": [[5]], "attention_mask": [[1]], "position_ids": [[0]]}
    kernels = [step.kernel for step in inlay.InferenceSession("made/model.inlay").profile(feeds)]
    assert (kernels.count("block_contract.i4"), kernels.count("attention_parts")) == (8, 2)
    shutil.move("exact.inlay", "made/model.inlay")
    assert measure() < 1e-4


def test_a_shared_prefix_runs_once(model, module):
    conversation = model.start()
    first = list(conversation.generate(TOKENS[:30], max_tokens=8, stop_tokens=[]))
    assert first == continue_greedily(module, TOKENS[:30], 8)
    assert (conversation.computed_tokens, conversation.finish_reason) == (37, "max_tokens")
    fork, other = conversation.fork(), [*TOKENS[:25], 7, 8]
    for each, tokens, cost in ((conversation, other, 2), (fork, TOKENS[:33], 3)):
        assert_allclose(each.compute_logits(tokens), logits_of(module, tokens)[-1], atol=1e-4)
        assert each.computed_tokens == 37 + cost


def test_stop_tokens_and_a_full_context(model, module):
    conversation, text = model.start(), continue_greedily(module, TOKENS, 5)
    assert (
        list(conversation.generate(TOKENS, stop_tokens=text[-1:])) == text[: text.index(text[-1])]
    )
    assert conversation.finish_reason == "stop"
    assert len(list(conversation.generate(TOKENS, stop_tokens=[]))) == CONTEXT + 1 - len(TOKENS)
    assert conversation.finish_reason == "context"
    for tokens in ([], TOKENS * 2):
        with pytest.raises(inlay.InvalidArgument, match=f"a context of 1 to {CONTEXT}"):
            next(conversation.generate(tokens))
    with pytest.raises(inlay.RunError):
        next(conversation.generate([*TOKENS, 260]))
    assert next(conversation.generate(TOKENS)) == text[0]


def test_each_conversation_has_its_adapter(model, module, folder):
    base = transformers.AutoModelForCausalLM.from_pretrained(folder / "source")
    config = peft.LoraConfig(r=4, target_modules=["q_proj", "v_proj"], init_lora_weights=False)
    tuned = peft.get_peft_model(base, config).eval()
    tuned.save_pretrained("adapter")
    inlay.make_section(folder / "exact/model.inlay", "adapter", "adapter.section")
    conversations = [model.start(adapter=each) for each in (None, "adapter", "adapter.section")]
    conversations[2].compute_logits(TOKENS[:4])
    conversations.append(conversations[2].fork())
    streams = [each.generate(TOKENS[:9], max_tokens=6, stop_tokens=[]) for each in conversations]
    plain, *adapted = map(list, zip(*zip(*streams, strict=True), strict=True))
    assert plain == continue_greedily(module, TOKENS[:9], 6)
    assert adapted == [continue_greedily(tuned, TOKENS[:9], 6)] * 3 and plain not in adapted


def test_chat_goes_through_the_template(model, module, folder):
    conversation, words = model.start(system="Be brief."), model.tokenizer
    prompt = words.encode("<s>system:Be brief.</s><s>user:Hi</s><s>assistant:")
    answer = "".join(conversation.chat("Hi", max_tokens=12))
    assert answer and answer == "".join(
        decode(words, prompt, continue_greedily(module, prompt, 12))
    )
    assert conversation.messages[1:] == [
        {"role": "user", "content": "Hi"},
        {"role": "assistant", "content": answer},
    ]
    second = "".join(conversation.chat("So?", max_tokens=3))
    assert conversation.computed_tokens < 2 * len(prompt) + 20
    flags = ["--system=Be brief.", "--max-tokens=12"]
    printed = tool("chat", folder / "exact", *flags, text="\ufeffHi\r\n\r\nSo?\r\n")
    assert printed.startswith(f"{answer}\n{second}")


def test_a_seed_repeats_a_text(model):
    def write(seed):
        return "".join(model.start().complete("Once", max_tokens=20, temperature=1, seed=seed))

    assert write(1) == write(1) != write(2)


@pytest.mark.parametrize(
    "options", [{}, {"top_k": 3}, {"top_p": 0.7}, {"top_k": 4, "top_p": 0.8}], ids=str
)
def test_sampling_has_the_distribution_of_transformers(options):
    logits, random = np.float32([0.3, 2, -np.inf, 1.1, -1, 1.6, 0]), np.random.default_rng(0)
    scores = torch.tensor(logits / 1.5)[None]
    scores = transformers.TopKLogitsWarper(options.get("top_k", 7))(None, scores)
    expected = transformers.TopPLogitsWarper(options.get("top_p", 1))(None, scores).softmax(1)[0]
    sampling = llm.Sampling(1.5, **options)
    counts = np.bincount([sampling.choose(logits, random) for _ in range(4000)], minlength=7)
    assert_allclose(counts / 4000, expected, atol=0.025)
    assert (counts > 0).tolist() == (expected > 0).tolist()


def test_text_comes_in_whole_characters_and_ends_at_a_stop(model):
    words = model.tokenizer
    assert list(decode(words, [5], words.encode("a€b"))) == ["a", "€", "b"]
    assert list(cut_at(["END", "x"], ["aE", "N", "bE", "ND", "c"])) == ["a", "ENb"]
    assert list(cut_at(["END"], ["aE"])) == ["a", "E"]
    conversation = model.start()
    options = {"max_tokens": 30, "temperature": 1, "seed": 0, "stop_tokens": []}
    text = "".join(conversation.complete("Once", **options))
    cut = "".join(conversation.complete("Once", stop=text[5:7], **options))
    assert cut == text[: text.index(text[5:7])]
    assert conversation.finish_reason == "stop"


@pytest.mark.parametrize(
    "options", [{"temperature": -1}, {"top_k": 1.5}, {"top_p": 0}, {"seed": -1}, {"length": 3}]
)
def test_wrong_options(model, options):
    with pytest.raises(inlay.InvalidArgument, match=next(iter(options))):
        next(model.start().generate(TOKENS, **options))


def test_refusals_leave_no_files(model, folder):
    save_model("phi", "phi3")
    Path("full").mkdir()
    Path("full/notes").write_text("mine")
    shutil.copytree("phi", "deeper")
    config = json.loads(Path("phi/config.json").read_text()) | {"num_hidden_layers": 3}
    Path("deeper/config.json").write_text(json.dumps(config))
    shutil.copytree(folder / "source", "mute", ignore=shutil.ignore_patterns("tokenizer*"))
    before = sorted(Path().iterdir())
    for source, output, context, message in [
        ("absent", "out", None, "cannot load 'absent'"),
        ("phi", "full", None, "holds other files"),
        ("phi", "out", CONTEXT + 1, f"a context of at most {CONTEXT}"),
        ("deeper", "out", None, "of its weights, such as 'model.layers.2"),
        ("mute", "out", None, "tokenizer"),
    ]:
        with pytest.raises(inlay.Error, match=message):
            llm.compile(source, output, context=context)
    assert sorted(Path().iterdir()) == before
    assert "has no decoder.json" in tool("chat", "full", "Hi", status=1)
    shutil.copytree(folder / "exact", "damaged")
    Path("damaged/decoder.json").write_text('{"context": "many"}')
    with pytest.raises(inlay.ModelError, match="is damaged"):
        llm.Model("damaged")
