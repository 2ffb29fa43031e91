"""inlay-check: does a compiled model agree with its source?"""

import argparse
import math
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from .. import __version__
from .._compile import run_compiler, spell_flags
from .._errors import Error, InvalidArgument, ModelError
from .._model import Model
from .._options import SessionOptions
from .._program import MAGIC, Content
from .._sections import get_binary_section
from .._session import InferenceSession
from .._tensors import Array
from .._values import find_graph
from .compare import find_first_difference, measure_error
from .inputs import Sizes, make_random, read_inputs
from .oracles import find_oracle

_EXAMPLES = """Other flags go to inlay-compile. A dimension that they leave open gets one size.

Examples:
  inlay-check model.onnx
  inlay-check model.onnx --dim seq=1:512 --input input_ids=ids.npy --weights int8
  inlay-check base.onnx --updatable '*' --section tuned.onnx
  inlay-check tuned.onnx --binary base.inlay --section tuned.section

The status is 0 if all outputs agree, 1 if not or for a refused input, and 2 for a wrong call."""


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"expected a whole number, not {text!r}")
    return int(text)


def _size(text: str) -> tuple[str, int]:
    name, _, size = text.rpartition("=")
    return name, _count(size)


def _parse() -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser(
        "inlay-check",
        usage="%(prog)s MODEL [options] [flags of inlay-compile]",
        description="Compares Inlay's results with those of ONNX Runtime or LiteRT.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )

    def add(flag: str, name: str, text: str, **more: object) -> None:
        parser.add_argument(flag, metavar=name, help=text, **more)  # type: ignore[arg-type]

    repeated = {"action": "append", "default": []}
    add("model", "MODEL", "an ONNX or TFLite file")
    add("--tolerance", "T", "of the largest expected value (1e-3)", type=float, default=1e-3)
    add(
        "--input",
        "NAME=FILE",
        "an .npy file, or FILE.npz for several; others are random",
        **repeated,
    )
    add("--size", "DIM=N", "an open dimension's size in random inputs", type=_size, **repeated)
    add("--seed", "N", "of the random inputs", type=_count, default=0)
    add("--threads", "N", "of both engines; by default, all cores", type=_count, default=0)
    add("--graph", "NAME", "a signature of the model, or a graph of the binary")
    add("--binary", "FILE", "a context binary to check, in place of compiling")
    add("--section", "FILE", "a section to apply, or what inlay-section makes one from")
    add("--tuned", "FILE", "the model that the section should give, if not --section or MODEL")
    for flag in ("--dim", "--shape"):
        add(flag, "", argparse.SUPPRESS, **repeated)
    parser.add_argument("--version", action="version", version=f"inlay-check {__version__}")
    options, flags = parser.parse_known_args()
    if not 0 <= options.tolerance < math.inf:
        parser.error("--tolerance must be a number from 0")
    if options.model.endswith(".inlay"):
        parser.error("MODEL comes first, and is the source; give a context binary as --binary")
    if options.tuned and not options.section:
        parser.error("--tuned needs --section")
    if any(flag.startswith(("-o", "--output", "--object", "--stop-after")) for flag in flags):
        parser.error("it writes no file; run inlay-compile, and give the result as --binary")
    return options, flags


def _time(run: Callable[[], object]) -> float:
    """The median, in milliseconds, of the runs that a second holds."""
    run()
    times: list[float] = []
    while len(times) < 3 or (sum(times) < 1 and len(times) < 1000):
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


class WrongCall(Error):
    """The compiler has refused its flags."""


class Check:
    def __init__(self, options: argparse.Namespace, flags: list[str], folder: Path) -> None:
        self.options, self.folder = options, folder
        self.tuned = self._open_tuned()
        graphs = self.tuned.graphs
        self.index = find_graph(graphs, options.graph) if len(graphs) > 1 else 0
        self.graph = graphs[self.index]
        self.oracle = find_oracle(self.tuned, self.index)
        self.feeds = read_inputs(options.input, self.graph.inputs)
        self.given = set(self.feeds)
        self.sizes = Sizes(self.graph.inputs, options.dim, options.shape)
        for name, size in options.size:
            self.sizes.choose(name, size)
        self.sizes.learn(self.feeds)
        self.flags = flags + spell_flags(dim=options.dim, shape=options.shape)
        self.flags += self.sizes.spell_missing(self.feeds)

    def _open_tuned(self) -> Model:
        """The model whose results are expected."""
        options = self.options
        if options.section and not options.tuned and not self._has_section_file():
            try:
                return Model(os.path.abspath(options.section))
            except Error as error:
                raise ModelError(f"{error}\n  for a checkpoint, give --tuned its export") from None
        return Model(os.path.abspath(options.tuned or options.model))

    def _has_section_file(self) -> bool:
        path = self.options.section
        return not os.path.isdir(path) and Content(path).read(len(MAGIC)) == MAGIC

    def _compile(self, model: str) -> str:
        binary = str(self.folder / "model.inlay")
        try:
            _, warnings = run_compiler(
                [*self.flags, f"--output={binary}"], [model], os.path.basename(self.options.model)
            )
        except InvalidArgument as error:
            raise WrongCall(str(error)) from None
        if model == self.options.model:
            print(warnings, end="", file=sys.stderr)
        return binary

    def _open(self, binary: str, graph: str | None) -> InferenceSession:
        options = SessionOptions()
        options.intra_op_num_threads = self.options.threads
        return InferenceSession(binary, options, graph=graph)

    def _open_compiled(self, model: str) -> InferenceSession:
        has_several = len(self.tuned.graphs) > 1
        return self._open(self._compile(model), self.graph.name if has_several else None)

    def _start_session(self) -> InferenceSession:
        options = self.options
        binary = options.binary or str(self.folder / "model.inlay")
        if options.binary:
            session = self._open(binary, options.graph)
        else:
            session = self._open_compiled(options.model)
        if options.section:
            is_made = self._has_section_file()
            session.apply_section(
                options.section if is_made else get_binary_section(binary, options.section)
            )
        return session

    def _fill_feeds(self, session: InferenceSession) -> None:
        """What --state has tied starts as the session's state does, unless it is given."""
        self.feeds = {
            name: state
            for name, state in session.read_state().items()
            if any(name == tensor.name for tensor in self.graph.inputs)
        } | self.feeds
        self.sizes.learn(self.feeds)
        generator = np.random.default_rng(self.options.seed)
        for tensor in self.graph.inputs:
            if tensor.name not in self.feeds:
                shape = self.sizes.get_shape(tensor)
                self.feeds[tensor.name] = make_random(tensor.type, shape, generator)

    def _prepare(self, session: InferenceSession) -> Callable[[], list[Array]]:
        states = {name: self.feeds[name] for name in session.read_state() if name in self.feeds}
        feeds = {name: array for name, array in self.feeds.items() if name not in states}
        is_given = not self.given.isdisjoint(states)

        def run() -> list[Array]:
            session.reset_state()
            if is_given:
                session.write_state(states)
            return session.run(None, feeds)

        return run

    def run(self) -> bool:
        session = self._start_session()
        self._fill_feeds(session)
        run_ours, path = self._prepare(session), self.tuned.path or ""
        names = [tensor.name for tensor in self.graph.outputs]
        expected = dict(zip(names, self.oracle.prepare(path, self.feeds, 0, True)(), strict=True))
        rows, agrees = [("output", "shape", "error", "")], True
        for output, result in zip(session.get_outputs(), run_ours(), strict=True):
            if output.name not in expected:
                raise ModelError(f"the binary has an output {output.name!r} that '{path}' lacks")
            theirs = expected[output.name]
            error = measure_error(result, theirs)
            verdict = "" if error <= self.options.tolerance else "differs"
            agrees &= not verdict
            if result.shape != theirs.shape:
                verdict = f"should have the shape {list(theirs.shape)}"
            rows.append((_show(output.name), str(list(result.shape)), f"{error:.2g}", verdict))
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        for row in rows:
            print("  ".join(map(str.ljust, row, widths)).rstrip())

        ours = _time(run_ours)
        theirs_ms = _time(self.oracle.prepare(path, self.feeds, self.options.threads, False))
        print(
            f"Inlay {ours:.3g} ms, {self.oracle.name} {theirs_ms:.3g} ms: {theirs_ms / ours:.2f}x"
        )
        if agrees:
            print(f"All outputs agree within {self.options.tolerance:g}.")
        else:
            print(f"Outputs differ by more than {self.options.tolerance:g}.", flush=True)
            print(self._explain())
        return agrees

    def _explain(self) -> str:
        found = find_first_difference(
            self.oracle,
            self.feeds,
            lambda path: self._prepare(self._open_compiled(path))(),
            self.options.tolerance,
        )
        if found:
            value, error = found
            return f"They first part at the node {value.node!r} ({value.operator}), by {error:.2g}."
        if self.options.section or self.options.binary:
            given = "section" if self.options.section else "binary"
            return (
                f"No node differs if '{self.tuned.path}' itself is compiled with these flags, so "
                f"the {given} has other weights or was made with other flags."
            )
        return "No node that depends on an input differs; the model may have random operators."


def _show(name: str) -> str:
    return name if name.isprintable() else repr(name)


def main() -> int:
    options, flags = _parse()
    try:
        with tempfile.TemporaryDirectory(prefix="inlay-") as folder:
            return 0 if Check(options, flags, Path(folder)).run() else 1
    except (Error, MemoryError) as error:
        print(f"inlay-check: error: {error}", file=sys.stderr)
        return 2 if isinstance(error, WrongCall) else 1
    except KeyboardInterrupt:
        return 130
