"""Sections for models that ONNX Runtime's tools have fused, renamed or quantized."""

import numpy as np
import pytest

from Harness import contrib, exports, sections, tools
from Harness.exports import WIDTH, Export, low_rank_factors, merged, save_adapter, save_checkpoint
from Harness.graph import Graph

PROJECTIONS = ("query", "key", "value")
BASE, OTHER = (exports.encoder_parameters(seed) for seed in (0, 1))


def fused_encoder(path, parameters):
    """As the optimizer leaves it: fused nodes have lost their names, but their outputs have not."""
    g = Graph()

    def take(name):
        return g.constant(parameters[name], name=name)

    def multiply(x, module):
        name = "/" + "/".join(module.rsplit(".", 1)) + "/MatMul"
        matrix = g.constant(parameters[f"{module}.weight"].T, name=f"onnx::MatMul_{len(name)}_{x}")
        return g.op("MatMul", x, matrix, name=name)

    x = g.op("Gather", take("words.weight"), g.input(2, 11, dtype=np.int64, within=(0, 50)))
    for number in range(exports.LAYERS):
        layer = f"layers.{number}"
        joined = [
            g.constant(
                np.concatenate([parameters[f"{layer}.{name}.{role}"] for name in PROJECTIONS]).T,
                name=f"Attention_{number}_qkv_{role}",
            )
            for role in ("weight", "bias")
        ]
        y = contrib.op(g, "Attention", x, *joined, num_heads=2, outputs=[f"/{layer}/Reshape_0"])
        y = contrib.op(g, "BiasGelu", multiply(y, f"{layer}.up"), take(f"{layer}.up.bias"))
        learned = (take(f"{layer}.{name}") for name in ("norm.weight", "norm.bias", "down.bias"))
        x = contrib.op(g, "SkipLayerNormalization", multiply(y, f"{layer}.down"), x, *learned)
    g.output(x)
    return Export(g.save(path), g.feeds())


def build(model, *flags):
    return tools.compile_model(
        model.path, model.path.with_suffix(".inlay"), "--verify-each", *flags
    )


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    model = fused_encoder(tmp_path_factory.mktemp("fused") / "base.onnx", BASE)
    return build(model, "--updatable=*", "--lora=*.query", "--lora=*.down", "--lora-rank=3")


def test_export_and_checkpoint(encoder, tmp_path):
    tuned = fused_encoder(tmp_path / "tuned.onnx", OTHER)
    for source in (tuned.path, save_checkpoint(tmp_path / "all.safetensors", OTHER)):
        sections.check_becomes(encoder, sections.make(encoder, source), tuned)


def test_a_joined_weight_needs_all_its_parts(encoder, tmp_path):
    part = {name: value for name, value in OTHER.items() if "1.key.weight" not in name}
    message = sections.refusal(encoder, save_checkpoint(tmp_path / "part.safetensors", part))
    assert "'layers.1.query.weight' is one of 3 parts of 'Attention_1_qkv_weight'" in message
    renamed = {
        name.replace(".query", ".ask").replace(".key", ".tag").replace(".value", ".say"): v
        for name, v in OTHER.items()
    }
    message = sections.refusal(encoder, save_checkpoint(tmp_path / "other.safetensors", renamed))
    assert "_qkv_" in message


def test_a_frozen_joined_weight_must_not_change(tmp_path):
    binary = build(fused_encoder(tmp_path / "base.onnx", BASE), "--updatable=*.bias")
    biases = exports.retrained(BASE, OTHER, "bias")
    section = sections.make(binary, save_checkpoint(tmp_path / "biases.safetensors", biases))
    sections.check_becomes(binary, section, fused_encoder(tmp_path / "tuned.onnx", biases))
    keys = save_checkpoint(tmp_path / "keys.safetensors", exports.retrained(BASE, OTHER, "0.key"))
    assert "differs from the frozen weight 'Attention_0_qkv_weight'" in sections.refusal(
        binary, keys
    )


def test_merged_gains_of_nameless_norms(tmp_path):
    g = Graph()
    ones = np.ones(8, np.float32)
    x, gain = g.input(1, 3, 8), g.constant(ones, name="first.weight")
    for _ in range(2):
        x = contrib.op(g, "SkipLayerNormalization", x, x, gain)
    g.emit("Add", x, g.constant(ones * 3, name="head.bias"))
    binary = build(Export(g.save(tmp_path / "base.onnx"), g.feeds()), "--updatable=*")
    head = {"first.weight": ones, "second.weight": ones, "head.bias": -ones}
    sections.make(binary, save_checkpoint(tmp_path / "head.safetensors", head))
    for name in ("first.weight", "second.weight"):
        changed = save_checkpoint(tmp_path / "gain.safetensors", head | {name: ones * 2})
        assert "would keep the base's value" in sections.refusal(binary, changed)


def test_adapter_of_some_projections(encoder, tmp_path):
    modules = ["layers.0.query", "layers.0.value", "layers.1.key", "layers.1.down"]
    factors = low_rank_factors(BASE, dict.fromkeys(modules, 2))
    section = sections.make(encoder, save_adapter(tmp_path / "a", factors, r=2, lora_alpha=4))
    tuned = fused_encoder(tmp_path / "tuned.onnx", merged(BASE, factors, dict.fromkeys(modules, 2)))
    sections.check_becomes(encoder, section, tuned)
    wide = save_adapter(tmp_path / "b", low_rank_factors(BASE, {modules[0]: 4}), r=4, lora_alpha=4)
    assert "its slot has rank 3" in sections.refusal(encoder, wide)


ATTENTION = "model.layers.0.self_attn"
SHAPES = {
    f"{ATTENTION}.{n}_proj": rows for n, rows in zip("qkvo", (WIDTH, 16, 16, WIDTH), strict=True)
}


def decoder_parameters(seed):
    """Each matrix is a sixteenth of integers that fit four bits."""
    random = np.random.default_rng(seed)
    rows = SHAPES | {"model.embed_tokens": 50}
    parameters = {
        f"{name}.weight": random.integers(-8, 8, (n, WIDTH)) / 16 for name, n in rows.items()
    }
    parameters |= {"model.norm.weight": random.uniform(0.7, 1.3, WIDTH)}
    return {name: value.astype(np.float32) for name, value in parameters.items()}


def built_decoder(path, parameters, is_quantized=False, gain_offset=0):
    """With the names of onnxruntime-genai's builder, and a head that is tied to the embedding."""
    g = Graph()

    def multiply(x, module, *parts):
        matrix = np.concatenate([parameters[f"{ATTENTION}.{part}_proj.weight"] for part in parts])
        stem, name = (
            f"model.layers.0.attn.{module}.MatMul.weight",
            f"/model/layers.0/attn/{module}/MatMul",
        )
        if not is_quantized:
            return g.op("MatMul", x, g.constant(matrix.T, name=stem), name=name)
        codes = contrib.pack((matrix * 16 + 8).astype(int).reshape(-1, 2, 16), 4)
        steps = g.constant(np.full(codes.shape[:2], 1 / 16), name=f"{stem}_scales")
        sizes = {"K": WIDTH, "N": len(matrix), "block_size": 16, "bits": 4}
        return contrib.op(g, "MatMulNBits", x, g.constant(codes, name=f"{stem}_Q4"), steps, **sizes)

    head = g.constant(parameters["model.embed_tokens.weight"].T, name="lm_head.MatMul.weight")
    ids = g.input(1, 5, dtype=np.int64, within=(0, 50))
    x = g.op("Gather", g.op("Transpose", head), ids, name="/model/embed_tokens/Gather")
    operands = [multiply(x, "qkv_proj", *"qkv"), *[""] * 4]
    operands += [g.constant([4], np.int32), g.constant(5, np.int32)]
    place = "/model/layers.0/attn/GroupQueryAttention"
    y = contrib.ops(g, "GroupQueryAttention", 3, *operands, num_heads=4, kv_num_heads=2, name=place)
    gain = parameters["model.norm.weight"] + gain_offset
    gain = g.constant(gain, name="model.layers.1.final_norm_layernorm.weight")
    x = contrib.op(g, "SkipSimplifiedLayerNormalization", x, multiply(y[0], "o_proj", "o"), gain)
    g.emit("MatMul", x, head, name="/lm_head/MatMul")
    return Export(g.save(path), g.feeds())


@pytest.mark.parametrize("is_quantized", [False, True])
def test_built_decoder(tmp_path, is_quantized):
    base, other = decoder_parameters(0), decoder_parameters(1)
    model = built_decoder(tmp_path / "base.onnx", base, is_quantized)
    binary = build(model, "--updatable=*", "--lora=*_proj", "--lora-rank=2")
    tuned = built_decoder(tmp_path / "tuned.onnx", other, is_quantized)
    sections.check_becomes(binary, sections.make(binary, tuned.path), tuned)

    checkpoint = save_checkpoint(tmp_path / "all.safetensors", other)
    if is_quantized:
        assert "quantize the new model as the base was" in sections.refusal(binary, checkpoint)
    else:
        sections.check_becomes(binary, sections.make(binary, checkpoint), tuned)

    modules = [module for module in SHAPES if "q_proj" not in module]
    factors = low_rank_factors(base, dict.fromkeys(modules, 2))
    section = sections.make(binary, save_adapter(tmp_path / "a", factors, r=2, lora_alpha=2))
    adapted = built_decoder(
        tmp_path / "adapted.onnx", merged(base, factors, dict.fromkeys(modules, 1))
    )
    sections.check_becomes(binary, section, adapted)


def test_a_gain_with_one_added_takes_no_checkpoint(tmp_path):
    model = built_decoder(tmp_path / "base.onnx", decoder_parameters(0), gain_offset=1)
    checkpoint = save_checkpoint(tmp_path / "all.safetensors", decoder_parameters(1))
    assert "seems to have added 1" in sections.refusal(build(model, "--updatable=*"), checkpoint)


def test_adapter_and_export_of_a_layer_of_bytes(tmp_path):
    def export(name, seed, change=None):
        g = Graph(seed)
        # Whole numbers over the range of a byte are quantized with no loss.
        x = g.given(np.arange(256, dtype=np.float32).reshape(8, WIDTH))
        operands = contrib.byte_matrix(g, np.int8, WIDTH, 5), contrib.scales(g, 5, around=1e-4)
        y = contrib.op(g, "DynamicQuantizeMatMul", x, *operands, name="/fc/MatMul_quant")
        g.output(y if change is None else g.op("Add", y, g.op("MatMul", x, g.constant(change.T))))
        return Export(g.save(tmp_path / name), g.feeds())

    binary = build(export("base.onnx", 0), "--updatable=fc", "--lora=fc", "--lora-rank=2")
    tuned = export("tuned.onnx", 1)
    sections.check_becomes(binary, sections.make(binary, tuned.path), tuned)
    zeros = {"fc.weight": np.zeros((5, WIDTH), np.float32)}
    factors = low_rank_factors(zeros, {"fc": 2})
    section = sections.make(binary, save_adapter(tmp_path / "a", factors, r=2, lora_alpha=2))
    adapted = export("adapted.onnx", 0, merged(zeros, factors, {"fc": 1})["fc.weight"])
    sections.check_becomes(binary, section, adapted)
    checkpoint = save_checkpoint(tmp_path / "real.safetensors", zeros)
    assert "quantize the new model as the base was" in sections.refusal(binary, checkpoint)


def dynamic_layer(path, name, change=None, scales_in_turn=False):
    """As quantize_dynamic writes a linear layer."""
    g = Graph()
    x = g.given(np.random.default_rng(0).standard_normal((2, 4, WIDTH), np.float32))
    steps, scale, zero = g.ops("DynamicQuantizeLinear", 3, x)
    matrix = contrib.byte_matrix(g, np.int8, WIDTH, 5)
    y = g.op("Cast", g.op("MatMulInteger", steps, matrix, zero, name=name), to=1)
    own = contrib.scales(g, 5)
    if scales_in_turn:
        y = g.op("Mul", g.op("Mul", y, scale), own)
    else:
        y = g.op("Mul", y, g.op("Mul", scale, own))
    y = g.op("Add", g.constant(np.arange(5.0), name="fc.bias"), y)
    g.output(y if change is None else g.op("Add", y, g.op("MatMul", x, g.constant(change.T))))
    return Export(g.save(path), g.feeds())


@pytest.mark.parametrize("name", ["/fc/MatMul_quant", "node_MatMul_1_quant"])
def test_adapter_of_a_dynamically_quantized_layer(tmp_path, name):
    binary = build(dynamic_layer(tmp_path / "base.onnx", name), "--lora=fc", "--lora-rank=2")
    zeros = {"fc.weight": np.zeros((5, WIDTH), np.float32)}
    factors = low_rank_factors(zeros, {"fc": 2})
    section = sections.make(binary, save_adapter(tmp_path / "a", factors, r=2, lora_alpha=2))
    change = merged(zeros, factors, {"fc": 1})["fc.weight"]
    sections.check_becomes(binary, section, dynamic_layer(tmp_path / "adapted.onnx", name, change))


def test_no_slot_where_the_real_result_is_unknown(tmp_path):
    model = dynamic_layer(tmp_path / "base.onnx", "/fc/MatMul_quant", scales_in_turn=True)
    with pytest.raises(tools.ToolError, match="the product of the two scales"):
        build(model, "--lora=fc", "--lora-rank=2")
