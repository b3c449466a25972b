"""The changes to the code that lower an II.

None can be tried on the user's kernel, so the tests hold a kernel before and after each one.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

from clweave.cli.report.words import buffer_names, does_work, quoted
from clweave.hls.analysis.overlap import is_plain
from clweave.hls.ir.layout import capacity
from clweave.hls.ir.nodes import Argument, Buffer, Op, Storage
from clweave.hls.ir.operations import ACCESSES
from clweave.hls.ir.types import Space
from clweave.hls.network.banks import MAX_BANKS
from clweave.hls.network.intervals import Cause, Limit, active_threads
from clweave.hls.network.model import Design, LoopUnit, Unit
from clweave.hls.network.queues import power_of_two
from clweave.hls.network.ram import plan_ram
from clweave.hls.network.recurrences import Recurrence, holdups
from clweave.hls.network.shared_ports import turns

# No store that is only accepted takes longer, and no word that is kept in a register.
_NEAR_CYCLES = 30
_REGROUPED = {"fadd": "+", "fsub": "+", "fmul": "*"}


def is_far(unit: Unit) -> bool:
    """Whether loops plan for `unit` to go all the way to global memory."""
    return unit.op.opcode in ACCESSES and bool(unit.op.attr.route) and unit.latency > _NEAR_CYCLES


class Rewrites:
    """For `loop`, or else for the kernel outside its loops."""

    def __init__(self, design: Design, loop: LoopUnit | None) -> None:
        self._design, self._loop = design, loop

    def suggest(self, limits: Sequence[Limit]) -> Iterator[str]:
        # All count on the threads, banks or memory units that a lean design lacks.
        if not self._design.target.lean:
            for limit in limits:
                yield from self._rewrites(limit)
            yield from self._fewer_turns_at_arrays(limits)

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
