"""Memory against pages that fault, since no sanitizer sees into generated code."""

import ctypes
import mmap
from enum import Enum

import numpy as np

from Harness.ledger import Ledger
from Harness.tensors import Array

_LIBC = ctypes.CDLL(None, use_errno=True)
_PROT_NONE = 0
# So wide that a step of a whole row or plane still lands in it.
_GUARD_BYTES = 1 << 20
# A float of these bytes is NaN, so reading what was never written shows in the result.
_FILLING = 0xFF


class Side(Enum):
    END = "after the end"
    START = "before the start"


def _protect(pages: Array, protection: int) -> None:
    if _LIBC.mprotect(ctypes.c_void_p(pages.ctypes.data), ctypes.c_size_t(pages.size), protection):
        raise OSError(ctypes.get_errno(), "mprotect failed")


class Guards(Ledger):
    """Each tensor, and each block that the runtime allocates, touches a guard on one side."""

    def __init__(self, side: Side, threads: int) -> None:
        super().__init__(threads)
        self._side = side
        self._pages: list[Array] = []

    def reserve(self, size: int, alignment: int) -> Array:
        room = -(-max(size, 1) // mmap.PAGESIZE) * mmap.PAGESIZE
        whole = np.frombuffer(mmap.mmap(-1, room + 2 * _GUARD_BYTES, mmap.MAP_PRIVATE), np.uint8)
        _protect(whole[:_GUARD_BYTES], _PROT_NONE)
        _protect(whole[-_GUARD_BYTES:], _PROT_NONE)
        self._pages.append(pages := whole[_GUARD_BYTES:-_GUARD_BYTES])
        pages.fill(_FILLING)
        start = (room - size) // alignment * alignment if self._side == Side.END else 0
        return pages[start : start + size]

    def _allocate(self, _: int, size: int, alignment: int) -> int:
        return int(self.reserve(size, alignment).ctypes.data)

    def place(self, tensor: Array, is_input: bool) -> Array:
        placed = self.reserve(tensor.nbytes, tensor.itemsize).view(tensor.dtype)
        placed[:] = tensor.ravel()
        if is_input:
            _protect(self._pages[-1], mmap.PROT_READ)
        return placed.reshape(tensor.shape)
