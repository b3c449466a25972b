"""What is known of each point, and which points are the best trade-offs."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from clweave.cli.explore.tasks import Point, Result

# A gain of less than this share is not worth a larger design, or a slower one.
LEAST_GAIN = 0.02
TOO_LARGE = "does not fit"


@dataclass
class Design:
    """`routes` are by seed. `note` says why the design is out of the running, if it is."""

    point: Point
    estimate: Result
    cycles: int = 0
    routes: dict[int, Result] = field(default_factory=dict)
    note: str = ""

    @property
    def seed(self) -> int | None:
        """That of the best route."""
        routed = {seed: each for seed, each in sorted(self.routes.items()) if each.area}
        return max(routed, key=lambda s: (routed[s].clock_mhz, routed[s].fmax_mhz), default=None)

    @property
    def figures(self) -> Result:
        return self.estimate if self.seed is None else self.routes[self.seed]

    @property
    def fits(self) -> bool:
        return self.figures.load <= 1 and self.note != TOO_LARGE

    @property
    def seconds(self) -> float:
        return self.cycles / self.figures.clock_mhz / 1e6

    @property
    def size(self) -> float:
        return self.figures.size


def trade_offs(designs: Iterable[Design]) -> list[Design]:
    """From small to large, the measured designs that are faster than every smaller one."""
    front: list[Design] = []
    running = (each for each in designs if each.cycles and not each.note)
    for design in sorted(running, key=lambda each: (each.size, each.seconds, each.point)):
        if not front or design.seconds < (1 - LEAST_GAIN) * front[-1].seconds:
            front.append(design)
    return front


def picks(front: list[Design]) -> dict[str, Design]:
    """The balanced one has the least product of time and area."""
    if not front:
        return {}
    balanced = min(front, key=lambda each: each.seconds * each.size)
    return {"fastest": front[-1], "balanced": balanced, "smallest": front[0]}
