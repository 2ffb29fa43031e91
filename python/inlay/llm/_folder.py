"""The folder of a compiled language model: its binary, its tokenizer and its settings."""

import json
import shutil
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from .._errors import FileError, ModelError, reporting_files
from ._sampling import Sampling

BINARY, TOKENIZER, SETTINGS = "model.inlay", "tokenizer", "decoder.json"


@dataclass(frozen=True)
class Settings:
    context: int
    """The most tokens of a conversation."""
    piece: int
    """The most tokens of one run."""
    sampling: Sampling
    stop_tokens: list[int]

    def write(self, folder: Path) -> None:
        (folder / SETTINGS).write_text(json.dumps(asdict(self), indent=2) + "\n")

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / SETTINGS
        if not path.is_file():
            raise FileError(f"'{folder}' has no {SETTINGS}; `inlay-llm compile` writes the folder")
        with reporting_files():
            content = path.read_bytes()
        try:
            fields = json.loads(content)
            settings = cls(**fields | {"sampling": Sampling(**fields["sampling"])})
            numbers = [settings.context - 1, settings.piece - 1, *settings.stop_tokens]
            if not all(type(number) is int and number >= 0 for number in numbers):
                raise ValueError("lengths must be positive integers, and stop_tokens a list of ids")
        except (ValueError, TypeError, KeyError) as error:
            raise ModelError(f"'{path}' is damaged: {error}") from None
        return settings


def check_replaceable(folder: Path) -> None:
    if folder.exists() and not (folder / SETTINGS).is_file() and any(folder.iterdir()):
        raise FileError(f"'{folder}' holds other files; give a new or an empty folder")


def move(source: Path, folder: Path) -> None:
    """Other files of `folder`, such as sections, stay."""
    folder.mkdir(exist_ok=True)
    (source / SETTINGS).replace(folder / SETTINGS)
    (source / BINARY).replace(folder / BINARY)
    shutil.rmtree(folder / TOKENIZER, ignore_errors=True)
    (source / TOKENIZER).rename(folder / TOKENIZER)
