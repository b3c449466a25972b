from pathlib import Path
from types import SimpleNamespace

import pytest

from clweave.cli import main


@pytest.fixture
def clweave(tmp_path, monkeypatch, capsys):
    """Runs a command line in an empty folder, after writing `source`, if given, to k.cl."""
    monkeypatch.chdir(tmp_path)

    def run(line, source=None):
        if source is not None:
            Path("k.cl").write_text(source)
        status = main(line.split() if isinstance(line, str) else line)
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return run
