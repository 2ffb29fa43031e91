"""Checks Inlay's answers, times it beside its peers, and prints a Markdown table."""

import argparse
import statistics
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

from Benchmark import models, updates
from Benchmark.engines import ENGINES, PEERS, Workload, median_ms
from Harness import cpu, oracle, tools
from Harness.tensors import MODEL_TOLERANCE, differences


class WrongAnswerError(Exception):
    """Inlay disagrees with the oracle, so its time would mean nothing."""


def parse_arguments() -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser(
        prog="scripts/benchmark",
        description=__doc__,
        epilog="Flags after -- go to inlay-compile, as in: model.onnx -- --dim seq=128",
    )
    parser.add_argument(
        "models",
        nargs="*",
        default=list(models.EXPORTERS),
        metavar="MODEL",
        help=f"an .onnx file, or one of {', '.join(models.EXPORTERS)} (default: all of these)",
    )
    parser.add_argument("--rounds", type=int, default=3, help="turns for each engine (default: 3)")
    parser.add_argument("--threads", type=int, action="append", help="repeatable (default: 1, 2)")
    parser.add_argument(
        "--sections",
        action="store_true",
        help="measure making, applying and holding sections instead, on resnet50 and minilm",
    )
    words = sys.argv[1:]
    end = words.index("--") if "--" in words else len(words)
    options = parser.parse_intermixed_args(words[:end])
    options.threads = options.threads or [1, 2]
    if min(options.rounds, *options.threads) < 1:
        parser.error("--rounds and --threads must be at least 1")
    if options.sections and (options.models != list(models.EXPORTERS) or end < len(words)):
        parser.error("--sections takes no model and no flags for inlay-compile")
    for model in options.models:
        if model not in models.EXPORTERS and not Path(model).is_file():
            parser.error(f"{model} is neither a file nor one of {', '.join(models.EXPORTERS)}")
    return options, words[end + 1 :]


def prepare(model: str, given_flags: list[str], thread_counts: list[int], folder: Path) -> Workload:
    """Compiles a model, and checks its answer on each number of threads."""
    path, flags = models.locate(model), models.compile_flags(model, given_flags)
    binary = tools.compile_model(path, folder / "model.inlay", *flags)
    feeds, symbols = models.random_feeds(path, flags)
    expected = oracle.evaluate(path, feeds)
    for threads in thread_counts:
        actual = tools.run(binary, feeds, "--threads", threads)
        if wrong := differences(actual, expected, MODEL_TOLERANCE):
            raise WrongAnswerError("; ".join(wrong))
    return Workload(path, binary, feeds, symbols)


def race(work: Workload, threads: int, rounds: int) -> dict[str, float]:
    """Each engine's median over the rounds, without the peers that cannot run the model."""
    times: dict[str, list[float]] = {engine: [] for engine in ENGINES}
    for index in range(rounds):
        # The first place rotates, so that a drift in the machine's speed favours no engine.
        first = index % len(times)
        for engine in [*times][first:] + [*times][:first]:
            try:
                times[engine].append(median_ms(engine, work, threads))
            except Exception as error:
                if engine not in PEERS:
                    raise
                print(f"{engine} cannot run {work.model}: {error}", file=sys.stderr)
                del times[engine]
    return {engine: statistics.median(values) for engine, values in times.items()}


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_result(model: str, threads: int, times: dict[str, float]) -> None:
    cells = [f"{times[engine]:.2f}" if engine in times else "failed" for engine in ENGINES]
    ratios = [f"{times[peer] / times['Inlay']:.2f}x" if peer in times else "" for peer in PEERS]
    print_row(model, threads, *cells, *ratios)


def report_sections(rounds: int) -> int:
    try:
        rows = updates.measure(rounds)
    except (tools.ToolError, AssertionError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    print(f"{cpu.model_name()}. The tools' times are the median of {rounds} rounds.\n")
    for row in [("What", "Measured"), ("---", "---:"), *rows]:
        print_row(*row)
    return 0


def main() -> int:
    options, flags = parse_arguments()
    if options.sections:
        return report_sections(options.rounds)
    # Exporters are talkative, so they finish before the table starts.
    for model in options.models:
        models.locate(model)
    inlay = tools.call("compile", "--version").stdout.split()[-1]
    print(
        f"{cpu.model_name()}; Inlay {inlay}, ONNX Runtime {version('onnxruntime')}, "
        f"OpenVINO {version('openvino')}.\nMilliseconds in f32, the median of {options.rounds} "
        "rounds. A ratio is the peer's time over Inlay's: above 1, Inlay is faster.\n"
    )
    columns = ["Threads", *ENGINES, *(f"Ratio to {peer}" for peer in PEERS)]
    print_row("Model", *columns)
    print_row("---", *["---:"] * len(columns))
    status = 0
    for model in options.models:
        try:
            with tempfile.TemporaryDirectory() as folder:
                work = prepare(model, flags, options.threads, Path(folder))
                for threads in options.threads:
                    print_result(model, threads, race(work, threads, options.rounds))
        except (tools.ToolError, WrongAnswerError) as error:
            print(f"error: {model}: {error}", file=sys.stderr)
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
