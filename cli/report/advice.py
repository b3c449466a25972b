"""What would lower an II. An option or an annotation is advised only if a rebuild shows a gain."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from clweave.cli.report.model import Advice
from clweave.cli.report.rewrites import Rewrites
from clweave.cli.report.trials import Change, Trials
from clweave.hls.analysis.overlap import accesses, is_plain
from clweave.hls.ir.layout import is_on_chip
from clweave.hls.ir.nodes import ArrayHints, Loop, Op, Storage
from clweave.hls.ir.types import F64, Float, Space
from clweave.hls.network.intervals import Cause, Limit
from clweave.hls.network.model import Design, LoopUnit
from clweave.hls.network.recurrences import Recurrence, holdups
from clweave.hls.options import BuildOptions
from clweave.hls.target import Target

_SLOWER_CLOCKS = (0.8, 0.6)


class _Proposal(NamedTuple):
    """`label` names it in few words. `also` is advice that holds if this does."""

    label: str
    text: str
    change: Change
    also: str | None = None


class Adviser:
    """For `loop`, or else for the kernel outside its loops, whose II is `interval`."""

    def __init__(
        self, design: Design, options: BuildOptions, loop: LoopUnit | None, interval: int
    ) -> None:
        self._design, self._options, self._loop, self._interval = design, options, loop, interval

    def advise(self, limits: Sequence[Limit], trials: Trials) -> tuple[list[Advice], list[str]]:
        """The advice, best first; and what was tried without gain."""
        slowest = [limit for limit in limits if limit.cycles == limits[0].cycles]
        if slowest[0].cause is Cause.ASKED:
            # Other limits that are as slow usually come from the sharing that was asked for.
            advice, futile = self._against(slowest[:1], trials)
            if advice or len(slowest) == 1:
                return advice, futile
        return self._against(slowest, trials)

    def _against(self, limits: Sequence[Limit], trials: Trials) -> tuple[list[Advice], list[str]]:
        gains, rewrites, futile = [], [], []
        clock = self._options.target.clock_mhz
        best_rate = clock / self._interval
        for proposal in dict.fromkeys(each for limit in limits for each in self._proposals(limit)):
            if (outcome := trials.outcome(proposal.change, self._loop)) is None:
                continue
            interval, mhz = outcome.ii or 1, proposal.change.options.target.clock_mhz
            if interval >= self._interval or (mhz < clock and mhz / interval <= best_rate):
                futile.append(proposal.label)
                continue
            best_rate = mhz / interval if mhz < clock else best_rate
            gains.append((interval, Advice(proposal.text, outcome)))
            rewrites += [proposal.also] if proposal.also and outcome.ii == 1 else []
        rewrites += Rewrites(self._design, self._loop).suggest(limits)
        tried = [advice for _, advice in sorted(gains, key=lambda gain: gain[0])]
        return [*tried, *map(Advice, dict.fromkeys(rewrites))], futile

    def _with(self, **options: Any) -> Change:
        return Change(replace(self._options, **options))

    def _hinted(self, **hints: Any) -> Change:
        assert self._loop
        loop = self._loop.op
        return Change(self._options, (loop.location, replace(loop.attr, **hints)))

    def _proposals(self, limit: Limit) -> Iterator[_Proposal]:
        if self._options.target.lean:
            how = "for a larger board" if self._options.board else "without `--lean`"
            text = f"Build {how}. A lean design gives up speed for area."
            # The narrow bus comes with the lean profile.
            full = replace(self._options.target, lean=False, bus_width=Target().bus_width)
            change = self._with(target=full)
            yield _Proposal("a design that is not lean", text, change)
        if limit.cause is Cause.ASKED:
            cost = "Operations then share no operators."
            if self._loop and self._loop.op.attr.ii:
                text = f"Ask for `#pragma ii 1` on this loop. {cost}"
                yield _Proposal("#pragma ii 1", text, self._hinted(ii=1))
            else:
                yield _Proposal("--ii=1", f"Build with `--ii=1`. {cost}", self._with(ii=1))
        elif limit.recurrence:
            ops = [each.op for each in limit.recurrence.path]
            yield from self._for_arithmetic(limit.recurrence, ops)
            yield from self._for_memory(accesses(ops), ordered=limit.recurrence.through_memory)
        elif limit.cause is Cause.PORT:
            yield from self._for_memory(limit.accesses, ordered=isinstance(limit.home, int))

    def _for_arithmetic(self, recurrence: Recurrence, ops: list[Op]) -> Iterator[_Proposal]:
        assert self._loop
        options, kernel = self._options, self._design.kernel
        inner = [op for loop in ops if isinstance(loop, Loop) for op in loop.body]
        types = {value.type for op in (*ops, *inner) for value in op.results}
        if F64 in types and kernel.double_literals:
            flag = "-cl-single-precision-constant"
            text = (
                f"Write constants as `0.5f`, or build with `{flag}`. Without the suffix they "
                "make the arithmetic `double`."
            )
            yield _Proposal(flag, text, self._with(single_precision_constant=True))
        if any(isinstance(each, Float) for each in types) and not options.unsafe_math_optimizations:
            flag = "-cl-unsafe-math-optimizations"
            text = f"Build with `{flag}`, which may reorder sums and changes how results round."
            by_hand = (
                "Or reorder only this sum: add into 32 partial sums, as in "
                "`sums[i % 32] += x`, and add those up after the loop."
            )
            also = by_hand if self._loop.op in kernel.body else None
            yield _Proposal(flag, text, self._with(unsafe_math_optimizations=True), also)
        # Only logic takes fewer cycles of a slower clock.
        fixed = sum(each.latency for each in recurrence.path)
        fixed += sum(cycles for cycles, _ in holdups(self._loop, recurrence).values())
        for share in _SLOWER_CLOCKS if 2 * fixed < recurrence.edge.recurrence else ():
            if (mhz := round(share * options.target.clock_mhz)) >= 1:
                text = (
                    f"Build with `--clock={mhz}`. More logic then fits a cycle, and this loop "
                    "gains more than the clock loses. The rest of the kernel gets slower."
                )
                change = self._with(target=replace(options.target, clock_mhz=float(mhz)))
                yield _Proposal(f"--clock={mhz}", text, change)

    def _for_memory(self, ops: Sequence[Op], *, ordered: bool) -> Iterator[_Proposal]:
        buffers = list(dict.fromkeys(buffer for op in ops for buffer in op.attr.buffers))
        if ordered and self._options.may_alias and not all(map(is_on_chip, buffers)):
            text = "Build without `--may-alias`, if no buffer that is written overlaps another."
            yield _Proposal("no --may-alias", text, self._with(may_alias=False))
        if ordered and self._loop and ops and all(map(is_plain, ops)):
            text = (
                "Put `#pragma ivdep` before the loop, if no iteration touches what another "
                "writes. Results are wrong if one does; a run on `emu` checks that."
            )
            if "*" not in self._loop.op.attr.ivdep:
                yield _Proposal("#pragma ivdep", text, self._hinted(ivdep=("*",)))
        for array in buffers:
            if isinstance(array, Storage) and array.space is Space.PRIVATE:
                text = f"Declare `{array.name}` with `__attribute__((register))`."
                change = Change(self._options, arrays=((array.location, ArrayHints(True)),))
                yield _Proposal(f"{array.name} in registers", text, change)
