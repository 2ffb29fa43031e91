"""Takes a model of the Hugging Face hub to ONNX, and on to a context binary."""

import tempfile
from pathlib import Path
from typing import Any

from .. import _compile
from .._compile import AnyPath
from .._errors import InvalidArgument, ModelError, reporting_files
from .._extras import import_extra, reporting
from . import _folder
from ._folder import Settings
from ._sampling import Sampling

_CONTEXT, _PIECE = 4096, 512
_OPTIONS: dict[str, Any] = {
    "weights": "int4",
    "activations": "int8",
    "cache": "f16",
    "last_token": "logits",
}
_ATTENTION_LAYERS = {"full_attention", "sliding_attention", "chunked_attention"}


def _load(name: AnyPath) -> tuple[Any, int | None]:
    """Gives the model, and the longest text on which its export is right."""
    torch, transformers, _ = (
        import_extra(module, "compiler[llm]") for module in ("torch", "transformers", "onnxscript")
    )
    from ._torch_export import freeze_rotary_frequencies

    with reporting(f"load '{name}'"):
        model, loading = transformers.AutoModelForCausalLM.from_pretrained(
            name, dtype=torch.float32, trust_remote_code=False, output_loading_info=True
        )
    if missing := sorted(loading["missing_keys"]):
        raise ModelError(f"'{name}' lacks {len(missing)} of its weights, such as '{missing[0]}'")
    config = model.config.get_text_config()
    if others := set(getattr(config, "layer_types", None) or []) - _ATTENTION_LAYERS:
        raise ModelError(
            f"'{name}' has layers of the type '{min(others)}', whose state is no key-value cache; "
            "export it yourself, and give inlay-compile its --state"
        )
    longest = freeze_rotary_frequencies(model)
    return model, longest or getattr(config, "max_position_embeddings", None)


def _export(model: Any, path: Path) -> None:
    from ._torch_export import export_step

    with reporting(f"export '{model.name_or_path}'"):
        export_step(model, path)


def export(model: AnyPath, output: AnyPath) -> None:
    """Writes one step of the model as ONNX, for `inlay.compile` with flags of your own.

    The weights go to a second file, whose name ends in `.data`.
    """
    output = Path(output)
    with reporting_files(), tempfile.TemporaryDirectory(dir=output.parent) as scratch:
        _export(_load(model)[0], Path(scratch, output.name))
        for file in Path(scratch).iterdir():
            file.replace(output.with_name(file.name))


def _find_settings(model: Any, tokenizer: Any, context: int) -> Settings:
    given = model.generation_config
    sampling = Sampling()
    if given.do_sample:
        # These are the defaults of transformers.
        defaults: dict[str, Any] = {"temperature": 1.0, "top_k": 50, "top_p": 1.0}
        chosen = {key: value for key in defaults if (value := getattr(given, key)) is not None}
        sampling = Sampling(**defaults | chosen)
    ends = given.eos_token_id
    ends = {tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])} - {None}
    return Settings(context, min(_PIECE, context), sampling, sorted(ends))


def compile(model: AnyPath, output: AnyPath, *, context: int | None = None, **options: Any) -> str:
    """Writes the folder `output` for `Model`, and returns the compiler's summary.

    `model` is a name on the hub, or a folder. `context` is the most tokens of a conversation; by
    default 4096, or the model's own limit if that is less. The other keywords go to
    `inlay.compile`, where they replace `weights="int4"`, `activations="int8"`, `cache="f16"` and
    `last_token="logits"`.
    """
    if context is not None and context < 2:
        raise InvalidArgument(f"a context holds at least 2 tokens, not {context}")
    _compile.find_compiler()
    output = Path(output).resolve()
    with reporting_files():
        _folder.check_replaceable(output)
        output.parent.mkdir(parents=True, exist_ok=True)
    # Beside the output, since the system's temporary folder may be in memory.
    with reporting_files(), tempfile.TemporaryDirectory(dir=output.parent) as name:
        scratch = Path(name)
        module, longest = _load(model)
        if context and longest and context > longest:
            raise InvalidArgument(f"'{model}' takes a context of at most {longest}, not {context}")
        with reporting(f"load the tokenizer of '{model}'"):
            tokenizer = import_extra("transformers", "compiler[llm]").AutoTokenizer.from_pretrained(
                model, trust_remote_code=False
            )
        if not set(tokenizer.get_vocab()) - set(tokenizer.get_added_vocab()):
            raise ModelError(f"'{model}' has no tokenizer; save the model's own beside it")
        settings = _find_settings(module, tokenizer, context or min(_CONTEXT, longest or _CONTEXT))
        settings.write(scratch)
        for part in (tokenizer, module.config):
            part.save_pretrained(scratch / _folder.TOKENIZER)
        _export(module, scratch / "model.onnx")
        del module
        summary = _compile.compile(
            scratch / "model.onnx",
            scratch / _folder.BINARY,
            dims={
                "seq": (1, settings.piece),
                "past": (0, settings.context - 1),
                "total": "past+seq",
            },
            state={"past_key_values.*": "present.*"},
            **_OPTIONS | options,
        )
        _folder.move(scratch, output)
    return summary.replace(name, str(output))
