"""Freezes what today's build offers, in a new folder: `python -m Frozen.make v3` in test/."""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from Frozen import cases, interfaces, python_names
from Harness import tools


def freeze(folder: Path, scratch: Path) -> None:
    recorded = cases.record(folder, scratch)
    lists = {
        "cases.txt": recorded.cases,
        "commands.txt": recorded.commands,
        "flags.txt": [line for tool in interfaces.COMMANDS for line in interfaces.list_flags(tool)],
        "keys.txt": interfaces.list_keys(folder),
        "python.txt": python_names.list_all(),
        "interface.def": interfaces.list_c_facts(),
    }
    for name, lines in lists.items():
        (folder / name).write_text("".join(f"{line}\n" for line in lines))
    shutil.copy(interfaces.HEADERS / "inlay.h", folder)
    # The expected outputs are the oracle's, so nothing wrong gets frozen.
    subprocess.run(tools.BIN / "inlay-frozen-client", cwd=folder, check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("version", help="the name of the folder")
    destination = Path(__file__).parent / parser.parse_args().version
    if destination.exists():
        sys.exit(f"{destination} is frozen; name a new version")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "files")
        folder.mkdir()
        freeze(folder, Path(scratch))
        shutil.move(folder, destination)


if __name__ == "__main__":
    main()
