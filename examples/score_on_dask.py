"""Scores a data set on a Dask cluster, with a section for each tenant.

Every worker maps the same context binary, so a node holds its weights once however many workers it
has. The same goes for the sections. The files must have the same paths on all nodes.

DATA.npz has each input of the model under its name, with a row for each sample, and `tenant`, a
string for each row. A tenant with no section gets the base.

    python score_on_dask.py model.inlay data.npz scores.npy --section legal=legal.section
"""

import argparse
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from distributed import Client, LocalCluster, WorkerPlugin, get_worker
from numpy.typing import NDArray

import inlay

Rows = dict[str, NDArray[Any]]


class Scorer(WorkerPlugin):  # type: ignore[misc]
    """Dask sets it up on each worker, also on those that join later."""

    name = "scorer"

    def __init__(self, binary: Path, sections: Mapping[str, Path]) -> None:
        self.binary = binary.resolve()
        self.paths = {tenant: path.resolve() for tenant, path in sections.items()}

    def setup(self, worker: object) -> None:
        options = inlay.SessionOptions()
        options.intra_op_num_threads = 1  # Dask already runs a task on each core.
        self.session = inlay.InferenceSession(self.binary, options)
        self.sections = {name: self.session.open_section(path) for name, path in self.paths.items()}


def score_batch(tenant: str, rows: Rows) -> NDArray[Any]:
    scorer: Scorer = get_worker().plugins[Scorer.name]
    return scorer.session.run(None, rows, section=scorer.sections.get(tenant))[0]


def score(client: Client, data: Rows, tenants: NDArray[np.str_], batch: int) -> NDArray[Any]:
    """The model's first output for all rows, in their order."""
    futures, order = [], []
    for tenant in np.unique(tenants):
        own = np.flatnonzero(tenants == tenant)
        for rows in np.split(own, range(batch, len(own), batch)):
            feeds = {name: array[rows] for name, array in data.items()}
            futures.append(client.submit(score_batch, str(tenant), feeds, pure=False))
            order.append(rows)
    scores: NDArray[Any] = np.concatenate(client.gather(futures))
    return scores[np.argsort(np.concatenate(order))]


def start_cluster(workers: int | None = None) -> LocalCluster:
    """One on this machine, which no other can reach."""
    return LocalCluster(
        n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name in ("binary", "data", "output"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--section", action="append", default=[], metavar="TENANT=FILE")
    parser.add_argument("--batch", type=int, default=32, help="at most the binary's bound")
    parser.add_argument("--scheduler", help="its address; by default, a local cluster is started")
    options = parser.parse_args()
    sections = {name: Path(path) for name, path in (s.split("=", 1) for s in options.section)}
    data = dict(np.load(options.data))
    tenants = data.pop("tenant")
    with Client(options.scheduler or start_cluster()) as client:
        client.register_plugin(Scorer(options.binary, sections))
        np.save(options.output, score(client, data, tenants, options.batch))


if __name__ == "__main__":
    main()
