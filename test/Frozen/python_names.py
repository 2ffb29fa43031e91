"""Lists what programs can depend on in the Python package, from its source."""

import ast
import re
from collections.abc import Iterator

from Harness import tools

PACKAGE = tools.ROOT / "python/inlay"
_PROGRAMS = {"inlay-check": "_compiler/check.py", "inlay-llm": "llm/__main__.py"}
# Only the package itself calls these.
_NO_PROMISE = (
    "inlay.Section.__init__",
    "inlay.llm.Conversation.__init__",
    "inlay.llm.Sampling.choose",
)


def _of_function(name: str, arguments: ast.arguments) -> Iterator[str]:
    """A parameter may gain a default, but not lose one, and may not move."""
    yield f"{name}()"
    positional = [*arguments.posonlyargs, *arguments.args]
    for index, parameter in enumerate(positional):
        yield f"{name}({index}: {parameter.arg})"
    keywords = zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)
    yield from (f"{name}({parameter.arg})" for parameter in arguments.kwonlyargs)
    optional = positional[len(positional) - len(arguments.defaults) :]
    optional += [parameter for parameter, default in keywords if default]
    yield from (f"{name}({parameter.arg}=...)" for parameter in optional)


def _of_definition(scope: str, node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.Assign | ast.AnnAssign):
        target = node.targets[0] if isinstance(node, ast.Assign) else node.target
        if not (name := ast.unparse(target)).startswith("_"):
            yield f"{scope}.{name}"
    elif isinstance(node, ast.FunctionDef):
        if not node.name.startswith("_") or node.name == "__init__":
            yield from _of_function(f"{scope}.{node.name}", node.args)
    elif isinstance(node, ast.ClassDef):
        name = f"{scope}.{node.name}"
        yield name
        if "Error" in map(ast.unparse, node.bases) or node.name.endswith("Error"):
            yield from (f"{name} is a {ast.unparse(base)}" for base in node.bases)
        for member in node.body:
            yield from _of_definition(name, member)


def _of_package(package: str) -> Iterator[str]:
    folder = PACKAGE.parent / package.replace(".", "/")
    for node in ast.parse((folder / "__init__.py").read_text()).body:
        if isinstance(node, ast.ImportFrom) and node.module:
            exported = {alias.name for alias in node.names}
            for definition in ast.parse((folder / f"{node.module}.py").read_text()).body:
                if getattr(definition, "name", None) in exported:
                    yield from _of_definition(package, definition)


def _of_program(program: str, file: str) -> Iterator[str]:
    for node in ast.walk(ast.parse((PACKAGE / file).read_text())):
        if isinstance(node, ast.Call):
            words = [str(word.value) for word in node.args if isinstance(word, ast.Constant)]
            yield from (f"{program} {word}" for word in words if re.fullmatch(r"--?\w[\w-]*", word))


def list_all() -> list[str]:
    names = [*_of_package("inlay"), *_of_package("inlay.llm")]
    flags = [line for program in _PROGRAMS.items() for line in _of_program(*program)]
    return sorted({line for line in (*names, *flags) if not line.startswith(_NO_PROMISE)})
