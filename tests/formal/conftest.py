"""Fixtures that shrink the hardware, prove its contract, and plant faults in it."""

import inspect
import sys
import textwrap

import pytest

from tests.formal.bench import Bench
from tests.formal.checker import Model


@pytest.fixture
def bench():
    return Bench()


@pytest.fixture
def shrink(monkeypatch):
    """Set constants of clweave, in each module that has them, so that small parts fill up."""

    def shrink(**constants):
        modules = [module for name, module in sys.modules.items() if name.startswith("clweave.")]
        for name, value in constants.items():
            owners = [module for module in modules if name in vars(module)]
            assert owners, f"no module has {name}"
            for module in owners:
                monkeypatch.setattr(module, name, value)

    return shrink


@pytest.fixture
def verify(bench, tmp_path):
    """The bench's rules hold for ever, and its goals are in reach."""

    def verify():
        assert bench.goals, "without a goal, the assumptions might allow nothing"
        model = Model(bench, tmp_path)
        if breach := model.search():
            where = f"in cycle {breach.cycle}; see {model.replay(breach)}"
            pytest.fail(f"'{breach.rule}' is broken {where}", pytrace=False)
        cycles = model.reach()
        print(f"{len(bench.checked)} rules are proved; goals reached in cycles: {cycles}")
        assert [goal for goal, cycle in cycles.items() if cycle is None] == []

    return verify


@pytest.fixture
def plant(monkeypatch):
    """Replace a piece of a function's source for this test."""

    def plant(function, right, wrong):
        source, scope = inspect.getsource(function), {}
        assert source.count(right) == 1, f"{function.__qualname__} has changed; plant another fault"
        exec(textwrap.dedent(source.replace(right, wrong)), dict(function.__globals__), scope)
        monkeypatch.setattr(function, "__code__", scope[function.__name__].__code__)

    return plant


@pytest.fixture
def refute(bench, tmp_path):
    """`rule` can be broken, by a trace that Amaranth's simulator confirms."""

    def refute(rule):
        model = Model(bench, tmp_path, only=rule)
        breach = model.search()
        assert breach, f"'{rule}' holds in spite of the fault"
        print(f"'{rule}' is broken in cycle {breach.cycle}; see {model.replay(breach)}")

    return refute
