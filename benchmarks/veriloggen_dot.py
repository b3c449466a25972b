"""An integer dot product built with Veriloggen and run on Icarus, with its data in on-chip RAM."""

from __future__ import annotations

import re
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import veriloggen
from numpy.typing import NDArray
from veriloggen import thread

from clweave.sim.tools import find_tool, how_to_get

_BENCH = """
module bench;
  reg CLK = 0, RST = 1;
  always #5 CLK = !CLK;
  dot dot(.CLK(CLK), .RST(RST));
  initial begin #100 RST = 0; #1000000 $finish; end
endmodule
"""


def dot_product(a: NDArray[np.int32], b: NDArray[np.int32], *, stream: bool) -> tuple[int, int]:
    """The product and its cycles, as a plain loop or with the stream API."""
    if (compiler := find_tool("iverilog")) is None:
        raise OSError(f"Icarus is missing; {how_to_get('iverilog')}")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "dot.v").write_text(_module(a, b, stream).to_verilog() + _BENCH)
        subprocess.run([compiler.path, "-o", "dot", "dot.v"], cwd=folder, check=True)
        command = [compiler.path.with_name("vvp"), "dot"]
        output = subprocess.check_output(command, cwd=folder, text=True)
    found = re.search(r"result +(-?\d+) +(\d+)", output)
    assert found, f"Veriloggen's design did not finish: {output}"
    return int(found[1]), int(found[2])


def _module(a: NDArray[np.int32], b: NDArray[np.int32], stream: bool) -> Any:
    m = veriloggen.Module("dot")
    clocking, n = (m.Input("CLK"), m.Input("RST")), len(a)
    left, right, result = (
        thread.RAM(m, name, *clocking, 32, n.bit_length(), initvals=values.tolist())
        for name, values in (("left", a), ("right", b), ("result", np.zeros(1, np.int32)))
    )
    clock = m.Reg("clock", 32, initval=0)
    veriloggen.Seq(m, "counting", *clocking)(clock.inc())

    flow = thread.Stream(m, "flow", *clocking) if stream else None
    if flow:
        total, valid = flow.ReduceAddValid(flow.source("a") * flow.source("b"), n)
        flow.sink(total, "total", when=valid, when_name="valid")

    # Veriloggen compiles these two from their source.
    def as_loop() -> None:
        began = clock
        total = 0
        for i in range(n):
            total += left.read(i) * right.read(i)
        print("result %d %d" % (total, clock - began))  # noqa: UP031

    def as_stream() -> None:
        began = clock
        flow.set_source("a", left, 0, n)
        flow.set_source("b", right, 0, n)
        flow.set_sink("total", result, 0, 1)
        flow.run()
        flow.join()
        taken = clock - began
        print("result %d %d" % (result.read(0), taken))  # noqa: UP031

    thread.Thread(m, "main", *clocking, as_stream if stream else as_loop).start()
    return m
