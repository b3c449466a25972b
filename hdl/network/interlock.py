"""Holds a load back only while an earlier iteration's store to its address is unfinished."""

from __future__ import annotations

from functools import partial
from types import SimpleNamespace
from typing import Any

from amaranth.hdl import Cat, Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from clweave.hdl.library import Library
from clweave.hdl.memory.links import port_signature
from clweave.hls.ir.nodes import Op
from clweave.hls.network.interlocks import KEY_BITS, interlock_depth, key_shift
from clweave.hls.network.ports import Port
from clweave.hls.target import ADDRESS_BITS


class Interlock(wiring.Component):
    """Passes tokens on in order, in two cycles. Each later comes to each of `count` stores.

    A token brings the key that it `reads`, and the key that it `writes` at each store; `stored`
    says that the oldest has finished there. It waits for the last earlier token that writes what
    it reads, or else for the one `depth` before it.
    """

    def __init__(self, width: int, count: int, depth: int) -> None:
        self._depth = depth
        super().__init__(
            {
                "input": In(stream.Signature(width)),
                "enable": In(1),
                "reads": In(KEY_BITS).array(count),
                "writes": In(KEY_BITS).array(count),
                "stored": In(count),
                "output": Out(stream.Signature(width)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m, depth = Module(), self._depth
        compared, held, blocked = Signal(), Signal(), Signal()
        moves, enters = Signal(), Signal()
        first, second = (Signal.like(self.input.payload, reset_less=True) for _ in range(2))
        m.d.comb += [
            self.output.valid.eq(held & ~blocked),
            self.output.payload.eq(second),
            moves.eq(~held | ~blocked & self.output.ready),
            self.input.ready.eq(moves),
            enters.eq(moves & compared),
        ]
        coming, waiting = [], []
        for read, write, stored in zip(self.reads, self.writes, self.stored, strict=True):
            # Bit n stands for the token n + 1 before.
            history = [Signal(KEY_BITS, name="written") for _ in range(depth - 1)]
            meets, met = Signal(depth, reset_less=True), Signal(depth, reset_less=True)
            with m.If(moves):
                same = (self.enable & (key == read) for key in history)
                m.d.sync += [meets.eq(Cat(same, 1)), met.eq(meets)]
                with m.If(self.input.valid):
                    m.d.sync += Cat(history).eq(Cat(write, history))
            unfinished, finished = Signal(depth + 1), Signal()
            m.d.sync += finished.eq(stored)
            with m.If(enters != finished):
                m.d.sync += unfinished.eq(unfinished[1:])
                with m.If(enters):
                    m.d.sync += unfinished.eq(Cat(1, unfinished))
            coming.append(meets & unfinished[:-1])
            waiting.append(met & unfinished[1:])
        m.d.sync += blocked.eq(Cat(waiting).any())
        with m.If(moves):
            m.d.sync += [compared.eq(self.input.valid), held.eq(compared)]
            m.d.sync += [first.eq(self.input.payload), second.eq(first)]
            m.d.sync += blocked.eq(Cat(coming).any())
        return m


def interlock_ports(m: Module, ports: dict[Op, Any], library: Library) -> dict[Op, Any]:
    """`ports`, with an interlock before each load that has the addresses of stores as its data."""
    stores = {op.attr.watch[0]: op for op in ports if op.opcode == "store" and op.attr.watch}
    guarded = dict(ports)
    for load in (op for op in ports if op.opcode == "load" and op.attr.watch):
        port, watched = ports[load], [stores[number] for number in load.attr.watch]
        shape = (len(port.request.payload.as_value()), len(watched), interlock_depth(load))
        lock = library.instantiate("interlock", shape, partial(Interlock, *shape))
        m.submodules += lock
        like = Port("store", len(watched) * ADDRESS_BITS // 8, 1)
        request = port_signature(like).members["request"].signature.create()
        guarded[load] = SimpleNamespace(request=request, response=port.response)
        fields = request.payload
        m.d.comb += [
            lock.input.valid.eq(request.valid),
            request.ready.eq(lock.input.ready),
            lock.input.payload.eq(Cat(fields.enable, fields.address)),
            lock.enable.eq(fields.enable),
            port.request.valid.eq(lock.output.valid),
            lock.output.ready.eq(port.request.ready),
            port.request.payload.eq(lock.output.payload),
        ]
        for index, store in enumerate(watched):
            low = key_shift(load, store)
            response = ports[store].response
            m.d.comb += [
                lock.reads[index].eq(fields.address[low:]),
                lock.writes[index].eq(fields.data.word_select(index, ADDRESS_BITS)[low:]),
                lock.stored[index].eq(response.valid & response.ready),
            ]
    return guarded
