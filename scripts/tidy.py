"""Runs clang-tidy on a finished build, and passes over what has been clean before.

A clean result is kept under a hash of the file, all that it includes, its flags and the checks.
"""

import argparse
import functools
import hashlib
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build"
WHEEL_TOOLS = ROOT / ".venv-wheels"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "inlay-tidy"
TIDY = "clang-tidy-22"
PLUGIN = BUILD / "lib/libInlayTidyScope.so"


def digest(content: bytes) -> bytes:
    """The same in every clone of the project."""
    return hashlib.sha256(content.replace(bytes(ROOT), b"")).digest()


@functools.cache
def file_digest(path: str) -> bytes:
    return digest((BUILD / path).read_bytes())


def included_files() -> dict[str, list[str]]:
    """The sources and headers behind each output, as the compiler reported them to Ninja."""
    listing = subprocess.check_output(["ninja", "-C", BUILD, "-t", "deps"], text=True)
    files = {}
    for record in listing.strip().split("\n\n"):
        title, *paths = (line.strip() for line in record.splitlines())
        files[title.partition(": #deps")[0]] = [path for path in paths if not path.endswith(".pch")]
    return files


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, default=[ROOT], help="files or folders")
    parser.add_argument("-j", "--jobs", type=int, default=1)
    options = parser.parse_args()

    entries = [
        entry
        for entry in json.loads((BUILD / "compile_commands.json").read_text())
        if any(Path(entry["file"]).is_relative_to(path.resolve()) for path in options.paths)
        and not any(Path(entry["file"]).is_relative_to(folder) for folder in (BUILD, WHEEL_TOOLS))
    ]
    included = included_files()
    precompiled = [path for name in included if name.endswith(".pch") for path in included[name]]
    version = subprocess.check_output([TIDY, "--version"])
    CACHE.mkdir(parents=True, exist_ok=True)

    def is_clean(entry: dict[str, str]) -> bool:
        source, uses_mlir = entry["file"], "-include-pch" in entry["command"]
        command = [TIDY, f"--load={PLUGIN}", "--quiet", "-p", str(BUILD), source]
        output = entry["command"].rpartition(" -o ")[2].partition(" -c ")[0]
        if output not in included:
            print(f"{source} has not been built", flush=True)
            return False
        checks = subprocess.check_output([*command, "--dump-config"])
        paths = included[output] + (precompiled if uses_mlir else [])
        key = digest(version + file_digest(str(PLUGIN)) + checks + entry["command"].encode())
        stamp = CACHE / hashlib.sha256(key + b"".join(map(file_digest, paths))).hexdigest()
        if not stamp.exists():
            result = subprocess.run(command, capture_output=True, text=True)
            if result.returncode != 0:
                print(f"{source}:\n{result.stdout}{result.stderr}", flush=True)
                return False
            stamp.touch()
        return True

    with ThreadPoolExecutor(options.jobs) as pool:
        clean = sum(pool.map(is_clean, entries))
    print(f"{clean} of {len(entries)} files are clean")
    return 0 if entries and clean == len(entries) else 1


if __name__ == "__main__":
    sys.exit(main())
