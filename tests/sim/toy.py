"""A hand-written datapath that does, and does wrong, what its arguments ask."""

import functools
from enum import IntEnum

import numpy as np
from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.fifo import SyncFIFO
from amaranth.lib.wiring import In, Out

from clweave.hdl.control import argument_ports, datapath_signature
from clweave.hdl.verilog import convert
from clweave.hls.diagnostics import Location
from clweave.hls.ir.nodes import Argument, Kernel
from clweave.hls.ir.types import Space
from clweave.hls.launch import Geometry
from clweave.hls.manifest import Area, FaultSite, LoopSummary, Manifest
from clweave.hls.target import Target
from clweave.sim.design import Design

SOURCE, TARGET = 0x1000, 0x1000_0000


class Mode(IntEnum):
    COPY = 0
    FAULT = 1
    HANG = 2
    SPIN = 3
    UNSTEADY = 4
    WRONG_LAST = 5
    HASTY = 6
    LONG_BURST = 7
    READ_AHEAD = 8
    DAWDLE = 9


def toy_manifest(name="toy", width=256, names=("source", "target", "scratch", "addend", "mode")):
    kinds = [
        ("uint*", Space.GLOBAL, 4, "uint32"),
        ("uint*", Space.GLOBAL, 4, "uint32"),
        ("uint*", Space.LOCAL, 4, "uint32"),
        ("uint", None, 4, "uint32"),
        ("uchar", None, 1, "uint8"),
    ]
    arguments = tuple(Argument(n, *kind) for n, kind in zip(names, kinds, strict=True))
    return Manifest.create(
        Kernel(name, arguments, (), Location("toy.cl", 3, 1)),
        Target(bus_width=width),
        may_alias=False,
        written={names[1]},
        max_work_group_size=256,
        local_capacities={names[2]: 1024},
        loops=[LoopSummary("toy.cl", 5, 1, "nothing holds it back", 1)],
        area=Area(1, 2, 3, 4),
        faults=[FaultSite("toy.cl", 7, 9, "the toy broke")],
        build_id=name,
    )


class Adder(wiring.Component):
    a: In(32)
    b: In(32)
    total: Out(32)

    def elaborate(self, platform):
        m = Module()
        m.d.comb += self.total.eq(self.a + self.b)
        return m


class Counter(wiring.Component):
    """Shared, nested and stateful: a second launch goes wrong unless the reset reaches it."""

    step: In(1)
    count: Out(32)

    def __init__(self, library):
        self._library = library
        super().__init__()

    def elaborate(self, platform):
        m = Module()
        m.submodules.adder = adder = self._library.instantiate("adder", 32, Adder)
        m.d.comb += [adder.a.eq(self.count), adder.b.eq(self.step)]
        m.d.sync += self.count.eq(adder.total)
        return m


class Toy(wiring.Component):
    """Copies `global_size[0]` beats, each a burst of its own, adding `addend` to every word."""

    def __init__(self, manifest, library):
        self._manifest, self._library = manifest, library
        super().__init__(datapath_signature(manifest))

    def elaborate(self, platform):
        m = Module()
        axi, beats, library = self.axi, self.global_size[0], self._library
        source, target, _, addend, mode = argument_ports(self, self._manifest)
        shift = len(axi.wstrb).bit_length() - 1

        counts = {}
        for channel in ("ar", "aw", "w", "b"):
            counter = library.instantiate("counter", None, lambda: Counter(library))
            m.submodules[f"{channel}_counter"] = counter
            valid, ready = getattr(axi, f"{channel}valid"), getattr(axi, f"{channel}ready")
            m.d.comb += counter.step.eq(valid & ready)
            counts[channel] = counter.count

        place = f"{self._manifest.file}:5"
        age = Signal(32, name=self._manifest.arguments[3].name, attrs={"src": place})
        with m.If(mode != Mode.HANG):
            m.d.sync += age.eq(age + 1)
        awake = (mode != Mode.DAWDLE) | (age >= addend)

        m.submodules.fifo = fifo = SyncFIFO(width=len(axi.rdata), depth=64)
        wanted = beats + (mode == Mode.READ_AHEAD)
        m.d.comb += [
            axi.arvalid.eq(awake & (counts["ar"] < wanted) & (counts["ar"] - counts["w"] < 64)),
            axi.araddr.eq(source + (Mux(mode == Mode.UNSTEADY, age[0], counts["ar"]) << shift)),
            axi.arlen.eq(Mux(mode == Mode.LONG_BURST, 255, 0)),
            axi.rready.eq(1),
            fifo.w_en.eq(axi.rvalid),
            fifo.w_data.eq(axi.rdata),
            axi.awvalid.eq((counts["aw"] < beats) & (counts["aw"] < counts["w"] + fifo.r_rdy)),
            axi.awaddr.eq(target + (counts["aw"] << shift)),
            axi.wvalid.eq(fifo.r_rdy & (counts["w"] < beats)),
            axi.wstrb.eq(-1),
            axi.wlast.eq(mode != Mode.WRONG_LAST),
            fifo.r_en.eq(axi.wready),
            axi.bready.eq(1),
            [size.eq(shift) for size in (axi.arsize, axi.awsize)],
            [burst.eq(1) for burst in (axi.arburst, axi.awburst)],
        ]
        for word in range(len(axi.rdata) // 32):
            m.submodules[f"adder{word}"] = adder = library.instantiate("adder", 32, Adder)
            m.d.comb += [adder.a.eq(fifo.r_data.word_select(word, 32)), adder.b.eq(addend)]
            m.d.comb += axi.wdata.word_select(word, 32).eq(adder.total)

        ended = Mux(mode == Mode.HASTY, counts["w"], counts["b"]) == beats
        endless = (mode == Mode.HANG) | (mode == Mode.SPIN)
        m.d.comb += [self.finished.eq(ended & ~endless), self.fault.eq(mode == Mode.FAULT)]
        return m


@functools.cache
def toy_design(*args, **keywords):
    manifest = toy_manifest(*args, **keywords)
    return Design(manifest, convert(manifest, functools.partial(Toy, manifest)))


def toy_launch(beats, mode=Mode.COPY, addend=7, source=SOURCE, target=TARGET, width=256):
    """The geometry, values and memory of a launch."""
    words = np.random.default_rng(beats).integers(0, 2**32, beats * width // 32, np.uint32)
    memory = {SOURCE: words.view(np.uint8), TARGET: np.zeros(words.nbytes, np.uint8)}
    sized = [(source, 8), (target, 8), (16, 8), (addend, 4), (mode, 1)]
    return Geometry((beats, 1, 1)), [n.to_bytes(size, "little") for n, size in sized], memory


def assert_copied(memory, addend=7):
    expected = memory[SOURCE].view(np.uint32) + np.uint32(addend)
    np.testing.assert_array_equal(memory[TARGET].view(np.uint32), expected)
