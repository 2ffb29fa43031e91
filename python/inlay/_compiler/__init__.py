"""What the compiler's wheel adds to the package: the programs inlay-compile and inlay-check."""

import os
import signal
import sys

from .._compile import find_compiler


def main() -> None:
    """Becomes inlay-compile, which lies in this folder, beside the libraries that it brings."""
    # Python ignores these, and the new program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(find_compiler(), ["inlay-compile", *sys.argv[1:]])
