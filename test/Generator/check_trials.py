"""Finds what is wrong with a group of `Trial` graphs: each must give the oracle's answer where that
has one, and an error that names a node where it has none."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from Generator import relations
from Generator.trials import Trial
from Harness import oracle, sections, tools
from Harness.guards import Guards, Side
from Harness.session import CallError, Session
from Harness.tensors import MODEL_TOLERANCE, difference


def _check_runs(t: Trial, binary: Path, graph: Any) -> Iterator[str]:
    model = binary.with_name(f"{t.seed}.onnx").read_bytes()
    for number, choices in enumerate(t.draw_choices()):
        feeds = t.inputs_for(choices)
        expected = oracle.try_to_evaluate(model, feeds)
        guards = Guards(list(Side)[number % 2], 1 + number % 3)
        with closing(Session(binary, guards, choices, graph)) as session:
            try:
                actual = session.run(*feeds.values())
            except CallError as error:
                if "node" not in str(error) and "'" not in str(error):
                    yield f"at {choices}, the error names no node: {error}"
                if expected is not None and all(x.size for x in expected):
                    yield f"at {choices}, the oracle runs, but: {error}"
                continue
        # ONNX Runtime has rules of its own for empty tensors, in what it takes and gives.
        if not all(x.size for x in actual):
            continue
        if expected is None:
            yield f"at {choices}, it runs, but the oracle fails"
            continue
        for label, got, wanted in zip(t.labels(), actual, expected, strict=True):
            if message := difference(got, wanted, MODEL_TOLERANCE):
                yield f"at {choices}, {message}\n    {label}"


def check(seeds: Sequence[int], folder: Path, level: str) -> dict[int, list[str]]:
    folder.mkdir(parents=True)
    trials = [relations.generate(seed) for seed in seeds]
    flags = [f"--target={level}", "--verify-each", *(flag for t in trials for flag in t.flags())]
    (folder / "flags").write_text("\n".join(flags) + "\n")
    models = [t.save(folder / f"{t.seed}.onnx") for t in trials]
    binary = folder / "graphs.inlay"
    tools.call("compile", *models, "-o", binary, *flags)
    graphs = sections.inspect(binary)["graphs"]
    return {
        t.seed: list(_check_runs(t, binary, graph)) for t, graph in zip(trials, graphs, strict=True)
    }
