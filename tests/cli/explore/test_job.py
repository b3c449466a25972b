"""Routing tasks, with a stand-in for the router. test_command.py has a real route."""

import hashlib
from importlib import resources
from pathlib import Path

import numpy as np
import pytest

from clweave.boards import bitstream
from clweave.boards.flow import DoesNotFit, Unroutable
from clweave.cli.commandline import parse
from clweave.cli.explore.command import read_job
from clweave.cli.explore.job import perform_packed
from clweave.cli.explore.tasks import Point, Step, Task
from clweave.sim.errors import DeviceError

PLATFORM = "from amaranth_boards.icebreaker import ICEBreakerPlatform\n"


@pytest.fixture
def perform(tmp_path, monkeypatch):
    """For a board of the user's own, once all of the user's files are gone."""
    board = resources.files("clweave.boards").joinpath("descriptions/icebreaker.toml").read_text()
    files = {
        "mine.toml": board.replace("amaranth_boards.icebreaker", "mine.py"),
        "mine.py": PLATFORM,
        "k.h": "#define TIMES 3\n",
        "k.cl": '#include "k.h"\nkernel void k(global int *a, char n) { a[n] = n * TIMES; }',
    }
    monkeypatch.chdir(tmp_path)
    for name, text in files.items():
        Path(name).write_text(text)
    line = "explore k.cl --board mine.toml --global 1 a=4 n=2"
    packed = read_job(parse(line.split())).pack()
    for name in files:
        Path(name).unlink()
    return lambda step, seed=0: perform_packed(packed, Task(step, Point(), seed))


def test_a_launch_gives_a_digest_of_what_it_left(perform):
    digest = hashlib.sha256(np.int32([0, 0, 6, 0]).tobytes()).hexdigest()
    assert perform(Step.EMULATE).buffers == {"a": digest[:16]}


@pytest.mark.parametrize(("fmax", "least", "most"), [(30, 24, 24), (21, 20, 21), (5, 0, 0)])
def test_the_clock_is_one_that_the_route_allows(perform, monkeypatch, fmax, least, most):
    def implement(board, networks, seed):
        assert Path(board.platform.rpartition(":")[0]).read_text() == PLATFORM and seed == 7
        return bitstream.Figures(1320, 1320, 15, 0, fmax_mhz=fmax, clock_mhz=24)

    monkeypatch.setattr(bitstream, "implement", implement)
    result = perform(Step.ROUTE, 7)
    assert least <= result.clock_mhz <= most and not result.problem
    assert result.hopeless if most == 0 else (result.size, result.load) == (0.25, 0.5)


@pytest.mark.parametrize("error", [DoesNotFit, Unroutable, DeviceError])
def test_only_a_failure_of_the_design_is_final(perform, monkeypatch, error):
    def implement(*_):
        raise error("it failed")

    monkeypatch.setattr(bitstream, "implement", implement)
    result = perform(Step.ROUTE)
    assert (result.passing, result.hopeless) == (error is DeviceError, error is not DeviceError)


def test_a_worker_of_another_version_does_nothing():
    result = perform_packed(("other", b""), Task(Step.ESTIMATE))
    assert result.passing and "another version" in result.problem
