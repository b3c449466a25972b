"""Rebuilds a kernel with one change, to see what that does to an II."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass, replace

from clweave.cli.report.model import Outcome
from clweave.hls.diagnostics import CompileError, Location
from clweave.hls.ir.nodes import ArrayHints, Kernel, Loop, LoopHints, Op, Storage, Value, walk
from clweave.hls.manifest import Area
from clweave.hls.network.intervals import kernel_limits, loop_interval
from clweave.hls.network.model import LoopUnit, Network
from clweave.hls.options import BuildOptions
from clweave.hls.passes.rewriter import Rewriter
from clweave.hls.pipeline import synthesize

# The operations that all rebuilds of one kernel may schedule. Counting them, and not seconds,
# gives the same page on every machine.
_BUDGET = 40_000


@dataclass(frozen=True)
class Change:
    """Other options; and other hints for the loop or the arrays that are declared at a place."""

    options: BuildOptions
    loop: tuple[Location, LoopHints] | None = None
    arrays: tuple[tuple[Location, ArrayHints], ...] = ()


class Trials:
    """`front_end` gives the kernel of `network` under other options."""

    def __init__(self, network: Network, front_end: Callable[[BuildOptions], Kernel]) -> None:
        self._network, self._front_end = network, front_end
        self._built: dict[Change, Network | None] = {}
        self._most = max(_BUDGET // (1 + len(list(walk(network.design.kernel.body)))), 1)

    def outcome(self, change: Change, loop: LoopUnit | None) -> Outcome | None:
        """For `loop`, or else the kernel. None if the change cannot be built or afforded."""
        if change not in self._built and len(self._built) < self._most:
            self._built[change] = self._build(change)
        if (network := self._built.get(change)) is None:
            return None
        interval: int | None
        if loop is None:
            interval = kernel_limits(network.design, change.options.ii)[0].cycles
        else:
            before, after = (_copies(each, loop) for each in (self._network, network))
            if len(after) == len(before):
                after = [after[before.index(loop)]]
            interval = max((loop_interval(network.design, each) for each in after), default=None)
        old, new = (astuple(each.manifest.area) for each in (self._network, network))
        return Outcome(interval, Area(*(b - a for a, b in zip(old, new, strict=True))))

    def _build(self, change: Change) -> Network | None:
        options = replace(change.options, no_warnings=True, warnings_as_errors=False)
        try:
            return synthesize(_Annotator(self._front_end(options), change).run(), options)
        except CompileError:
            return None


def _copies(network: Network, loop: LoopUnit) -> list[LoopUnit]:
    """Inlining and unrolling make several loops of one in the source."""
    loops = (unit for unit in network.design.region.units() if isinstance(unit, LoopUnit))
    return [each for each in loops if each.op.location == loop.op.location]


class _Annotator(Rewriter):
    def __init__(self, kernel: Kernel, change: Change) -> None:
        super().__init__(kernel)
        self._loop = change.loop
        arrays, hints = (
            {op.attr for op in walk(kernel.body) if op.opcode == "address"},
            dict(change.arrays),
        )
        self._arrays: dict[Storage, Storage] = {
            each: replace(each, hints=hints[each.location])
            for each in arrays
            if each.location in hints
        }

    def rewrite(self, op: Op) -> Sequence[Value]:
        if isinstance(op, Loop) and self._loop and op.location == self._loop[0]:
            wanted = self._loop[1]
            op = replace(op, attr=replace(op.attr, ii=wanted.ii, ivdep=wanted.ivdep))
        elif op.opcode == "address" and op.attr in self._arrays:
            op = replace(op, attr=self._arrays[op.attr])
        return self.copy(op)
