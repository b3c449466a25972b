"""A controller for single data rate SDRAM."""

from __future__ import annotations

import math
from functools import reduce
from operator import xor
from typing import Any

from amaranth.hdl import Array, Cat, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from clweave.boards.memories import Sdram
from clweave.boards.shell.interconnect import BeatPort
from clweave.hdl.memory.logic import delayed

CAS_LATENCY = 3

# RAS, CAS and WE from the lowest bit, each 1 if it is asserted.
_NOP, _ACTIVATE, _READ, _REFRESH, _PRECHARGE, _WRITE, _LOAD_MODE = 0, 1, 2, 3, 5, 6, 7
_ALL_BANKS = 1 << 10
_POWER_UP_NS = 200_000
_FIRST_REFRESHES = 8
_MODE_CYCLES = 2
# The command register, the pin's output register, and its input register.
_PIN_CYCLES = 3


class _Guard:
    """Forbids something for a time. A row of ones keeps the longest of several delays for free."""

    def __init__(self, m: Module, name: str, longest: int) -> None:
        self._m, self._ones = m, Signal(longest, name=name)
        self.clear = ~self._ones[0]
        m.d.sync += self._ones.eq(self._ones >> 1)

    def hold(self, cycles: int) -> None:
        """`clear` is next high that many cycles from now."""
        assert cycles <= len(self._ones)
        self._m.d.sync += self._ones.eq(self._ones >> 1 | (1 << cycles - 1) - 1)


class SdramController(wiring.Component):
    """Makes one burst of each beat, and takes a beat at most every third cycle.

    Rows stay open until another is needed or a refresh is due. The row for the next beat is
    opened while the last one's data moves. The bank is a hash of the address above the column,
    so that streams a power of two apart seldom share one.

    The outputs and `read_data` each pass one register at the pins.
    """

    def __init__(self, port: BeatPort, chip: Sdram, clock_mhz: float) -> None:
        self._port, self._chip, self._mhz = port, chip, clock_mhz
        self._burst = port.width // chip.data_bits
        super().__init__(
            {
                "port": In(port),
                "command": Out(3),
                "bank": Out(range(chip.banks)),
                "address": Out(range(chip.rows)),
                "mask": Out(chip.data_bits // 8),
                "write_data": Out(chip.data_bits),
                "driving": Out(1),
                "read_data": In(chip.data_bits),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        chip, burst, requests = self._chip, self._burst, self.port.requests
        beat, waiting = Signal(self._port.request, reset_less=True), Signal()
        bank = Signal.like(self.bank, reset_less=True)
        within_row = exact_log2(chip.columns // burst)
        column, row = beat.address[:within_row] * burst, beat.address[within_row + len(bank) :]
        m.d.comb += requests.ready.eq(~waiting)
        with m.If(~waiting):
            above = requests.payload.address[within_row:]
            digits = (above[low : low + len(bank)] for low in range(0, len(above), len(bank)))
            m.d.sync += [waiting.eq(requests.valid), beat.eq(requests.payload)]
            m.d.sync += bank.eq(reduce(xor, digits))

        # What is known of the beat's bank is a cycle old, so two cycles follow any change to it.
        opened = Signal(chip.banks)
        rows = Array(Signal.like(row, name=f"row{i}", reset_less=True) for i in range(chip.banks))
        known, hit, occupied = Signal(), Signal(), Signal()
        m.d.sync += [known.eq(waiting), occupied.eq(opened.bit_select(bank, 1))]
        m.d.sync += hit.eq((opened & Cat(each == row for each in rows)).bit_select(bank, 1))

        t_rp, t_rfc, t_ras = map(self._cycles, (chip.t_rp, chip.t_rfc, chip.t_ras))
        t_rcd = self._cycles(max(chip.t_rcd, chip.t_rrd))
        recovery, turnaround = burst - 1 + self._cycles(chip.t_wr), burst + CAS_LATENCY + 1
        pause = _Guard(m, "pause", max(t_rp, t_rcd, t_rfc))
        reads, writes = _Guard(m, "reads", burst), _Guard(m, "writes", turnaround)
        closing = [_Guard(m, f"closing{i}", max(t_ras, recovery)) for i in range(chip.banks)]
        closable = Cat(guard.clear for guard in closing)

        def keep_open(cycles: int) -> None:
            for index, guard in enumerate(closing):
                with m.If(bank == index):
                    guard.hold(cycles)

        def issue(command: int, address: Value | int = 0) -> None:
            m.d.sync += [self.command.eq(command), self.address.eq(address)]

        configured, all_closed, reading, writing = Signal(), Signal(), Signal(), Signal()
        refresh_due, warm = self._keep_time(m)
        m.d.sync += [self.command.eq(_NOP), self.bank.eq(bank)]
        with m.If(~pause.clear):
            pass
        with m.Elif(all_closed):
            issue(_REFRESH)
            pause.hold(t_rfc)
            m.d.sync += [refresh_due.eq(0), all_closed.eq(0)]
        with m.Elif(refresh_due):
            with m.If(closable.all()):
                issue(_PRECHARGE, _ALL_BANKS)
                pause.hold(t_rp)
                m.d.sync += [opened.eq(0), all_closed.eq(1)]
        with m.Elif(~configured):
            with m.If(warm):
                issue(_LOAD_MODE, CAS_LATENCY << 4 | exact_log2(burst))
                pause.hold(_MODE_CYCLES)
                m.d.sync += [self.bank.eq(0), configured.eq(1)]
        with m.Elif(known & hit):
            m.d.comb += [reading.eq(~beat.write & reads.clear)]
            m.d.comb += [writing.eq(beat.write & writes.clear)]
        with m.Elif(known & occupied):
            with m.If(closable.bit_select(bank, 1)):
                issue(_PRECHARGE)
                pause.hold(t_rp)
                m.d.sync += opened.bit_select(bank, 1).eq(0)
        with m.Elif(known):
            issue(_ACTIVATE, row)
            pause.hold(t_rcd)
            keep_open(t_ras)
            m.d.sync += [opened.bit_select(bank, 1).eq(1), rows[bank].eq(row)]

        for going, command, until_write, until_closing in (
            (reading, _READ, turnaround, burst),
            (writing, _WRITE, burst, recovery),
        ):
            with m.If(going):
                issue(command, column)
                reads.hold(burst)
                writes.hold(until_write)
                keep_open(until_closing)
                m.d.sync += [waiting.eq(0), known.eq(0)]
        self._send(m, beat, writing, writes.clear, configured)
        self._receive(m, beat, reading)
        return m

    def _cycles(self, nanoseconds: float) -> int:
        return max(2, math.ceil(nanoseconds * self._mhz / 1000))

    def _keep_time(self, m: Module) -> tuple[Signal, Value]:
        """A flag that is set when a refresh is due, and whether the first ones have been asked."""
        interval = math.floor(self._chip.t_refi * self._mhz / 1000)
        quiet = math.ceil(_POWER_UP_NS * self._mhz / 1000 / interval)
        timer, tick = Signal(range(interval)), Signal()
        age, refresh_due = Signal(range(quiet + _FIRST_REFRESHES + 1)), Signal()
        warm = Signal()
        m.d.sync += [timer.eq(timer + 1), tick.eq(timer == interval - 2)]
        with m.If(tick):
            m.d.sync += [timer.eq(0), refresh_due.eq(age >= quiet)]
            with m.If(~warm):
                m.d.sync += [age.eq(age + 1), warm.eq(age == quiet + _FIRST_REFRESHES - 1)]
        return refresh_due, warm

    def _send(self, m: Module, beat: Any, writing: Value, free: Value, configured: Value) -> None:
        words = Signal.like(beat.data, reset_less=True)
        masks, driving = Signal.like(beat.strobe), Signal(self._burst)
        m.d.sync += [
            words.eq(words >> len(self.write_data)),
            masks.eq(masks >> len(self.mask)),
            driving.eq(driving >> 1),
        ]
        # Loading whenever the last burst is out keeps the late decision from so many registers.
        with m.If(free):
            m.d.sync += words.eq(beat.data)
        with m.If(writing):
            m.d.sync += [masks.eq(~beat.strobe), driving.eq(-1)]
        m.d.comb += [
            self.write_data.eq(words),
            self.mask.eq(masks | (~configured).replicate(len(self.mask))),
            self.driving.eq(driving[0]),
        ]

    def _receive(self, m: Module, beat: Any, reading: Value) -> None:
        answers, words = self.port.answers, Signal.like(beat.data, reset_less=True)
        m.d.sync += words.eq(Cat(words[len(self.read_data) :], self.read_data))
        valid, tag = reading, beat.tag
        for stage in range(_PIN_CYCLES + CAS_LATENCY + self._burst):
            valid = delayed(m, valid, f"valid{stage}", reset=True)
            tag = delayed(m, tag, f"tag{stage}")
        m.d.comb += [answers.valid.eq(valid), answers.payload.tag.eq(tag)]
        m.d.comb += answers.payload.data.eq(words)
