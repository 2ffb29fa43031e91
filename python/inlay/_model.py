"""An ONNX or TFLite model as it was when a session opened it.

The compiler may be needed long afterwards, when the files have been deleted or replaced.
"""

import hashlib
import os
import stat
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from . import _native
from ._compile import run_compiler
from ._errors import FileError, ModelError, reporting_files
from ._values import Graph, ModelMetadata

_BLOCK = 16 << 20


class _Snapshot:
    """A small file's bytes, or a large one's descriptor."""

    def __init__(self, source: str | bytes) -> None:
        self.data: bytes | int
        if isinstance(source, bytes):
            self.data = source
        else:
            with open(source, "rb") as file:
                status = os.fstat(file.fileno())
                if not stat.S_ISREG(status.st_mode) or status.st_size <= _BLOCK:
                    self.data = file.read()
                else:
                    self.data = os.dup(file.fileno())
                    weakref.finalize(self, os.close, self.data)
        self.digest = b"".join(map(_native.digest, self.read()))

    def read(self) -> Iterator[bytes]:
        data, offset = self.data, 0
        while block := (
            os.pread(data, _BLOCK, offset)
            if isinstance(data, int)
            else data[offset : offset + _BLOCK]
        ):
            offset += len(block)
            yield block

    def matches(self, path: str) -> bool:
        return os.path.isfile(path) and _Snapshot(path).digest == self.digest

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (b"".join(self.read()), self.digest)


def _restore(data: bytes, digest: bytes) -> _Snapshot:
    snapshot = _Snapshot(data)
    if snapshot.digest != digest:
        raise FileError("the model's file was overwritten before its session was pickled")
    return snapshot


class Model:
    def __init__(self, source: str | bytes) -> None:
        """Takes an absolute path, or the model's bytes."""
        self.path = source if isinstance(source, str) else None
        self.label = os.path.basename(self.path or "the model")
        with reporting_files():
            self._main = _Snapshot(source)
            self.is_tflite = next(self._main.read(), b"")[4:8] == b"TFL3"
            graphs, fields, locations, self.initializers = self._describe()
            self._weights = {name: _Snapshot(self._locate(name)) for name in locations}
        self.graphs = [Graph(*graph) for graph in graphs]
        self.metadata = ModelMetadata(*fields) if fields else None
        digests = [self._main.digest, *(file.digest for file in self._weights.values())]
        self.digest = hashlib.sha256(repr(digests).encode()).hexdigest()

    def _describe(self) -> "_native._Model":
        describe = _native.describe_tflite if self.is_tflite else _native.describe_onnx
        if self.path:
            return describe(os.fsencode(self.path))
        with open(os.memfd_create("model"), "wb") as file:
            file.writelines(self._main.read())
            file.flush()
            path = f"/proc/self/fd/{file.fileno()}"
            try:
                graphs, fields, _, initializers = describe(path.encode())
            except ModelError as error:
                raise ModelError(str(error).replace(path, self.label)) from None
        return graphs, fields, [], initializers

    def _locate(self, name: str) -> str:
        return os.path.join(os.path.dirname(self.path or ""), name)

    def _is_at(self, path: str) -> bool:
        return self._main.matches(path) and all(
            file.matches(os.path.join(os.path.dirname(path), name))
            for name, file in self._weights.items()
        )

    def compile(self, flags: Sequence[str]) -> None:
        with reporting_files():
            if self.path and self._is_at(self.path):
                run_compiler(flags, [self.path], self.label)
                if self._is_at(self.path):
                    return
            with tempfile.TemporaryDirectory(prefix="inlay-") as folder:
                path = self.write_copy(Path(folder))
                try:
                    run_compiler(flags, [path], self.label)
                except ModelError as error:
                    raise ModelError(str(error).replace(path, self.path or self.label)) from None

    def write_copy(self, folder: Path) -> str:
        name = f"{self.digest[:16]}.model"
        for location, snapshot in {name: self._main, **self._weights}.items():
            path = Path(os.path.normpath(folder / location))
            if path.is_relative_to(folder):
                path.parent.mkdir(parents=True, exist_ok=True)
                with path.open("wb") as file:
                    file.writelines(snapshot.read())
        if not self._is_at(str(folder / name)):
            raise FileError(
                f"'{self.path}' or its weights were overwritten while this session still needed "
                "them; make a new session"
            )
        return str(folder / name)
