"""A compiled language model, and the conversations that share it."""

import copy
import dataclasses
import operator
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal, Self, TypedDict, Unpack

import numpy as np

from .._compile import AnyPath
from .._errors import InvalidArgument
from .._extras import import_extra, reporting
from .._options import SessionOptions
from .._program import Section, Source
from .._sections import get_binary_section
from .._session import InferenceSession
from .._tensors import Array
from .._values import quote
from . import _folder, _text
from ._folder import Settings


class Options(TypedDict, total=False):
    max_tokens: int | None
    temperature: float
    top_k: int
    top_p: float
    seed: int | None
    stop_tokens: Iterable[int]


class Model:
    """The folder that `compile` has written. Its conversations may run on different threads."""

    def __init__(self, folder: AnyPath, *, threads: int = 0) -> None:
        """With no `threads`, it uses every core."""
        folder = Path(folder)
        self._settings = Settings.read(folder)
        self._binary = (folder / _folder.BINARY).absolute()
        options = SessionOptions()
        options.intra_op_num_threads = threads
        self._session = InferenceSession(self._binary, options)
        with reporting(f"load the tokenizer in '{folder}'"):
            self.tokenizer = import_extra(
                "transformers", "runtime[llm]"
            ).AutoTokenizer.from_pretrained(
                folder / _folder.TOKENIZER, local_files_only=True, trust_remote_code=False
            )
        self.context = self._settings.context
        """The most tokens of a conversation."""

    def open_adapter(self, source: Source) -> Section:
        """Takes a section, or a folder that PEFT has saved. Conversations may share the result."""
        if isinstance(source, str | Path) and Path(source).is_dir():
            source = get_binary_section(self._binary, source)
        return self._session.open_section(source)

    def start(
        self, *, adapter: Section | Source | None = None, system: str | None = None
    ) -> "Conversation":
        """A conversation with an empty cache, under this adapter and system message."""
        if adapter is not None and not isinstance(adapter, Section):
            adapter = self.open_adapter(adapter)
        messages = [] if system is None else [{"role": "system", "content": system}]
        return Conversation(self, adapter, messages)


class Conversation:
    """A key-value cache under one adapter. `Model.start` makes one, for one thread at a time.

    Each call runs only the tokens that follow the prefix which its prompt shares with the cache.
    Those that generate are iterators, which work as they are read. They take these keywords:

    - `max_tokens`: the most to generate. By default, until the context is full.
    - `temperature`, `top_k`, `top_p`: see `Sampling`. By default, the model's own.
    - `seed`: makes sampling repeatable.
    - `stop_tokens`: the ids that end the text, in place of the model's own.
    """

    def __init__(
        self, model: Model, adapter: Section | None, messages: list[dict[str, Any]]
    ) -> None:
        self._model, self._adapter, self._session = model, adapter, model._session.copy()
        self._cached: list[int] = []
        self.messages = messages
        """What `chat` has sent and got, as a chat template takes it. It may be edited."""
        self.finish_reason: Literal["stop", "max_tokens", "context"] | None = None
        """Why the last text has ended; None if it has not."""
        self.computed_tokens = 0
        """How many tokens have gone through the model."""

    def fork(self) -> Self:
        """A conversation that goes on from here, with a copy of the cache."""
        other = copy.copy(self)
        other._session, other._cached = self._session.copy(), list(self._cached)
        other.messages = copy.deepcopy(self.messages)
        return other

    def compute_logits(self, tokens: Sequence[int]) -> Array:
        """The logits of the token that follows `tokens`."""
        if not 0 < len(tokens) <= self._model.context:
            raise InvalidArgument(
                f"the prompt has {len(tokens)} tokens, and the model was compiled for a context "
                f"of 1 to {self._model.context}"
            )
        # The last token runs in any case, since the cache holds no logits.
        shared = min(len(tokens) - 1, len(self._cached))
        if list(tokens[:shared]) != self._cached[:shared]:
            shared = next(at for at in range(shared) if tokens[at] != self._cached[at])
        del self._cached[shared:]
        self._session.truncate_state(shared)
        for start in range(shared, len(tokens), self._model._settings.piece):
            piece = tokens[start : start + self._model._settings.piece]
            end = start + len(piece)
            feeds = {
                "input_ids": [list(piece)],
                "attention_mask": np.ones((1, end), np.int64),
                "position_ids": np.arange(start, end)[None],
            }
            (logits,) = self._session.run(["logits"], feeds, section=self._adapter)
            self._cached.extend(piece)
            self.computed_tokens += len(piece)
        return np.asarray(logits[0, -1])

    def generate(self, tokens: Iterable[int], **options: Unpack[Options]) -> Iterator[int]:
        """Continues token ids. A stop token is not part of the result."""
        if unknown := sorted(set(options) - set(Options.__annotations__)):
            known = quote(Options.__annotations__)
            raise InvalidArgument(f"there is no option {unknown[0]!r}; the options are {known}")
        given: dict[str, Any] = {key: value for key, value in options.items() if value is not None}
        settings = self._model._settings
        count, seed = given.pop("max_tokens", settings.context), given.pop("seed", None)
        for key, number in (("max_tokens", count), ("seed", seed or 0)):
            if not isinstance(number, int | np.integer) or number < 0:
                raise InvalidArgument(f"{key} must be an integer from 0, not {number!r}")
        stops = set(given.pop("stop_tokens", settings.stop_tokens))
        sampling = dataclasses.replace(settings.sampling, **given)
        random, text = np.random.default_rng(seed), list(map(operator.index, tokens))
        self.finish_reason = None
        for _ in range(count):
            text.append(sampling.choose(self.compute_logits(text), random))
            if text[-1] in stops:
                self.finish_reason = "stop"
                return
            yield text[-1]
            if len(text) > settings.context:
                self.finish_reason = "context"
                return
        self.finish_reason = "max_tokens"

    def _write(
        self, prompt: list[int], stop: str | Sequence[str], options: Options
    ) -> Iterator[str]:
        stops = [stop] if isinstance(stop, str) else list(stop)
        if not all(isinstance(each, str) and each for each in stops):
            raise InvalidArgument(f"`stop` takes strings that are not empty, not {stop!r}")
        pieces = _text.decode(self._model.tokenizer, prompt, self.generate(prompt, **options))
        if (yield from _text.cut_at(stops, pieces)):
            self.finish_reason = "stop"

    def complete(
        self, text: str, *, stop: str | Sequence[str] = (), **options: Unpack[Options]
    ) -> Iterator[str]:
        """Continues a text as it is, piece by piece, up to any of the strings in `stop`."""
        with reporting("tokenize the text"):
            prompt = self._model.tokenizer.encode(text)
        return self._write(prompt, stop, options)

    def chat(
        self, message: str, *, stop: str | Sequence[str] = (), **options: Unpack[Options]
    ) -> Iterator[str]:
        """Answers a message, through the model's chat template.

        The message and as much of the answer as has been read join `messages`.
        """
        question, answer = (
            {"role": "user", "content": message},
            {"role": "assistant", "content": ""},
        )
        if not self._model.tokenizer.chat_template:
            raise InvalidArgument("the model has no chat template; it can only complete a text")
        with reporting("apply the chat template"):
            prompt = self._model.tokenizer.apply_chat_template(
                [*self.messages, question], add_generation_prompt=True, return_dict=False
            )
        for piece in self._write(prompt, stop, options):
            if not answer["content"]:
                self.messages += [question, answer]
            answer["content"] += piece
            yield piece
        if not answer["content"]:
            self.messages += [question, answer]
