"""Area and clock on ECP5-85F, speed grade 6, with the 256-bit bus. `pytest -s` shows them."""

from dataclasses import replace

import pytest
from amaranth.back import verilog

from benchmarks.ecp5 import CLOCK_PORT, implement
from clweave.hls.network.ports import MemoryUnit, Port, unit_area
from tests.hdl.memory.bench import Bench, unit
from tests.hdl.memory.test_neighbours import row, sliding

UPDATES = (Port("load", 4, 4), Port("store", 4, 4), Port("atomic", 4, 4, "add"))
STENCIL = [row("stream", [4] * 3, 8), row("stream", [1] * 5, 4), sliding(12, 4, 4)]
STENCIL += [replace(unit("stream"), long_lines=True), unit("coalescer")]
MANY = [*[unit("stream")] * 11, *[unit("cache")] * 4, *[unit("coalescer")] * 4]
MANY += [MemoryUnit("coherent", (*UPDATES, UPDATES[0]) * 4)]
SYSTEMS = {"stencil": (6400, STENCIL), "many": (23000, MANY)}


@pytest.mark.conformance
@pytest.mark.parametrize("name", SYSTEMS)
def test_area_and_clock(name):
    limit, units = SYSTEMS[name]
    bench = Bench(*units)
    bench.domain.clk.name = CLOCK_PORT
    ports = [bench.domain.clk, bench.inputs.signal, bench.outputs.signal]
    design = verilog.convert(bench.module, name, ports=ports, emit_src=False)
    # Routing the large system takes far too long.
    routed = name != "many"
    fit = implement(design, name, route=routed)
    print(fit)
    assert fit.luts <= limit
    if routed:
        assert fit.mhz >= 100
    luts, ffs, brams = map(sum, zip(*(unit_area(u, bench.target) for u in units), strict=True))
    # Yosys may put a wide queue of tokens in a block RAM.
    assert (luts, ffs, brams) == pytest.approx((fit.luts, fit.ffs, fit.brams), rel=0.25, abs=1)
