"""An InlayAllocator that counts its bytes, and notices writes past the end of a block."""

import ctypes
from ctypes import CFUNCTYPE, c_size_t, c_void_p

import numpy as np

from Harness.tensors import Array

_Allocate = CFUNCTYPE(c_void_p, c_void_p, c_size_t, c_size_t)
_Release = CFUNCTYPE(None, c_void_p, c_void_p, c_size_t)
_MARGIN_BYTES, _FILLING = 1 << 16, 0xA5


class _Allocator(ctypes.Structure):
    _fields_ = (("user", c_void_p), ("allocate", _Allocate), ("release", _Release))


class _ContextOptions(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("allocator", ctypes.POINTER(_Allocator)),
        ("thread_pool", c_void_p),
        ("thread_count", c_size_t),
        ("flags", ctypes.c_uint64),
    )


class Ledger:
    """It frees nothing. By default its context has no worker threads, which could outlive it."""

    def __init__(self, threads: int = 1) -> None:
        self.total = 0
        self._margins: list[Array] = []
        self._allocator = _Allocator(None, _Allocate(self._allocate), _Release(lambda *_: None))
        self.context_options = _ContextOptions(
            ctypes.sizeof(_ContextOptions), ctypes.pointer(self._allocator), None, threads
        )

    def _allocate(self, _: int, size: int, alignment: int) -> int:
        block = np.full(alignment + size + _MARGIN_BYTES, _FILLING, np.uint8)
        start = -block.ctypes.data % alignment
        self.total += size
        self._margins.append(block[start + size :])
        return int(block.ctypes.data + start)

    def place(self, tensor: Array, is_input: bool) -> Array:
        """Where a session keeps one of its tensors."""
        return tensor

    def is_intact(self) -> bool:
        return all((margin == _FILLING).all() for margin in self._margins)
