import pytest

from clweave.hls.manifest import Manifest
from tests.boards.export.exported import export


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    """The files of the kernel `mix`."""
    return export(tmp_path_factory.mktemp("export"))


@pytest.fixture
def manifest(folder):
    return Manifest.from_json((folder / "mix.json").read_bytes())
