"""The committed constants and tables are those that the script derives."""

import pytest

from scripts.derive_math import NAMES, TABLES, derive

QUICK = ("constants", "quarter_turns", "exp2")


def test_every_file_is_derived():
    assert {path.stem for path in TABLES.iterdir()} == set(NAMES)


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=() if n in QUICK else pytest.mark.conformance) for n in NAMES]
)
def test_file_is_current(name):
    assert (TABLES / f"{name}.cl").read_text() == derive(name)
