"""The layers of lib/ and include/inlay/. Each check reads a tree, and lists its violations."""

import functools
import posixpath
import re
from collections.abc import Callable, Iterable
from pathlib import Path

API = "the C API"
PLATFORM = "Runtime/Platform"
# From the bottom up. A folder may include its own headers, and those of earlier rows.
WITHOUT_LLVM = [
    [API],
    [PLATFORM],
    ["Support"],
    ["Format"],
    ["Model", "Runtime", "Trust"],
    ["TensorIO"],
    ["Sources"],
]
LAYERS = [
    *WITHOUT_LLVM,
    ["Dialect/Inlay"],
    ["Dialect/Kernel", "Import", "Target", "Transforms"],
    ["Math"],
    ["Backend", "Codegen"],
    ["Emit", "Updates"],
    ["Compiler"],
]
# These serve every kernel through its interface.
GENERIC_CODEGEN = ("Group", "Bufferize", "Outline", "Tile", "Lower", "Vector")

_LEVELS = {folder: level for level, row in enumerate(LAYERS) for folder in row}


def _folder(path: str) -> str | None:
    """The folder that a path in the tree belongs to. None for another project's header."""
    match = re.fullmatch(
        r"(?:lib|include/inlay)/(?:(Runtime/Platform|(?:Dialect/)?\w+)/.*|.*)", path
    )
    return match and (match[1] or (API if path.startswith("include/") else path))


class Tree:
    """The C++ files of a source tree, by their paths from its root."""

    def __init__(self, root: Path):
        self.root = root
        files = [*root.glob("lib/*/**/*"), *root.glob("include/inlay/**/*")]
        self.texts = {
            file.relative_to(root).as_posix(): file.read_text()
            for file in sorted(files)
            if file.suffix in (".h", ".cpp")
        }
        self.tools = [
            file.relative_to(root).as_posix()
            for file in sorted(root.glob("tools/*/*"))
            if file.suffix in (".h", ".cpp")
        ]

    def _resolve(self, file: str, name: str, is_quoted: bool) -> str:
        beside = posixpath.normpath(posixpath.join(posixpath.dirname(file), name))
        if is_quoted and (self.root / beside).exists():
            return beside
        # A generated header is not in the tree, but its path tells its folder.
        return f"include/{name}" if name.startswith("inlay/") else name

    @functools.cached_property
    def includes(self) -> dict[str, list[str]]:
        """For each file, the headers that it includes itself."""
        return {
            file: [
                self._resolve(file, name, mark == '"')
                for mark, name in re.findall(r'(?m)^\s*#\s*include\s*([<"])([^>"]+)', text)
            ]
            for file, text in self.texts.items()
        }

    def files_in(self, folders: Iterable[str]) -> list[str]:
        wanted = set(folders)
        return [file for file in self.texts if _folder(file) in wanted]

    def find_chains(self, files: list[str], is_banned: Callable[[str], object]) -> list[str]:
        """For each file that reaches a banned header, a shortest chain of includes to it."""
        found = []
        for file in files:
            chains, seen = [[file]], {file}
            for chain in chains:
                if is_banned(chain[-1]):
                    found.append(" -> ".join(chain))
                    break
                headers = [name for name in self.includes.get(chain[-1], []) if name not in seen]
                seen.update(headers)
                chains.extend([*chain, header] for header in headers)
        return found


def folders_include_only_lower_layers(tree: Tree) -> list[str]:
    found = []
    for file, headers in tree.includes.items():
        own = _folder(file)
        if own not in _LEVELS:
            found.append(f"{file}: {own} is not in the table of layers")
            continue
        for header in headers:
            other = _folder(header)
            if other not in (None, own) and _LEVELS.get(other, len(LAYERS)) >= _LEVELS[own]:
                found.append(f"{file} -> {header}")
    return found


def transforms_include_no_target(tree: Tree) -> list[str]:
    return tree.find_chains(tree.files_in(["Transforms"]), lambda name: _folder(name) == "Target")


def lower_layers_include_no_llvm(tree: Tree) -> list[str]:
    files = tree.files_in(folder for row in WITHOUT_LLVM for folder in row)
    return tree.find_chains(files, re.compile(r"(llvm|mlir|lld)(-c)?/").match)


def only_the_platform_includes_the_system(tree: Tree) -> list[str]:
    """A header of the C++ library has no suffix. The others here are libraries' or a compiler's."""
    portable = re.compile(
        r"(?!csignal)\w+|(cpuid|stddef|stdint|xxhash|sodium|zlib)\.h"
        r"|(CLI|flatbuffers|nlohmann|protozero|sanitizer)/.*"
    )
    files = [*tree.files_in(set(_LEVELS) - {PLATFORM}), *tree.tools]
    return [
        f"{file} -> {name}"
        for file in files
        for name in re.findall(r"(?m)^\s*#\s*include\s*<([^>]+)", (tree.root / file).read_text())
        if not portable.fullmatch(name)
    ]


def _generic_files(tree: Tree) -> list[str]:
    folders = tuple(f"lib/Codegen/{name}/" for name in GENERIC_CODEGEN)
    return [file for file in tree.texts if file.startswith(folders)]


def generic_codegen_includes_no_kernel(tree: Tree) -> list[str]:
    return tree.find_chains(_generic_files(tree), re.compile(r"lib/Codegen/Kernels/\w+/").match)


def kernel_ops(tree: Tree) -> dict[str, str]:
    """The mnemonic of each kernel op, by its C++ class."""
    text = (tree.root / "dialects/Kernel/ComputeOps.td").read_text()
    return dict(re.findall(r'def Kernel_(\w+Op)\s*:\s*\w+<"(\w+)"', text))


def generic_codegen_names_no_kernel_op(tree: Tree) -> list[str]:
    spellings = []
    for name, mnemonic in kernel_ops(tree).items():
        # A bare MapOp is inlay.map, which is the epilogue of any kernel.
        spellings += ["kernel::MapOp" if name == "MapOp" else name, rf"kernel\.{mnemonic}"]
    pattern = re.compile(rf"\b(?:{'|'.join(spellings)})\b")
    return [
        f"{file}: {name}"
        for file in _generic_files(tree)
        for name in pattern.findall(re.sub(r"//.*", "", tree.texts[file]))
    ]
