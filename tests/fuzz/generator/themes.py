"""What a seed may be about. Any statements would seldom make these patterns by chance."""

from collections.abc import Callable
from dataclasses import dataclass, field

from tests.fuzz.generator import bounded
from tests.fuzz.generator.idioms import (
    arms,
    banks,
    cooperation,
    counters,
    delay_lines,
    dependences,
    extremes,
    stencils,
    sums,
    tables,
)


@dataclass(frozen=True)
class Theme:
    """A kernel has the `idiom` once, and as many other statements as one of `budgets` says.

    Those may take the forms in `statements` and `values`, which give their weights. `features`
    has the chances of some of the biases of `any_kernel`.
    """

    weight: float = 1
    idiom: Callable | None = None
    features: dict = field(default_factory=dict)
    budgets: tuple = (0, 0, 1, 2)
    statements: dict = field(default_factory=dict)
    values: dict = field(default_factory=dict)


def _chances(lone, barriers=0.05, **others):
    return {"lone": lone, "barriers": barriers, "vectors": 0.2, "records": 0.1} | others


THEMES = {
    "sums": Theme(5, sums.sums, _chances(0.9, floats=0.05)),
    "counters": Theme(4, counters.counters, _chances(0.9, floats=0.05)),
    "extremes": Theme(2, extremes.extremes, _chances(0.9, floats=1)),
    "delay line": Theme(4, delay_lines.delay_line, _chances(0.85)),
    "dependences": Theme(10, dependences.dependences, _chances(0.75, floats=0.25)),
    "stencil": Theme(4, stencils.stencil, _chances(0.3, floats=0.2)),
    "twin arms": Theme(3, arms.twin_arms, _chances(0.15)),
    "banks": Theme(4, banks.banks, _chances(0.5, 0.5, floats=0.1)),
    "tree": Theme(1, cooperation.tree, _chances(0, 1)),
    "contention": Theme(2, cooperation.contention, _chances(0.05, 0.2)),
    "table": Theme(2, tables.table, _chances(0.3)),
    "ranges": Theme(4, None, _chances(0.3, floats=0), (2, 3), values={bounded.at_the_limit: 40}),
    "doubles": Theme(1, None, _chances(0.2, floats=1), (2,), values={bounded.through_double: 40}),
}
