"""ONNX Runtime's options and module-level functions, as far as they mean anything here."""

import enum
import operator
import secrets
import warnings
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, NoReturn

from . import _native
from ._errors import InvalidArgument

PROVIDER = "CPUExecutionProvider"
_MOST_THREADS = 1024
# These make ONNX Runtime compute other numbers, when they are "1".
_CHANGE_RESULTS = (
    "session.set_denormal_as_zero",
    "optimization.enable_gelu_approximation",
    "mlas.enable_gemm_fastmath_arm64_bfloat16",
)
_seed: int | None = None


class GraphOptimizationLevel(enum.IntEnum):
    """Has no effect: the compiler always optimizes."""

    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(enum.IntEnum):
    """Has no effect: steps run in order, each on all threads."""

    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class ExecutionOrder(enum.IntEnum):
    """Has no effect: the compiler orders the steps."""

    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


def refuse_option(option: str, remedy: str = "leave it out") -> NoReturn:
    raise InvalidArgument(f"Inlay lacks the option {option}, which would change results; {remedy}")


class SessionOptions:
    """As ONNX Runtime's class, whose objects a session takes too.

    `intra_op_num_threads` and the entry `session.intra_op.allow_spinning` have their effect. What
    only tunes that library has none, and what would change results is refused.
    """

    def __init__(self) -> None:
        self.intra_op_num_threads = 0
        """The caller's thread counts as one. With 0, as many as the process has cores."""
        self.inter_op_num_threads = 0
        self.graph_optimization_level = GraphOptimizationLevel.ORT_ENABLE_ALL
        self.execution_mode = ExecutionMode.ORT_SEQUENTIAL
        self.execution_order = ExecutionOrder.DEFAULT
        self.enable_cpu_mem_arena = self.enable_mem_pattern = self.enable_mem_reuse = True
        self.enable_profiling = self.use_deterministic_compute = False
        self.log_severity_level, self.log_verbosity_level = -1, 0
        self.logid = self.optimized_model_filepath = ""
        self.profile_file_prefix = "onnxruntime_profile_"
        self._entries: dict[str, str] = {}

    def add_session_config_entry(self, key: str, value: str) -> None:
        """Sets an entry, under ONNX Runtime's key."""
        self._entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        """An entry that was set."""
        if key not in self._entries:
            raise InvalidArgument(f"the options have no entry {key!r}")
        return self._entries[key]

    def add_free_dimension_override_by_name(self, name: str, size: int) -> None:
        """Has no effect: a session takes sizes from its calls."""

    def add_free_dimension_override_by_denotation(self, denotation: str, size: int) -> None:
        """Has no effect: a session takes sizes from its calls."""

    def add_initializer(self, name: str, value: object) -> NoReturn:
        """Is refused."""
        refuse_option("add_initializer", "give new weights as a section")

    def add_external_initializers(self, names: object, values: object) -> NoReturn:
        """Is refused."""
        refuse_option("add_external_initializers", "give new weights as a section")

    def register_custom_ops_library(self, path: object) -> NoReturn:
        """Is refused."""
        refuse_option("register_custom_ops_library", "export the model with standard operators")


class RunOptions:
    """As ONNX Runtime's class. Only `terminate` has an effect."""

    def __init__(self) -> None:
        self.log_severity_level, self.log_verbosity_level = -1, 0
        self.logid = ""
        self.only_execute_path_to_fetches = False
        self._terminate = False
        self._running: set[_native.Execution] = set()

    @property
    def terminate(self) -> bool:
        """While it is set, runs with these options raise `Aborted`, even those under way."""
        return self._terminate

    @terminate.setter
    def terminate(self, value: bool) -> None:
        self._terminate = bool(value)
        for execution in self._running.copy() if value else ():
            execution.wake()

    def add_run_config_entry(self, key: str, value: str) -> None:
        """Has no effect."""


class Threads(NamedTuple):
    size: int = 0
    spins: bool = True


def read_options(options: Any) -> Threads:
    """Takes our options or ONNX Runtime's."""
    if options is None:
        return Threads()
    if not hasattr(options, "get_session_config_entry"):
        raise InvalidArgument(f"sess_options must be SessionOptions, not {type(options).__name__}")

    def get_entry(key: str) -> str | None:
        try:
            return str(options.get_session_config_entry(key))
        except (InvalidArgument, RuntimeError):
            return None

    for key in _CHANGE_RESULTS:
        if get_entry(key) == "1":
            refuse_option(key)
    if options.enable_profiling:
        warnings.warn("enable_profiling has no effect; call the session's `profile`", stacklevel=3)
    if options.optimized_model_filepath:
        warnings.warn("optimized_model_filepath is not written; see inlay.compile", stacklevel=3)
    count = options.intra_op_num_threads
    if not hasattr(count, "__index__") or count > _MOST_THREADS:
        raise InvalidArgument(f"intra_op_num_threads must be an integer up to {_MOST_THREADS}")
    spins = get_entry("session.intra_op.allow_spinning") != "0"
    return Threads(max(operator.index(count), 0), spins)


def check_providers(providers: Iterable[str | Sequence[Any]] | None) -> None:
    """As in ONNX Runtime, a provider that is not there gives way to the CPU."""
    for provider in [providers] if isinstance(providers, str) else providers or ():
        name = provider if isinstance(provider, str) else provider[0]
        if name != PROVIDER:
            warnings.warn(f"Inlay has no provider {name!r}, and runs on the CPU", stacklevel=3)


def set_seed(seed: int) -> None:
    """Decides the random numbers of the sessions that are made from now on."""
    global _seed
    _seed = operator.index(seed)


def choose_seed() -> int:
    return secrets.randbits(64) if _seed is None else _seed


def get_available_providers() -> list[str]:
    """The CPU's, under ONNX Runtime's name for it."""
    return [PROVIDER]


def get_device() -> str:
    """Always "CPU"."""
    return "CPU"


def set_default_logger_severity(severity: int) -> None:
    """Has no effect: Inlay keeps no log."""


def disable_telemetry_events() -> None:
    """Has no effect: Inlay sends nothing."""
