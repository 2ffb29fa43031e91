"""A loaded context binary, its sections, and the executions that run one of its graphs."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn, TypeAlias

from . import _native
from ._compile import AnyPath
from ._errors import Error, FileError, Guard, InvalidArgument, encode
from ._memory import Memory, map_or_read
from ._options import RunOptions, Threads
from ._processes import get_pool
from ._tensors import Array
from ._trust import Trust, check_version
from ._values import Graph, find_graph

Source: TypeAlias = AnyPath | bytes | bytearray | memoryview | Memory
MAGIC = b"\x89INLAY\r\n"


class Content:
    """The bytes of a binary or a section, mapped if they are a file's."""

    def __init__(self, source: Source, signature: bytes | None = None) -> None:
        if not isinstance(signature, bytes | None):
            raise InvalidArgument(f"a signature must be bytes, not {type(signature).__name__}")
        self.signature = signature
        self.path: str | None = None
        self.data: Memory | bytes
        if isinstance(source, Memory):
            self.data = source
        elif isinstance(source, bytes | bytearray | memoryview):
            self.data = bytes(source)
        else:
            self.path = os.path.abspath(os.fsdecode(encode(source, "the file")))
            self.data = map_or_read(self.path)

    def get_handle(self, is_verified: bool) -> _native.Memory | bytes | str:
        """A path lets the runtime read the file and its signature itself."""
        if self.signature is not None and not is_verified:
            raise InvalidArgument("a signature counts only in a session that has `trust`")
        if is_verified and self.path and self.signature is None:
            return self.path
        return self.data._handle if isinstance(self.data, Memory) else self.data

    def read(self, count: int | None = None) -> bytes:
        data = self.data
        return data[:count] if isinstance(data, bytes) else data._handle.view()[:count].tobytes()

    def identify(self) -> bytes:
        """The header has a checksum over those of all chunks."""
        return self.read(16)

    @contextmanager
    def naming_errors(self) -> Iterator[None]:
        try:
            yield
        except Error as error:
            is_nameless = self.path and f"'{self.path}" not in str(error)
            raise (type(error)(f"'{self.path}': {error}") if is_nameless else error) from None

    def __reduce__(self) -> tuple[Any, ...]:
        """A file goes by its path, so that all processes of a machine map the same pages."""
        if self.path and os.path.isfile(self.path):
            found = Content(self.path)
            if found.identify() == self.identify():
                return _reopen, (self.path, self.signature, self.identify())
        return Content, (self.read(), self.signature)


def _reopen(path: str, signature: bytes | None, identity: bytes) -> Content:
    content = Content(path, signature)
    if content.identify() != identity:
        raise FileError(f"'{path}' is not the file that the pickled session had loaded")
    return content


class Section:
    """New weights for a session, verified and ready. `InferenceSession.open_section` makes one."""

    def __init__(self, program: "Program", content: Content, minimum_version: int = 0) -> None:
        source = content.get_handle(program.trust is not None)
        with content.naming_errors():
            self._handle = program.context.open_section(
                source, content.signature, check_version(minimum_version)
            )
        self._context, self._content = program.context, content
        self.version: int = self._handle.version
        """The one that it is signed with; 0 in a session without `trust`."""

    def __reduce__(self) -> NoReturn:
        raise InvalidArgument("a section belongs to its session; pass its path, and open it there")


class Program:
    """One graph of a context binary."""

    def __init__(
        self,
        content: Content,
        graph: str | int | None,
        threads: Threads,
        verifies: bool = False,
        trust: Trust | None = None,
    ) -> None:
        self.content, self.trust = content, trust
        source = content.get_handle(trust is not None)
        keys, versions = (trust._keys, trust._versions) if trust else (None, (0, 0))
        with content.naming_errors():
            self.context = _native.Context(
                source, get_pool(*threads), verifies, keys, content.signature, *versions
            )
        graphs = [Graph(*described) for described in self.context.describe()]
        self.index = graph if isinstance(graph, int) else find_graph(graphs, graph)
        self.graph = graphs[self.index]
        self.applied: dict[int, Content] = {}
        """The last section of each type, in the order of applying."""

    def get_handle(self, section: Section) -> _native.Section:
        if not isinstance(section, Section) or section._context is not self.context:
            raise InvalidArgument("a section must come from this session's `open_section`")
        return section._handle

    def apply(self, section: Section) -> None:
        handle = self.get_handle(section)
        self.context.apply(handle, self.index)
        self.applied.pop(handle.type, None)
        self.applied[handle.type] = section._content

    def return_to_base(self) -> None:
        self.context.return_to_base()
        self.applied.clear()


class Runner:
    """Gives each call an execution. If the graph has state, calls must come one at a time."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.first = _native.Execution(program.context, program.index)
        """The only one that a graph with state has."""
        self._has_state = bool(program.graph.states)
        self._idle = [self.first]

    def run(
        self,
        feeds: dict[str, Any],
        seed: int,
        out: dict[str, Any] | None,
        section: _native.Section | list[_native.Section | None] | None,
        options: object,
        steps: list[Any] | None,
    ) -> list[Array]:
        try:
            execution = self.first if self._has_state else self._idle.pop()
        except IndexError:
            execution = _native.Execution(self.program.context, self.program.index)
        running = options._running if isinstance(options, RunOptions) else None
        try:
            if running is not None:
                running.add(execution)
            return execution.run(feeds, seed, out, section, options, steps)
        except Error as error:
            guard = execution.get_failed_guard()
            error.guard = Guard(*guard) if guard else None
            raise
        finally:
            if running is not None:
                running.discard(execution)
            if not self._has_state:
                self._idle.append(execution)

    def read_state(self) -> dict[str, Array]:
        states = self.program.graph.states
        return {state.name: self.first.read_state(i) for i, state in enumerate(states)}

    def copy_state(self, source: "Runner") -> None:
        for index in range(len(self.program.graph.states)):
            self.first.write_state(index, source.first.read_state(index))
