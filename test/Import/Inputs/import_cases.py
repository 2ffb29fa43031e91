"""Imports each model of a test file, and prints its IR or its refusal for FileCheck.

A case opens with `=== NAME OPSET [FLAG...]`, and goes on with a graph in ONNX's text syntax.
For TFLite, which has none, it opens with `=== NAME [FLAG...]`, and goes on with Python that fills
the subgraph `m`.
"""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnx.parser


def write_onnx(path: Path, graph: str, words: list[str]) -> None:
    preamble = f'<ir_version: 10, opset_import: ["" : {words.pop(0)}, "local" : 1]>'
    onnx.save(onnx.parser.parse_model(f"{preamble} g {graph}"), path)


def write_tflite(path: Path, code: str, words: list[str]) -> None:
    from Harness.tflite import Form, Model

    model = Model()
    exec(code, {"m": model.subgraph(), "Form": Form, "np": np})
    model.save(path)


def main(kind: str, test: Path, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    text = re.sub(r"(?m)^#.*$", "", test.read_text())
    for case in re.split(r"(?m)^=== ", text)[1:]:
        header, body = case.split("\n", 1)
        name, *words = shlex.split(header)
        {"onnx": write_onnx, "tflite": write_tflite}[kind](folder / f"{name}.{kind}", body, words)
        command = ["inlay-compile", f"{name}.{kind}", *words, "--stop-after", "import"]
        result = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        if result.returncode not in (0, 1):
            sys.exit(f"{name} ended with status {result.returncode}: {result.stderr}")
        print("imported" if result.returncode == 0 else "refused", name)
        print(result.stdout + result.stderr)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))
