"""Checks Inlay's answers, times it beside its peers, and prints Markdown tables."""

import argparse
import statistics
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

from Benchmark import chart, fleet, language, models, updates
from Benchmark.engines import (
    BY_DEFAULT,
    IN_F32,
    OURS,
    RACES,
    Result,
    Workload,
    WrongAnswerError,
    measure,
    measure_error,
    reads,
)
from Harness import cpu, oracle, tflite, tools
from Harness.tensors import MODEL_TOLERANCE, differences

# Engines round each quantized layer a step apart, which adds up over a network.
QUANTIZED_TOLERANCE = 0.15
INT16_TOLERANCE = 0.01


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
    parser.add_argument(
        "--language",
        nargs="?",
        const=models.SMOLLM2,
        metavar="MODEL",
        help="instead, race a language model at 4 bits with llama.cpp and ONNX Runtime GenAI: "
        "a name on the hub, or a folder (default: SmolLM2-135M)",
    )
    parser.add_argument(
        "--fleet",
        action="store_true",
        help="instead, serve minilm for 1,000 tenants with an adapter each, beside ONNX Runtime",
    )
    words = sys.argv[1:]
    end = words.index("--") if "--" in words else len(words)
    options = parser.parse_intermixed_args(words[:end])
    options.threads = options.threads or [1, 2]
    if min(options.rounds, *options.threads) < 1:
        parser.error("--rounds and --threads must be at least 1")
    has_models = options.models != list(models.EXPORTERS) or end < len(words)
    if has_models + options.sections + options.fleet + bool(options.language) > 1:
        parser.error("--sections, --fleet and --language stand alone, with no model or flags")
    for model in options.models:
        if model not in models.EXPORTERS and not Path(model).is_file():
            parser.error(f"{model} is neither a file nor one of {', '.join(models.EXPORTERS)}")
    return options, words[end + 1 :]


def prepare(model: str, given_flags: list[str], thread_counts: list[int], folder: Path) -> Workload:
    """Compiles a model, and checks its answers on each number of threads."""
    path, flags = models.locate(model), models.compile_flags(model, given_flags)
    feeds, symbols = models.random_feeds(path, flags)
    expected = (tflite if path.suffix == ".tflite" else oracle).evaluate(path, feeds)
    is_quantized = models.is_quantized(path)
    binaries: dict[str, Path] = {}
    for race in [BY_DEFAULT] if is_quantized else RACES:
        engine = RACES[race][0]
        binaries[engine] = folder / f"{len(binaries)}.inlay"
        tools.compile_model(path, binaries[engine], *flags, *OURS[engine])
        for threads in thread_counts:
            actual = tools.run(binaries[engine], feeds, "--threads", threads)
            error = measure_error(actual, expected)
            if race == IN_F32 and (wrong := differences(actual, expected, MODEL_TOLERANCE)):
                raise WrongAnswerError("; ".join(wrong))
            if not error <= (QUANTIZED_TOLERANCE if is_quantized else INT16_TOLERANCE):
                raise WrongAnswerError(f"{engine} has an error of {error:.2g}")
    return Workload(path, binaries, feeds, symbols, expected)


def run_races(work: Workload, threads: int, rounds: int) -> dict[str, dict[str, Result]]:
    """For each race, the engines' medians over the rounds, without peers that cannot run it."""
    races = {race: engines for race, engines in RACES.items() if engines[0] in work.binaries}
    turns: dict[str, list[Result]] = {
        engine: [] for engines in races.values() for engine in engines if reads(engine, work.model)
    }
    for index in range(rounds):
        # The first place rotates, so that a drift in the machine's speed favours no engine.
        first = index % len(turns)
        for engine in [*turns][first:] + [*turns][:first]:
            try:
                turns[engine].append(measure(engine, work, threads))
            except Exception as error:
                if engine in OURS:
                    raise
                print(f"{engine} cannot run {work.model}: {error}", file=sys.stderr)
                del turns[engine]
    medians = {
        engine: Result(statistics.median(r.ms for r in results), max(r.error for r in results))
        for engine, results in turns.items()
    }
    return {
        race: {e: medians[e] for e in engines if e in medians} for race, engines in races.items()
    }


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_race(race: str, by_threads: dict[int, dict[str, dict[str, Result]]]) -> None:
    rows = [
        (model, threads, each) for threads, all in by_threads.items() for model, each in all.items()
    ]
    names = [model for model, _, _ in rows]
    engines = [engine for engine in RACES[race] if any(engine in each for _, _, each in rows)]
    print(f"\n{race}:\n")
    print_row("Model", "Threads", *engines, "Ratio")
    print_row("---", *["---:"] * (len(engines) + 2))
    for model, threads, each in sorted(rows, key=lambda row: names.index(row[0])):
        cells = [f"{each[e].ms:.2f} ({each[e].error:.0e})" if e in each else "" for e in engines]
        ratio = chart.best_peer(each) / each[engines[0]].ms
        print_row(model, threads, *cells, f"{ratio:.2f}x" if len(each) > 1 else "")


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


def report_language(model: str, threads: int, rounds: int) -> int:
    try:
        results = language.measure(model, threads, rounds)
    except (tools.ToolError, WrongAnswerError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    print(
        f"{cpu.model_name()}; {model} on {threads} threads; llama-cpp-python "
        f"{version('llama-cpp-python')}, ONNX Runtime GenAI {version('onnxruntime-genai')}.\n"
        f"Tokens a second after so many cached ones, the median of {rounds} rounds.\n"
    )
    print_row("Engine", "MB", "Divergence", *language.JOBS)
    print_row("---", *["---:"] * (2 + len(language.JOBS)))
    for engine, (megabytes, divergence, rates) in results.items():
        print_row(engine, f"{megabytes:.0f}", f"{divergence:.3f}", *(f"{r:.0f}" for r in rates))
    jobs = zip(*(result.rates for result in results.values()), strict=True)
    print_row("Over the best peer", "", "", *(f"{ours / max(peers):.2f}x" for ours, *peers in jobs))
    return 0


def report_fleet(threads: int, rounds: int) -> int:
    try:
        results = fleet.measure(threads, rounds)
    except (tools.ToolError, WrongAnswerError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    print(
        f"{cpu.model_name()}; {threads} threads; ONNX Runtime {version('onnxruntime')}. "
        f"The median of {rounds} rounds.\n"
    )
    print_row("Engine", "Requests a second", "99th percentile, ms", "Resident MB", "Error")
    print_row("---", *["---:"] * 4)
    for engine, (*figures, distance) in results.items():
        print_row(engine, *(f"{figure:.0f}" for figure in figures), f"{distance:.0e}")
    return 0


def main() -> int:
    options, flags = parse_arguments()
    if options.fleet:
        return report_fleet(max(options.threads), options.rounds)
    if options.language:
        return report_language(options.language, max(options.threads), options.rounds)
    if options.sections:
        return report_sections(options.rounds)
    # Exporters are talkative, so they finish before the table starts.
    for model in options.models:
        models.locate(model)
    inlay = tools.call("compile", "--version").stdout.split()[-1]
    print(
        f"{cpu.model_name()}; Inlay {inlay}, ONNX Runtime {version('onnxruntime')}, "
        f"OpenVINO {version('openvino')}, LiteRT {version('ai-edge-litert')}.\n"
        f"Milliseconds, the median of {options.rounds} rounds, and in brackets the error. "
        "The ratio is the fastest peer's time over Inlay's: above 1, Inlay is faster."
    )
    status = 0
    results: chart.Results = {}
    for model in options.models:
        try:
            with tempfile.TemporaryDirectory() as folder:
                work = prepare(model, flags, options.threads, Path(folder))
                for threads in options.threads:
                    print(f"Timing {model} on {threads} threads", file=sys.stderr)
                    for race, each in run_races(work, threads, options.rounds).items():
                        by_model = results.setdefault(race, {}).setdefault(threads, {})
                        by_model[Path(model).name] = each
        except (tools.ToolError, WrongAnswerError) as error:
            print(f"error: {model}: {error}", file=sys.stderr)
            status = 1
    for race, by_threads in results.items():
        print_race(race, by_threads)
    if options.chart and results:
        chart.draw(results, options.chart)
    return status


if __name__ == "__main__":
    sys.exit(main())
