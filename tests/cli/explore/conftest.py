from pathlib import Path

import numpy as np
import pytest

from tests.cli.explore.searching import LAUNCH, SOURCE, STEP


@pytest.fixture
def explore(clweave):
    Path("step.h").write_text(STEP)
    np.save("in.npy", np.arange(256, dtype=np.uint8))
    return lambda more="", source=SOURCE: clweave(f"explore {LAUNCH} {more}", source)
