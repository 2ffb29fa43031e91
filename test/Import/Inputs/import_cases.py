"""Imports each model of a test file, and prints its IR or its refusal for FileCheck.

A case opens with `=== NAME OPSET [FLAG...]`, and goes on with a graph in ONNX's text syntax.
"""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import onnx
import onnx.parser


def main(test: Path, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    text = re.sub(r"(?m)^#.*$", "", test.read_text())
    for case in re.split(r"(?m)^=== ", text)[1:]:
        header, graph = case.split("\n", 1)
        name, opset, *flags = shlex.split(header)
        preamble = f'<ir_version: 10, opset_import: ["" : {opset}, "local" : 1]>'
        onnx.save(onnx.parser.parse_model(f"{preamble} g {graph}"), folder / f"{name}.onnx")
        command = ["inlay-compile", f"{name}.onnx", *flags, "--stop-after", "import"]
        result = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        if result.returncode not in (0, 1):
            sys.exit(f"{name} ended with status {result.returncode}: {result.stderr}")
        print("imported" if result.returncode == 0 else "refused", name)
        print(result.stdout + result.stderr)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
