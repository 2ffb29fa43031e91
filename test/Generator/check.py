"""Compiles a group of generated graphs into one binary, and finds what is wrong with each."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from Generator import check_trials
from Generator.dims import least, most
from Generator.draft import UPDATABLE, Draft
from Generator.extremes import import_twice
from Generator.graphs import draw_sizes, generate
from Harness import cpu, oracle, sections, tools
from Harness.guards import Guards, Side
from Harness.session import Session
from Harness.tensors import MODEL_TOLERANCE, Array, Feeds, difference

# Starting the compiler costs more than a small graph does. The seeds of a group share its flags.
GROUP = 10
# Updatable weights take a second compile, so only one group in this many has them.
UPDATABLE_EVERY = 6
# One group in this many is compiled with --weights, and has only the layers that suit it.
NARROW_EVERY = 11
# One group in this many is compiled with --activations int16, and has layers that are wide enough.
INT16_EVERY = 7
# Its rounding is a few hundred times that of f32, which the values' estimates are of.
INT16_TOLERANCE = 5e-3
# One group in this many has graphs that only some inputs fit.
TRIALS_EVERY = 5


@dataclass(frozen=True)
class Settings:
    level: str
    is_updatable: bool
    weights: str
    activations: str

    @staticmethod
    def of(seed: int) -> "Settings":
        group = seed // GROUP
        levels = [level for level in cpu.LEVELS if not cpu.missing_features(level)]
        level = levels[np.random.default_rng(group).integers(len(levels))]
        turn, place = divmod(group, NARROW_EVERY)
        weights = ("f16", "int8", "bf16")[turn % 3] if place == 8 else "f32"
        activations = "int16" if group % INT16_EVERY == 1 and weights == "f32" else "f32"
        return Settings(level, group % UPDATABLE_EVERY == 1, weights, activations)


def _compile(drafts: Sequence[Draft], folder: Path, settings: Settings) -> Path:
    folder.mkdir(parents=True)
    flags = [f"--target={settings.level}", f"--weights={settings.weights}", "--verify-each"]
    flags.append(f"--activations={settings.activations}")
    for d in drafts:
        flags += [f"--dim={n}={least(d.bounded[n])}:{most(d.bounded[n])}" for n in d.symbols()]
    if any(d.has_updatable_weights() for d in drafts):
        flags.append(f"--updatable={UPDATABLE}*")
    models = [d.save(folder / f"{d.seed}.onnx") for d in drafts]
    for d, model in zip(drafts, models, strict=True):
        if d.seed % 7 == 3:
            import_twice(model)
    (folder / "flags").write_text("\n".join(flags) + "\n")
    tools.call("compile", *models, "-o", folder / "graphs.inlay", *flags)
    return folder / "graphs.inlay"


@dataclass(frozen=True)
class _Compiled:
    draft: Draft
    binary: Path
    # As inlay-inspect describes it.
    graph: Any

    @property
    def model(self) -> Path:
        return self.binary.with_name(f"{self.draft.seed}.onnx")

    def run(
        self, feeds: Feeds, guards: Guards, bounds: dict[str, int], section: Path | None = None
    ) -> list[Array]:
        # The threads must end before the guards' pages are unmapped.
        with closing(Session(self.binary, guards, bounds, self.graph)) as session:
            opened = None
            if section:
                opened = session.create("SectionOpenPath", session.context, bytes(section), None)
            return session.run(*feeds.values(), section=opened)

    def against_oracle(self, feeds: Feeds, actual: list[Array]) -> Iterator[str]:
        d, expected = self.draft, oracle.evaluate(self.model, feeds)
        is_rounded = Settings.of(d.seed).activations == "int16"
        tolerance = INT16_TOLERANCE if is_rounded else MODEL_TOLERANCE
        for value, label, got, wanted in zip(d.results, d.labels(), actual, expected, strict=True):
            if message := difference(got, wanted, tolerance if value.error else 0):
                yield f"{value.name}: {message}\n    {label}"


def _build(seeds: Sequence[int], folder: Path, tuning: int) -> list[_Compiled]:
    settings = Settings.of(seeds[0])
    is_narrow, is_wide = settings.weights != "f32", settings.activations != "f32"
    drafts = [generate(seed, settings.is_updatable, tuning, is_narrow, is_wide) for seed in seeds]
    binary = _compile(drafts, folder, settings)
    graphs = sections.inspect(binary)["graphs"]
    return [_Compiled(d, binary, graph) for d, graph in zip(drafts, graphs, strict=True)]


def _have_same_bits(first: list[Array], second: list[Array]) -> bool:
    return [(x.shape, x.tobytes()) for x in first] == [(x.shape, x.tobytes()) for x in second]


def _check_runs(base: _Compiled) -> Iterator[str]:
    random = np.random.default_rng(base.draft.seed)
    for sizes in draw_sizes(base.draft):
        feeds, threads = base.draft.feeds(sizes), random.permutation(4)[:2] + 1
        # An execution that is made for these very sizes has the smallest arena.
        first = base.run(feeds, Guards(Side.END, threads[0]), sizes)
        second = base.run(feeds, Guards(Side.START, threads[1]), {})
        yield from (f"at {sizes}, {fault}" for fault in base.against_oracle(feeds, first))
        if not _have_same_bits(first, second):
            yield f"at {sizes}, the bits differ between {threads[0]} and {threads[1]} threads"


def _check_section(base: _Compiled, tuned: _Compiled) -> Iterator[str]:
    d = base.draft
    portable = ["--portable"] * (d.seed % 3 == 0)
    section = sections.make(base.binary, tuned.model, f"--graph={d.seed}", *portable)
    feeds, side = d.feeds(draw_sizes(d)[-1]), list(Side)[d.seed % 2]
    updated = base.run(feeds, Guards(side, 2), {}, section)
    yield from (f"with the section, {fault}" for fault in tuned.against_oracle(feeds, updated))
    if not _have_same_bits(updated, tuned.run(feeds, Guards(side, 1), {})):
        yield "the section and a fresh compile of its weights give different bits"


def check(seeds: Sequence[int], folder: Path) -> dict[int, list[str]]:
    """The faults of each graph. What goes wrong for the group as a whole is raised."""
    if seeds[0] // GROUP % TRIALS_EVERY == 2:
        return check_trials.check(seeds, folder, Settings.of(seeds[0]).level)
    bases = _build(seeds, folder / "base", 0)
    faults = {base.draft.seed: list(_check_runs(base)) for base in bases}
    if updatable := {base.draft.seed: base for base in bases if base.graph["updatable"]}:
        for tuned in _build(list(updatable), folder / "tuned", 1):
            faults[tuned.draft.seed] += _check_section(updatable[tuned.draft.seed], tuned)
    return faults
