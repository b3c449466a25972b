"""The token network.

A token is a work-item, or one iteration of one. A region is a chain of steps. In each step a
cluster computes, and then its units (accesses, loops, barriers) work side by side; the next
step's cluster joins their answers. Every token passes through every part of a region, and
leaves each in the order it came.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from clweave.hls.diagnostics import Diagnostic
from clweave.hls.ir.nodes import Buffer, Const, Kernel, Loop, Op, Value, Var
from clweave.hls.ir.operations import PURE
from clweave.hls.manifest import FaultSite, Manifest, PipeEnd
from clweave.hls.network.copies import Copies
from clweave.hls.network.costs import cost, is_wiring
from clweave.hls.network.ports import MemoryUnit
from clweave.hls.network.queues import LEAST_DEPTH
from clweave.hls.network.ram import Ram
from clweave.hls.profile import Site
from clweave.hls.target import Target


@dataclass(eq=False)
class Channel:
    """A FIFO. Constants and values that are fixed for the launch never travel in one.

    It is sure to take all of its `depth` only if it is `exact`, which is slower."""

    values: tuple[Var, ...]
    depth: int = LEAST_DEPTH
    exact: bool = False

    @property
    def width(self) -> int:
        return sum(value.type.width for value in self.values)


@dataclass(eq=False)
class Bypass(Channel):
    """Takes values from the cluster of one step past the units to that of a later step."""

    source: int = 0
    sink: int = 0


@dataclass(eq=False)
class Operator:
    """The hardware of `prototype`, on which `ops` take turns.

    If it is `switched`, each operand passes a multiplexer and a register. If not, each operand
    is fixed, or comes from one other operator by one delay.
    """

    prototype: Op
    ops: list[Op]
    switched: bool

    @property
    def latency(self) -> int:
        return self.switched + cost(self.prototype).latency

    @property
    def computes(self) -> bool:
        """Whether it is more than wires, or the end of a shared port."""
        return self.prototype.opcode in PURE and not is_wiring(self.prototype)


@dataclass(eq=False)
class Cluster:
    """Operations of fixed latency that advance together.

    Its inputs are read at stage 0 and its outputs leave from stage `latency`. The `early` inputs
    come from registers, and the others from FIFOs. Tokens are a multiple of `interval` stages
    apart, so operations in different stages modulo that can share one of the `operators`.

    Five opcodes exist only here: `receive` and `send` are the ends of a back edge, `decide` tells
    a loop's header whether a thread goes on, and `request` and `response` use a shared port.
    """

    inputs: tuple[Var, ...]
    ops: tuple[Op, ...]
    outputs: tuple[Var, ...]
    stages: dict[Op, int]
    latency: int
    early: tuple[Var, ...] = ()
    interval: int = 1
    operators: tuple[Operator, ...] = ()

    @property
    def capacity(self) -> int:
        """The most tokens in its registers."""
        return -(-self.latency // self.interval)

    def next_start(self, cycles: int) -> int:
        """When a token can start that is ready `cycles` after the last one started. An empty
        cluster takes it at once."""
        turns = min(-(-cycles // self.interval), max(self.capacity, 1))
        return max(cycles, turns * self.interval)


@dataclass(eq=False)
class BackEdge:
    """Takes values from one iteration of a thread to its next.

    They are written at `write_stage` of step `writer`, and announced at `notice_stage`, which
    may be earlier. The next iteration enters step `reader` once they are announced, and finds
    them at `read_stage`. It can do so `recurrence` cycles after the last one did.

    With a `distance` above 1 there is one thread. Every token writes, and reads what was written
    that many tokens before it. So it does with `presets`, which the edge holds after the reset and
    which a thread's last iteration writes for the next thread's first.
    """

    sent: tuple[Value, ...]
    received: tuple[Var, ...]
    reader: int
    read_stage: int
    writer: int
    write_stage: int
    notice_stage: int
    distance: int = 1
    presets: tuple[Const, ...] = ()
    recurrence: int = 0

    @property
    def takes_every_token(self) -> bool:
        return self.distance > 1 or bool(self.presets)

    @property
    def width(self) -> int:
        return sum(value.type.width for value in self.received)


@dataclass(eq=False)
class Unit:
    """Something of varying latency: as this class, an access, a call, a barrier or a vote.

    `latency` is what loops plan for. It takes `capacity` tokens to keep the unit busy, and it may
    keep `holds` of them until later ones arrive. `answers` is a FIFO after the unit, there if
    others in its step need more tokens than it takes.
    """

    op: Op
    request: Channel
    latency: int
    capacity: int
    holds: int = 0
    answers: Channel | None = None

    @property
    def ops(self) -> tuple[Op, ...]:
        """The kernel's operations that it carries out."""
        return (self.op,)


@dataclass(eq=False, kw_only=True)
class SharedPort(Unit):
    """Loads, or stores, that take turns on one port. `op` is the form of each one's words.

    The cluster before it writes a word for each of `requests`, in its last stages. The one after
    it takes a token when all answers are there, and reads one in each of its first stages.
    """

    accesses: tuple[Op, ...]
    requests: tuple[Op, ...]
    responses: tuple[Op, ...]

    @property
    def ops(self) -> tuple[Op, ...]:
        return self.accesses


@dataclass(eq=False)
class Step:
    cluster: Cluster
    units: tuple[Unit, ...]


@dataclass(eq=False)
class Region:
    """`entry` are the values that tokens come with. The last step has no units."""

    entry: tuple[Var, ...]
    steps: tuple[Step, ...]
    bypasses: tuple[Bypass, ...]

    def cycles(self, start: int, stop: int) -> int:
        """From entering the cluster of step `start` to entering that of step `stop`."""
        return sum(
            step.cluster.latency + 1 + max((unit.latency for unit in step.units), default=0)
            for step in self.steps[start:stop]
        )

    @property
    def latency(self) -> int:
        return self.cycles(0, len(self.steps))

    @property
    def interval(self) -> int:
        return max(step.cluster.interval for step in self.steps)

    def units(self) -> Iterator[Unit]:
        """The units of this region and of all within it."""
        for unit in (unit for step in self.steps for unit in step.units):
            yield unit
            if isinstance(unit, LoopUnit):
                yield from unit.body.units()


@dataclass(eq=False, kw_only=True)
class LoopUnit(Unit):
    """A header that sends the iterations of up to `threads` threads down `body` in turn.

    The body's entry values are `first`, then `arrivals` (the request's values, which mean
    something only in a first iteration), then `slot` if there is one. A thread whose `again` is
    false sends `exit` to a FIFO or, if threads can overtake, to its slot among `slots`.
    With `whole_groups`, the header never mixes the tokens of two work-groups. `asked` is the
    interval that the user wants. In a `lone` loop, one thread at a time is expected.
    """

    op: Loop
    body: Region
    first: Var
    arrivals: tuple[Var, ...]
    slot: Var | None
    exit: Channel
    exit_slot: Var | None
    back_edges: tuple[BackEdge, ...]
    threads: int
    slots: int
    whole_groups: bool
    asked: int | None
    lone: bool

    @property
    def recurrence(self) -> int:
        return max(edge.recurrence for edge in self.back_edges)


@dataclass
class MemoryPlan:
    """The units and RAMs, and for each access where it goes: a unit's number or an array, and
    the number of its port there. Each compute unit has its own RAMs and units, except that the
    units whose numbers are in `shared` serve them all. If it is `serial`, each unit and each RAM
    makes one access at a time."""

    units: list[MemoryUnit] = field(default_factory=list)
    rams: dict[Buffer, Ram] = field(default_factory=dict)
    ports: dict[Op, tuple[int | Buffer, int]] = field(default_factory=dict)
    shared: set[int] = field(default_factory=set)
    serial: bool = False

    def drop_unused_units(self) -> None:
        used = sorted({home for home, _ in self.ports.values() if isinstance(home, int)})
        numbers: dict[int | Buffer, int] = {old: new for new, old in enumerate(used)}
        self.units = [self.units[old] for old in used]
        self.shared = {numbers[old] for old in self.shared}
        self.ports = {op: (numbers.get(home, home), at) for op, (home, at) in self.ports.items()}


@dataclass(eq=False)
class Instruments:
    """What a design can tell its user.

    `faults` are barriers, traps, and loops that a watchdog times, in the order of their codes.
    `sites` has the operations at each place, the kernel's own first. `extents` are the arguments
    whose size is checked. With `profile`, `caches` has the site that counts for each memory unit
    that reads.
    """

    faults: dict[Op, FaultSite]
    sites: dict[Site, list[Op]]
    prints: tuple[Op, ...]
    extents: tuple[int, ...]
    profile: bool
    caches: dict[int, int]


@dataclass(eq=False)
class Design:
    """All of a kernel's hardware. `static` is computed once, in `settle` cycles, before any
    token starts. With `strips`, work-items that need no groups go down narrow strips of the range
    instead of along whole rows. `region` is built once for each of `compute_units`. `ends` has
    the transfers on each end of a pipe."""

    kernel: Kernel
    target: Target
    static: tuple[Op, ...]
    settle: int
    region: Region
    memory: MemoryPlan
    copies: Copies
    instruments: Instruments
    strips: bool
    compute_units: int = 1
    ends: dict[PipeEnd, list[Op]] = field(default_factory=dict)

    @property
    def unseen_cycles(self) -> int:
        """How long a token may be on its way without starting an iteration."""
        loops = (unit for unit in self.region.units() if isinstance(unit, LoopUnit))
        return self.region.latency + sum(loop.body.latency for loop in loops)


@dataclass(frozen=True, eq=False)
class Network:
    """A design, with what users and drivers are told about it."""

    design: Design
    manifest: Manifest
    warnings: tuple[Diagnostic, ...]

    @property
    def latency(self) -> int:
        """Cycles from a work-item's start to its end, if every loop makes one iteration."""
        return self.design.region.latency
