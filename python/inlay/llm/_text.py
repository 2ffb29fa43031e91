"""Turns a stream of tokens into a stream of text."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from typing import Any


def decode(tokenizer: Any, prompt: list[int], tokens: Iterable[int]) -> Iterator[str]:
    """Gives whole characters. The prompt decides whether the first token starts with a space."""
    from tokenizers.decoders import DecodeStream

    stream = DecodeStream(prompt, skip_special_tokens=True)
    for token in tokens:
        if piece := stream.step(tokenizer.backend_tokenizer, token):
            yield piece


def cut_at(stops: Sequence[str], pieces: Iterable[str]) -> Generator[str, None, bool]:
    """Ends before the first of `stops`, and returns whether there was one."""
    held = ""
    for piece in pieces:
        held += piece
        if found := [held.index(stop) for stop in stops if stop in held]:
            if min(found):
                yield held[: min(found)]
            return True
        # What may be the start of a stop waits for the next piece.
        starts = (at for at in range(len(held)) if any(s.startswith(held[at:]) for s in stops))
        if safe := next(starts, len(held)):
            yield held[:safe]
            held = held[safe:]
    if held:
        yield held
    return False
