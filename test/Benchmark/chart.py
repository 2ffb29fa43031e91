"""Draws each engine's speed as a bar, relative to the fastest peer's."""

from collections.abc import Mapping
from pathlib import Path

from Benchmark.engines import ENGINES

# For each number of threads and each model, the milliseconds of the engines that ran it.
Results = Mapping[int, Mapping[str, Mapping[str, float]]]
COLORS = dict(zip(ENGINES, ["#d9480f", "#495057", "#868e96", "#ced4da"], strict=True))


def best_peer(times: Mapping[str, float]) -> float:
    return min((ms for engine, ms in times.items() if engine != "Inlay"), default=times["Inlay"])


def draw(results: Results, path: Path) -> None:
    import matplotlib
    from matplotlib.figure import Figure
    from matplotlib.patches import Patch

    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "inlay"})
    count = max(map(len, results.values()))
    figure = Figure((4.5 * len(results), 1.2 + 0.42 * count), layout="constrained")
    panels = figure.subplots(1, len(results), sharex=True, sharey=True, squeeze=False)[0]
    for panel, (threads, models) in zip(panels, results.items(), strict=True):
        for row, times in enumerate(models.values()):
            for place, (engine, ms) in enumerate(times.items()):
                speed = best_peer(times) / ms
                bar = panel.barh(row + 0.27 * (place - 1), speed, 0.27, color=COLORS[engine])
                if engine == "Inlay":
                    panel.bar_label(bar, fmt="%.2fx", padding=2, fontsize=8)
        panel.axvline(1, color="black", linewidth=0.6)
        panel.set_yticks(range(len(models)), list(models))
        panel.set(ylim=(count - 0.4, -0.6), xlabel="Speed, with the fastest peer at 1")
        panel.set_title(f"{threads} thread{'s' * (threads > 1)}")
        panel.margins(x=0.12)
    drawn = {engine for models in results.values() for times in models.values() for engine in times}
    keys = [Patch(color=color, label=engine) for engine, color in COLORS.items() if engine in drawn]
    figure.legend(handles=keys, loc="outside upper center", ncols=len(keys), frameon=False)
    figure.savefig(path, metadata={"Date": None, "Creator": None})
