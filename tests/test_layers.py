"""The layers import only downward, and every one of them is installed."""

import ast
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SETUPTOOLS = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
MAY_IMPORT = {
    "hls": set(),
    "hdl": {"hls"},
    "sim": {"hls", "hdl"},
    "boards": {"hls", "hdl", "sim"},
    "host": {"hls", "hdl", "sim", "boards"},
    "cli": {"hls", "hdl", "sim", "boards", "host"},
}


def imported_names(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{'.' * node.level}{node.module}.{alias.name}" for alias in node.names)


def forbidden_imports(layer, source):
    def is_allowed(name):
        package, _, rest = name.partition(".")
        if package == "clweave":
            return rest.partition(".")[0] in {layer, *MAY_IMPORT[layer]}
        # Relative imports, and folders that only a checkout can import by their bare names.
        if package in ("", "tests", "benchmarks", "scripts", *MAY_IMPORT):
            return False
        return layer != "hls" or not package.startswith("amaranth")

    return [name for name in imported_names(source) if not is_allowed(name)]


@pytest.mark.parametrize("layer", MAY_IMPORT)
def test_imports_point_downward(layer):
    found = {
        str(path.relative_to(ROOT)): forbidden_imports(layer, path.read_bytes())
        for path in (ROOT / layer).rglob("*.py")
    }
    assert found
    assert {path: names for path, names in found.items() if names} == {}


@pytest.mark.parametrize(
    "source",
    [
        "import amaranth.lib",
        "from clweave import hdl",
        "def f():\n from clweave.sim.tools import Tool",
        "from . import ir",
        "import hls.ir",
    ],
)
def test_a_breach_is_noticed(source):
    assert forbidden_imports("hls", source)


def test_every_package_is_listed():
    folders = {path.parent for layer in MAY_IMPORT for path in (ROOT / layer).rglob("*.py")}
    packages = {".".join(["clweave", *folder.relative_to(ROOT).parts]) for folder in folders}
    assert set(SETUPTOOLS["packages"]) == packages
    assert SETUPTOOLS["package-dir"] == {f"clweave.{layer}": layer for layer in MAY_IMPORT}


def test_every_data_file_is_listed():
    listed = {
        path
        for package, patterns in SETUPTOOLS.get("package-data", {}).items()
        for pattern in patterns
        for path in ROOT.joinpath(*package.split(".")[1:]).glob(pattern)
    }
    data = {
        path
        for layer in MAY_IMPORT
        for path in (ROOT / layer).rglob("[!.]*")
        if path.is_file() and path.suffix != ".py" and "__pycache__" not in path.parts
    }
    assert data <= listed
