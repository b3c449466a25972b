"""The longest path of a routed iCE40 design, multipliers included.

nextpnr takes every pin of an SB_MAC16 for a register without delay, whether or not there is one.
Its clock is therefore too high for a design whose multipliers are chained with logic.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any

import networkx as nx

# In picoseconds, the worst of any mode in Project IceStorm's tables for the UltraPlus.
_THROUGH, _CLOCK_TO_OUTPUT, _SETUP = 11_300, 4_900, 2_800
_OUTPUT_REGISTER = 1
_PIPELINE = ("TOP_8x8_MULT_REG", "BOT_8x8_MULT_REG", "PIPELINE_16x16_MULT_REG1")

_DELAY = r"\(\d+:\d+:(\d+)\)"
_WIRE = re.compile(rf"\(INTERCONNECT (\S+)/(\S+) (\S+)/(\S+) {_DELAY}")
_ARC = re.compile(rf"\(IOPATH (\S+) (\S+) {_DELAY}")
_CHECK = re.compile(rf"\(SETUPHOLD \(posedge (\S+)\) \(\w+ (\S+)\) {_DELAY}")
_CELL = re.compile(r"\(INSTANCE (\S+)\)(.*?)(?=\(CELL\n|\Z)", re.DOTALL)
_CLOCK_PIN = re.compile(r".*(CLK|CLOCK)")

Pin = tuple[str, str]
_START, _END = ("", "start"), ("", "end")


def fastest_mhz(delays: str, cells: Mapping[str, Any]) -> float:
    """`delays` is nextpnr's SDF file, and `cells` are those of Yosys's netlist."""
    multipliers = {
        f"{name}_DSP": {key: int(bits, 2) for key, bits in cell["parameters"].items()}
        for name, cell in cells.items()
        if cell["type"] == "SB_MAC16"
    }
    delays = re.sub(r"\\(.)", r"\1", delays)
    graph: nx.DiGraph[Pin] = nx.DiGraph()
    for source, output, sink, pin, delay in _WIRE.findall(delays):
        if not _CLOCK_PIN.fullmatch(pin):
            graph.add_edge((source, output), (sink, pin), weight=int(delay))
    for name, entries in _CELL.findall(delays):
        if name in multipliers:
            pins = [(pin, graph.out_degree(pin) > 0) for pin in graph if pin[0] == name]
            graph.add_weighted_edges_from(_multiplier_arcs(name, multipliers.pop(name), pins))
            continue
        for pin, output, delay in _ARC.findall(entries):
            source = _START if _CLOCK_PIN.fullmatch(pin) else (name, pin)
            graph.add_edge(source, (name, output), weight=int(delay))
        for pin, _, delay in _CHECK.findall(entries):
            graph.add_edge((name, pin), _END, weight=int(delay))
    assert not multipliers, "nextpnr has renamed a multiplier"

    arrivals = {_START: 0}
    for pin in nx.topological_sort(graph):
        for following, arc in graph[pin].items() if pin in arrivals else ():
            arrivals[following] = max(arrivals.get(following, 0), arrivals[pin] + arc["weight"])
    return 1e6 / arrivals[_END]


def _multiplier_arcs(
    name: str, settings: Mapping[str, int], pins: list[tuple[Pin, bool]]
) -> Iterator[tuple[Pin, Pin, int]]:
    """`pins` has each that is connected, and whether it is an output."""
    selects = (settings.get(f"{half}OUTPUT_SELECT") for half in ("TOP", "BOT"))
    held = all(select == _OUTPUT_REGISTER for select in selects)
    pipelined = all(map(settings.get, _PIPELINE)) or settings.get("PIPELINE_16x16_MULT_REG2")
    inside = name, "inside"
    yield _START, inside, 0
    yield inside, _END, _THROUGH
    for pin, is_output in pins:
        port = pin[1].partition("_")[0]
        is_operand = port in ("A", "B", "C", "D", "CI", "ACCUMCI", "SIGNEXTIN")
        if is_output:
            yield (
                (_START, pin, _CLOCK_TO_OUTPUT) if held and port == "O" else (inside, pin, _THROUGH)
            )
        elif not is_operand or settings.get(f"{port}_REG"):
            yield pin, _END, _SETUP
        elif pipelined and port in ("A", "B"):
            yield pin, _END, _THROUGH
        else:
            yield pin, inside, 0
