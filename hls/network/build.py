"""From a kernel that has been through all passes to its network."""

from __future__ import annotations

from collections.abc import Sequence

from clweave.hls.analysis.overlap import accesses, writes
from clweave.hls.analysis.uniformity import static_ops
from clweave.hls.diagnostics import Diagnostic
from clweave.hls.ir.nodes import Argument, Kernel, Op, Value
from clweave.hls.ir.text import format_kernel
from clweave.hls.ir.types import Space
from clweave.hls.limits import local_capacity, max_group_size
from clweave.hls.manifest import Manifest
from clweave.hls.network.check import check_design
from clweave.hls.network.copies import Copies
from clweave.hls.network.costs import cost, is_wiring
from clweave.hls.network.estimate import estimate_area
from clweave.hls.network.instruments import list_registers, plan_instruments
from clweave.hls.network.intervals import summarise_loops
from clweave.hls.network.lean import make_serial
from clweave.hls.network.memory import plan_memory
from clweave.hls.network.model import Design, Network
from clweave.hls.network.pipes import plan_ends
from clweave.hls.network.regions import RegionBuilder
from clweave.hls.network.streams import fit_streams
from clweave.hls.options import BuildOptions


def build_network(
    kernel: Kernel,
    copies: Copies,
    strips: bool,
    options: BuildOptions,
    warnings: Sequence[Diagnostic],
) -> Network:
    static, target = static_ops(kernel), options.target
    memory = plan_memory(kernel, copies, options.may_alias)
    memory = make_serial(memory) if target.lean else memory
    builder = RegionBuilder(kernel, static, memory, copies, options)
    region = builder.build()
    if not memory.serial:
        fit_streams(kernel, region, memory, target)
    design = Design(
        kernel=kernel,
        target=target,
        static=tuple(static),
        settle=_settle(static),
        region=region,
        memory=memory,
        copies=copies,
        instruments=plan_instruments(kernel, memory, options),
        strips=strips,
        compute_units=kernel.compute_units,
        ends=plan_ends(kernel, options),
    )
    check_design(design)
    shown = options.filter_warnings([*warnings, *builder.warnings])
    return Network(design, _manifest(design, options), shown)


def _settle(static: Sequence[Op]) -> int:
    """Each static operation that is more than wiring is followed by a register."""
    ready: dict[Value, int] = {}
    for op in static:
        own = 0 if not op.args or is_wiring(op) else cost(op).latency or 1
        ready[op.result] = own + max((ready.get(arg, 0) for arg in op.args), default=0)
    return max(ready.values(), default=0)


def _manifest(design: Design, options: BuildOptions) -> Manifest:
    kernel, instruments = design.kernel, design.instruments
    written = (buffer for op in accesses(kernel.body) if writes(op) for buffer in op.attr.buffers)
    # What decides the hardware without showing in the IR.
    choices = options.ii or 1, options.may_alias, options.profile, max_group_size(kernel)
    return Manifest.create(
        kernel,
        design.target,
        may_alias=options.may_alias,
        written={buffer.name for buffer in written if isinstance(buffer, Argument)},
        max_work_group_size=max_group_size(kernel),
        local_capacities={
            a.name: local_capacity(a) for a in kernel.arguments if a.space is Space.LOCAL
        },
        lanes=kernel.packing.lanes,
        compute_units=design.compute_units,
        loops=summarise_loops(design),
        area=estimate_area(design),
        faults=list(instruments.faults.values()),
        sites=list(instruments.sites),
        formats=[op.attr for op in instruments.prints],
        pipes=list(design.ends),
        extra_registers=list(list_registers(instruments)),
        build_id=f"{design.target} {choices}\n{format_kernel(kernel)}",
    )
