"""Lists what programs and scripts can depend on, in today's headers and tools."""

import json
import re
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from Harness import tools

HEADERS = tools.ROOT / "include/inlay"
COMMANDS = ["compile", "inspect", "run", "section get", "section make"]
_CLANG = ["clang-22", f"-I{HEADERS.parent}", "-xc"]
_CLANG += [f"-includeinlay/{name}.h" for name in ("qnn", "abi", "trust")]
# Helpers of qnn.h, and the numbers that are meant to rise.
_NO_PROMISE = {"inlayQnnResult", "inlayQnnBuffer", "INLAY_API_VERSION", "INLAY_ABI_VERSION"}

# A line for interface.c, and the C expression whose value takes the place of its "{}".
Fact = tuple[str, str]


def _facts_of_struct(name: str, members: list[Any]) -> Iterator[Fact]:
    fields = [member for member in members if member["kind"] == "FieldDecl"]
    grows = fields[0]["name"] == "size" or name == "InlayAbiEnvironment"
    yield f"{'GROWING' if grows else 'FIXED'}({name}, {{}})", f"sizeof({name})"
    for field in fields:
        line = f"FIELD({name}, {field['name']}, {{}}, {field['type']['qualType']})"
        yield line, f"offsetof({name}, {field['name']})"


def _facts(node: Any) -> Iterator[Fact]:
    kind, name = node["kind"], node.get("name", "")
    if kind == "EnumDecl":
        for member in node["inner"]:
            yield from _facts(member)
    elif name in _NO_PROMISE or not name.lower().startswith(("inlay", "qnn")):
        return
    elif kind == "EnumConstantDecl":
        yield f"CONSTANT({name}, {{}})", name
    elif kind == "RecordDecl" and node.get("completeDefinition"):
        yield from _facts_of_struct(name, node["inner"])
    elif kind == "TypedefDecl" and node["type"]["qualType"] != f"struct {name}":
        yield f"TYPE({name}, {node['type']['qualType']})", "0"
    elif kind == "FunctionDecl":
        yield f"TYPE({name}, {node['type']['qualType']})", "0"
        if not node.get("inline") and name != "inlayGetApi" and not name.endswith("Minisign"):
            yield f"EXPORTED({name}, {name[5].lower()}{name[6:]})", "0"


def list_c_facts() -> list[str]:
    """The types, layouts, constants and exported functions, as interface.c reads them."""
    dump = [*_CLANG, "-fsyntax-only", "-Xclang", "-ast-dump=json", "/dev/null"]
    nodes = json.loads(subprocess.check_output(dump))["inner"]
    facts = [fact for node in nodes for fact in _facts(node)]
    macros = re.findall(r"#define (QNN_(?!INTERFACE)\w+)", (HEADERS / "qnn.h").read_text())
    facts += [(f"CONSTANT({name}, {{}})", name) for name in macros]
    prints = "".join(f'printf("%ld ", (long)({expression}));' for _, expression in facts)
    with tempfile.TemporaryDirectory() as folder:
        source = f"#include <stdio.h>\nint main(void) {{ {prints} }}"
        subprocess.run([*_CLANG, "-", "-o", f"{folder}/probe"], input=source, text=True, check=True)
        values = subprocess.check_output(f"{folder}/probe", text=True).split()
    return [line.format(value) for (line, _), value in zip(facts, values, strict=True)]


def list_flags(command: str) -> list[str]:
    """The flags in its help, with the choices that they list."""
    found = []
    for line in tools.call(*command.split(), "--help").stdout.splitlines():
        if match := re.match(r" {2,8}((?:-[\w-]+(?:{\w+})?,? ?)+)(?:\S*{(\S+)})?", line):
            flags = re.findall(r"-[\w-]+", match[1])
            found += flags + [
                f"{flags[-1]}={choice}" for choice in re.findall(r"[^,]+", match[2] or "")
            ]
    return [f"inlay-{command} {flag}" for flag in found]


def _paths(value: Any, path: str) -> Iterator[str]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield f"{path}.{key}"
            yield from _paths(inner, f"{path}.{key}")
    elif isinstance(value, list):
        for inner in value:
            yield from _paths(inner, path)


def list_keys(folder: Path) -> list[str]:
    """The keys that --json prints for the files of a version."""
    files = [*folder.glob("*.inlay"), *folder.glob("*.section")]
    calls: list[tuple[str, list[object]]] = [("inspect", [file]) for file in files]
    calls += [("run", [folder / "classifier.inlay", "--random-inputs", "--profile"])]
    keys: set[str] = set()
    for tool, arguments in calls:
        printed = json.loads(tools.call(tool, *arguments, "--json").stdout)
        keys.update(_paths(printed, f"inlay-{tool} "))
    return sorted(keys)
