"""Lays out the kernel and each loop's body as steps, before anything is scheduled."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from clweave.hls.analysis.polling import may_wait
from clweave.hls.analysis.uniformity import (
    dependents,
    is_single_work_item,
    unstable_reads,
)
from clweave.hls.ir.nodes import (
    FALSE,
    TRUE,
    UNORDERED,
    Const,
    Kernel,
    Loop,
    Op,
    Value,
    Var,
    holds_barrier,
    walk,
)
from clweave.hls.ir.operations import ACCESSES, SOURCES
from clweave.hls.ir.types import BOOL, ORDER, Int
from clweave.hls.network.costs import Register
from clweave.hls.network.delays import find_delays
from clweave.hls.network.packs import Pack
from clweave.hls.network.queues import power_of_two
from clweave.hls.network.steps import Partition, Values, find_turns, partition
from clweave.hls.options import BuildOptions
from clweave.hls.pipework import transfers

# Enough that a few long-running threads do not hold up the short ones behind them.
_REORDER_SLOTS = 256


@dataclass
class Threading:
    """Makes each value that a thread keeps between iterations a `receive`, a choice between that
    and the first value, and a `send`. A loop that is `alone` has one thread, and makes no choice
    if the first value is a constant."""

    loop: Loop
    values: Values
    alone: bool
    first: Var = field(default_factory=lambda: Var(BOOL, "first"))
    arrivals: dict[Value, Var] = field(default_factory=dict)
    heads: list[Op] = field(default_factory=list)
    sends: dict[Op, Op] = field(default_factory=dict)
    slots: int = 0
    slot: Var | None = None
    exit_slot: Var | None = None

    def keep_all(self, delays: Iterable[list[Var]]) -> None:
        loop = self.loop
        self.arrivals = {v: Var(v.type, v.name) for v in self.values.request(loop)}
        # This back edge only tells the header that a thread wants another iteration.
        self._pass_on(UNORDERED, Var(ORDER))
        inits = {
            var: self.arrivals.get(init, init if var.type.width else UNORDERED)
            for var, init in zip(loop.carried, loop.inits, strict=True)
        }
        nexts = dict(zip(loop.carried, loop.nexts, strict=True))
        chains = {chain[0]: chain for chain in delays}
        for var in loop.carried:
            if chain := chains.get(var):
                self._delay(var, [inits[each] for each in chain], nexts[chain[-1]])
            else:
                self._keep(var, inits[var], nexts[var])
        for var in with_bits(self.values.roots(loop.captures)):
            self._keep(var, self.arrivals[var], var)

    def keep_slot(self, slots: int) -> None:
        # The top bit tells one round of the slots from the next.
        slot, kept = (Var(Int(slots.bit_length()), "slot") for _ in range(2))
        self._keep(kept, slot, kept)
        self.slots, self.slot, self.exit_slot = slots, slot, kept

    def _keep(self, var: Var, init: Value, following: Value) -> None:
        if self.values.varying([following]):
            if self.alone and isinstance(init, Const) and var.type.width:
                self._pass_on(following, var, Register(init))
                return
            following = self._pass_on(following, Var(var.type, var.name))
        choice = Op("select", (self.first, init, following), (var,), location=self.loop.location)
        self.heads.append(choice)

    def _delay(self, var: Var, inits: list[Value], source: Value) -> None:
        """`var` is each of `inits` in turn, and then what `source` was that many iterations ago."""
        young: Value = FALSE
        early = inits[-1]
        for init in reversed(inits):
            self._keep(flag := Var(BOOL, "young"), TRUE, young)
            young = flag
            if init != early or self.values.varying([init]):
                self._keep(held := Var(var.type, var.name), init, early)
                early = held
        received = self._pass_on(source, Var(var.type, var.name), len(inits))
        choice = Op("select", (young, early, received), (var,), location=self.loop.location)
        self.heads.append(choice)

    def _pass_on(self, value: Value, received: Var, kind: Register | int | None = None) -> Var:
        """`kind` may be a distance."""
        place = self.loop.location
        kind = kind or (Register() if self.alone else None)
        receive = Op("receive", (), (received,), kind, place)
        self.sends[Op("send", (self.loop.again, value), (), location=place)] = receive
        self.heads.append(receive)
        return received


@dataclass(eq=False)
class Layout:
    """A region. `asked` is the interval that the user wants of it. `threading` is there for a
    loop's body, and `lone` says that no other thread is expected to be there with one."""

    entry: list[Var]
    exits: list[Value]
    parts: Partition
    asked: int | None
    threading: Threading | None = None
    lone: bool = False
    loops: dict[Op, Layout] = field(default_factory=dict)

    @property
    def sends(self) -> dict[Op, Op]:
        return self.threading.sends if self.threading else {}

    @property
    def accesses(self) -> list[Op]:
        return [op for ops in self.parts.units for op in ops if op.opcode in ACCESSES]

    @property
    def turns(self) -> list[Pack]:
        return find_turns(self.accesses)

    @property
    def interval(self) -> int:
        """The least that it may have."""
        return max([self.asked or 1, *map(len, self.turns)])

    @property
    def sets_pace(self) -> bool:
        """Whether `asked` is meant for this very region, and not for the loops within it."""
        return not self.loops or bool(self.threading and self.threading.loop.attr.ii)

    @property
    def waits_for_units(self) -> bool:
        """Whether a recurrence passes through an access, a barrier or an inner loop."""
        steps = self.parts.step_of
        return any(steps[send] != steps[receive] for send, receive in self.sends.items())

    def recurrences(self, step: int) -> list[tuple[Op, Op]]:
        """The `receive` and `send` of each back edge that lies within one step's cluster."""
        steps = self.parts.step_of
        return [(r, s) for s, r in self.sends.items() if steps[s] == steps[r] == step]

    def all(self) -> Iterator[Layout]:
        yield self
        for inner in self.loops.values():
            yield from inner.all()


def with_bits(values: Iterable[Var]) -> list[Var]:
    return [value for value in dict.fromkeys(values) if value.type.width]


class Planner:
    """`most_items` is the most work-items that are worth having in a loop with barriers."""

    def __init__(
        self, kernel: Kernel, values: Values, options: BuildOptions, most_items: int
    ) -> None:
        self._kernel, self._values, self._most_items = kernel, values, most_items
        self._asked, self._lean = options.ii, options.target.lean
        self._unstable = unstable_reads(kernel, options.may_alias)

    def lay_out(self) -> Layout:
        body = [op for op in self._kernel.body if not self._values.static.intersection(op.results)]
        entry = [op.result for op in body if op.opcode in SOURCES]
        ops = [op for op in body if op.opcode not in SOURCES]
        layout = self._region(entry, ops, [], self._interval(ops), None)
        return self._add_loops(layout, ops, is_single_work_item(self._kernel))

    def _interval(self, body: Sequence[Op]) -> int | None:
        """A region is never slower than a loop within it."""
        inner = [op.attr.ii for op in walk(body) if isinstance(op, Loop) and op.attr.ii]
        return self._asked and min([self._asked, *inner])

    def _region(
        self,
        entry: list[Var],
        ops: list[Op],
        exits: list[Value],
        asked: int | None,
        threading: Threading | None,
    ) -> Layout:
        sends = threading.sends if threading else {}
        parts = partition(ops, exits, sends, self._values, thorough=(asked or 1) > 1)
        return Layout(entry, exits, parts, asked, threading)

    def _add_loops(self, layout: Layout, body: Sequence[Op], lone: bool) -> Layout:
        layout.loops = {op: self._loop(op, lone) for op in body if isinstance(op, Loop)}
        return layout

    def _loop(self, loop: Loop, lone: bool) -> Layout:
        whole_groups = holds_barrier(loop)
        outermost = loop in self._kernel.body
        # Packets would be mixed up if threads took turns.
        in_order = self._lean or bool(transfers(loop.body))
        alone = not whole_groups and (in_order or (lone and outermost) or may_wait(loop))
        threading = Threading(loop, self._values, alone)
        threading.keep_all(find_delays(loop) if alone and not self._lean else ())
        # A lean design has one work-group in flight, whose threads leave such a loop together.
        if not alone and not (self._lean and outermost) and self._can_overtake(loop):
            threading.keep_slot(power_of_two(self._most_items if whole_groups else _REORDER_SLOTS))

        entry = [threading.first, *threading.arrivals.values(), *filter(None, [threading.slot])]
        exits = [loop.again, *loop.exits, *filter(None, [threading.exit_slot])]
        decide = Op("decide", (loop.again,), (), location=loop.location)
        ops = [*threading.heads, *loop.body, decide, *threading.sends]
        asked = loop.attr.ii or self._interval(loop.body)
        layout = self._region(entry, ops, exits, asked, threading)
        layout.lone = lone or (in_order and alone)
        return self._add_loops(layout, loop.body, lone and layout.waits_for_units)

    def _can_overtake(self, loop: Loop) -> bool:
        """Whether two threads may make different numbers of iterations."""
        given = with_bits(self._values.varying([*loop.inits, *loop.captures]))
        votes = (op.result for op in walk(loop.body) if op.opcode == "vote")
        return loop.again in dependents([loop], [*given, *votes, *self._unstable])
