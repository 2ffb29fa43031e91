"""Memory from a file descriptor."""

import math
import operator
import os
import stat
from collections.abc import Sequence
from typing import NoReturn, Protocol

import numpy as np
from numpy.typing import DTypeLike

from . import _native
from ._errors import InvalidArgument, reporting_files
from ._tensors import Array


class _File(Protocol):
    def fileno(self) -> int: ...


class Memory:
    """A mapping of a file, a memfd, shared memory or a dma-buf.

    It holds tensors, a context binary or a section, which are used in place. The descriptor may be
    closed afterwards, and the mapping lasts while anything uses it. The file must not shrink.
    """

    def __init__(
        self, fd: int | _File, size: int | None = None, offset: int = 0, *, writable: bool = False
    ) -> None:
        """Maps `size` bytes from `offset`; by default, all up to the end."""
        fd = fd if isinstance(fd, int) else fd.fileno()
        offset = operator.index(offset)
        with reporting_files():
            size = os.fstat(fd).st_size - offset if size is None else operator.index(size)
        if not (0 < size < 2**63 and 0 <= offset < 2**63):
            raise InvalidArgument(f"cannot map {size} bytes from the offset {offset}")
        self.size = size
        self._handle = _native.Memory(fd, size, offset, bool(writable))

    def array(self, dtype: DTypeLike, shape: Sequence[int], offset: int = 0) -> Array:
        """An array over these bytes, to give as an input or in `out`."""
        dtype = np.dtype(dtype)
        end = offset + math.prod(shape) * dtype.itemsize
        if dtype.hasobject or min(shape, default=0) < 0 or not 0 <= offset <= end <= self.size:
            raise InvalidArgument(
                f"{self.size} bytes hold no {dtype} array of shape {tuple(shape)} at {offset}"
            )
        return self._handle.view()[offset:end].view(dtype).reshape(shape)

    def __reduce__(self) -> NoReturn:
        raise InvalidArgument("a mapping cannot be pickled; pass its descriptor")


def map_or_read(path: str) -> Memory | bytes:
    with reporting_files(), open(path, "rb") as file:
        status = os.fstat(file.fileno())
        return Memory(file) if stat.S_ISREG(status.st_mode) and status.st_size else file.read()
