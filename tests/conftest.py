"""Every test run gets a fresh build cache, shared by its workers, and the default settings."""

import os
import shutil
import tempfile

SETTINGS = ("CLWEAVE_DEVICE", "CLWEAVE_MEMORY_LATENCY", "CLWEAVE_STALLS", "CLWEAVE_SEED")


def pytest_configure(config):
    # The workers of pytest-xdist start later, and inherit the environment.
    if hasattr(config, "workerinput"):
        return
    for name in SETTINGS:
        os.environ.pop(name, None)
    folder = os.environ.get("CLWEAVE_TEST_CACHE")
    if not folder:
        folder = tempfile.mkdtemp(prefix="clweave-tests-")
        config.add_cleanup(lambda: shutil.rmtree(folder, ignore_errors=True))
    os.environ["CLWEAVE_CACHE"] = folder
