"""What each process has for itself, so that the child of a fork can go on: locks and threads."""

import os
import threading
import weakref

from . import _native

_pools: weakref.WeakValueDictionary[tuple[int, bool], _native.ThreadPool]


class ProcessLock:
    """A reentrant lock that is free in a child, whichever thread held it at the fork."""

    def __init__(self) -> None:
        self._locks: dict[int, threading.RLock] = {}

    def get(self) -> threading.RLock:
        return self._locks.setdefault(os.getpid(), threading.RLock())


def get_pool(threads: int, spins: bool) -> _native.ThreadPool:
    """Sessions share a pool, so that one's idle threads do not spin against another's work."""
    pool = _pools.get((threads, spins))
    if pool is None:
        pool = _pools[threads, spins] = _native.ThreadPool(threads, spins)
    return pool


def _start_process() -> None:
    global _pools
    _pools = weakref.WeakValueDictionary()
    _native.set_main_thread(threading.main_thread().ident or 0)


_start_process()
os.register_at_fork(after_in_child=_start_process)
