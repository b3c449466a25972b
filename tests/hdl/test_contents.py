"""The contents of memories reach the Verilog without passing through Amaranth's text or Yosys."""

import random

from amaranth.hdl import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.memory import Memory

from clweave.hdl.contents import Contents
from clweave.hdl.rtlil import to_rtlil
from clweave.hdl.verilog import write_verilog
from clweave.hdl.yosys import Yosys
from tests.hdl.test_verilog import run


def verilog_of(memories):
    """A module `m` with the memories of (width, depth, rows), and the RTLIL that it came from."""
    m, address, contents = Module(), Signal(24), Contents()
    ports = [("address", wiring.In, address)]
    for name, (width, depth, rows) in memories.items():
        m.submodules[name] = memory = Memory(shape=width, depth=depth, init=rows, attrs={"a": 1})
        port = memory.read_port(domain="comb")
        m.d.comb += port.addr.eq(address)
        ports.append((f"{name}_out", wiring.Out, port.data))
    with Yosys() as yosys:
        rtlil = to_rtlil("m", m, ports, contents)
        return contents.restore(write_verilog(yosys, rtlil)), rtlil


def test_a_simulator_finds_every_row(tmp_path):
    rng = random.Random(1)
    tables = {
        "zeros": (8, [0] * 100),
        "alike": (32, [2**32 - 1] * 3),
        "single": (5, [19]),
        "this": (1, [0, 1, 1, 0]),
        "words": (32, [rng.getrandbits(32) for _ in range(50)]),
        "wide": (70, [rng.getrandbits(70) for _ in range(50)]),
        "runs": (9, [3] * 4096 + [4, 5] + [0] * 5000 + [511] * 4100 + [1]),
    }
    verilog, _ = verilog_of({name: (w, len(rows), rows) for name, (w, rows) in tables.items()})
    assert len(verilog) < 10_000
    reads = "".join(
        f'for (i = 0; i < {len(rows)}; i = i + 1) #1 $display("%0d", m.{name}_out);\n'
        for name, (_, rows) in tables.items()
    )
    bench = f"module bench; reg [23:0] i; m m(.address(i)); initial begin {reads} end endmodule"
    (tmp_path / "m.v").write_text(f"{verilog}\n{bench}\n")
    run("iverilog", "-g2001", "m.v", folder=tmp_path)
    printed = run("vvp", "a.out", folder=tmp_path)
    assert list(map(int, printed.split())) == [row for _, rows in tables.values() for row in rows]


def test_the_largest_ram_makes_as_little_text_as_any():
    assert max(map(len, verilog_of({"rows": (32, 2**20, [])}))) < 2000
