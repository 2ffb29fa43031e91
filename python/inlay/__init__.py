"""Runs ONNX and TFLite models as native code, behind ONNX Runtime's interface.

    import inlay

    session = inlay.InferenceSession("model.onnx")
    outputs = session.run(None, {"input": array})

`compile` writes a context binary, which runs with no compiler. `make_section` writes new weights
for one, which a session swaps in. `inlay.llm` takes a language model from the hub to text.
"""

from . import _native
from ._compile import compile
from ._errors import (
    Aborted,
    Error,
    FileError,
    Guard,
    InvalidArgument,
    ModelError,
    OutOfMemory,
    RunError,
    SectionError,
    StateError,
    TrustError,
)
from ._memory import Memory
from ._options import (
    ExecutionMode,
    ExecutionOrder,
    GraphOptimizationLevel,
    RunOptions,
    SessionOptions,
    disable_telemetry_events,
    get_available_providers,
    get_device,
    set_default_logger_severity,
    set_seed,
)
from ._program import Section
from ._sections import get_binary_section, make_section
from ._session import InferenceSession
from ._trust import Trust
from ._values import ModelMetadata, NodeArg, Step

__version__: str = _native.VERSION

__all__ = [
    "Aborted",
    "Error",
    "ExecutionMode",
    "ExecutionOrder",
    "FileError",
    "GraphOptimizationLevel",
    "Guard",
    "InferenceSession",
    "InvalidArgument",
    "Memory",
    "ModelError",
    "ModelMetadata",
    "NodeArg",
    "OutOfMemory",
    "RunError",
    "RunOptions",
    "Section",
    "SectionError",
    "SessionOptions",
    "StateError",
    "Step",
    "Trust",
    "TrustError",
    "compile",
    "disable_telemetry_events",
    "get_available_providers",
    "get_binary_section",
    "get_device",
    "make_section",
    "set_default_logger_severity",
    "set_seed",
]
