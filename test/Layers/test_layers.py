"""The tree keeps to its layers, and each check finds a violation when there is one."""

import shutil

import pytest

from Harness.tools import ROOT
from Layers import rules

# For each check: files that violate it, and what it must say.
VIOLATIONS = {
    rules.folders_include_only_lower_layers: (
        {
            "lib/Format/Up.cpp": '#include "inlay/Model/Manifest.h"',
            "lib/Import/Aside.cpp": '#include "../Transforms/Private.h"',
            "lib/Math/Down.cpp": '#include "inlay/Target/Target.h"\n#include <vector>',
            "lib/Novel/New.cpp": "",
            "lib/Transforms/Private.h": "",
        },
        [
            "lib/Format/Up.cpp -> include/inlay/Model/Manifest.h",
            "lib/Import/Aside.cpp -> lib/Transforms/Private.h",
            "lib/Novel/New.cpp: Novel is not in the table of layers",
        ],
    ),
    rules.transforms_include_no_target: (
        {
            "include/inlay/Math/A.h": '#include "inlay/Target/Target.h"',
            "lib/Transforms/B.cpp": '#include "inlay/Math/A.h"',
        },
        ["lib/Transforms/B.cpp -> include/inlay/Math/A.h -> include/inlay/Target/Target.h"],
    ),
    rules.lower_layers_include_no_llvm: (
        {
            "include/inlay/Import/A.h": '#include "mlir/IR/Value.h"',
            "include/inlay/Support/B.h": "#  include <llvm/ADT/Twine.h>",
            "lib/Model/Onnx/C.cpp": '#include "inlay/Import/A.h"',
        },
        [
            "include/inlay/Support/B.h -> llvm/ADT/Twine.h",
            "lib/Model/Onnx/C.cpp -> include/inlay/Import/A.h -> mlir/IR/Value.h",
        ],
    ),
    rules.only_the_platform_includes_the_system: (
        {
            "lib/Runtime/A.cpp": "#include <cerrno>\n#include <sys/mman.h>",
            "lib/Runtime/Platform/Linux/B.cpp": "#include <unistd.h>",
            "tools/inlay-run/C.cpp": "#include <CLI/CLI.hpp>\n#include <csignal>",
        },
        ["lib/Runtime/A.cpp -> sys/mman.h", "tools/inlay-run/C.cpp -> csignal"],
    ),
    rules.generic_codegen_includes_no_kernel: (
        {
            "lib/Codegen/Kernels/Kernel.h": "",
            "lib/Codegen/Kernels/Rows/Rows.h": "",
            "lib/Codegen/Tile/A.cpp": '#include "../Kernels/Kernel.h"',
            "lib/Codegen/Tile/B.cpp": '#include "../Kernels/Rows/Rows.h"',
        },
        ["lib/Codegen/Tile/B.cpp -> lib/Codegen/Kernels/Rows/Rows.h"],
    ),
    rules.generic_codegen_names_no_kernel_op: (
        {
            "lib/Codegen/Group/A.cpp": "isa<MapOp, kernel::ViewOp>(op); // Not a NormOp.",
            "lib/Codegen/Lower/B.cpp": 'isa<kernel::MapOp, SoftmaxOp>(op); is("kernel.contract");',
        },
        [
            "lib/Codegen/Lower/B.cpp: kernel::MapOp",
            "lib/Codegen/Lower/B.cpp: SoftmaxOp",
            "lib/Codegen/Lower/B.cpp: kernel.contract",
        ],
    ),
}
each_check = pytest.mark.parametrize("check_tree", VIOLATIONS, ids=lambda check: check.__name__)


@pytest.fixture(scope="module")
def tree():
    return rules.Tree(ROOT)


@each_check
def test_tree_keeps_the_rule(tree, check_tree):
    assert not (violations := check_tree(tree)), "\n".join(violations)


@each_check
def test_violations_are_found(tmp_path, check_tree):
    files, expected = VIOLATIONS[check_tree]
    shutil.copytree(ROOT / "dialects", tmp_path / "dialects")
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert check_tree(rules.Tree(tmp_path)) == expected


def test_rules_name_folders_that_exist(tree):
    """Otherwise a renamed folder would escape its rule."""
    for folder in (folder for row in rules.LAYERS for folder in row):
        assert tree.files_in([folder]), folder
    for folder in rules.GENERIC_CODEGEN:
        assert (ROOT / "lib/Codegen" / folder).is_dir()
