"""Checks Inlay's answers, times it beside its peers, and prints a Markdown table."""

import argparse
import statistics
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

import numpy as np

from Benchmark import chart, models, updates
from Benchmark.engines import ENGINES, PEERS, Workload, engines_for, median_ms
from Harness import cpu, oracle, tflite, tools
from Harness.tensors import MODEL_TOLERANCE, Array, differences

# Engines round each quantized layer a step apart, which adds up over a network.
QUANTIZED_TOLERANCE = 0.15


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
        help=f"an .onnx or .tflite file, or one of {', '.join(models.EXPORTERS)} (default: all)",
    )
    parser.add_argument("--rounds", type=int, default=3, help="turns for each engine (default: 3)")
    parser.add_argument("--threads", type=int, action="append", help="repeatable (default: 1, 2)")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="also draw the results as SVG")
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


def far_outputs(actual: list[Array], expected: list[Array]) -> list[str]:
    """A message for each output whose distance is large beside the spread of its right values."""
    messages = []
    for index, (got, wanted) in enumerate(zip(actual, expected, strict=True)):
        distance = np.linalg.norm(got.astype(np.float64) - wanted)
        if not distance <= QUANTIZED_TOLERANCE * np.linalg.norm(wanted - wanted.mean()):
            messages.append(f"output {index} is at a distance of {distance:.3g}")
    return messages


def prepare(model: str, given_flags: list[str], thread_counts: list[int], folder: Path) -> Workload:
    """Compiles a model, and checks its answer on each number of threads."""
    path, flags = models.locate(model), models.compile_flags(model, given_flags)
    binary = tools.compile_model(path, folder / "model.inlay", *flags)
    feeds, symbols = models.random_feeds(path, flags)
    expected = (tflite if path.suffix == ".tflite" else oracle).evaluate(path, feeds)
    for threads in thread_counts:
        actual = tools.run(binary, feeds, "--threads", threads)
        if models.is_quantized(path):
            wrong = far_outputs(actual, expected)
        else:
            wrong = differences(actual, expected, MODEL_TOLERANCE)
        if wrong:
            raise WrongAnswerError("; ".join(wrong))
    return Workload(path, binary, feeds, symbols)


def race(work: Workload, threads: int, rounds: int) -> dict[str, float]:
    """Each engine's median over the rounds, without the peers that cannot run the model."""
    times: dict[str, list[float]] = {engine: [] for engine in engines_for(work.model)}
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
    cells = [f"{times[engine]:.2f}" if engine in times else "" for engine in ENGINES]
    print_row(
        model,
        threads,
        *cells,
        f"{chart.best_peer(times) / times['Inlay']:.2f}x" if len(times) > 1 else "",
    )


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
        f"OpenVINO {version('openvino')}, LiteRT {version('ai-edge-litert')}.\n"
        f"Milliseconds, the median of {options.rounds} rounds. "
        "The ratio is the fastest peer's time over Inlay's: above 1, Inlay is faster.\n"
    )
    columns = ["Threads", *ENGINES, "Ratio"]
    print_row("Model", *columns)
    print_row("---", *["---:"] * len(columns))
    status = 0
    results: dict[int, dict[str, dict[str, float]]] = {}
    for model in options.models:
        try:
            with tempfile.TemporaryDirectory() as folder:
                work = prepare(model, flags, options.threads, Path(folder))
                for threads in options.threads:
                    times = race(work, threads, options.rounds)
                    results.setdefault(threads, {})[Path(model).name] = times
                    print_result(Path(model).name, threads, times)
        except (tools.ToolError, WrongAnswerError) as error:
            print(f"error: {model}: {error}", file=sys.stderr)
            status = 1
    if options.chart and results:
        chart.draw(results, options.chart)
    return status


if __name__ == "__main__":
    sys.exit(main())
