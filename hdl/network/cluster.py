"""A scheduled cluster as one pipeline, with valid bits and one enable."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Any

from amaranth.hdl import Cat, Const, Elaboratable, Module, Mux, Signal
from amaranth.hdl import Value as Bits
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from clweave.hdl.fifo import Fifo, Words
from clweave.hdl.library import Library
from clweave.hdl.network.expressions import compute, source_signal
from clweave.hdl.network.phases import Phases
from clweave.hdl.network.statics import Statics
from clweave.hls.ir.nodes import Op, Value, Var
from clweave.hls.ir.operations import PURE
from clweave.hls.network.costs import LONG_DELAY
from clweave.hls.network.model import Cluster, Operator
from clweave.hls.network.routes import Output, Routes, Source, Tap


class Pipeline(Elaboratable):
    """Those around it say what it reads, writes and waits for, before it is elaborated.

    1. `enable` is a register, high if every output had room in the cycle before.
    2. `start` takes a token in an enabled cycle of phase 0 in which every input is valid.
       Otherwise a bubble enters. Inputs with a forecast are asked a cycle ahead: they may lie
       all over the chip, and a cycle is too short for the way there and back.
    3. A token leaves for all outputs at once, `cluster.latency` enabled cycles later.
    """

    def __init__(self, cluster: Cluster, statics: Statics, library: Library) -> None:
        self.cluster = cluster
        self.enable, self.start = Signal(), Signal()
        self._statics, self._library = statics, library
        self._m = Module()
        self._routes = Routes(cluster)
        self._phases = Phases(self._m, cluster, self.enable, self.start)
        self._waits: list[Bits] = []
        self._forecasts: list[Any] = []
        self._rooms: list[Bits] = []
        self._definers: dict[Value, Op] = {v: op for op in cluster.ops for v in op.results}
        self._taps: dict[Value | Output, dict[int, Signal]] = defaultdict(dict)

    def at(self, value: Value, stage: int) -> Bits:
        """`value` for the token that is in `stage`."""
        return self._tap(self._routes.tap(value, stage)) if value.type.width else Const(0, 0)

    def together(self, values: Sequence[Value], stage: int) -> Bits:
        return Cat(self.at(value, stage) for value in values)

    def passes(self, stage: int) -> Bits:
        """Whether a token moves on from `stage` at the end of this cycle."""
        return self._phases.passes([stage])

    def give(self, values: Sequence[Var], stage: int, bits: Bits) -> None:
        """Drive inputs, or the results of `receive`."""
        if with_bits := [value for value in values if value.type.width]:
            self._m.d.comb += self.together(with_bits, stage).eq(bits)

    def wait_for(self, condition: Bits) -> None:
        self._waits.append(condition)

    def read(self, source: Any, values: Sequence[Var], forecast: Any = None) -> None:
        """Take `values` from a stream for each token."""
        if forecast is None:
            self.wait_for(source.valid)
        else:
            self._forecasts.append(forecast)
        self.give(values, 0, source.payload)
        self._m.d.comb += source.ready.eq(self.start)

    def write(self, fifo: Fifo, values: Sequence[Var], condition: Bits | int = 1) -> None:
        """Send `values` for each token for which `condition` holds at the last stage."""
        last = self.cluster.latency
        self._force(fifo, self.together(values, last), self.passes(last) & condition)

    def read_words(self, gather: Any, responses: Sequence[Op]) -> None:
        """Take a word from a `Gather` for each of `responses`."""
        self.read(gather.tokens, ())
        if responses:
            outputs = (self._routes.outputs[value] for value in responses[0].results)
            reading = self._phases.passes(self.cluster.stages[op] for op in responses)
            word = Cat(self._tap(Tap(output, 0)) for output in outputs)
            self._m.d.comb += [word.eq(gather.word), gather.read.eq(reading)]

    def write_words(self, fifo: Fifo, requests: Sequence[Op]) -> None:
        """Send a word with the operands of each of `requests`."""
        operator = self._routes.operators[requests[0]]
        writing = self._phases.passes(self.cluster.stages[op] + operator.latency for op in requests)
        self._force(fifo, Cat(self._operands(operator)), writing)

    def _force(self, fifo: Fifo, word: Bits, writing: Bits) -> None:
        self._rooms.append(fifo.room)
        self._m.d.comb += [fifo.force.eq(writing), fifo.input.payload.eq(word)]

    def elaborate(self, platform: Any) -> Module:
        m, routes = self._m, self._routes
        m.d.sync += self.enable.eq(Cat(self._rooms).all())
        m.d.comb += self.start.eq(self._planned() & Cat(self._waits).all())
        for op in self.cluster.ops:
            if op.opcode in PURE and op.result.type.width and op not in routes.operators:
                args = [self.at(arg, self.cluster.stages[op]) for arg in op.args]
                result = compute(m, self._library, op, args, self.enable)
                m.d.comb += self._tap(Tap(op.result, 0)).eq(result)
        for operator in self.cluster.operators:
            if operator.prototype.opcode in PURE:
                args = self._operands(operator)
                result = compute(m, self._library, operator.prototype, args, self.enable)
                m.d.comb += self._tap(Tap(Output(operator, 0), 0)).eq(result)
        for value, output in routes.outputs.items():
            if value in self._taps:
                m.d.comb += self._tap(Tap(value, 0)).eq(self._tap(Tap(output, 0)))
        self._registers()
        return m

    def _planned(self) -> Bits:
        """Whether this is an enabled cycle of phase 0 in which the forecast inputs are valid."""
        if not self._forecasts:
            return self._phases.tick(0)
        planned = Signal()
        kept = Cat(forecast.kept for forecast in self._forecasts).all()
        taken = Cat(forecast.taken for forecast in self._forecasts).all()
        self._m.d.sync += planned.eq(Cat(self._rooms).all() & Mux(self.start, taken, kept))
        return planned & self._phases.among([0])

    def _tap(self, tap: Tap) -> Bits:
        origin, position = tap
        if not isinstance(origin, Output) and origin in self._statics:
            return self._statics[origin]
        if position not in self._taps[origin]:
            op: Op | None
            if isinstance(origin, Output):
                op = origin.operator.ops[0]
                var, suffix = Var(origin.type, op.opcode), f"shared{position}"
            else:
                assert isinstance(origin, Var)
                op, var = self._definers.get(origin), origin
                age = position and (position - 1) * self.cluster.interval + 1
                suffix = f"s{self._routes.births[origin] + age}"
            location = op.location if op and not position else None
            self._taps[origin][position] = source_signal(var, suffix, location)
        return self._taps[origin][position]

    def _operands(self, operator: Operator) -> list[Bits]:
        """What an operator's hardware gets. A subtraction flips a sign on its way to an adder."""
        args = [self._operand(operator, n) for n in range(len(operator.prototype.args))]
        subtractions = [
            op for op in operator.ops if op.opcode != operator.prototype.opcode == "fadd"
        ]
        if subtractions:
            stages = (self.cluster.stages[op] + operator.switched for op in subtractions)
            args[1] = Cat(args[1][:-1], args[1][-1] ^ self._phases.among(stages))
        return args

    def _operand(self, operator: Operator, position: int) -> Bits:
        sources = self._routes.sources(operator, position)
        width = operator.prototype.args[position].type.width
        choices = [self._extended(source, width) for source in sources]
        if len(choices) > 1:
            pairs = zip(choices, sources.values(), strict=True)
            choices = [Mux(self._phases.among(stages), bits, 0) for bits, stages in pairs]
        elif not operator.switched or next(iter(sources)).tap.origin not in self._taps:
            return choices[0]
        while len(choices) > 1:
            choices = [*choices[2:], choices[0] | choices[1]]
        chosen = Signal(width, name=f"{operator.prototype.opcode}_in{position}", reset_less=True)
        with self._m.If(self.enable):
            self._m.d.sync += chosen.eq(choices[0])
        return chosen

    def _extended(self, source: Source, width: int) -> Bits:
        bits = self._tap(source.tap)
        if len(bits) == source.width == width:
            return bits
        fill = bits[source.width - 1] if source.signed else Const(0)
        return Cat(bits[: source.width], fill.replicate(width - source.width))

    def _registers(self) -> None:
        """Fill in each chain and line between the taps that are used."""
        moves: dict[int | None, list[Any]] = defaultdict(list)
        for origin, taps in self._taps.items():
            phase = None
            if self.cluster.interval > 1 and not isinstance(origin, Output):
                phase = self._routes.births[origin] % self.cluster.interval
            for first, last in itertools.pairwise(sorted({0, *taps})):
                if last - first >= LONG_DELAY:
                    source = self._tap(Tap(origin, first))
                    self._delay(source, taps[last], last - first, self._tick(phase))
                else:
                    chain = [self._tap(Tap(origin, n)) for n in range(first, last + 1)]
                    moves[phase] += (new.eq(old) for old, new in itertools.pairwise(chain))
        for phase, statements in moves.items():
            with self._m.If(self._tick(phase)):
                self._m.d.sync += statements

    def _tick(self, phase: int | None) -> Bits:
        return self.enable if phase is None else self._phases.tick(phase)

    def _delay(self, source: Bits, sink: Signal, steps: int, tick: Bits) -> None:
        shape = (len(source), steps)
        line = self._library.instantiate("delay", shape, partial(Delay, *shape))
        self._m.submodules += line
        self._m.d.comb += [line.en.eq(tick), line.a.eq(source), sink.eq(line.y)]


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
