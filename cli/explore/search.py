"""Decides which points to estimate, measure and route.

The search starts at the first value of each option, and steps to the next values from each point
that is a best trade-off so far. It goes in rounds, so its course depends on the results alone:
not on the number of workers, the order in which they finish, or an interruption.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from clweave.cli.explore.designs import LEAST_GAIN, TOO_LARGE, Design, picks, trade_offs
from clweave.cli.explore.tasks import Point, Result, Step, Task

Runner = Callable[[Sequence[Task]], Mapping[Task, Result]]


@dataclass(frozen=True, kw_only=True)
class Plan:
    """`values` has the rising counts for each field of `Point`.

    Up to `routes` points are routed, each with up to `seeds` seeds until it meets `clock_mhz`.
    An `exhaustive` search measures all that may fit, and tries every seed.
    """

    values: Mapping[str, Sequence[int]]
    clock_mhz: float
    routes: int
    seeds: int
    exhaustive: bool = False
    check: bool = True


class Search:
    """`problems` are those that the user should hear of, even if other designs are fine."""

    def __init__(self, plan: Plan, run: Runner) -> None:
        self._plan, self._run = plan, run
        self._expected = Result()
        self._slack: set[Point] = set()
        self.designs: dict[Point, Design] = {}
        self.problems: list[str] = []

    def explore(self) -> None:
        if self._plan.check:
            (self._expected,) = self._run([Task(Step.EMULATE)]).values()
            if self._expected.problem:
                self.problems.append(self._expected.problem)
                return
        points = [Point(**{name: counts[0] for name, counts in self._plan.values.items()})]
        while points:
            self._measure(self._estimate(points))
            points = sorted(set(self._neighbours()) - set(self.designs))
        self._route()

    def _estimate(self, points: list[Point]) -> list[Design]:
        """Returns the designs that are worth measuring."""
        results = self._run([Task(Step.ESTIMATE, point) for point in points])
        for point in points:
            design = Design(point, results[Task(Step.ESTIMATE, point)])
            design.note = self._objection(design)
            self.designs[point] = design
        return [self.designs[point] for point in points if not self.designs[point].note]

    def _objection(self, design: Design) -> str:
        point, estimate = design.point, design.estimate
        if estimate.problem:
            # A point that the compiler refuses is no failure, unless the search started there.
            return self._note(estimate.problem, quietly=bool(self.designs) and not estimate.passing)
        alike = [
            other
            for other in self.designs.values()
            if other.estimate.area and other.estimate.built == estimate.built
        ]
        if any(other.point.ii == point.ii for other in alike):
            return "the kernel cannot use that many lanes or units"
        if estimate.hopeless:
            return TOO_LARGE
        for other in alike if not self._plan.exhaustive else ():
            quicker = other.point.ii < point.ii and other.cycles and other.fits
            if quicker and not _saves(design, other):
                self._slack.add(point)
                return f"no smaller than with II {other.point.ii}"
        return ""

    def _measure(self, designs: list[Design]) -> None:
        results = self._run([Task(Step.MEASURE, design.point) for design in designs])
        for design in designs:
            result = results[Task(Step.MEASURE, design.point)]
            design.cycles = result.cycles
            if result.problem:
                design.note = self._note(result.problem)
            elif names := self._differences(result):
                design.note = f"{names} differs from the emulator's"
                self.problems.append(
                    f"with {' '.join(design.point.options)}, {design.note}; "
                    "use --no-check if the results may depend on the order of work-items"
                )

    def _differences(self, result: Result) -> str:
        expected = self._expected.buffers.items()
        return " and ".join(name for name, digest in expected if result.buffers[name] != digest)

    def _neighbours(self) -> Iterator[Point]:
        best = {design.point for design in trade_offs(self.designs.values())}
        for point, design in self.designs.items():
            if point in best or (self._plan.exhaustive and design.cycles):
                directions: tuple[str, ...] = Point._fields
            elif not design.fits or point in self._slack:
                # A longer interval may still share operators.
                directions = ("ii",)
            else:
                continue
            for name in directions:
                later = (n for n in self._plan.values[name] if n > getattr(point, name))
                if count := next(later, None):
                    yield point._replace(**{name: count})

    def _route(self) -> None:
        """Routed figures replace estimates, which can make other designs promising."""
        budget, seeds = self._plan.routes, range(1, self._plan.seeds + 1)
        while chosen := self._promising()[:budget]:
            budget -= len(chosen)
            for batch in [seeds] if self._plan.exhaustive else ([seed] for seed in seeds):
                slow = [each for each in chosen if each.figures.fmax_mhz < self._plan.clock_mhz]
                tasks = [Task(Step.ROUTE, each.point, seed) for each in slow for seed in batch]
                for task, result in sorted(self._run(tasks).items()):
                    self.designs[task.point].routes[task.seed] = result
                    self.problems += filter(None, [result.problem])
            for design in chosen:
                if all(result.hopeless for result in design.routes.values()):
                    design.note = TOO_LARGE

    def _promising(self) -> list[Design]:
        front = trade_offs(self.designs.values())
        ranked = {design.point: design for design in (*picks(front).values(), *reversed(front))}
        return [design for design in ranked.values() if not design.routes]

    def _note(self, problem: str, quietly: bool = False) -> str:
        if not quietly:
            self.problems.append(problem)
        return problem.splitlines()[0]


def _saves(design: Design, other: Design) -> bool:
    """LUTs count by themselves too: a board's memory can dwarf them in the size."""
    new, old = design.estimate, other.estimate
    assert new.area and old.area
    return min(new.size / old.size, new.area.luts / old.area.luts) < 1 - LEAST_GAIN
