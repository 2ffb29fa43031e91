"""Runs inlay-compile. It is a child process, since its LLVM must not meet another library's."""

import os
import subprocess
import sys
import time
import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import BinaryIO, Literal, TypeAlias

from ._errors import Aborted, InvalidArgument, ModelError, encode, reporting_files

AnyPath: TypeAlias = str | os.PathLike[str]
Size: TypeAlias = int | tuple[int, int]
_PREFIX = "inlay-compile: "


def find_compiler() -> Path:
    path = Path(__file__).with_name("_compiler") / "inlay-compile"
    if not path.is_file():
        raise ModelError(
            "a model needs the compiler: install inlay-compiler, or give a context binary"
        )
    return path


def _wait(child: subprocess.Popen[bytes], label: str | None) -> None:
    """From its first second on, a terminal shows for how long the compiler has run."""
    start, is_shown = time.monotonic(), False
    try:
        while child.returncode is None:
            try:
                child.wait(timeout=1)
            except subprocess.TimeoutExpired:
                if label and sys.stderr and sys.stderr.isatty():
                    is_shown = True
                    line = f"inlay: compiling {label}: {time.monotonic() - start:.0f} s"
                    print(f"\r{line}\x1b[K", end="", file=sys.stderr, flush=True)
    finally:
        child.terminate()
        if is_shown:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)


def _read_back(file: BinaryIO) -> str:
    file.seek(0)
    return file.read().decode(errors="backslashreplace")


def run_compiler(flags: Sequence[str], models: Sequence[str], label: str | None) -> tuple[str, str]:
    """Returns what it has printed, to its output and as warnings."""
    command = [encode(part, "the argument") for part in [find_compiler(), *flags, "--", *models]]
    # Neither the output nor the start goes through a pipe, which a fork by another thread would
    # hold open. Without close_fds, Popen uses posix_spawn.
    with (
        reporting_files(),
        open(os.memfd_create("out"), "w+b") as out,
        open(os.memfd_create("err"), "w+b") as err,
    ):
        with subprocess.Popen(command, stdout=out, stderr=err, close_fds=False) as child:
            _wait(child, label)
        output, errors = _read_back(out), _read_back(err)
    message = errors.strip().removeprefix(_PREFIX + "error: ")
    if child.returncode < 0:
        raise Aborted(f"the compiler was ended by signal {-child.returncode}\n{message}".strip())
    if child.returncode:
        raise (InvalidArgument if child.returncode == 2 else ModelError)(message)
    return output, errors


def spell_size(size: Size | str) -> str:
    return ":".join(map(str, size)) if isinstance(size, tuple | list) else str(size)


def spell_flags(**flags: object) -> list[str]:
    """None and False leave a flag out, and a list repeats it."""
    words = []
    for keyword, given in flags.items():
        flag = "--" + keyword.replace("_", "-")
        for value in given if isinstance(given, list) else [given]:
            if value is True:
                words.append(flag)
            elif value is not None and value is not False:
                text = os.fspath(value) if isinstance(value, os.PathLike) else str(value)
                if not text:
                    raise InvalidArgument(f"{flag} is given an empty string")
                words.append(f"{flag}={text}")
    return words


def as_list(values: AnyPath | Iterable[AnyPath]) -> list[AnyPath]:
    return [values] if isinstance(values, str | bytes | os.PathLike) else list(values)


def compile(
    model: AnyPath | Sequence[AnyPath],
    output: AnyPath | None = None,
    *,
    dims: Mapping[str, Size | str] | None = None,
    shapes: Mapping[str, Sequence[Size]] | None = None,
    state: Mapping[str, str] | None = None,
    updatable: str | Sequence[str] = (),
    lora: str | Sequence[str] = (),
    lora_rank: int | None = None,
    weights: Literal["f32", "f16", "bf16", "int8", "int4"] | None = None,
    activations: Literal["f32", "int16", "int8"] | None = None,
    cache: Literal["f32", "f16"] | None = None,
    last_token: str | Sequence[str] = (),
    target: str | Sequence[str] = (),
    winograd: bool = True,
    strategy: Literal["tuned", "loops"] | None = None,
    strip: bool = False,
    object: AnyPath | None = None,
    object_format: str | None = None,
    header: AnyPath | None = None,
    name: str | None = None,
    depfile: AnyPath | None = None,
    stop_after: str | None = None,
    list_matches: bool = False,
    verify_each: bool = False,
    timings: bool = False,
    quiet: bool = False,
) -> str:
    """Compiles ONNX or TFLite files to the context binary `output`, and returns the summary.

    Each keyword is a flag of `inlay-compile`. A size is a number or a pair of bounds:

        dims={"batch": 1, "seq": (1, 512), "total": "past+seq"}
        shapes={"image": [1, 3, (32, 2016), (32, 2016)]}
        state={"past_key_values.*": "present.*"}

    A refused model raises `ModelError`, and writes no file. Warnings become Python's.
    """
    for keyword, value in (("dims", dims), ("shapes", shapes), ("state", state)):
        if value is not None and not isinstance(value, Mapping):
            raise InvalidArgument(f"`{keyword}` must be a dict, not {type(value).__name__}")
    flags = spell_flags(
        output=output,
        dim=[f"{key}={spell_size(size)}" for key, size in (dims or {}).items()],
        shape=[f"{key}={'x'.join(map(spell_size, s))}" for key, s in (shapes or {}).items()],
        state=[f"{source}={result}" for source, result in (state or {}).items()],
        updatable=as_list(updatable),
        lora=as_list(lora),
        lora_rank=lora_rank,
        weights=weights,
        activations=activations,
        cache=cache,
        last_token=as_list(last_token),
        target=",".join(map(str, as_list(target))) or None,
        no_winograd=not winograd,
        strategy=strategy,
        strip=bool(strip),
        object=object,
        object_format=object_format,
        header=header,
        name=name,
        depfile=depfile,
        stop_after=stop_after,
        list_matches=bool(list_matches),
        verify_each=bool(verify_each),
        timings=bool(timings),
        quiet=bool(quiet),
    )
    models = [os.fsdecode(encode(path, "the model")) for path in as_list(model)]
    label = None if quiet else ", ".join(map(os.path.basename, models))
    report, errors = run_compiler(flags, models, label)
    for line in errors.splitlines(keepends=True):
        if line.startswith(_PREFIX):
            warnings.warn(line.removeprefix(_PREFIX).strip(), stacklevel=2)
        else:
            report += line
    return report
