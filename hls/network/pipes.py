"""What a kernel's network needs for its ends of pipes."""

from __future__ import annotations

from clweave.hls.diagnostics import CompileError
from clweave.hls.ir.nodes import Kernel, Op, walk
from clweave.hls.manifest import PipeEnd
from clweave.hls.network.queues import power_of_two
from clweave.hls.options import BuildOptions
from clweave.hls.pipework import ARGUMENT_DEPTH, End, capacity, find_ends


def plan_ends(kernel: Kernel, options: BuildOptions) -> dict[PipeEnd, list[Op]]:
    """Each end as the manifest has it, with the transfers that use it."""
    if kernel.autorun:
        for op in (op for op in walk(kernel.body) if op.opcode == "printf"):
            raise CompileError.at(
                op.location,
                "an autorun kernel cannot print in hardware, since no launch collects the text; "
                "run it on emu",
            )
    return {_describe(end, options): ops for end, ops in find_ends(kernel.body).items()}


def _describe(end: End, options: BuildOptions) -> PipeEnd:
    pipe, depth = end.pipe, capacity(end.pipe)
    if pipe.argument is not None:
        depth = max(depth, power_of_two(options.pipe_depth or pipe.depth or ARGUMENT_DEPTH))
    return PipeEnd(end.name, pipe.noun, end.writes, pipe.size, depth, pipe.io, pipe.argument)
