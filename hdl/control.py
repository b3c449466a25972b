"""The control registers, and what a datapath looks like from outside."""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from clweave.hdl.memory.axi import Axi4
from clweave.hdl.register_port import Axi4Lite, RegisterPort
from clweave.hls.manifest import AXES, GEOMETRY, WORD_BYTES, Manifest, identifier


def argument_name(manifest: Manifest, index: int) -> str:
    """The port of an argument. No keyword and no other port looks like it."""
    return identifier(f"arg{index}_{manifest.arguments[index].name}")


def argument_ports(interface: Any, manifest: Manifest) -> list[Signal]:
    """The signal of each argument on a datapath, in order."""
    return [getattr(interface, argument_name(manifest, i)) for i in range(len(manifest.arguments))]


def launch_members(manifest: Manifest, flow: wiring.Flow) -> dict[str, wiring.Member]:
    arguments = {
        argument_name(manifest, i): flow(8 * slot.size) for i, slot in enumerate(manifest.arguments)
    }
    sizes = {"work_dim": flow(32)} | {name: flow(32).array(3) for name in GEOMETRY}
    return arguments | sizes | _register_members(manifest, "w", flow)


def status_members(manifest: Manifest, flow: wiring.Flow) -> dict[str, wiring.Member]:
    loops = sum(site.kind == "loop" for site in manifest.sites)
    return {"activity": flow(2 * loops)} | _register_members(manifest, "r", flow)


def _register_members(
    manifest: Manifest, access: str, flow: wiring.Flow
) -> dict[str, wiring.Member]:
    return {r.name: flow(8 * r.size) for r in manifest.datapath_registers if r.access == access}


def datapath_signature(manifest: Manifest) -> wiring.Signature:
    """The members of a datapath.

    1. The inputs are the arguments (see `argument_ports`; a local pointer's is its size),
       `work_dim`, and three each of `global_size`, `local_size`, `num_groups` and `global_offset`,
       and those of the manifest's `datapath_registers` that are written. They are constant while
       the kernel runs, and from at least two cycles before.
    2. The `sync` domain is in reset whenever the kernel is not running, for at least two cycles
       between launches. The kernel starts when the reset is released.
    3. `finished` rises once every write is acknowledged, and stays high. The shell then waits
       for reads that are still in flight, so `rready` must not stay low.
    4. `fault` is 0, or 1 + an index into the manifest's `faults`. After a fault, or once `abort`
       is high, the datapath makes no more accesses and writes what it holds. The shell itself
       watches for AXI error responses.
    5. `activity` has two bits for each loop among the manifest's `sites`: an iteration starts,
       and a thread leaves. The registers that are read keep their values through the reset.
    6. A kernel with `pipes` has a stream of packets for each, `pipe0` and so on. `waiting` has a
       bit for each of the manifest's `waits`, and `moves` shows that tokens get somewhere.
    """
    packets = {
        f"pipe{index}": (Out if end.writes else In)(stream.Signature(8 * end.size))
        for index, end in enumerate(manifest.pipes)
    }
    return wiring.Signature(
        launch_members(manifest, In)
        | (packets and packets | {"waiting": Out(len(manifest.waits)), "moves": Out(1)})
        | status_members(manifest, Out)
        | {"axi": Out(Axi4(manifest.ports.memory_data)), "finished": Out(1)}
        | {"abort": In(1), "fault": Out(16)}
    )


class Control(wiring.Component):
    """The registers that the manifest lays out, behind an AXI4-Lite slave.

    `idle` is a register that is high for at least two cycles between launches. A launch ends in
    the first cycle in which `finished` is high and `idle` is not, and records `fault`.
    `abort` is high from a write to its register until the launch ends.

    Arguments and sizes cannot be read back, so synthesis drops each bit that the kernel ignores.
    """

    def __init__(self, manifest: Manifest) -> None:
        self._manifest = manifest
        super().__init__(
            launch_members(manifest, Out)
            | status_members(manifest, In)
            | {
                "bus": In(Axi4Lite(manifest.ports.control_address)),
                "interrupt": Out(1),
                "idle": Out(1, init=1),
                "abort": Out(1),
                "finished": In(1),
                "fault": In(16),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        manifest, bus = self._manifest, self.bus
        port = RegisterPort(m, bus, manifest.registers[-1].offset + manifest.registers[-1].size)

        def offset(name: str) -> int:
            return manifest.register(name).offset

        def writes(name: str) -> Value:
            return port.writes(offset(name))

        start = Signal()
        done = Signal()
        auto_restart = Signal()
        global_enable = Signal()
        enable = Signal(2)
        status = Signal(2)
        rested = Signal()
        cycles = Signal(64)
        fault = Signal(16)

        with m.If(port.reads(offset("control"))):
            m.d.sync += done.eq(0)
        with m.If(writes("control")):
            m.d.sync += [start.eq(start | bus.wdata[0]), auto_restart.eq(bus.wdata[7])]
        with m.If(writes("global_interrupt_enable")):
            m.d.sync += global_enable.eq(bus.wdata[0])
        with m.If(writes("interrupt_enable")):
            m.d.sync += enable.eq(bus.wdata[:2])
        toggled = status ^ Mux(writes("interrupt_status"), bus.wdata[:2], 0)
        m.d.sync += status.eq(toggled)
        with m.If(aborts := writes("abort") & bus.wdata[0]):
            m.d.sync += [self.abort.eq(start), auto_restart.eq(0)]
        m.d.sync += [self.interrupt.eq(global_enable & status.any()), rested.eq(self.idle)]

        with m.If(~self.idle):
            m.d.sync += cycles.eq(cycles + 1)
            with m.If(self.finished):
                m.d.sync += [self.idle.eq(1), start.eq(auto_restart & ~aborts), done.eq(1)]
                m.d.sync += [status.eq(toggled | enable), fault.eq(self.fault)]
                m.d.sync += self.abort.eq(0)
        with m.Elif(start & rested):
            m.d.sync += [self.idle.eq(0), cycles.eq(0)]

        port.store(self._parameters(), ~start)
        last_switch, abort = (offset(name) // WORD_BYTES for name in ("interrupt_status", "abort"))
        is_parameter = (port.write_word > last_switch) & (port.write_word != abort)

        readable = {
            "control": Cat(start, done, self.idle & ~start, done, Const(0, 3), auto_restart),
            "global_interrupt_enable": global_enable,
            "interrupt_enable": enable,
            "interrupt_status": status,
            "cycles": cycles,
            "abort": self.abort,
            "fault": fault,
            "build_id": Const(int(manifest.build_id, 16), 64),
        }
        readable |= {name: getattr(self, name) for name in _register_members(manifest, "r", In)}
        if len(self.activity):
            readable["activity"] = seen = Signal.like(self.activity, name="seen")
            for low in range(0, len(seen), 32):
                bits, read = slice(low, low + 32), port.reads(offset("activity") + low // 8)
                m.d.sync += seen[bits].eq(Mux(read, 0, seen[bits]) | self.activity[bits])
        port.answer(((offset(n), v) for n, v in readable.items()), refused=start & is_parameter)
        return m

    def _parameters(self) -> list[tuple[int, Signal]]:
        manifest = self._manifest
        arguments = zip(manifest.arguments, argument_ports(self, manifest), strict=True)
        return [
            *((slot.offset, port) for slot, port in arguments),
            (manifest.register("work_dim").offset, self.work_dim),
            *(
                (manifest.register(f"{name}_{axis}").offset, getattr(self, name)[i])
                for name in GEOMETRY
                for i, axis in enumerate(AXES)
            ),
            *(
                (manifest.register(name).offset, getattr(self, name))
                for name in _register_members(manifest, "w", In)
            ),
        ]
