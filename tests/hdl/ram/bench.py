"""Runs accesses through an on-chip RAM, and says what a plain array of bytes would answer."""

import random
from dataclasses import dataclass, field
from typing import get_args

from amaranth.hdl import Cat, Module, Signal, Value
from amaranth.sim import Simulator

from clweave.hdl.ram import OnChipRam
from clweave.hls.ir.nodes import AtomicKind
from clweave.hls.network.ram import Ram, RamPort

ATOMICS = get_args(AtomicKind)


def load(size=4, mask=0, bits=0):
    return RamPort("load", size, None, mask, bits)


def store(size=4, mask=0, bits=0):
    return RamPort("store", size, None, mask, bits)


def atomic(kind="add", size=4, mask=0, bits=0):
    return RamPort("atomic", size, kind, mask, bits)


@dataclass(eq=False)
class Access:
    """It is offered in the cycle after the last response to those that it comes `after`."""

    port: int
    address: int
    data: int = 0
    expected: int = 0
    enable: bool = True
    after: list = field(default_factory=list, repr=False)
    accepted: int | None = None
    answered: int | None = None
    answer: int | None = None


def perform(ram, memory, access):
    """Apply `access` to the bytearray `memory`, and return the old value."""
    port = ram.ports[access.port]
    place = slice(access.address, access.address + port.size)
    old, x, sign = int.from_bytes(memory[place], "little"), access.data, 1 << 8 * port.size - 1
    new = {
        "load": old,
        "store": x,
        "add": old + x,
        "sub": old - x,
        "xchg": x,
        "cmpxchg": x if old == access.expected else old,
        "smin": min(old ^ sign, x ^ sign) ^ sign,
        "smax": max(old ^ sign, x ^ sign) ^ sign,
        "umin": min(old, x),
        "umax": max(old, x),
        "and": old & x,
        "or": old | x,
        "xor": old ^ x,
    }[port.atomic or port.kind]
    memory[place] = (new % (2 * sign)).to_bytes(port.size, "little")
    return old


def random_ram(rng):
    size = 1 << rng.choice([0, 2, 3, 4, 6, 7, 8, 9, 10, 11])
    sizes = [s for s in (1, 2, 4, 4, 4, 8, 16, 64) if s <= size]
    sizes = rng.sample(sizes, min(len(sizes), rng.randint(1, 3)))
    kinds = ["load", "store"] + ["atomic"] * (size >= 8 and rng.random() < 0.4)
    often_known = rng.getrandbits(11) & rng.getrandbits(11)
    ports = []
    for kind in kinds + rng.choices(kinds, k=rng.randint(0, 6)):
        mask = rng.choice(
            [0, often_known, often_known & rng.getrandbits(11), 1 << rng.randrange(8)]
        )
        width = rng.choice([4, 4, 8] if kind == "atomic" else sizes)
        operation = rng.choice(ATOMICS) if kind == "atomic" else None
        ports.append(RamPort(kind, width, operation, mask, rng.getrandbits(11) & mask))
    return Ram(size, tuple(ports), rng.choice([0, 1, 2, 48]))


def random_program(ram, rng, length):
    """Accesses that crowd round a few addresses, ordered wherever they must be.

    Also the answers that they should get.
    """
    memory, program, answers = bytearray(ram.size), [], {}
    hot = [rng.randrange(ram.size) for _ in range(3)]
    latest = [{} for _ in range(ram.size)]
    index = 0
    for _ in range(length):
        if rng.random() < 0.5:
            index = rng.randrange(len(ram.ports))
        port = ram.ports[index]
        access = Access(
            index, rng.randrange(ram.size), *(rng.getrandbits(8 * port.size) for _ in "de")
        )
        program.append(access)
        if rng.random() < 0.15:
            access.enable = False
            continue
        address = rng.choice(hot) ^ rng.choice([0, 0, 1 << rng.randrange(ram.address_bits + 1)])
        address = (address & ~port.known_mask | port.known_bits) & ram.size - port.size
        access.address = address
        if rng.random() < 0.2:
            hot[rng.randrange(len(hot))] = address
        if rng.random() < 0.5:
            access.expected = int.from_bytes(memory[address : address + port.size], "little")
        for users in latest[address : address + port.size]:
            access.after += [
                other
                for other in users.values()
                if other.port != index and {port.kind, ram.ports[other.port].kind} != {"load"}
            ]
            users[index] = access
        old = perform(ram, memory, access)
        if port.kind != "store":
            answers[access] = old
    return program, answers


class Bench:
    """The RAM between one word of `inputs` and one of `outputs`, whose values go into `trace`."""

    def __init__(self, ram):
        self.ram, self.unit, self.trace = ram, OnChipRam(ram), []
        ports = self.unit.ports
        inputs = [Cat(p.response.ready, p.request.valid, p.request.payload) for p in ports]
        outputs = [Cat(p.request.ready, p.response.valid, p.response.payload) for p in ports]
        self._widths = [(len(i), len(o)) for i, o in zip(inputs, outputs, strict=True)]
        self.inputs = Signal(len(Cat(inputs)), name="inputs")
        self.outputs = Signal(len(Cat(outputs)), name="outputs")
        self.module = m = Module()
        m.submodules.unit = self.unit
        m.d.comb += [Cat(inputs).eq(self.inputs), self.outputs.eq(Cat(outputs))]

    def run(self, program, *, seed=0, stalls=0.0, frozen=()):
        """Fill in each access's cycles and answer. Ports in `frozen` never take a response."""
        simulator = Simulator(self.module)
        simulator.add_clock(1e-8)

        async def drive(ctx):
            await self._drive(ctx, program, random.Random(seed), stalls, frozen)

        simulator.add_testbench(drive)
        simulator.run()
        return len(self.trace)

    def _payload(self, access):
        port = self.ram.ports[access.port]
        width = len(Value.cast(self.unit.ports[access.port].request.payload))
        data = access.data | access.expected << 8 * port.size
        return (access.enable | access.address << 1 | data << 1 + self.ram.address_bits) % 2**width

    async def _drive(self, ctx, program, rng, stalls, frozen):
        count = len(self.ram.ports)
        waiting = [[a for a in reversed(program) if a.port == index] for index in range(count)]
        offered, owed, pauses = [None] * count, [[] for _ in range(count)], [0] * count
        remaining, last_answer = sum(access.port not in frozen for access in program), 0
        while remaining:
            cycle, word, shift = len(self.trace), 0, 0
            assert cycle - last_answer < 200, "no response comes"
            for index, (width, _) in enumerate(self._widths):
                queue = waiting[index]
                free = not offered[index] and queue and rng.random() >= stalls
                if free and all(other.answered is not None for other in queue[-1].after):
                    offered[index] = queue.pop()
                pauses[index] = max(pauses[index] - 1, 0)
                if not pauses[index] and rng.random() < stalls:
                    pauses[index] = rng.choice([1, 1, 1, 2, 12])
                ready = not pauses[index] and index not in frozen
                if offered[index]:
                    word |= (ready | 2 | self._payload(offered[index]) << 2) << shift
                else:
                    word |= (ready | rng.getrandbits(width - 2) << 2) << shift
                shift += width
            ctx.set(self.inputs, word)
            *_, outputs = await ctx.tick().sample(self.outputs)
            self.trace.append((word, outputs))
            for index, (input_width, width) in enumerate(self._widths):
                if outputs & 2 and word & 1:
                    assert owed[index], f"port {index} answers what was not asked"
                    access = owed[index].pop(0)
                    access.answered, access.answer = cycle, outputs % 2**width >> 2
                    remaining, last_answer = remaining - 1, cycle
                if outputs & 1 and offered[index]:
                    offered[index].accepted = cycle
                    owed[index].append(offered[index])
                    offered[index] = None
                outputs >>= width
                word >>= input_width


def check_random_program(ram, seed, length, stalls):
    """The bench, after it has given the same answers as the model."""
    program, answers = random_program(ram, random.Random(seed), length)
    bench = Bench(ram)
    bench.run(program, seed=seed, stalls=stalls)
    wrong = [(access, answer) for access, answer in answers.items() if access.answer != answer]
    assert not wrong, f"{ram}: {wrong[0][0]} should have answered {wrong[0][1]}"
    return bench
