"""Draws each engine's speed as a bar, relative to the fastest peer's, with its error."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from Benchmark.engines import OURS, Result

# For each race, number of threads and model, the results of the engines that ran it.
Results = dict[str, dict[int, dict[str, dict[str, Result]]]]
COLORS = {"Inlay": "#d9480f", "ONNX Runtime": "#495057", "OpenVINO": "#868e96", "LiteRT": "#ced4da"}


def best_peer(results: Mapping[str, Result]) -> float:
    peers = [result.ms for engine, result in results.items() if engine not in OURS]
    return min(peers or [result.ms for result in results.values()])


def _get_maker(engine: str) -> str:
    return next(name for name in COLORS if engine.startswith(name))


def _draw_panel(panel: Any, models: Mapping[str, Mapping[str, Result]]) -> None:
    for row, results in enumerate(models.values()):
        for place, (engine, (ms, error)) in enumerate(results.items()):
            speed, color = best_peer(results) / ms, COLORS[_get_maker(engine)]
            bar = panel.barh(row + 0.29 * (place - 1), speed, 0.29, color=color)
            label = f"{speed:.2f}x, error {error:.0e}" if engine in OURS else f"{error:.0e}"
            panel.bar_label(bar, [label], padding=2, fontsize=7)
    panel.axvline(1, color="black", linewidth=0.4)
    panel.set_yticks(range(len(models)), list(models))
    panel.set(ylim=(len(models) - 0.4, -0.6))
    panel.margins(x=0.35)


def draw(results: Results, path: Path) -> None:
    import matplotlib
    from matplotlib.figure import Figure
    from matplotlib.patches import Patch

    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "inlay"})
    heights = [1.5 + max(map(len, race.values())) for race in results.values()]
    columns = max(map(len, results.values()))
    figure = Figure((4.8 * columns, 0.8 + 0.42 * sum(heights)), layout="constrained")
    rows = figure.subplots(
        len(results), columns, sharex=True, sharey="row", squeeze=False, height_ratios=heights
    )
    drawn = set()
    for panels, (race, by_threads) in zip(rows, results.items(), strict=True):
        for panel, (threads, models) in zip(panels, by_threads.items(), strict=False):
            _draw_panel(panel, models)
            panel.set_title(f"{race}, {threads} thread{'s' * (threads > 1)}", fontsize=10)
            drawn |= {_get_maker(engine) for each in models.values() for engine in each}
    figure.supxlabel("Speed, with the fastest peer at 1", fontsize=10)
    keys = [Patch(color=color, label=maker) for maker, color in COLORS.items() if maker in drawn]
    figure.legend(handles=keys, loc="outside upper center", ncols=len(keys), frameon=False)
    figure.savefig(path, metadata={"Date": None, "Creator": None})
