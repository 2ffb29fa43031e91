"""Checks a range of seeds in child processes, so that a crash ends only one of them."""

import multiprocessing
import shutil
import signal
import traceback
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from multiprocessing.connection import Connection
from pathlib import Path

from Generator.check import GROUP, Settings, check
from Harness import tools


@dataclass(frozen=True)
class Failure:
    seeds: Sequence[int]
    faults: list[str]
    folder: Path

    def __str__(self) -> str:
        first, count = self.seeds[0], len(self.seeds)
        subject = f"seed {first}" if count == 1 else f"seeds {first} to {self.seeds[-1]}, together"
        rerun = f"python -m Generator --first {first} --count {count}"
        lines = [f"{subject}, for {Settings.of(first).level}:", *self.faults[:4]]
        return "\n  ".join([*lines, f"files: {self.folder}", f"rerun, in the folder test: {rerun}"])


def _check_and_send(seeds: Sequence[int], folder: Path, pipe: Connection) -> None:
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.alarm(2 * tools.TIME_LIMIT_SECONDS)
    try:
        pipe.send(check(seeds, folder))
    except Exception as error:
        is_clear = isinstance(error, tools.ToolError)
        pipe.send({seed: [str(error) if is_clear else traceback.format_exc()] for seed in seeds})


def _check_in_child(seeds: Sequence[int], folder: Path) -> dict[int, list[str]]:
    """The seeds that may be at fault. The folder stays only if there are any."""
    shutil.rmtree(folder, ignore_errors=True)
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=_check_and_send, args=(seeds, folder, sender))
    child.start()
    sender.close()
    try:
        faults: dict[int, list[str]] = receiver.recv()
    except EOFError:
        child.join()
        code = child.exitcode or 0
        cause = signal.Signals(-code).name if code < 0 else f"status {code}"
        faults = {seed: [f"the process ended with {cause}"] for seed in seeds}
    child.join()
    if not any(faults.values()):
        shutil.rmtree(folder)
    return {seed: found for seed, found in faults.items() if found}


def run(seeds: range, folder: Path) -> Iterator[Failure]:
    """A graph that may have failed in its group is tried alone."""
    for _, members in groupby(seeds, lambda seed: seed // GROUP):
        group = list(members)
        together = folder / f"{group[0]}-{group[-1]}"
        suspects, is_explained = _check_in_child(group, together), False
        for seed in suspects if len(group) > 1 else ():
            if faults := _check_in_child([seed], folder / str(seed)):
                is_explained = True
                yield Failure([seed], faults[seed], folder / str(seed))
        if is_explained:
            shutil.rmtree(together)
        elif suspects:
            yield Failure(group, next(iter(suspects.values())), together)
