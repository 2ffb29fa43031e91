"""These tests use the installed wheels. scripts/test-wheels builds, installs and runs them."""

import os

import pytest

os.environ |= {"ORT_DISABLE_TELEMETRY": "1", "HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    """Each test has a cache and a working folder of its own."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.delenv("INLAY_CACHE_MB", raising=False)
    monkeypatch.chdir(tmp_path)
    return tmp_path / "cache/inlay"


@pytest.fixture
def compiles(monkeypatch):
    """The flags of each binary that a session has had compiled."""
    from inlay import _model

    made, run = [], _model.run_compiler

    def record(flags, *rest):
        result = run(flags, *rest)
        if any(flag.startswith("--output") for flag in flags):
            made.append(flags)
        return result

    monkeypatch.setattr(_model, "run_compiler", record)
    return made
