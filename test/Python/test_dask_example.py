"""examples/score_on_dask.py, on a cluster that is bound to the loopback address."""

import os
import runpy
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest
from distributed import Client

import inlay
from Harness import tools
from Harness.small_models import W, linear, save

EXAMPLE = tools.ROOT / "examples/score_on_dask.py"
FACTORS = {"legal": 2, "retail": -1, "new": 1}


@pytest.fixture
def sections():
    inlay.compile(save("m.onnx", linear()), "m.inlay", dims={"rows": (1, 16)}, updatable="w")
    paths = {tenant: Path(f"{tenant}.section") for tenant in ("legal", "retail")}
    for tenant, path in paths.items():
        inlay.make_section("m.inlay", {"w": FACTORS[tenant] * W}, path)
    return paths


def test_each_row_gets_its_tenants_weights(sections):
    random = np.random.default_rng(0)
    x, tenants = random.integers(9, size=(200, 8)).astype("f4"), random.choice([*FACTORS], 200)
    np.savez("data.npz", x=x, tenant=tenants)
    flags = ["--batch=16", *(f"--section={tenant}={path}" for tenant, path in sections.items())]
    with runpy.run_path(str(EXAMPLE))["start_cluster"](2) as cluster, Client(cluster) as client:
        flags.append(f"--scheduler={cluster.scheduler_address}")
        tools.execute(sys.executable, EXAMPLE, "m.inlay", "data.npz", "scores.npy", *flags)
        workers = [psutil.Process(pid) for pid in client.run(os.getpid).values()]
        binary = str(Path("m.inlay").resolve())
        assert [binary in {m.path for m in w.memory_maps()} for w in workers] == [True, True]
        sockets = [s for process in [psutil.Process(), *workers] for s in process.net_connections()]
        assert {s.laddr.ip for s in sockets if s.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
    factors = np.array([FACTORS[tenant] for tenant in tenants])[:, None]
    np.testing.assert_array_equal(np.load("scores.npy"), x @ W * factors)
