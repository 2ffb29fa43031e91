"""The inputs of a check: those from files, and random ones at sizes that fit the flags."""

import zipfile
from collections.abc import Mapping, Sequence

import numpy as np

from .._bounds import Bounds, check_shape
from .._compile import spell_flags
from .._errors import InvalidArgument, reporting_files
from .._tensors import Array, as_input
from .._values import Tensor, index_names, quote, refuse_names

_DEFAULT_SIZE = 64


def _load(path: str) -> Array | Mapping[str, Array]:
    try:
        with reporting_files():
            loaded = np.load(path)
            return loaded if isinstance(loaded, np.ndarray) else dict(loaded)
    except (ValueError, EOFError, zipfile.BadZipFile):
        raise InvalidArgument(f"'{path}' is no .npy or .npz file of numbers") from None


def read_inputs(arguments: Sequence[str], inputs: Sequence[Tensor]) -> dict[str, Array]:
    """Each argument is NAME=FILE.npy, FILE.npz, or for a sole input FILE.npy."""
    indices, feeds = index_names(inputs), {}
    for argument in arguments:
        name = next((name for name in indices if argument.startswith(name + "=")), None)
        if name is None and "=" in argument and not argument.endswith(".npz"):
            raise refuse_names("input", [argument.partition("=")[0]], inputs)
        loaded = _load(argument if name is None else argument[len(name) + 1 :])
        if isinstance(loaded, np.ndarray):
            if name is None and len(inputs) != 1:
                raise InvalidArgument(f"say which input '{argument}' is: NAME={argument}")
            loaded = {name or inputs[0].name: loaded}
        for key, array in loaded.items():
            if key not in indices:
                raise refuse_names("input", [key], inputs)
            tensor = inputs[indices[key]]
            check_shape(tensor, array.shape)
            feeds[tensor.name] = as_input(array, tensor.name, tensor.type)
    return feeds


def _get_most(text: str) -> int | None:
    """The compiler reports what is wrong with a flag."""
    most = text.rpartition(":")[2]
    return int(most) if most.isdecimal() else None


class Sizes:
    """A size for each open dimension: a given array's, else that of --size, else its bound."""

    def __init__(self, inputs: Sequence[Tensor], dims: Sequence[str], shapes: Sequence[str]):
        self._inputs = inputs
        self._dims = {name: text for name, _, text in (dim.rpartition("=") for dim in dims)}
        self._shapes = {
            name: text.split("x") if text else []
            for name, _, text in (shape.rpartition("=") for shape in shapes)
        }
        self._known: dict[str, int] = {}
        self._flagged = dict(self._dims)
        for tensor in inputs:
            for axis, text in enumerate(self._find_shape(tensor) or []):
                if tensor.shape is None or axis < len(tensor.shape):
                    self._flagged[self._name(tensor, axis)] = text

    def _find_shape(self, tensor: Tensor) -> list[str] | None:
        return self._shapes.get(tensor.name, self._shapes.get(tensor.alias or ""))

    def _name(self, tensor: Tensor, axis: int) -> str:
        own = f"{tensor.name}.{axis}"
        return own if own in self._dims else Bounds().name_axis(tensor, axis)

    def _list_open(self, tensor: Tensor) -> dict[int, str]:
        declared = tensor.shape
        if declared is None:
            declared = [None] * len(self._find_shape(tensor) or [])
        axes = [axis for axis, dim in enumerate(declared) if not isinstance(dim, int)]
        return {axis: self._name(tensor, axis) for axis in axes}

    def choose(self, name: str, size: int) -> None:
        names = {name for tensor in self._inputs for name in self._list_open(tensor).values()}
        if name not in names:
            raise InvalidArgument(f"--size names {name!r}; choose from {quote(sorted(names))}")
        self._known[name] = size

    def learn(self, feeds: Mapping[str, Array]) -> None:
        for tensor in self._inputs:
            if tensor.name in feeds:
                for axis, size in enumerate(feeds[tensor.name].shape):
                    self._known[self._name(tensor, axis)] = size

    def _get_size(self, name: str, default: int, may_add: bool = True) -> int:
        text = self._flagged.get(name, self._flagged.get("*", ""))
        if name in self._known:
            return self._known[name]
        if (most := _get_most(text)) is not None:
            return (
                most if name in self._flagged else self._known.setdefault(name, min(most, default))
            )
        if text and may_add:
            terms = [term.strip() for term in text.split("+")]
            return sum(
                int(t) if t.isdecimal() else self._get_size(t, default, False) for t in terms
            )
        return self._known.setdefault(name, default)

    def get_shape(self, tensor: Tensor) -> list[int]:
        if tensor.shape is None and self._find_shape(tensor) is None:
            raise InvalidArgument(f"the input {tensor.name!r} has no shape; add --input or --shape")
        names = self._list_open(tensor)
        shape = [dim if isinstance(dim, int) else 0 for dim in tensor.shape or names]
        for axis, name in names.items():
            shape[axis] = self._get_size(name, 1 if axis == 0 < len(shape) - 1 else _DEFAULT_SIZE)
        return shape

    def spell_missing(self, feeds: Mapping[str, Array]) -> list[str]:
        """Flags that fix the dimensions that the user's leave open."""
        dims, shapes = {}, []
        for tensor in self._inputs:
            shape = feeds[tensor.name].shape if tensor.name in feeds else self.get_shape(tensor)
            if tensor.shape is None and self._find_shape(tensor) is None:
                shapes.append(f"{tensor.name}={'x'.join(map(str, shape))}")
            for axis, name in self._list_open(tensor).items():
                if name not in self._flagged and "*" not in self._flagged:
                    dims[name] = shape[axis]
        return spell_flags(dim=[f"{name}={size}" for name, size in dims.items()], shape=shapes)


def make_random(element: str, shape: Sequence[int], generator: np.random.Generator) -> Array:
    """A wide integer is 0 or 1, which is valid as an index and in a mask. A sole one is 1."""
    if element == "bfloat16":
        raise InvalidArgument("the engines to compare with take no bfloat16 input from Python")
    dtype = np.dtype(element)
    if dtype.kind == "f":
        return np.asarray(generator.uniform(-1, 1, shape), dtype)
    if dtype.kind != "b" and dtype.itemsize <= 2:
        limits = np.iinfo(dtype)
        return np.asarray(generator.integers(limits.min, limits.max + 1, shape), dtype)
    return np.asarray(generator.integers(int(np.prod(shape) == 1), 2, shape), dtype)
