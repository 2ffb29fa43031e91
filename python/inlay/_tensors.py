"""Turns what callers give into arrays that the runtime can use, with no copy where it can.

python/native calls these for all but a plain, dense NumPy array of the right type.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._errors import InvalidArgument

Array: TypeAlias = NDArray[Any]
ELEMENT_TYPES = frozenset(
    ["bool", "bfloat16", "float16", "float32", "float64"]
    + [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
)


def get_storage(element: str) -> np.dtype[Any]:
    """NumPy has no bfloat16, so its bits are kept in integers."""
    return np.dtype("uint16" if element == "bfloat16" else element)


def widen_bfloat16(bits: Array) -> Array:
    wide = bits.astype(np.uint32)
    wide <<= 16
    return wide.view(np.float32)


def _round_to_bfloat16(array: Array) -> Array:
    bits = array.astype(np.float32).reshape(-1).view(np.uint32)
    rounded = (bits + 0x7FFF + ((bits >> 16) & 1)) >> 16
    return np.where(np.isnan(array), 0x7FC0, rounded.reshape(array.shape)).astype(np.uint16)


def view(value: Any, subject: str) -> tuple[Array, str] | None:
    """The memory of an array or a tensor, and its element type. None for other objects."""
    if not isinstance(value, np.ndarray | np.generic):
        if getattr(value, "requires_grad", False):
            value = value.detach()
        if hasattr(value, "is_tensor") and hasattr(value, "numpy"):  # An OrtValue.
            value = value.numpy()
        elif hasattr(value, "__dlpack__"):
            try:
                if "bfloat16" in str(getattr(value, "dtype", "")):
                    bits = _native.view_bfloat16(value)
                    if bits is not None:
                        return bits, "bfloat16"
                value = np.from_dlpack(value)
            except (BufferError, RuntimeError, TypeError) as error:
                raise InvalidArgument(
                    f"{subject} is no dense tensor in the CPU's memory: {error}"
                ) from error
        elif not hasattr(value, "__array__"):
            return None
    array = np.asarray(value)
    element = array.dtype.name
    return array.view(np.uint16) if element == "bfloat16" else array, element


def _from_numbers(value: object, subject: str, element: str) -> Array:
    """Python's numbers have no width, so they take the input's, unless that changes an integer."""
    try:
        exact = np.array(value)
    except ValueError as error:
        raise InvalidArgument(f"{subject} is no array: {error}") from error
    if exact.dtype.kind not in "biuf":
        raise InvalidArgument(f"{subject} needs an array, and is given {type(value).__name__}")
    if element == "bfloat16":
        return _round_to_bfloat16(exact)
    with np.errstate(invalid="ignore"):
        array = exact.astype(element)
    if array.dtype.kind != "f" and not np.array_equal(array, exact):
        raise InvalidArgument(f"{subject} has type {element}, which cannot hold its values")
    return array


def as_input(value: object, name: str, element: str) -> Array:
    subject = f"the input {name!r}"
    array, given = view(value, subject) or (_from_numbers(value, subject, element), element)
    if (element, given) == ("bfloat16", "float32"):
        array = _round_to_bfloat16(array)
    elif given != element:
        raise InvalidArgument(f"{subject} needs type {element}, and is given {given}")
    return np.require(array, get_storage(element), ["C", "A"])


def as_output(value: object, name: str, element: str) -> Array:
    subject = f"the output {name!r}"
    # An object that only converts to an array might give a copy.
    has_memory = isinstance(value, np.ndarray) or hasattr(value, "__dlpack__")
    found = view(value, subject) if has_memory else None
    if found is None:
        raise InvalidArgument(f"{subject} needs an array, and is given {type(value).__name__}")
    array, given = found
    if given != element:
        raise InvalidArgument(f"{subject} needs type {element}, and is given {given}")
    if not (array.flags.carray and array.dtype.isnative):
        raise InvalidArgument(f"{subject} needs a writable, aligned array in C order")
    return array
