"""How fast a device works through a kernel's range, from the schedule of its hardware."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from clweave.boards.devices import Source, device_board, options_on
from clweave.boards.memories import Timing
from clweave.hls.ir.layout import is_on_chip
from clweave.hls.ir.nodes import payload
from clweave.hls.ir.operations import ACCESSES
from clweave.hls.network.intervals import kernel_limits, loop_interval
from clweave.hls.network.model import Design, LoopUnit, Region
from clweave.hls.options import BuildOptions
from clweave.hls.pipeline import synthesize
from clweave.host.platform import Device
from clweave.sim.cache import cached, source_digest
from clweave.sim.settings import Settings

# Only the ratio between devices is wanted, so it is enough that inner loops outweigh the rest.
_TRIPS = 64
_FILE = "cycles"


def items_per_second(source: Source, options: BuildOptions, device: Device) -> float:
    """`emu` counts as the hardware that it stands for. Raises `CompileError`."""
    options = options_on(device.kind, options)
    if device.parent_device:
        options = replace(options, compute_units=device.max_compute_units)
    board = device_board(device.kind)
    reference = Timing(latency=Settings().memory_latency, beat_cycles=1)
    timing = board.memory.timing(options.target.bus_width) if board else reference

    def build(folder: Path) -> None:
        network = synthesize(source.kernel, options)
        design = network.design
        interval = max(kernel_limits(design, options.ii)[0].cycles, design.region.interval)
        busy, on_bus = _cycles(design, design.region, interval, timing)
        cycles = max(busy / design.compute_units, on_bus) / network.manifest.lanes
        (folder / _FILE).write_text(repr(cycles))

    entry = cached("pace", [source.key, str(options), repr(timing), source_digest()], build)
    return 1e6 * options.target.clock_mhz / float((entry / _FILE).read_text())


def _cycles(design: Design, region: Region, interval: int, timing: Timing) -> tuple[float, float]:
    """For each token of a region: the cycles of its slowest part, and those of the memory's bus."""
    parts, on_bus = [float(interval)], 0.0
    for unit in (unit for step in region.steps for unit in step.units):
        if isinstance(unit, LoopUnit):
            busy, inner = _cycles(design, unit.body, loop_interval(design, unit), timing)
            parts.append(_TRIPS * busy)
            on_bus += _TRIPS * inner
        for op in unit.ops:
            if op.opcode in ACCESSES and not all(map(is_on_chip, op.attr.buffers)):
                bits = sum(value.type.width for value in payload(op))
                on_bus += timing.beat_cycles * bits / design.target.bus_width
                if design.memory.serial:
                    parts.append(timing.latency + timing.beat_cycles)
    return sum(parts) if design.memory.serial else max(parts), on_bus
