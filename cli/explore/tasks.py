"""The units of work in a search, and what they find."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from clweave.hls.manifest import Area


class Point(NamedTuple):
    lanes: int = 1
    compute_units: int = 1
    ii: int = 1

    @property
    def options(self) -> list[str]:
        return [f"--{name.replace('_', '-')}={count}" for name, count in self._asdict().items()]


class Step(StrEnum):
    EMULATE = "emulate"
    ESTIMATE = "estimate"
    MEASURE = "measure"
    ROUTE = "route"


class Task(NamedTuple):
    step: Step
    point: Point = Point()
    seed: int = 0


@dataclass(frozen=True, kw_only=True)
class Result:
    """A task fills in what it learns, or else `problem`.

    Of the shares that `area` takes of the chip's resources, `size` is the mean and `load` the most.
    An estimate is `hopeless` if no error in it could make the design fit, and a route if it gave
    nothing that the board can run. `built` counts the lanes and compute units that were granted.
    `buffers` has a digest of each after the launch. A problem is `passing` if it may lie with the
    machine, so that a later run should try again.
    """

    area: Area | None = None
    size: float = 0.0
    load: float = 0.0
    hopeless: bool = False
    clock_mhz: float = 0.0
    fmax_mhz: float = 0.0
    built: tuple[int, int] = (1, 1)
    cycles: int = 0
    buffers: dict[str, str] = field(default_factory=dict)
    problem: str = ""
    passing: bool = False
