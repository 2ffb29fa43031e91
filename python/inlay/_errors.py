"""The exceptions, and which of them each status of the runtime becomes."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass(frozen=True)
class Guard:
    """A relation between two sizes that a node needed, and did not get."""

    node: str
    relation: str
    """`equal`, `equal_or_one`, `broadcast`, `multiple`, `at_least` or `at_most`; more may come."""
    lhs: int
    rhs: int


class Error(Exception):
    """The base of Inlay's exceptions."""

    guard: Guard | None = None
    """The guard that has failed the run, if one has."""


class InvalidArgument(Error, ValueError):
    """A wrong name, type, shape or option."""


class ModelError(Error, RuntimeError):
    """A model that the compiler refuses, or a context binary that cannot run here."""


class RunError(Error, RuntimeError):
    """The graph has refused its data, such as an index that is out of range."""


class SectionError(Error, RuntimeError):
    """A section that cannot be made, is damaged, or was made for another base."""


class TrustError(Error, RuntimeError):
    """A file that no trusted key has signed, or whose signed version is too old."""


class StateError(Error, RuntimeError):
    """The state was filled under another section, or is in use."""


class Aborted(Error, RuntimeError):
    """`RunOptions.terminate` has ended the run, or a signal has ended the compiler."""


class FileError(Error, OSError):
    """The system has refused a file, a mapping or a thread."""


class OutOfMemory(Error, MemoryError):
    """The runtime could not get the memory that it needs."""


# The numbers are those of InlayStatus.
_BY_STATUS = {
    status: kind
    for kind, statuses in (
        (InvalidArgument, [1, 2]),
        (OutOfMemory, [4]),
        (FileError, [5]),
        (ModelError, [3, 6, 7, 8, 9]),
        (StateError, [10, 14, 20]),
        (RunError, [11]),
        (Aborted, [12, 13]),
        (SectionError, [15, 16, 17, 18, 19]),
        (TrustError, [21, 22]),
    )
    for status in statuses
}


def from_status(status: int, message: bytes) -> Error:
    return _BY_STATUS.get(status, Error)(message.decode(errors="backslashreplace"))


@contextmanager
def reporting_files() -> Iterator[None]:
    """Turns the system's errors into ours."""
    try:
        yield
    except Error:
        raise
    except OSError as error:
        if error.errno is None:
            raise FileError(str(error)) from error
        raise FileError(error.errno, error.strerror, error.filename) from error


def encode(text: object, what: str) -> bytes:
    """A path or a name, as C takes it."""
    if not isinstance(text, str | bytes | os.PathLike):
        raise InvalidArgument(f"{what} must be a string or a path, not {type(text).__name__}")
    try:
        encoded = os.fsencode(text)
    except UnicodeError as error:
        raise InvalidArgument(f"{what} {text!r} cannot be encoded: {error}") from error
    if b"\0" in encoded:
        raise InvalidArgument(f"{what} {text!r} has a null character")
    return encoded
