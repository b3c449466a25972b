"""Runs sequences of accesses through a memory system and checks them against a byte array."""

import random
from collections import defaultdict
from dataclasses import dataclass, field

from amaranth.hdl import Cat, ClockDomain, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.sim import Simulator

from clweave.hdl.library import Library
from clweave.hdl.memory import GlobalMemory
from clweave.hls.network.ports import MemoryUnit, Port
from clweave.hls.target import Target
from tests.hdl.memory.slave import Slave

# Not a multiple of a large power of two, so that addresses carry into the bits that are hashed.
BASE = 0x9FFF_F000
PATIENCE = 3000


def unit(kind, size=4, align=None, parts=1):
    access = "load" if kind in ("stream", "cache") else "store"
    return MemoryUnit(kind, (Port(access, size, align or size & -size, parts=parts),))


@dataclass
class Access:
    """`port` counts through all units. `offset` is from BASE, or None if the access is disabled.

    `mask` has a bit for each part.
    """

    port: int
    offset: int | None
    data: int | None = None
    expected: int | None = None
    mask: int = -1
    answer: int | None = None
    meaningful: int = 0
    after: dict = field(default_factory=dict)
    accepted: int | None = None
    answered: int | None = None


def accesses(*streams):
    """The offsets of port 0, of port 1 and so on, taken in turn."""
    rows = zip(*streams, strict=True)
    return [Access(port, offset) for row in rows for port, offset in enumerate(row)]


def atomic_result(kind, old, operand, expected, bits):
    def signed(value):
        return value - (value >> bits - 1 << bits)

    results = {
        "add": old + operand,
        "sub": old - operand,
        "xchg": operand,
        "cmpxchg": operand if old == expected else old,
        "smin": min(old, operand, key=signed),
        "smax": max(old, operand, key=signed),
        "umin": min(old, operand),
        "umax": max(old, operand),
        "and": old & operand,
        "or": old | operand,
        "xor": old ^ operand,
    }
    return results[kind] % (1 << bits)


class Pins:
    """Named signals as one number, which the simulator moves much faster."""

    def __init__(self, values, name):
        self.fields, position = {}, 0
        for key, value in values.items():
            self.fields[key] = position, (1 << len(value)) - 1
            position += len(value)
        self.value = Cat(values.values())
        self.signal = Signal(position, name=name)

    def pack(self, values):
        return sum(value << self.fields[key][0] for key, value in values.items())

    def unpack(self, number):
        return {key: number >> position & mask for key, (position, mask) in self.fields.items()}


@dataclass
class Launch:
    """`cycles` runs to the last response, and `total` to `idle`."""

    cycles: int
    total: int
    error: bool
    slave: Slave


class Bench:
    """A memory system. Each `run` is a launch on new memory contents, after a reset."""

    def __init__(self, *units, bus_width=256, seed=0, library=None):
        self.target, self.rng = Target(bus_width=bus_width), random.Random(seed)
        self.ports = [port for each in units for port in each.ports]
        self.module = m = Module()
        m.domains.sync = self.domain = ClockDomain()
        m.submodules.memory = dut = GlobalMemory(
            units, self.target, library or Library(shared=False)
        )
        flows = {wiring.In: {"reset": self.domain.rst}, wiring.Out: {}}
        for path, member, value in dut.signature.flatten(dut):
            flows[member.flow][path[-1]] = value
        for index, port in enumerate(port for ports in dut.ports for port in ports):
            for path, member, value in port.signature.flatten(port):
                flows[member.flow][index, *path] = Value.cast(value)
        self.inputs = Pins(flows[wiring.In], "inputs")
        self.outputs = Pins(flows[wiring.Out], "outputs")
        m.d.comb += [
            self.inputs.value.eq(self.inputs.signal),
            self.outputs.signal.eq(self.outputs.value),
        ]
        self.trace = []
        self.simulator = None

    def run(self, program, *, size=None, **conditions):
        """Carries out `program` as if in its order. `launch` lists the `conditions`."""
        ends = (byte + 1 for access in program for byte in self.touched(access)[-1:])
        memory = bytearray(self.rng.randbytes(size or -(-max(ends, default=0) // 128) * 128))
        expected, stored = self.predict(program, bytearray(memory))
        self.pending, self.result = self.launch(program, memoryview(memory), **conditions), None
        if self.simulator is None:
            self.simulator = Simulator(self.module)
            self.simulator.add_clock(1e-8, domain=self.domain)
            self.simulator.add_testbench(self.testbench)
        while self.result is None:
            self.simulator.advance()
        assert self.result.slave.written <= stored, "a byte was written that was never stored"
        assert memory == expected
        lines = {byte // 128 for access in program for byte in self.touched(access)}
        assert {start // 128 for start, _ in self.result.slave.read_bursts} <= lines
        return self.result

    def touched(self, access):
        """The offsets of the bytes in the enabled parts."""
        port = self.ports[access.port]
        places = range(0 if access.offset is None else port.size)
        return [
            access.offset + at for at in places if access.mask >> at * port.parts // port.size & 1
        ]

    async def testbench(self, ctx):
        while True:
            launch, outputs = self.pending, None
            try:
                while True:
                    inputs = self.inputs.pack(launch.send(outputs))
                    ctx.set(self.inputs.signal, inputs)
                    sampled = ctx.get(self.outputs.signal)
                    await ctx.tick()
                    self.trace.append((inputs, sampled))
                    outputs = self.outputs.unpack(sampled)
            except StopIteration as stop:
                self.result = stop.value
            await ctx.delay(1e-10)

    def predict(self, program, memory):
        """Fills in each access's data, its answer and the other ports' responses that it awaits."""
        counts, stored = [0] * len(self.ports), set()
        reads, writes = defaultdict(dict), defaultdict(dict)
        for access in program:
            port = self.ports[access.port]
            counts[access.port] += 1
            if access.data is None:
                access.data = self.rng.getrandbits(8 * port.size)
            if access.offset is None:
                continue
            span = self.touched(access)
            old = sum(memory[byte] << 8 * (byte - access.offset) for byte in span)
            if access.expected is None:
                access.expected = old ^ self.rng.getrandbits(1) << self.rng.randrange(8 * port.size)
            if port.kind != "store":
                access.answer = old
                access.meaningful = sum(255 << 8 * (byte - access.offset) for byte in span)
            for byte in span:
                for earlier in (writes[byte], reads[byte] if port.kind != "load" else {}):
                    for other, count in earlier.items():
                        if other != access.port:
                            access.after[other] = max(count, access.after.get(other, 0))
                (reads if port.kind == "load" else writes)[byte][access.port] = counts[access.port]
            if port.kind != "load":
                new = access.data
                if port.atomic:
                    new = atomic_result(port.atomic, old, new, access.expected, 8 * port.size)
                for byte in span:
                    memory[byte] = new >> 8 * (byte - access.offset) & 255
                stored.update(span)
        return memory, stored

    def payload(self, access):
        port, enabled = self.ports[access.port], access.offset is not None
        address = BASE + access.offset if enabled else self.rng.getrandbits(32)
        payload = address
        if port.kind != "load":
            payload |= access.data << 32
        if port.atomic == "cmpxchg":
            payload |= (access.expected or 0) << 32 + 8 * port.size
        return payload << port.parts | enabled * access.mask % (1 << port.parts)

    def launch(
        self, program, memory, *, gaps=0.0, waits=0.0, tokens=None, held=None, pause=0, **bus
    ):
        """Requests have `gaps` and responses `waits`, with at most `tokens` between the two.

        Port `held` takes no response until the others are done. `flush` comes a `pause` after
        the last request.
        """
        rng, numbers = self.rng, range(len(self.ports))
        slave = Slave(memory, BASE, self.target.beat_bytes, rng, **bus)
        queues = [[access for access in program if access.port == port] for port in numbers]
        sent, answered = [0 for _ in numbers], [0 for _ in numbers]
        offers, shown = [None for _ in numbers], [None for _ in numbers]
        promised = [None for _ in numbers]
        for _ in range(2):
            yield {"reset": 1}
        last_request = last_response = progress = 0
        idle = False
        while True:
            now, pins = slave.now, dict(slave.drive())
            busy = [port for port in numbers if answered[port] < len(queues[port])]
            pins["flush"] = sent == list(map(len, queues)) and now >= last_request + pause
            # Long phases fill and empty the deepest queues.
            patient = waits and now // 300 % 3 == 1
            for port in numbers:
                if offers[port] is None and sent[port] < len(queues[port]):
                    access = queues[port][sent[port]]
                    free = all(answered[other] >= count for other, count in access.after.items())
                    room = tokens is None or sent[port] - answered[port] < tokens
                    if free and room and rng.random() >= gaps:
                        offers[port] = self.payload(access)
                pins[port, "request", "valid"] = offers[port] is not None
                pins[port, "request", "payload"] = offers[port] or rng.getrandbits(33)
                stalled = rng.random() < (0.98 if patient else waits)
                pins[port, "response", "ready"] = not (stalled or (port == held and busy != [port]))
            seen = yield pins
            idle |= seen["idle"]
            if idle:
                assert pins["flush"] and slave.drained
                assert not (seen["arvalid"] or seen["awvalid"] or seen["wvalid"])
            if idle and not busy:
                return Launch(last_response, now, bool(seen["error"]), slave)
            slave.observe(seen)
            for port in numbers:
                valid = seen[port, "response", "valid"]
                assert promised[port] in (None, valid), "a forecast was wrong"
                if (port, "forecast") in seen:
                    taken = valid and pins[port, "response", "ready"]
                    promised[port] = seen[port, "forecast"] >> taken & 1
                if valid:
                    assert answered[port] < sent[port], "a response without a request"
                    access, answer = queues[port][answered[port]], seen[port, "response", "payload"]
                    answer &= access.meaningful
                    assert access.answer in (None, answer), f"{answer} in cycle {now} for {access}"
                    assert shown[port] in (None, answer) or access.answer is None
                    shown[port] = answer
                    if pins[port, "response", "ready"]:
                        access.answered, shown[port] = now, None
                        answered[port] += 1
                        last_response = progress = now + 1
                else:
                    assert shown[port] is None, "a response was withdrawn"
                if offers[port] is not None and seen[port, "request", "ready"]:
                    queues[port][sent[port]].accepted, offers[port] = now, None
                    sent[port] += 1
                    last_request = now + 1
            if pins["bvalid"] or pins["rvalid"]:
                progress = now
            assert now < progress + pause + PATIENCE, f"stuck with {sent=} and {answered=}"
