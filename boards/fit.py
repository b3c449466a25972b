"""Whether a program's kernels fit a board, from estimates alone."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass

from clweave.boards.description import Board
from clweave.hls.diagnostics import Location
from clweave.hls.manifest import Area
from clweave.hls.network.costs import MUX_LUTS
from clweave.hls.network.estimate import add_areas, area_by_line
from clweave.hls.network.model import Network
from clweave.hls.target import Family, Target

RESOURCES = {"luts": "LUTs", "ffs": "flip-flops", "brams": "block RAMs", "dsps": "multipliers"}
# No estimate has been this many times too high.
_MOST_ERROR = 1.3
# The routed clock of a nearly empty chip in MHz, and the share of it that a full one loses.
_CLOCKS: dict[Family, tuple[float, float]] = {
    "ecp5": (120, 0.65),
    "ice40": (30, 0.2),
    "xc7": (120, 0.65),
}
# The bits that a kernel gives to the shell, beside the data that it writes.
_SELECTED_BITS = 130


@dataclass(frozen=True)
class Fit:
    """The estimated area of each of `kernels`, and of the `shell` that joins them to `board`."""

    board: Board
    target: Target
    kernels: Mapping[str, Area]
    shell: Area

    @property
    def area(self) -> Area:
        return add_areas([self.shell, *self.kernels.values()])

    @property
    def load(self) -> float:
        """The share that is used of the fullest resource."""
        return max(self.shares(self.area).values())

    @property
    def fits(self) -> bool:
        return self.load <= 1

    @property
    def hopeless(self) -> bool:
        """Whether it is too large by more than the estimate can be wrong."""
        return self.load > _MOST_ERROR

    @property
    def clock_mhz(self) -> float:
        """The clock that is asked for, or the lower one that routing is expected to allow."""
        empty, loss = _CLOCKS[self.target.family]
        return min(self.target.clock_mhz, round(empty * (1 - loss * min(self.load, 1))))

    @property
    def exceeded(self) -> list[str]:
        """The fields of `Area` of which the chip has too few."""
        return [name for name, share in self.shares(self.area).items() if share > 1]

    @property
    def shortage(self) -> str:
        """What is lacking, or nothing."""
        used, chip = asdict(self.area), asdict(self.board.chip)
        lacks = [f"{used[n]:,} {RESOURCES[n]} of {chip[n]:,}" for n in self.exceeded]
        return f"it needs about {', and '.join(lacks)}" if lacks else ""

    def shares(self, area: Area) -> dict[str, float]:
        """How much of the chip `area` is. Of what the chip lacks, one is already too many."""
        chip = asdict(self.board.chip)
        return {name: used / (chip[name] or 0.5) for name, used in asdict(area).items()}


def estimate_fit(board: Board, networks: Sequence[Network]) -> Fit:
    """One design with all of `networks`, which are built for one target."""
    target = networks[0].design.target
    switch = Area(luts=round(MUX_LUTS * (_SELECTED_BITS + target.bus_width + target.beat_bytes)))
    switches = [switch] * len(networks) if len(networks) > 1 else []
    kernels = {network.manifest.kernel: network.manifest.area for network in networks}
    return Fit(board, target, kernels, add_areas([board.shell, *switches]))


def costliest_lines(fit: Fit, networks: Iterable[Network]) -> list[tuple[Location, Area]]:
    """The lines that take any of what `fit` lacks, or else of anything, the greediest first."""
    found: dict[tuple[str, int], list[tuple[Location, Area]]] = defaultdict(list)
    for network in networks:
        for place, area in area_by_line(network.design).items():
            if place:
                found[place.file, place.line].append((place, area))

    def greed(line: tuple[Location, Area]) -> float:
        return sum(fit.shares(line[1])[name] for name in fit.exceeded or RESOURCES)

    lines = [(uses[0][0], add_areas(area for _, area in uses)) for uses in found.values()]
    return sorted(filter(greed, lines), key=greed, reverse=True)
