"""The folder that keeps compiled models from one process to the next.

It only saves time: whatever goes wrong with it, the model is compiled. An entry appears by
renaming, and a binary's checksums are verified when it is loaded.
"""

import fcntl
import hashlib
import os
import shutil
import stat
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from . import _native
from ._compile import find_compiler
from ._errors import InvalidArgument, reporting_files

_DEFAULT_LIMIT_MB = 8192
_LEFTOVER_SECONDS = 24 * 3600


def make_key(*parts: object) -> str:
    """Also tells CPUs apart, and compilers: the start of that program holds its build id."""
    with reporting_files(), find_compiler().open("rb") as compiler:
        identity = (_native.VERSION, _native.CPU_LEVEL, compiler.read(4096), parts)
    return hashlib.sha256(repr(identity).encode()).hexdigest()[:40]


def _find_private_folder() -> Path | None:
    """A binary is a program, so nobody else may be able to put one there."""
    try:
        base = Path(os.environ.get("XDG_CACHE_HOME", ""))
        folder = (base if base.is_absolute() else Path.home() / ".cache") / "inlay"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        status = folder.stat()
    except (OSError, RuntimeError):
        return None
    is_shared = status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
    return None if is_shared or status.st_uid != os.geteuid() else folder


class Cache:
    def __init__(self) -> None:
        limit = os.environ.get("INLAY_CACHE_MB") or str(_DEFAULT_LIMIT_MB)
        if not limit.isdecimal():
            raise InvalidArgument(f"INLAY_CACHE_MB must be a number of megabytes, not {limit!r}")
        self._limit = int(limit) << 20
        self._folder = _find_private_folder() if self._limit else None

    def find(self, name: str) -> Path | None:
        if self._folder is None or not os.path.isfile(self._folder / name):
            return None
        with suppress(OSError):
            os.utime(self._folder / name)
        return self._folder / name

    def store(self, name: str, content: BinaryIO) -> None:
        if self._folder is None or content.seek(0, os.SEEK_END) > self._limit:
            return
        content.seek(0)
        with (
            suppress(OSError),
            tempfile.NamedTemporaryFile(dir=self._folder, suffix=".part") as file,
        ):
            shutil.copyfileobj(content, file)
            file.flush()
            os.replace(file.name, self._folder / name)
        with suppress(OSError):
            self._evict(self._folder)

    def _evict(self, folder: Path) -> None:
        """Removes what was used longest ago. A process that has mapped a file keeps it."""
        entries = []
        for path in folder.iterdir():
            with suppress(OSError):
                status = path.stat()
                if path.suffix in (".inlay", ".bounds"):
                    entries.append((status.st_mtime_ns, status.st_size, path))
                elif (
                    path.suffix in (".part", ".lock")
                    and time.time() - status.st_mtime > _LEFTOVER_SECONDS
                ):
                    path.unlink()
        total = 0
        for _, size, path in sorted(entries, reverse=True):
            total += size
            if total > self._limit:
                path.unlink(missing_ok=True)

    @contextmanager
    def lock(self, key: str) -> Iterator[None]:
        """Makes other processes wait for a compile, where they would repeat it."""
        with ExitStack() as stack:
            with suppress(OSError):
                if self._folder:
                    file = stack.enter_context(open(self._folder / f"{key}.lock", "wb"))
                    # Unlike flock's, this lock does not pass to the child of a fork.
                    fcntl.lockf(file, fcntl.LOCK_EX)
            yield
