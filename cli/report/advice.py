"""What would lower an II.

An option or an annotation is only proposed here, and is advised if a rebuild shows a gain. A change
to the code cannot be tried, so the tests hold a kernel before and after each one.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from clweave.cli.report.model import Advice
from clweave.cli.report.trials import Change, Trials
from clweave.cli.report.words import buffer_names, does_work, quoted
from clweave.hls.analysis.overlap import accesses, is_plain
from clweave.hls.ir.layout import capacity, is_on_chip
from clweave.hls.ir.nodes import Argument, ArrayHints, Buffer, Loop, Op, Storage
from clweave.hls.ir.operations import ACCESSES
from clweave.hls.ir.types import F64, Float, Space
from clweave.hls.network.banks import MAX_BANKS
from clweave.hls.network.intervals import Cause, Limit, active_threads
from clweave.hls.network.model import Design, LoopUnit, Unit
from clweave.hls.network.queues import power_of_two
from clweave.hls.network.ram import plan_ram
from clweave.hls.network.recurrences import Recurrence, holdups
from clweave.hls.network.shared_ports import turns
from clweave.hls.options import BuildOptions

_SLOWER_CLOCKS = (0.8, 0.6)
# No store that is only accepted takes longer, and no word that is kept in a register.
_NEAR_CYCLES = 30
_REGROUPED = {"fadd": "+", "fsub": "+", "fmul": "*"}


def is_far(unit: Unit) -> bool:
    """Whether loops plan for `unit` to go all the way to global memory."""
    return unit.op.opcode in ACCESSES and bool(unit.op.attr.route) and unit.latency > _NEAR_CYCLES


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
        # Nothing else matters until a request for an II is gone.
        slowest = slowest[:1] if slowest[0].cause is Cause.ASKED else slowest
        proposals = dict.fromkeys(each for limit in slowest for each in self._proposals(limit))
        tried, rewrites, futile = [], [], []
        # Of the slower clocks, each must beat the one before.
        rate = self._options.target.clock_mhz / self._interval
        for label, text, change, also in proposals:
            if (outcome := trials.outcome(change, self._loop)) is None:
                continue
            new_rate = change.options.target.clock_mhz / outcome.ii
            if outcome.ii >= self._interval or (label.startswith("--clock") and new_rate <= rate):
                futile.append(label)
                continue
            rate = new_rate if label.startswith("--clock") else rate
            tried.append((outcome.ii, Advice(text, outcome)))
            rewrites += [also] if also and outcome.ii == 1 else []
        # These count on the threads, banks and memory units that a lean design lacks.
        if not self._options.target.lean:
            rewrites += (text for limit in slowest for text in self._rewrites(limit))
            rewrites += self._fewer_turns_at_arrays(slowest)
        advice = [each for _, each in sorted(tried, key=lambda pair: pair[0])]
        return [*advice, *map(Advice, dict.fromkeys(rewrites))], futile

    def _with(self, **options: Any) -> Change:
        return Change(replace(self._options, **options))

    def _hinted(self, **hints: Any) -> Change:
        assert self._loop
        loop = self._loop.op
        return Change(self._options, (loop.location, replace(loop.attr, **hints)))

    def _proposals(self, limit: Limit) -> Iterator[_Proposal]:
        if self._options.target.lean and not self._options.board:
            text = "Build without `--lean`, which gives up speed for area."
            change = self._with(target=replace(self._options.target, lean=False))
            yield _Proposal("no --lean", text, change)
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

    def _rewrites(self, limit: Limit) -> Iterator[str]:
        if limit.cause is Cause.SPINNING:
            yield (
                "If the loop only retries an update, use an atomic that does it in one step, "
                "such as `atomic_add` or `atomic_max`."
            )
        if limit.cause is Cause.FEW_THREADS:
            yield from self._more_threads()
        if limit.recurrence:
            yield from self._shorter_recurrence(limit.recurrence)
        if limit.cause is Cause.LONE_RECURRENCE:
            assert self._loop
            if self._loop.op not in self._design.kernel.body:
                yield (
                    "Let no iteration of the enclosing loop wait for this loop in the one before: "
                    "start from zero in each, and combine the results afterwards. Those "
                    "iterations then interleave here."
                )
            yield (
                "If there are several independent problems, give each a work-item of its own "
                "with `get_global_id`. Their iterations then interleave."
            )
        if isinstance(limit.home, int):
            yield from self._fewer_turns_at_unit(limit.home, limit.accesses)

    def _more_threads(self) -> Iterator[str]:
        assert self._loop
        threads = active_threads(self._loop, self._design.copies)
        if threads < self._loop.threads:
            arrays = [each.name for each in self._design.memory.rams if each.space is Space.PRIVATE]
            yield (
                f"Make {quoted(arrays)} smaller. Each thread has a copy, and there is room for "
                f"only {threads}."
            )

    def _shorter_recurrence(self, recurrence: Recurrence) -> Iterator[str]:
        assert self._loop
        ops = [each.op for each in recurrence.path if does_work(each.op)]
        beside = [op for _, op in holdups(self._loop, recurrence).values()]
        slow = {
            op: unit.latency for unit in self._loop.body.units() for op in unit.ops if is_far(unit)
        }
        if far := [op for op in (*ops, *beside) if op in slow and is_plain(op)]:
            yield (
                f"Copy the part of {quoted(buffer_names(far))} that the loop uses to a private "
                "or `local` array first, and copy back what changes. That takes about 3 cycles "
                f"an access, where global memory is planned to take {slow[far[0]]}."
            )
        if recurrence.value is None and any(op.opcode == "load" and is_plain(op) for op in ops):
            yield (
                "If the addresses are known beforehand, run to a fixed bound, load in every "
                "iteration, and note the first match in a variable. The exit then waits for no "
                "load."
            )
        for first, second in itertools.pairwise(ops):
            if (sign := _REGROUPED.get(first.opcode)) and sign == _REGROUPED.get(second.opcode):
                yield (
                    f"Combine the terms that do not depend on the last iteration first: "
                    f"`s {sign} (a {sign} b)` for `s {sign} a {sign} b`. Results round differently."
                )

    def _fewer_turns_at_unit(self, number: int, ops: Sequence[Op]) -> Iterator[str]:
        if self._design.memory.units[number].kind != "coherent":
            return
        names = quoted(buffer_names(ops))
        if all(map(is_plain, ops)):
            yield (
                f"These accesses may have to see each other's writes to {names}, so they share one "
                "unit. Write to a buffer that the kernel does not read, or work on a private or "
                "`local` array and copy it out at the end."
            )
        else:
            yield (
                f"Atomic and volatile accesses to {names} share one unit. Gather the updates in "
                "`local` arrays, one for each, and apply them once for the work-group."
            )

    def _fewer_turns_at_arrays(self, limits: Sequence[Limit]) -> Iterator[str]:
        memory = self._design.memory
        written: dict[Buffer, list[int]] = {}
        read: dict[Buffer, list[int]] = {}
        for limit in limits:
            if limit.home is None or isinstance(limit.home, int):
                continue
            for crowded, loads in ((written, False), (read, True)):
                ops = (op for op in limit.accesses if (op.opcode == "load") == loads)
                ports = [memory.ports[op][1] for op in ops]
                if turns(memory.rams[limit.home], ports) == limit.cycles:
                    crowded[limit.home] = ports
        scalars = [
            each
            for each, ports in written.items()
            if capacity(each) <= memory.rams[each].ports[ports[0]].size
        ]
        if scalars:
            yield (
                f"Combine the updates of {quoted(each.name for each in scalars)} in a private "
                "variable, and apply them with one access."
            )
        if written := {each: ports for each, ports in written.items() if each not in scalars}:
            yield (
                f"Let the writes to {quoted(each.name for each in written)} differ in an address "
                "bit that is known when compiling, as `t[2 * i]` and `t[2 * i + 1]` do, or give "
                "each write an array of its own."
            )
        for array, ports in written.items():
            ram, banks = memory.rams[array], min(power_of_two(len(ports)), MAX_BANKS)
            if (
                isinstance(array, Storage)
                and array.space is Space.LOCAL
                and len(plan_ram(ram).write_banks) < banks
            ):
                size = max(ram.ports[port].size for port in ports)
                yield (
                    f"If the writes go to neighbouring elements, declare `{array.name}` with "
                    f"`__attribute__((numbanks({banks}), bankwidth({size})))`. They then meet in "
                    "a bank less often, though the worst case stays."
                )
        if read:
            sized = "; size a `local` argument with `__attribute__((local_mem_size(BYTES)))`"
            yield (
                f"Make {quoted(each.name for each in read)} smaller, so that each load can have a "
                f"replica of its own{sized * any(isinstance(each, Argument) for each in read)}."
            )
