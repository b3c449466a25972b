"""Each host script checks its own result, and raises if it is wrong."""

import re
import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"
NAMES = sorted(path.parent.name for path in EXAMPLES.glob("*/host.py"))


@pytest.mark.parametrize(
    ("name", "device"),
    [
        *((name, "emu") for name in NAMES),
        *(
            pytest.param(name, "sim", marks=() if name == "saxpy" else pytest.mark.conformance)
            for name in NAMES
        ),
    ],
)
def test_example(name, device, monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.argv", ["host.py"])
    monkeypatch.setenv("CLWEAVE_DEVICE", device)
    runpy.run_path(str(EXAMPLES / name / "host.py"), run_name="__main__")
    output = capsys.readouterr().out
    assert f"{name} on {device}: " in output
    assert bool(re.search(r"\d cycles", output)) == (device == "sim")
