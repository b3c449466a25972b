"""Area and routed clock of a kernel's Verilog on an ECP5-85F of speed grade 6.

A kernel has more ports than the chip has pins. It is synthesized alone and then set among
flip-flops, inputs from a shift register and outputs into kept registers. So no logic is added or
lost, and the paths through its ports are timed.
"""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from clweave.boards import flow

CLOCK_PORT = "ap_clk"
PART = ("--85k", "--package", "CABGA381", "--speed", "6", "--lpf-allow-unconstrained")
SEEDS = 3

WRAPPER = """\
module clweave_wrapper(input wire clock, input wire serial);
  wire [{inputs}:0] shifted;
  wire [{outputs} - 1:0] results;
  assign shifted[0] = serial;
  genvar i;
  for (i = 0; i < {inputs}; i = i + 1) begin: source
    (* keep *) TRELLIS_FF #(.GSR("DISABLED")) ff(.CLK(clock), .DI(shifted[i]), .Q(shifted[i + 1]));
  end
  for (i = 0; i < {outputs}; i = i + 1) begin: sink
    (* keep *) TRELLIS_FF #(.GSR("DISABLED")) ff(.CLK(clock), .DI(results[i]), .Q());
  end
  \\{top} kernel(
    {connections}
  );
endmodule
"""


@dataclass(frozen=True)
class Fit:
    """`luts` includes carry chains and LUT RAM. `ffs` leaves out the wrapper's. `seed` is the
    placer's that gave `mhz`, and `log` is nextpnr's, with the critical path."""

    luts: int
    ffs: int
    brams: int
    dsps: int
    mhz: float | None
    seed: int | None = None
    log: str = field(default="", repr=False)


def implement(
    verilog: str, top: str, *, route: bool = True, mhz: float = 100, seed: int = 1
) -> Fit:
    """Synthesize, then place and route for `mhz`. Each step is cached.

    Up to `SEEDS` seeds from `seed` on are tried until one meets `mhz`. The fastest counts.
    """
    ports = _ports(verilog, top)
    netlist = _synthesize(verilog, top, ports)
    wrapper_ffs = sum(len(port["bits"]) for name, port in ports.items() if name != CLOCK_PORT)

    def lay_out(seed: int | None) -> Fit:
        layout = flow.lay_out("ecp5", netlist, PART, {}, mhz=mhz, seed=seed)
        area, ffs = layout.area, layout.area.ffs - wrapper_ffs
        return Fit(area.luts, ffs, area.brams, area.dsps, layout.fmax_mhz, seed, layout.log)

    if not route:
        return lay_out(None)
    fits: list[Fit] = []
    seeds = range(seed, seed + SEEDS)
    for each in seeds:
        try:
            fits.append(lay_out(each))
        except flow.Unroutable:
            if each == seeds[-1] and not fits:
                raise
            continue
        if (fits[-1].mhz or 0) >= mhz:
            break
    return max(fits, key=lambda fit: fit.mhz or 0)


def wrap(top: str, ports: dict[str, Any]) -> str:
    """The wrapper's Verilog, from the ports as Yosys lists them."""
    used, connections = {"input": 0, "output": 0}, []
    for name, port in ports.items():
        direction, width = port["direction"], len(port["bits"])
        if name == CLOCK_PORT:
            connections.append(f".{name}(clock)")
            continue
        bus, first = ("shifted", 1) if direction == "input" else ("results", 0)
        connections.append(f".\\{name} ({bus}[{first + used[direction]} +: {width}])")
        used[direction] += width
    joined = ",\n    ".join(connections)
    return WRAPPER.format(top=top, inputs=used["input"], outputs=used["output"], connections=joined)


def _ports(verilog: str, top: str) -> dict[str, Any]:
    script = "read_verilog -lib kernel.v", "write_json ports.json"
    listing = flow.run_yosys({"kernel.v": verilog}, script) / "ports.json"
    return json.loads(listing.read_bytes())["modules"][top]["ports"]


def _synthesize(verilog: str, top: str, ports: dict[str, Any]) -> Path:
    script = (
        "read_verilog kernel.v",
        f"{flow.SYNTHESIS['ecp5']} -top {top}",
        f"tee -q -o {flow.STATISTICS} stat -json",
        "read_verilog wrapper.v",
        "hierarchy -check -top clweave_wrapper",
        "flatten",
        "delete t:$scopeinfo",
        f"write_json {flow.NETLIST}",
    )
    return flow.run_yosys({"kernel.v": verilog, "wrapper.v": wrap(top, ports)}, script)
