"""Every test run gets a fresh build cache, shared by its workers, and the default settings."""

import gc
import itertools
import os
import shutil
import signal
import tempfile
from collections import Counter
from types import SimpleNamespace

import pytest

SETTINGS = ("CLWEAVE_DEVICE", "CLWEAVE_MEMORY_LATENCY", "CLWEAVE_STALLS", "CLWEAVE_SEED")


def pytest_configure(config):
    # A shell's background job starts with Ctrl-C ignored, and some tests send it.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # Designs are millions of objects, which the default would sweep over and over.
    gc.set_threshold(100_000)
    # The workers of pytest-xdist start later, and inherit the environment.
    if hasattr(config, "workerinput"):
        return
    for name in SETTINGS:
        os.environ.pop(name, None)
    if config.option.markexpr == "not conformance":
        # The quick tests' models take longer to build than to run.
        os.environ.setdefault("CLWEAVE_CXXFLAGS", "-O0")
    folder = os.environ.get("CLWEAVE_TEST_CACHE")
    if not folder:
        folder = tempfile.mkdtemp(prefix="clweave-tests-")
        config.add_cleanup(lambda: shutil.rmtree(folder, ignore_errors=True))
    os.environ["CLWEAVE_CACHE"] = folder


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    seen = Counter()
    for item in items:
        if item.get_closest_marker("sampled") and not item.get_closest_marker("conformance"):
            if seen[item.function] % 3:
                item.add_marker(pytest.mark.conformance)
            seen[item.function] += 1


@pytest.fixture
def steady_clock(monkeypatch):
    """Each look of `emu` at the clock takes a millisecond, however busy the machine is."""
    clock = SimpleNamespace(monotonic=itertools.count(step=0.001).__next__)
    monkeypatch.setattr("clweave.hls.interpreter.state.time", clock)
