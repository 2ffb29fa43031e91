"""InferenceSession: the interface that programs for ONNX Runtime use, and sections and state."""

import itertools
import operator
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

from ._errors import InvalidArgument, RunError, TrustError
from ._model import Model
from ._options import (
    PROVIDER,
    SessionOptions,
    Threads,
    check_providers,
    choose_seed,
    read_options,
)
from ._overrides import refuse_overrides
from ._processes import ProcessLock
from ._program import MAGIC, Content, Program, Runner, Section, Source
from ._specializer import Specializer, spell_options
from ._tensors import Array
from ._trust import Trust
from ._values import ModelMetadata, NodeArg, Step, find_graph, index_names, quote, refuse_names

# The seeds of a session's runs lie this far apart, so that two sessions hardly share one.
_SEED_STRIDE = 0x9E3779B97F4A7C15
_IDLE_KEYWORDS = {"disabled_optimizers", "enable_fallback", "read_config_from_model"}


class InferenceSession:
    """Runs an ONNX model, a TFLite model or a context binary.

    A model is compiled for bounds that are chosen from the first call, and again if a later call
    passes them. The user's cache folder keeps the results.

    Any number of threads may call a session at once; if the graph has state, they take turns.
    A session can be pickled, with its applied sections and its state.
    """

    def __init__(
        self,
        path_or_bytes: Source,
        sess_options: Any = None,
        providers: Iterable[str | Sequence[Any]] | None = None,
        provider_options: object = None,
        *,
        graph: str | None = None,
        compile_options: Mapping[str, Any] | None = None,
        trust: Trust | None = None,
        signature: bytes | None = None,
        **others: object,
    ) -> None:
        """Takes ONNX Runtime's arguments, and some more.

        `graph` chooses among the graphs of a binary or the signatures of a TFLite model.
        `compile_options` has any of `weights`, `activations`, `winograd` and `strategy`, as
        `compile` takes them. With `trust`, the binary and its sections must be signed;
        `signature` is that of a binary which has no path.
        """
        threads = read_options(sess_options)
        check_providers(providers)
        if unknown := sorted(set(others) - _IDLE_KEYWORDS):
            warnings.warn(f"these arguments have no effect: {quote(unknown)}", stacklevel=2)
        flags = spell_options(compile_options)
        content = Content(path_or_bytes, signature)
        is_binary = content.read(len(MAGIC)) == MAGIC
        if not isinstance(trust, Trust | None):
            raise InvalidArgument(f"`trust` must be an inlay.Trust, not {type(trust).__name__}")
        if not is_binary and (trust or signature is not None):
            raise TrustError("only a context binary can be signed, and this is none")
        if is_binary:
            if flags:
                raise InvalidArgument("a context binary takes no compile_options")
            self._start(Program(content, graph, threads, trust=trust), threads)
        else:
            is_file = content.path is not None and not isinstance(content.data, bytes)
            model = Model(content.path if content.path and is_file else content.read())
            refuse_overrides(sess_options, model.initializers)
            self._start((model, find_graph(model.graphs, graph), flags), threads)
        self._options = sess_options

    def _start(self, source: Program | tuple[Model, int, list[str]], threads: Threads) -> None:
        self._source, self._threads, self._options = source, threads, None
        self._lock = ProcessLock()
        self._specializer: Specializer | None = None
        program: Program | None
        if isinstance(source, Program):
            program = source
            self._graph, metadata = source.graph, None
        else:
            model, index, flags = source
            self._graph, metadata = model.graphs[index], model.metadata
            self._specializer = Specializer(model, index, flags, threads)
            program = self._specializer.start()
        self._metadata = metadata or ModelMetadata(graph_name=self._graph.name)
        self._outputs = index_names(self._graph.outputs)
        self._runner: Runner | None = None
        self._stateless: Runner | None = None
        """The same runner, if calls need no lock."""
        if program:
            self._adopt(Runner(program))
        self.set_seed(choose_seed())

    def _adopt(self, runner: Runner) -> None:
        self._runner = runner
        self._stateless = None if runner.program.graph.states else runner

    # Running

    def run(
        self,
        output_names: Iterable[str] | None,
        input_feed: Mapping[str, Any],
        run_options: Any = None,
        *,
        section: Section | None = None,
        row_sections: Sequence[Section | None] | None = None,
        out: Mapping[str, Any] | None = None,
    ) -> list[Array]:
        """Computes the named outputs, or with None all of them.

        An input is an array, a DLPack tensor or a list. A dense one is used in place. With
        `section`, this call alone sees the base with that section. `row_sections` has an adapter
        for each row of the batch instead, with None for the base. `out` gives arrays to write
        outputs into, by name; the others are new.
        """
        weights = section if row_sections is None else _list_rows(row_sections, section)
        if output_names is None:
            return self._run(input_feed, out, weights, run_options, None)
        if isinstance(output_names, str) or not isinstance(output_names, Iterable):
            raise InvalidArgument(f"output_names must be a list or None, not {output_names!r}")
        names = list(output_names)
        try:
            chosen = [self._outputs[name] for name in names]
        except (KeyError, TypeError):
            raise refuse_names("output", names, self._graph.outputs) from None
        outputs = self._run(input_feed, out, weights, run_options, None)
        return [outputs[index] for index in chosen] if chosen else outputs

    def profile(
        self, input_feed: Mapping[str, Any], *, section: Section | None = None
    ) -> list[Step]:
        """Makes one run, and returns the time and work of each step. A first run is slower."""
        steps: list[Any] = []
        self._run(input_feed, None, section, None, steps)
        return [Step(*step) for step in steps]

    def _run(
        self,
        feeds: Any,
        out: Any,
        section: Section | list[Section | None] | None,
        options: Any,
        steps: list[Any] | None,
    ) -> list[Array]:
        if type(feeds) is not dict:
            feeds = _as_dict(feeds, "input_feed")
        if out is not None:
            out = _as_dict(out, "out")
        if options is not None and not hasattr(options, "terminate"):
            raise InvalidArgument(f"run_options must be RunOptions, not {type(options).__name__}")
        handle: Any = None
        if type(section) is list:
            find = self._get_binary().get_handle
            handle = [None if row is None else find(row) for row in section]
        elif section is not None:
            handle = self._get_binary().get_handle(section)  # type: ignore[arg-type]
        seed = next(self._seeds)
        failure = None
        if tried := self._stateless:
            try:
                return tried.run(feeds, seed, out, handle, options, steps)
            except (InvalidArgument, RunError) as error:
                if self._specializer is None:
                    raise
                failure = error

        def attempt(program: Program) -> list[Array]:
            if failure and tried and program is tried.program:
                raise failure
            runner = self._runner
            if runner is None or runner.program is not program:
                runner = Runner(program)
                if self._runner:
                    runner.copy_state(self._runner)
            outputs = runner.run(feeds, seed, out, handle, options, steps)
            self._adopt(runner)
            return outputs

        with self._lock.get():
            if self._specializer is None:
                return attempt(self._get_binary())
            if self._runner and not tried:
                tried = self._runner
                try:
                    return attempt(tried.program)
                except (InvalidArgument, RunError) as error:
                    failure = error
            return self._specializer.run(feeds, attempt)

    def set_seed(self, seed: int) -> None:
        """Decides what random operators give in the runs from now on, each of which differs."""
        self._seeds = itertools.count(operator.index(seed), _SEED_STRIDE)

    # Descriptions

    def get_inputs(self) -> list[NodeArg]:
        """The inputs, in order."""
        return [tensor.describe() for tensor in self._graph.inputs]

    def get_outputs(self) -> list[NodeArg]:
        """The outputs, in the order in which `run` returns them."""
        return [tensor.describe() for tensor in self._graph.outputs]

    def get_overridable_initializers(self) -> list[NodeArg]:
        """None: weights are compiled in, and only a section replaces them."""
        return []

    def get_modelmeta(self) -> ModelMetadata:
        """What the model says about itself."""
        return self._metadata

    def get_providers(self) -> list[str]:
        """The CPU's, under ONNX Runtime's name for it."""
        return [PROVIDER]

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        """That provider has none."""
        return {PROVIDER: {}}

    def get_session_options(self) -> Any:
        """The options that the session was given."""
        if self._options is None:
            self._options = SessionOptions()
            self._options.intra_op_num_threads = self._threads.size
        return self._options

    def set_providers(
        self, providers: Iterable[str | Sequence[Any]] | None = None, options: object = None
    ) -> None:
        """Warns of any provider but the CPU's."""
        check_providers(providers)

    def disable_fallback(self) -> None:
        """Has no effect: there is one provider."""

    def enable_fallback(self) -> None:
        """Has no effect: there is one provider."""

    # Sections

    def _get_binary(self) -> Program:
        if not isinstance(self._source, Program):
            raise InvalidArgument(
                "sections need a context binary; call inlay.compile with `updatable` or `lora`, "
                "and give the session its result"
            )
        return self._source

    def get_signed_version(self) -> int:
        """The version that the binary is signed with; 0 without `trust`."""
        return self._get_binary().context.version

    def open_section(
        self, source: Source, *, signature: bytes | None = None, minimum_version: int = 0
    ) -> Section:
        """Verifies a section, and prepares it if it is portable. It changes no run yet.

        A file is mapped, so it may be replaced by renaming, but not overwritten. Under `trust` it
        is copied, and must be signed as `minimum_version` or later; `signature` is that of a
        section which has no path.
        """
        return Section(self._get_binary(), Content(source, signature), minimum_version)

    def apply_section(self, section: Section | Source) -> None:
        """Makes later calls use the section. Those under way end with the weights that they had."""
        if not isinstance(section, Section):
            section = self.open_section(section)
        with self._lock.get():
            self._get_binary().apply(section)

    def return_to_base(self) -> None:
        """Removes all sections that were applied."""
        with self._lock.get():
            self._get_binary().return_to_base()

    # State

    def _get_runner(self) -> Runner:
        if self._runner is None:
            raise InvalidArgument("this model has no state before its first run")
        return self._runner

    def reset_state(self) -> None:
        """Makes the state as it was at first, as for a new conversation."""
        with self._lock.get():
            if self._runner and not self._stateless:
                self._runner.first.reset_state()

    def get_state_length(self) -> int:
        """The length of the state that grows, such as the tokens in a key-value cache."""
        with self._lock.get():
            return self._get_runner().first.get_state_length()

    def truncate_state(self, length: int) -> None:
        """Forgets all past `length`, to go back to a shared prefix."""
        if not 0 <= operator.index(length) < 2**63:
            raise InvalidArgument(f"state cannot have the length {length}")
        with self._lock.get():
            self._get_runner().first.truncate_state(operator.index(length))

    def read_state(self) -> dict[str, Array]:
        """A copy of each tensor of the state, by name."""
        with self._lock.get():
            return self._runner.read_state() if self._runner else {}

    def write_state(self, tensors: Mapping[str, Any]) -> None:
        """Replaces these tensors of the state: all of them, or after a failure none."""
        with self._lock.get():
            runner = self._get_runner()
            states = runner.program.graph.states
            indices = index_names(states)
            if not _as_dict(tensors, "the state").keys() <= indices.keys():
                raise refuse_names("state", tensors, states)
            # A new execution refuses what the real one would.
            for execution in (Runner(runner.program).first, runner.first):
                for name, value in tensors.items():
                    execution.write_state(indices[name], value)

    # Copies

    def copy(self) -> Self:
        """A session with a copy of the state, as for another conversation.

        The two share the weights, and every section that either opens or applies.
        """
        other = object.__new__(type(self))
        with self._lock.get():
            other._start(self._source, self._threads)
            if self._runner:
                runner = Runner(self._runner.program)
                runner.copy_state(self._runner)
                other._adopt(runner)
        return other

    __copy__ = copy

    def __getstate__(self) -> dict[str, Any]:
        with self._lock.get():
            source: Any = self._source
            if isinstance(source, Program):
                source = (source.content, source.index, list(source.applied.values()), source.trust)
            return {"source": source, "threads": self._threads, "state": self.read_state()}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        source, threads = saved["source"], saved["threads"]
        if isinstance(source[0], Content):
            content, index, applied, trust = source
            source = Program(content, index, threads, trust=trust)
            for section in applied:
                source.apply(Section(source, section))
        self._start(source, threads)
        if saved["state"]:
            self.write_state(saved["state"])


def _list_rows(rows: object, section: Section | None) -> list[Section | None]:
    if section is not None or not isinstance(rows, Sequence) or not rows:
        raise InvalidArgument(
            "row_sections must list a section or None for each row, without `section`"
        )
    return list(rows)


def _as_dict(values: object, what: str) -> dict[str, Any]:
    if not isinstance(values, Mapping):
        raise InvalidArgument(f"{what} must be a dict of arrays, not {type(values).__name__}")
    return dict(values)
