"""The fixtures that compare compiled models with their references."""

import hashlib
import zlib

import pytest

from Harness import cpu, oracle, tools
from Harness.graph import Graph
from Harness.tensors import differences

# For one kernel with its epilogue.
KERNEL_TOLERANCE = 2e-5
# The bounds, a size below a vector, whole vectors, and one element more.
SIZES = [1, 7, 16, 33, 40]


def pytest_generate_tests(metafunc):
    # A test that takes `n` runs with a fixed size, and with a symbol that is bound to a range.
    if "n" in metafunc.fixturenames:
        metafunc.parametrize("n", [37, "n"], ids=["fixed", "ranged"])


@pytest.fixture
def g(request):
    """An empty graph, seeded by the test's name and parameters, and alike for all CPU levels."""
    parameters = getattr(getattr(request.node, "callspec", None), "params", {})
    identity = [request.node.originalname, *(v for k, v in parameters.items() if k != "level")]
    return Graph(zlib.crc32(repr(identity).encode()))


@pytest.fixture(params=cpu.TESTED)
def level(request):
    if missing := cpu.missing_features(request.param):
        pytest.skip(f"this CPU cannot run {request.param}: it lacks {', '.join(missing)}")
    return request.param


@pytest.fixture(scope="module")
def loops_outputs():
    """What the plain loops gave for each model, so that all CPU levels share one compile."""
    return {}


@pytest.fixture
def check(level, loops_outputs, tmp_path):
    """Holds a graph's tuned code against the oracle, the plain loops and its own threads."""

    def check(graph, tolerance=KERNEL_TOLERANCE, reference=oracle.evaluate):
        model, symbols = graph.save(tmp_path / "model.onnx"), graph.symbols()
        flags = ["--verify-each", *(f"--dim={name}={SIZES[0]}:{SIZES[-1]}" for name in symbols)]
        # Each symbol takes every size, and no two symbols the same one at once.
        bindings = [
            {name: SIZES[(step + offset) % len(SIZES)] for offset, name in enumerate(symbols)}
            for step in range(len(SIZES) if symbols else 1)
        ]
        runs = [graph.feeds(sizes) for sizes in bindings]
        wanted = [reference(model, feeds) for feeds in runs]

        key = hashlib.sha256(model.read_bytes()).digest()
        if key not in loops_outputs:
            loops = tools.compile_model(model, tmp_path / "loops.inlay", *flags, "--strategy=loops")
            loops_outputs[key] = [tools.run(loops, feeds, "--threads", 1) for feeds in runs]
        tuned = tools.compile_model(model, tmp_path / "tuned.inlay", *flags, "--target", level)

        faults, labels = [], graph.labels()
        for sizes, feeds, right, plain in zip(
            bindings, runs, wanted, loops_outputs[key], strict=True
        ):
            alone, threaded = (tools.run(tuned, feeds, "--threads", count) for count in (1, 3))
            for title, actual, expected in (
                ("loops against the oracle", plain, right),
                ("tuned against the oracle", alone, right),
                ("tuned against loops", alone, plain),
            ):
                found = differences(actual, expected, tolerance, labels)
                faults += [f"{title} {sizes or ''}: {message}" for message in found]
            faults += [
                f"three threads change the bits of {label} {sizes or ''}"
                for label, one, three in zip(labels, alone, threaded, strict=True)
                if one.tobytes() != three.tobytes()
            ]
        if faults:
            pytest.fail("\n".join([f"{len(faults)} faults in {model}", *faults[:12]]), False)

    return check
