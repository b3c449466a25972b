import functools

import pytest

from clweave.boards import attached
from clweave.boards.link import Link


@pytest.fixture(autouse=True)
def patient_link(monkeypatch):
    """A simulation that passes for a board is too slow for the patience that a real one gets."""
    monkeypatch.setattr(attached, "Link", functools.partial(Link, patience=120))
