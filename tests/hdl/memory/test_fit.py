"""Area and clock on ECP5-85F, speed grade 6, with the 256-bit bus. `pytest -s` shows them."""

import pytest
from amaranth.back import verilog

from benchmarks.ecp5 import CLOCK_PORT, implement
from clweave.hls.network.ports import MemoryUnit, Port, unit_area
from tests.hdl.memory.bench import Bench, unit

UPDATES = (Port("load", 4, 4), Port("store", 4, 4), Port("atomic", 4, 4, "add"))
SYSTEMS = {
    "streams": (3200, [unit("stream"), unit("stream"), unit("coalescer")]),
    "caches": (4200, [unit("cache"), unit("cache"), unit("coalescer")]),
    "coherent": (2400, [MemoryUnit("coherent", UPDATES)]),
}


@pytest.mark.conformance
@pytest.mark.parametrize("name", SYSTEMS)
def test_area_and_clock(name, tmp_path):
    limit, units = SYSTEMS[name]
    bench = Bench(*units)
    bench.domain.clk.name = CLOCK_PORT
    ports = [bench.domain.clk, bench.inputs.signal, bench.outputs.signal]
    fit = implement(
        verilog.convert(bench.module, name, ports=ports, emit_src=False), name, tmp_path
    )
    print(fit)
    assert fit.luts <= limit
    assert fit.mhz >= 100
    luts, ffs, brams = map(sum, zip(*(unit_area(u, bench.target) for u in units), strict=True))
    assert (luts, ffs, brams) == pytest.approx((fit.luts, fit.ffs, fit.brams), rel=0.25)
