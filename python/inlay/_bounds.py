"""Chooses the bounds to compile a model for, from the sizes that its calls have."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from ._compile import spell_flags, spell_size
from ._errors import Guard, InvalidArgument
from ._values import Tensor

_LARGEST = 2**31 - 1
_ALL_NODES = "*"
# Bounds cost address space alone, and each compile that they spare saves seconds.
_HEADROOM = 4
_LEAST_BATCH, _LEAST_LENGTH = 8, 512
_FROM_DATA, _FROM_DATA_AT_LEAST = 4096, 256

Shapes = Sequence[tuple[int, ...]]


def _round_up(size: int) -> int:
    return min(1 << max(size - 1, 0).bit_length(), _LARGEST)


def check_shape(tensor: Tensor, shape: tuple[int, ...]) -> None:
    declared = tensor.shape
    if declared is not None and (
        len(declared) != len(shape)
        or any(isinstance(d, int) and d != size for d, size in zip(declared, shape, strict=True))
    ):
        raise InvalidArgument(
            f"the input {tensor.name!r} needs the shape {declared}, and is given {list(shape)}"
        )


def is_open(tensor: Tensor) -> bool:
    return tensor.shape is None or not all(isinstance(dim, int) for dim in tensor.shape)


@dataclass(frozen=True)
class Bounds:
    ranges: Mapping[str, Sequence[int]] = field(default_factory=dict)
    """The least and the most of each open dimension, under the name that `--dim` takes."""
    ranks: Mapping[str, int] = field(default_factory=dict)
    """Of the inputs for which the model gives none."""
    parted: Sequence[str] = ()
    """Names of dimensions that have had two sizes in one call, so that each axis has a range."""
    from_data: Mapping[str, int] = field(default_factory=lambda: {_ALL_NODES: _FROM_DATA})
    """The most that a node may take from data."""

    def list_axes(
        self, inputs: Sequence[Tensor], shapes: Shapes
    ) -> Iterator[tuple[str, int, bool]]:
        """For each open axis, its name, its size, and whether it seems to be a batch."""
        for tensor, shape in zip(inputs, shapes, strict=True):
            for axis, size in enumerate(shape):
                dim = None if tensor.shape is None else tensor.shape[axis]
                if not isinstance(dim, int):
                    yield self.name_axis(tensor, axis), size, axis == 0 and len(shape) > 1

    def name_axis(self, tensor: Tensor, axis: int) -> str:
        dim = None if tensor.shape is None else tensor.shape[axis]
        if isinstance(dim, str) and dim not in ("?", _ALL_NODES, *self.parted) and "\0" not in dim:
            return dim
        return f"{tensor.name}.{axis}"

    def _fit_names(self, inputs: Sequence[Tensor], shapes: Shapes) -> Self:
        """Forgets the ranges of the names and ranks that these shapes contradict."""
        sizes: dict[str, int] = {}
        axes = self.list_axes(inputs, shapes)
        parted = {name for name, size, _ in axes if sizes.setdefault(name, size) != size}
        ranks = {t.name: len(s) for t, s in zip(inputs, shapes, strict=True) if t.shape is None}
        fitted = replace(self, ranks=ranks, parted=sorted({*self.parted, *parted}))
        names = {name for name, _, _ in fitted.list_axes(inputs, shapes)}
        return replace(fitted, ranges={n: r for n, r in self.ranges.items() if n in names})

    def covers(self, inputs: Sequence[Tensor], shapes: Shapes) -> bool:
        fitted = self._fit_names(inputs, shapes)
        return (fitted.ranks, len(fitted.parted)) == (self.ranks, len(self.parted)) and all(
            name in self.ranges and self.ranges[name][0] <= size <= self.ranges[name][1]
            for name, size, _ in self.list_axes(inputs, shapes)
        )

    def widen(self, inputs: Sequence[Tensor], shapes: Shapes, is_generous: bool) -> Self:
        fitted = self._fit_names(inputs, shapes)
        ranges = dict(fitted.ranges)
        for name, size, is_batch in fitted.list_axes(inputs, shapes):
            least, most = ranges.get(name, (1, -1))
            if size > most:
                floor = _LEAST_BATCH if is_batch else _LEAST_LENGTH
                most = _round_up(max(size * _HEADROOM, floor) if is_generous else size)
            ranges[name] = [min(least, size), most]
        return replace(fitted, ranges=ranges)

    def fix(self, inputs: Sequence[Tensor], shapes: Shapes) -> Self:
        fitted = self._fit_names(inputs, shapes)
        axes = fitted.list_axes(inputs, shapes)
        return replace(fitted, ranges={name: [size, size] for name, size, _ in axes})

    def propose(self, inputs: Sequence[Tensor], shapes: Shapes) -> Iterator[Self]:
        """Bounds that cover these shapes, from the widest to those that compile most surely."""
        if self.covers(inputs, shapes):
            yield self
        else:
            yield self.widen(inputs, shapes, is_generous=True)
            yield self.widen(inputs, shapes, is_generous=False)
        exact = self.fix(inputs, shapes)
        yield exact
        yield replace(exact, from_data={**self.from_data, _ALL_NODES: _FROM_DATA_AT_LEAST})

    def make_room(self, guard: Guard) -> Iterator[Self]:
        """Wider bounds, if this guard says that a size from data has passed its bound."""
        bound = self.from_data.get(guard.node, self.from_data[_ALL_NODES])
        if guard.relation == "at_most" and guard.rhs == bound < guard.lhs <= _LARGEST:
            for most in (_round_up(guard.lhs * _HEADROOM), _round_up(guard.lhs)):
                yield replace(self, from_data={**self.from_data, guard.node: most})

    def spell(self) -> list[str]:
        dims = {name: (0, most) for name, most in self.from_data.items()}
        dims |= {name: (least, most) for name, (least, most) in self.ranges.items()}
        shapes = [
            name + "=" + "x".join(spell_size(dims.pop(f"{name}.{axis}")) for axis in range(rank))
            for name, rank in sorted(self.ranks.items())
        ]
        return spell_flags(
            dim=[f"{name}={spell_size(size)}" for name, size in sorted(dims.items())], shape=shapes
        )
