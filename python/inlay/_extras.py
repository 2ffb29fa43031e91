"""Other people's libraries, which only an extra of a wheel installs."""

import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ._errors import Error, ModelError


def import_extra(module: str, extra: str) -> Any:
    """`extra` is the wheel and its extra, as `compiler[onnx]`."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ModelError(f"{error}; install it with: pip install 'inlay-{extra}'") from error


@contextmanager
def reporting(what: str) -> Iterator[None]:
    """These libraries raise exceptions of any class."""
    try:
        yield
    except Error:
        raise
    except Exception as error:
        raise ModelError(f"cannot {what}: {str(error).strip() or repr(error)}") from error
