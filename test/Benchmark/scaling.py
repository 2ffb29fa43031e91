"""Prints how the tools' CPU time grows with a graph's nodes. Run `python -m Benchmark.scaling`."""

import argparse
import resource
import tempfile
from pathlib import Path

from Harness import long_graphs, tools
from Harness.graph import Graph

GRAPHS = [*long_graphs.BUILDERS, "tflite_layers"]


def seconds(tool: str, *arguments: object) -> float:
    def used() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = used()
    tools.call(tool, *arguments)
    return used() - before


def measure(name: str, nodes: int, is_updatable: bool, folder: Path) -> dict[str, float]:
    if name in long_graphs.BUILDERS:
        g = Graph()
        long_graphs.BUILDERS[name](g, nodes)
        model, flags = g.save(folder / "model.onnx"), long_graphs.flags(g)
        feeds = g.feeds({long_graphs.ROWS: 3})
    else:
        m = long_graphs.tflite_layers(nodes)
        model, flags, feeds = m.model.save(folder / "model.tflite"), [], m.feeds
    binary, section = folder / "model.inlay", folder / "model.section"
    if not is_updatable:
        return {"compile": seconds("compile", model, "-o", binary, *flags)}
    return {
        "compile updatable": seconds("compile", model, "-o", binary, *flags, "--updatable=*"),
        "make a section": seconds(
            "section", "make", binary, "--from", model, "-o", section, "--portable"
        ),
        "load, apply and run": seconds(
            *("run", binary, "--section", section, "--output-dir", folder),
            *tools.save_inputs(feeds, folder),
        ),
    }


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m Benchmark.scaling", description=__doc__)
    parser.add_argument("graphs", nargs="*", metavar="GRAPH", help=", ".join(GRAPHS))
    parser.add_argument("--nodes", type=int, default=300, help="of the smaller graph")
    parser.add_argument("--updatable", action="store_true", help="also make and apply a section")
    options = parser.parse_args()
    if unknown := set(options.graphs) - set(GRAPHS):
        parser.error(f"there is no graph {unknown.pop()}")
    counts = options.nodes, 10 * options.nodes
    print(f"| Graph | Task | {counts[0]} nodes | {counts[1]} nodes | Ratio |")
    print("|---|---|---:|---:|---:|")
    for name in options.graphs or GRAPHS:
        with tempfile.TemporaryDirectory() as folder:
            small, large = (measure(name, n, options.updatable, Path(folder)) for n in counts)
        for task, time in small.items():
            cells = name, task, f"{time:.2f} s", f"{large[task]:.2f} s", f"{large[task] / time:.1f}"
            print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
