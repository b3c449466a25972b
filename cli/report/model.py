"""What a report says. In its sentences, `backquotes` mark code."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from clweave.hls.manifest import Area


class Place(NamedTuple):
    """A line of one of the report's listings."""

    listing: int
    line: int


Places = tuple[Place, ...]


@dataclass(frozen=True)
class Listing:
    """A file's lines by number. A `renumbered` one has only lines that `#line` has put there."""

    name: str
    lines: Mapping[int, str]
    renumbered: bool = False


class Remark(NamedTuple):
    severity: str
    message: str


class Activity(NamedTuple):
    """Shares of the launch's cycles."""

    active: float
    stalled: float


@dataclass(frozen=True)
class LineCost:
    """`ii` is that of the slowest region with a copy of the line, and None if it runs once."""

    ii: int | None
    latency: int | None
    area: Area
    operations: str
    activity: Activity | None = None


class Link(NamedTuple):
    """A part of a recurrence."""

    what: str
    cycles: int
    place: Place | None


class Outcome(NamedTuple):
    """What a rebuild gave. `ii` is None if the loop was unrolled, and `area` is the change."""

    ii: int | None
    area: Area


@dataclass(frozen=True)
class Advice:
    """A change that lowers an II. It has an `outcome` if the kernel was rebuilt with it."""

    text: str
    outcome: Outcome | None = None


@dataclass(frozen=True)
class Obstacle:
    """One thing that holds a loop to `cycles`, or else why nothing does."""

    cycles: int
    reason: str
    places: Places
    chain: tuple[Link, ...]


@dataclass(frozen=True)
class Pace:
    """How often a loop starts an iteration or, without `threads`, the kernel a work-item.

    `futile` are the changes that were tried without gain. A `brief` loop is the compiler's own.
    """

    place: Place
    ii: int
    latency: int
    threads: int | None
    obstacles: tuple[Obstacle, ...]
    notes: tuple[str, ...]
    advice: tuple[Advice, ...]
    futile: tuple[str, ...]
    brief: bool = False


class Track(NamedTuple):
    """The runs of a cluster's stages in which a line has work."""

    place: Place
    runs: tuple[range, ...]


@dataclass(frozen=True)
class Part:
    """A cluster, or the like units of one line. `kind` says how to draw it.

    A long cluster has `tracks` over its `stages`.
    """

    kind: str
    title: str
    detail: str
    places: Places
    stages: int = 0
    tracks: tuple[Track, ...] = ()


@dataclass(frozen=True)
class LoopPart:
    header: Part
    ii: int
    carried: str
    body: Pipeline


@dataclass(frozen=True)
class Stage:
    """A step of the token network."""

    cluster: Part
    units: tuple[Part, ...]
    loops: tuple[LoopPart, ...]


@dataclass(frozen=True)
class Queue:
    """Takes `values` from the cluster of stage `source` to that of stage `sink`."""

    source: int
    sink: int
    depth: int
    width: int
    values: str
    places: Places


@dataclass(frozen=True)
class Pipeline:
    stages: tuple[Stage, ...]
    queues: tuple[Queue, ...]


@dataclass(frozen=True)
class GlobalUnit:
    kind: str
    purpose: str
    buffers: str
    accesses: str
    places: Places
    storage: str


@dataclass(frozen=True)
class Array:
    """`copies` is in words, since a launch decides it for a `local` argument."""

    name: str
    space: str
    place: Place | None
    size: int
    copies: str
    banks: int
    replicas: int
    accesses: str
    places: Places


@dataclass(frozen=True)
class Memory:
    """Each of `units` comes with the number of those that are like it."""

    aliasing: str
    bus_bits: int
    units: tuple[tuple[GlobalUnit, int], ...]
    arrays: tuple[Array, ...]


@dataclass(frozen=True)
class HotSpot:
    """The like sites of one line: the shares of the busiest, and the tokens of all."""

    place: Place
    what: str
    tokens: int
    activity: Activity
    hit_rate: float | None


@dataclass(frozen=True)
class Roofline:
    """Rates are for each cycle. `peak` holds if the busiest region takes a token every cycle,
    and `scheduled` if it takes one at its II."""

    operations: str
    intensity: float
    achieved: float
    bus_bytes: float
    peak: float
    scheduled: float


@dataclass(frozen=True)
class Measurements:
    """`reading` and `writing` are the shares of cycles in which the bus moved a beat."""

    cycles: int
    read_bytes: int
    written_bytes: int
    reading: float
    writing: float
    verdict: str
    spots: tuple[HotSpot, ...]
    roofline: Roofline | None


@dataclass(frozen=True)
class KernelReport:
    """`unowned` is the area of no line. Each of `paces` comes with its number of copies."""

    name: str
    place: Place
    clock_mhz: float
    lanes: int
    compute_units: int
    latency: int
    area: Area
    unowned: Area
    lines: Mapping[Place, LineCost]
    paces: tuple[tuple[Pace, int], ...]
    pipeline: Pipeline
    memory: Memory
    measurements: Measurements | None

    @property
    def longest_ii(self) -> int:
        return max((pace.ii for pace, _ in self.paces if not pace.brief), default=1)


@dataclass(frozen=True)
class Report:
    """The first listing is the file that was named."""

    options: str
    listings: tuple[Listing, ...]
    remarks: Mapping[Place, tuple[Remark, ...]]
    kernels: tuple[KernelReport, ...]
