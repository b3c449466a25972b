import random

from amaranth import Module
from amaranth.lib import wiring
from amaranth.sim import Simulator

from clweave.hdl.control import argument_ports, datapath_signature
from clweave.hdl.register_port import OKAY, SLVERR
from clweave.hdl.top import Top
from clweave.hls.manifest import BUS_ERROR, Status
from tests.sim.toy import toy_manifest

MANIFEST = toy_manifest(width=32)


class Puppet(wiring.Component):
    """A datapath whose outputs the test drives."""

    def __init__(self):
        super().__init__(datapath_signature(MANIFEST))

    def elaborate(self, platform):
        return Module()


class Host:
    """An AXI4-Lite master that dawdles at random."""

    def __init__(self, context, top, datapath):
        self.context, self.top, self.datapath = context, top, datapath
        self._random = random.Random(1)

    async def write(self, register, value, strobes=0b1111):
        await self._send(aw={"addr": self._offset(register)}, w={"data": value, "strb": strobes})
        return await self._receive("b", "resp")

    async def read(self, register):
        await self._send(ar={"addr": self._offset(register)})
        return await self._receive("r", "data")

    async def cycles(self, count):
        for _ in range(count):
            await self.context.tick()

    async def finish(self, fault=0):
        self.context.set(self.datapath.fault, fault)
        await self.pulse(self.datapath.finished)
        await self.cycles(2)

    async def pulse(self, *signals):
        for level in (1, 0):
            for signal in signals:
                self.context.set(signal, level)
            await self.cycles(1)

    def _offset(self, register):
        return MANIFEST.register(register).offset if isinstance(register, str) else register

    def _pin(self, name):
        return getattr(self.top.s_axi_control, name)

    async def _send(self, **channels):
        while channels:
            for channel, payload in channels.items():
                if self._random.random() < 0.5:
                    for name, value in (payload | {"valid": 1}).items():
                        self.context.set(self._pin(channel + name), value)
            handshakes = {c: self._pin(f"{c}valid") & self._pin(f"{c}ready") for c in channels}
            taken = [channel for channel, both in handshakes.items() if self.context.get(both)]
            await self.cycles(1)
            for channel in taken:
                for name in [*channels.pop(channel), "valid"]:
                    self.context.set(self._pin(channel + name), 0)

    async def _receive(self, channel, field):
        await self.cycles(self._random.randint(1, 4))
        assert self.context.get(self._pin(f"{channel}valid"))
        value = self.context.get(self._pin(channel + field))
        await self.pulse(self._pin(f"{channel}ready"))
        assert not self.context.get(self._pin(f"{channel}valid"))
        return value


def simulated(scenario):
    def test():
        datapath = Puppet()
        top = Top(MANIFEST, datapath)

        async def bench(context):
            await scenario(Host(context, top, datapath))

        simulator = Simulator(top)
        simulator.add_clock(1e-8)
        simulator.add_testbench(bench)
        simulator.run()

    return test


@simulated
async def test_each_register_reaches_its_own_input(host):
    source, target, scratch, addend, mode = argument_ports(host.datapath, MANIFEST)
    for offset in range(0x10, MANIFEST.register("cycles").offset, 4):
        assert await host.write(offset, 0xAB000000 + offset) == OKAY
    values = [host.context.get(port) for port in (source, target, scratch, addend, mode)]
    assert values == [
        0xAB000014_AB000010,
        0xAB00001C_AB000018,
        0xAB000024_AB000020,
        0xAB000028,
        0x2C,
    ]
    assert host.context.get(host.datapath.work_dim) == 0xAB000030
    for name in ("global_size", "local_size", "num_groups", "global_offset"):
        for axis, port in zip("xyz", getattr(host.datapath, name), strict=True):
            assert host.context.get(port) & 0xFF == MANIFEST.register(f"{name}_{axis}").offset


@simulated
async def test_strobes_choose_bytes(host):
    await host.write("work_dim", 0x11223344)
    await host.write("work_dim", 0xAABBCCDD, strobes=0b0110)
    assert host.context.get(host.datapath.work_dim) == 0x11BBCC44
    await host.write("control", Status.START, strobes=0b1110)
    assert await host.read("control") == Status.IDLE


@simulated
async def test_high_addresses_do_not_alias(host):
    assert await host.write(0x800, Status.START) == SLVERR
    assert await host.read(0x800) == 0
    assert await host.read("control") == Status.IDLE


@simulated
async def test_parameters_are_locked_while_running(host):
    await host.write("work_dim", 2)
    await host.write("control", Status.START)
    assert await host.write("work_dim", 3) == SLVERR
    assert host.context.get(host.datapath.work_dim) == 2


@simulated
async def test_done_is_cleared_by_reading_it(host):
    await host.write("control", Status.START)
    assert await host.read("control") == Status.START
    await host.finish(fault=5)
    assert not host.context.get(host.top.interrupt)
    assert await host.read("control") == Status.DONE | Status.READY | Status.IDLE
    assert await host.read("control") == Status.IDLE
    assert await host.read("fault") == 5


@simulated
async def test_the_interrupt_needs_both_enables_and_toggles_off(host):
    await host.write("interrupt_enable", 1)
    await host.write("control", Status.START)
    await host.finish()
    assert await host.read("interrupt_status") == 1
    assert not host.context.get(host.top.interrupt)
    await host.write("global_interrupt_enable", 1)
    assert host.context.get(host.top.interrupt)
    await host.write("interrupt_status", 1)
    assert not host.context.get(host.top.interrupt)


@simulated
async def test_auto_restart_rests_the_datapath_for_two_cycles(host):
    # The shell masks this while the datapath is in reset.
    host.context.set(host.datapath.axi.arvalid, 1)
    await host.write("control", Status.START | Status.AUTO_RESTART)
    await host.cycles(2)
    host.context.set(host.datapath.axi.arvalid, 0)
    host.context.set(host.datapath.finished, 1)
    await host.cycles(1)
    host.context.set(host.datapath.axi.arvalid, 1)
    running = []
    for _ in range(4):
        running.append(host.context.get(host.top.m_axi_gmem.arvalid))
        await host.cycles(1)
    assert running == [0, 0, 1, 1]


@simulated
async def test_an_error_response_is_recorded_for_one_launch(host):
    axi = host.top.m_axi_gmem
    await host.write("control", Status.START)
    await host.pulse(axi.bvalid, axi.bresp[1])
    await host.finish()
    assert await host.read("fault") == BUS_ERROR
    await host.write("control", Status.START)
    await host.finish()
    assert await host.read("fault") == 0


@simulated
async def test_reset_stops_a_launch(host):
    await host.write("control", Status.START)
    host.context.set(host.top.ap_rst_n, 0)
    await host.cycles(2)
    host.context.set(host.top.ap_rst_n, 1)
    assert await host.read("control") == Status.IDLE
