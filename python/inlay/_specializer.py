"""Compiles a model for the calls that a session gets, and again when one passes the bounds."""

import io
import json
import tempfile
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from ._bounds import Bounds, Shapes, check_shape, is_open
from ._cache import Cache, make_key
from ._compile import spell_flags
from ._errors import Error, InvalidArgument, ModelError, RunError, reporting_files
from ._model import Model
from ._options import Threads
from ._program import Content, Program
from ._tensors import ELEMENT_TYPES, as_input
from ._values import quote, refuse_names

T = TypeVar("T")
_OPTIONS = ("weights", "activations", "winograd", "strategy")
_KEPT_PROGRAMS = 8


class Choice(NamedTuple):
    bounds: Bounds
    program: Program


def spell_options(options: Mapping[str, Any] | None) -> list[str]:
    flags = dict(options or {})
    if unknown := [key for key in flags if key not in _OPTIONS]:
        raise InvalidArgument(
            f"compile_options takes {quote(_OPTIONS)}; for {quote(unknown)}, call inlay.compile, "
            "and give the session its context binary"
        )
    return spell_flags(no_winograd=not flags.pop("winograd", True), **flags)


class Specializer:
    """One thread at a time may call it."""

    def __init__(self, model: Model, index: int, flags: list[str], threads: Threads) -> None:
        self._model, self._index, self._threads = model, index, threads
        self._inputs = model.graphs[index].inputs
        self._flags = flags
        self._cache = Cache()
        self._key = make_key(model.digest, index, flags)
        self._widest = Bounds()
        """The last bounds that have served a call, and were not made for its sizes alone."""
        self._programs: dict[str, Program] = {}
        self._refusals: dict[str, str] = {}

    def start(self) -> Program | None:
        """Compiles now if the inputs leave no size open. Otherwise it reports what it can."""
        if not any(map(is_open, self._inputs)):
            self._recall()
            shapes = [tuple(d for d in t.shape or [] if isinstance(d, int)) for t in self._inputs]
            return self._choose(self._widest.propose(self._inputs, shapes)).program
        if not self._cache.find(f"{self._key}.bounds"):
            self._try_importing()
        return None

    def _try_importing(self) -> None:
        try:
            self._model.compile([*self._flags, "--dim=*=1:64", "--stop-after=import"])
        except ModelError as error:
            # Any other refusal may be due to those bounds.
            has_tensors = all(tensor.type in ELEMENT_TYPES for tensor in self._inputs)
            if not has_tensors or "these operators are not supported" in str(error):
                raise

    def run(self, feeds: dict[str, Any], attempt: Callable[[Program], T]) -> T:
        """Calls `attempt` with one program after another, until one has room for the call."""
        shapes = self._measure(feeds)
        self._recall()
        bounds, program = self._choose(self._widest.propose(self._inputs, shapes))
        first_failure = None
        while True:
            try:
                result = attempt(program)
            except (InvalidArgument, RunError) as error:
                try:
                    bounds, program = self._choose(self._mend(bounds, shapes, error))
                except ModelError:
                    raise first_failure or error from None
                if isinstance(error, InvalidArgument):
                    first_failure = error
            else:
                self._remember(bounds, shapes)
                return result

    def _mend(self, bounds: Bounds, shapes: Shapes, error: Error) -> Iterable[Bounds]:
        if error.guard and isinstance(error, RunError):
            return bounds.make_room(error.guard)
        # Some nodes have one meaning for each size, as Squeeze with no axes has.
        exact = bounds.fix(self._inputs, shapes)
        return [exact] if error.guard and exact != bounds else []

    def _measure(self, feeds: dict[str, Any]) -> Shapes:
        shapes = []
        for tensor in self._inputs:
            key = tensor.name if tensor.name in feeds else tensor.alias
            if key is None or key not in feeds or len(feeds) > len(self._inputs):
                raise refuse_names("input", feeds, self._inputs)
            shapes.append(as_input(feeds[key], tensor.name, tensor.type).shape)
            check_shape(tensor, shapes[-1])
        return shapes

    def _recall(self) -> None:
        """Starts from what this model has needed in any process."""
        path = self._cache.find(f"{self._key}.bounds")
        with suppress(OSError, ValueError):
            checksum, _, text = (path.read_text() if path else "").partition("\n")
            if checksum == make_key(text):
                self._widest = Bounds(**json.loads(text))

    def _remember(self, bounds: Bounds, shapes: Shapes) -> None:
        if bounds.ranges and bounds == bounds.fix(self._inputs, shapes):
            widest = self._widest
            bounds = Bounds(widest.ranges, widest.ranks, widest.parted, bounds.from_data)
        if bounds != self._widest:
            self._widest = bounds
            text = json.dumps(asdict(bounds))
            content = io.BytesIO(f"{make_key(text)}\n{text}".encode())
            self._cache.store(f"{self._key}.bounds", content)

    def _choose(self, candidates: Iterable[Bounds]) -> Choice:
        """The first that compiles. The last refusal is raised, since it depends least on bounds."""
        refusal = "no other bounds would help"
        for bounds in candidates:
            flags = self._spell(bounds)
            key = make_key(self._model.digest, flags)
            if key not in self._refusals:
                try:
                    program = self._programs.pop(key, None) or self._load(key, flags)
                except ModelError as error:
                    self._refusals[key] = str(error)
                else:
                    kept = list(self._programs.items())[1 - _KEPT_PROGRAMS :]
                    self._programs = dict([*kept, (key, program)])
                    return Choice(bounds, program)
            refusal = self._refusals[key]
        raise ModelError(refusal)

    def _spell(self, bounds: Bounds) -> list[str]:
        # The file's other signatures are compiled too, at the least cost.
        others = {
            bounds.name_axis(tensor, axis)
            for graph in self._model.graphs
            for tensor in graph.inputs
            for axis, dim in enumerate(tensor.shape or [])
            if not isinstance(dim, int)
        }
        unused = [f"{name}=1" for name in sorted(others - set(bounds.ranges))]
        return [*self._flags, *bounds.spell(), *spell_flags(dim=unused)]

    def _find(self, key: str) -> Program | None:
        with suppress(Error):
            if path := self._cache.find(f"{key}.inlay"):
                return Program(Content(path), self._index, self._threads, verifies=True)
        return None

    def _load(self, key: str, flags: list[str]) -> Program:
        if program := self._find(key):
            return program
        with self._cache.lock(key):
            if program := self._find(key):
                return program
            with reporting_files(), tempfile.TemporaryDirectory(prefix="inlay-") as folder:
                path = Path(folder, "model.inlay")
                self._model.compile([*flags, "--quiet", f"--output={path}"])
                with path.open("rb") as binary:
                    self._cache.store(f"{key}.inlay", binary)
                # Other processes map the cache's copy, and share its pages.
                return self._find(key) or Program(Content(path), self._index, self._threads)
