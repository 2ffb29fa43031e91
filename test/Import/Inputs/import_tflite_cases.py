"""Imports each TFLite model of a test file, and prints its IR or its refusal for FileCheck.

A case opens with `=== NAME [FLAG...]`, and goes on with Python that fills the subgraph `m`.
"""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np

from Harness.tflite import Form, Model


def main(test: Path, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    text = re.sub(r"(?m)^#.*$", "", test.read_text())
    for case in re.split(r"(?m)^=== ", text)[1:]:
        header, code = case.split("\n", 1)
        name, *flags = shlex.split(header)
        model = Model()
        exec(code, {"m": model.subgraph(), "Form": Form, "np": np})
        model.save(folder / f"{name}.tflite")
        command = ["inlay-compile", f"{name}.tflite", *flags, "--stop-after", "import"]
        result = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        if result.returncode not in (0, 1):
            sys.exit(f"{name} ended with status {result.returncode}: {result.stderr}")
        print("imported" if result.returncode == 0 else "refused", name)
        print(result.stdout + result.stderr)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
