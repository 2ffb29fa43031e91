"""Makes sections from files, and from what a training script has in memory."""

import inspect
import json
import os
import struct
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np

from . import _native
from ._compile import AnyPath, as_list
from ._errors import InvalidArgument, SectionError, encode, reporting_files
from ._tensors import ELEMENT_TYPES, get_storage, view
from ._values import quote

SectionType: TypeAlias = Literal["updatable", "weights", "quantization", "adapter"]
_TYPES = {None: 0, "updatable": 1, "weights": 2, "quantization": 3, "adapter": 4}


def _spell_type(element: str) -> str:
    """As safetensors does."""
    for long, short in (("bfloat", "BF"), ("float", "F"), ("uint", "U"), ("int", "I")):
        element = element.replace(long, short)
    return element.upper()


def _save_tensors(tensors: Mapping[Any, Any], path: Path) -> Path:
    """Writes a safetensors file. That library's NumPy interface has no bfloat16."""
    header, arrays, offset = {}, [], 0
    for name, value in tensors.items():
        subject = f"the tensor {name!r}"
        # Training may have left it on a GPU.
        found = view(value.cpu() if hasattr(value, "cpu") else value, subject)
        if not isinstance(name, str) or found is None or found[1] not in ELEMENT_TYPES:
            raise InvalidArgument(f"{subject} must be an array of numbers, under a string")
        array, element = found
        header[name] = {
            "dtype": _spell_type(element),
            "shape": array.shape,
            "data_offsets": [offset, offset + array.nbytes],
        }
        arrays.append((array, get_storage(element)))
        offset += array.nbytes
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    with path.open("wb") as file:
        file.write(struct.pack("<Q", len(text)) + text)
        for array, storage in arrays:
            file.write(np.ascontiguousarray(array, storage).reshape(-1).view(np.uint8).data)
    return path


def _save_adapter(model: Any, folder: Path) -> Path:
    """Takes a model of PEFT, or one of transformers that has loaded an adapter."""
    active = model.active_adapters() if callable(model.active_adapters) else model.active_adapters
    if len(active) != 1:
        raise SectionError(f"the model's active adapters are {quote(active)}; set_adapter to one")
    takes_choice = "selected_adapters" in inspect.signature(model.save_pretrained).parameters
    model.save_pretrained(str(folder), **({"selected_adapters": active} if takes_choice else {}))
    for config in folder.rglob("adapter_config.json"):
        return config.parent
    raise SectionError("the model has saved no adapter; give the PeftModel, or its state_dict()")


def _save(source: Any, folder: Path) -> AnyPath:
    if isinstance(source, str | os.PathLike):
        return source
    if isinstance(source, Mapping):
        return _save_tensors(source, folder / "tensors.safetensors")
    if getattr(source, "peft_config", None):
        return _save_adapter(source, folder / "adapter")
    if hasattr(source, "state_dict"):
        return _save(source.state_dict(), folder)
    raise InvalidArgument(
        f"the source must be a path, a dict of tensors or a model, not {type(source).__name__}"
    )


def make_section(
    binary: AnyPath,
    source: Any,
    output: AnyPath,
    *,
    type: SectionType | None = None,
    portable: bool = False,
    changed_only: bool = False,
    graph: str | None = None,
    ignore: str | Sequence[str] = (),
) -> str:
    """Writes the section that gives a context binary the weights of `source`, and returns a report.

    `source` is a PEFT model, a PyTorch module, a dict of tensors such as a `state_dict`, or a path
    that `inlay-section make` takes. None gives the base's own values. The keywords are that tool's
    flags. Unless every tensor is accounted for, it raises `SectionError`, and writes no file.
    """
    if type not in _TYPES:
        raise InvalidArgument(f"type must be one of {quote(filter(None, _TYPES))}, not {type!r}")
    with reporting_files(), tempfile.TemporaryDirectory(prefix="inlay-") as folder:
        try:
            report = _native.write_section(
                encode(binary, "the binary"),
                None if source is None else encode(_save(source, Path(folder)), "the source"),
                encode(output, "the output"),
                _TYPES[type or ("updatable" if source is None else None)],
                bool(portable),
                bool(changed_only),
                None if graph is None else encode(graph, "the graph"),
                [encode(glob, "the glob") for glob in as_list(ignore)],
            )
        except SectionError as error:
            raise SectionError(str(error).replace(folder + os.sep, "")) from None
    return report.replace(folder + os.sep, "")


def get_binary_section(
    binary: AnyPath,
    source: Any = None,
    *,
    type: SectionType | None = None,
    portable: bool = False,
    changed_only: bool = False,
    graph: str | None = None,
    ignore: str | Sequence[str] = (),
) -> bytes:
    """As `make_section`, but returns the section's bytes. With no source, it holds the base's."""
    with reporting_files(), tempfile.TemporaryDirectory(prefix="inlay-") as folder:
        path = Path(folder, "section")
        make_section(
            binary,
            source,
            path,
            type=type,
            portable=portable,
            changed_only=changed_only,
            graph=graph,
            ignore=ignore,
        )
        return path.read_bytes()
