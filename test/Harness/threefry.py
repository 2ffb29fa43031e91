"""The generator of docs/random.md, in NumPy."""

import numpy as np
from numpy.typing import ArrayLike

from Harness.tensors import Array

_ROTATIONS = ((13, 15, 26, 6), (17, 29, 16, 24))


def threefry(key: int, counters: ArrayLike) -> Array:
    """Threefry-2x32 with 20 rounds. The first word of each pair is a number's low half."""
    words: Array = np.array(counters, np.uint64, ndmin=1).view(np.uint32)
    keys = [key & 0xFFFFFFFF, key >> 32]
    keys.append(keys[0] ^ keys[1] ^ 0x1BD11BDA)
    a, b = words[::2] + keys[0], words[1::2] + keys[1]
    for group in range(1, 6):
        for bits in _ROTATIONS[(group - 1) % 2]:
            a = a + b
            b = (b << bits | b >> (32 - bits)) ^ a
        a, b = a + keys[group % 3], b + keys[(group + 1) % 3] + group
    return np.stack([a, b], 1).view(np.uint64).ravel()


def draw_bits(seed: int, path: list[int], count: int) -> Array:
    """`path` has the numbers that are mixed into the node's key."""
    for number in path:
        seed = int(threefry(seed, number)[0])
    return threefry(seed, np.arange(count))


def draw_uniform(seed: int, path: list[int], count: int) -> Array:
    return ((draw_bits(seed, path, count) >> 40) / 2**24).astype(np.float32)
