"""A scheduled cluster as one pipeline, with a valid bit for each stage and one enable."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Any

from amaranth.hdl import Cat, Const, Elaboratable, Module, Signal
from amaranth.hdl import Value as Bits
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from clweave.hdl.fifo import Fifo, Words
from clweave.hdl.library import Library
from clweave.hdl.network.expressions import compute, source_signal
from clweave.hdl.network.statics import Statics
from clweave.hls.ir.nodes import Op, Value, Var
from clweave.hls.ir.operations import PURE
from clweave.hls.network.costs import LONG_DELAY, cost
from clweave.hls.network.model import Cluster


class Pipeline(Elaboratable):
    """Those around it say what it reads, writes and waits for, before it is elaborated.

    1. `enable` is a register, high if every output had room in the cycle before.
    2. `start` takes a token in an enabled cycle in which every input is valid. Otherwise a bubble
       enters.
    3. A token leaves for all outputs at once, `cluster.latency` enabled cycles later.
    """

    def __init__(self, cluster: Cluster, statics: Statics, library: Library) -> None:
        self.cluster = cluster
        self.enable, self.start = Signal(), Signal()
        self._statics, self._library = statics, library
        self._m = Module()
        self._valid = Signal(cluster.latency, name="valid")
        self._waits: list[Bits] = []
        self._rooms: list[Bits] = []
        self._definers = {result: op for op in cluster.ops for result in op.results}
        self._taps: dict[Var, dict[int, Signal]] = defaultdict(dict)

    def at(self, value: Value, stage: int) -> Bits:
        """`value` for the token that is in `stage`."""
        if value.type.width == 0:
            return Const(0, 0)
        if value in self._statics:
            return self._statics[value]
        assert isinstance(value, Var)
        if stage not in self._taps[value]:
            op = self._definers.get(value)
            location = op.location if op and stage == self._ready(op) else None
            self._taps[value][stage] = source_signal(value, f"s{stage}", location)
        return self._taps[value][stage]

    def together(self, values: Sequence[Value], stage: int) -> Bits:
        return Cat(self.at(value, stage) for value in values)

    def passes(self, stage: int) -> Bits:
        """Whether a token moves on from `stage` at the end of this cycle."""
        return self.enable & self._valid[stage - 1] if stage else self.start

    def give(self, values: Sequence[Var], stage: int, bits: Bits) -> None:
        """Drive inputs, or the results of `receive`."""
        if with_bits := [value for value in values if value.type.width]:
            self._m.d.comb += self.together(with_bits, stage).eq(bits)

    def wait_for(self, condition: Bits) -> None:
        self._waits.append(condition)

    def read(self, source: Any, values: Sequence[Var]) -> None:
        """Take `values` from a stream for each token."""
        self.wait_for(source.valid)
        self.give(values, 0, source.payload)
        self._m.d.comb += source.ready.eq(self.start)

    def write(self, fifo: Fifo, values: Sequence[Var], condition: Bits | int = 1) -> None:
        """Send `values` for each token for which `condition` holds at the last stage."""
        last = self.cluster.latency
        self._rooms.append(fifo.room)
        self._m.d.comb += [
            fifo.force.eq(self.passes(last) & condition),
            fifo.input.payload.eq(self.together(values, last)),
        ]

    def elaborate(self, platform: Any) -> Module:
        m = self._m
        m.d.sync += self.enable.eq(Cat(self._rooms).all())
        m.d.comb += self.start.eq(self.enable & Cat(self._waits).all())
        for op in self.cluster.ops:
            if op.opcode in PURE and op.result.type.width:
                args = [self.at(arg, self.cluster.stages[op]) for arg in op.args]
                result = compute(m, self._library, op, args, self.enable)
                m.d.comb += self.at(op.result, self._ready(op)).eq(result)
        registers = [self._valid.eq(Cat(self.start, self._valid))]
        for value, taps in self._taps.items():
            for first, last in itertools.pairwise(sorted(taps)):
                if last - first >= LONG_DELAY:
                    self._delay(taps[first], taps[last], last - first)
                else:
                    chain = [self.at(value, stage) for stage in range(first, last + 1)]
                    registers += (after.eq(before) for before, after in itertools.pairwise(chain))
        with m.If(self.enable):
            m.d.sync += registers
        return m

    def _ready(self, op: Op) -> int:
        return self.cluster.stages[op] + cost(op).latency

    def _delay(self, source: Signal, sink: Signal, cycles: int) -> None:
        shape = (len(source), cycles)
        line = self._library.instantiate("delay", shape, partial(Delay, *shape))
        self._m.submodules += line
        self._m.d.comb += [line.en.eq(self.enable), line.a.eq(source), sink.eq(line.y)]


class Delay(wiring.Component):
    """`y` is what `a` was `cycles` enabled cycles ago, kept in RAM. `cycles` is at least 3."""

    def __init__(self, width: int, cycles: int) -> None:
        self._width, self._distance = width, cycles - 2
        super().__init__({"en": In(1), "a": In(width), "y": Out(width)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        bits = ceil_log2(self._distance + 1)
        head, tail = Signal(bits), Signal(bits, init=self._distance)
        with m.If(self.en):
            m.d.sync += [head.eq(head + 1), tail.eq(tail + 1)]
        words = Words(m, self._width, 1 << bits)
        words.write(tail, self.a, self.en)
        m.d.comb += self.y.eq(words.read_registered(head, self.en))
        return m
