"""Writes a loop or a section as a Python generator that runs one lane to its end.

Each statement does only the usual case of its step. All else, from an uninitialised value to an
access out of bounds, raises an exception, and `hard` then does the step as for many lanes.
"""

from __future__ import annotations

import struct
from collections.abc import Sequence
from typing import Any

from clweave.hls.interpreter import accesses, formulas, uninitialised
from clweave.hls.interpreter.journal import Journal
from clweave.hls.interpreter.program import AccessStep, LoopStep, Section, ShuffleStep, Step
from clweave.hls.interpreter.races import element_bit
from clweave.hls.interpreter.state import Batch
from clweave.hls.interpreter.steps import is_left_out
from clweave.hls.ir.operations import TRANSFERS
from clweave.hls.ir.types import mask

ITERATIONS_PER_LOOK = 256
# Python allows 20 nested blocks.
DEEPEST = 15


class Writer:
    """Writes the function `run(lane, *inputs)`, which returns `outputs`.

    It needs `names`, `hard`, `transfer`, `holds` and `look`. Slot 5 is the variable `v5`.
    """

    def __init__(self, batch: Batch, whole: LoopStep | Section, journal: Journal) -> None:
        self._batch, self._run, self._journal = batch, batch.run, journal
        self.names: dict[str, Any] = {
            "Hard": formulas.DECLINED,
            "memory": batch.run.memory,
            "first": batch.first,
            "whole_run": batch.run,
        }
        self._shifts: dict[int, str] = {}
        if isinstance(whole, LoopStep):
            live, self.outputs, body = whole.live, whole.exits, self._loop(whole, [])
        else:
            live, self.outputs = whole.args, whole.results
            body = [line for step in whole.body for line in self._step(step, [whole.number])]
        self.inputs = [slot for slot in live if slot not in self._run.program.constants]
        self.lines = [
            f"def run(lane, {self._list(self.inputs)}):",
            *_indent(["item = first + lane", *self._shifts.values(), *body]),
            f"    return ({self._list(self.outputs)})",
        ]

    def _name(self, thing: object) -> str:
        self.names[name := f"n{len(self.names)}"] = thing
        return name

    def _value(self, slot: int) -> str:
        return str(self._run.program.constants.get(slot, f"v{slot}"))

    def _list(self, slots: Sequence[int]) -> str:
        return "".join(f"{self._value(slot)}, " for slot in slots)

    def _assign(self, slots: Sequence[int], values: str) -> list[str]:
        return [f"{self._list(slots)}= {values}"] if slots else []

    def _hard(self, step: Step) -> str:
        function = "yield from transfer" if step.op.opcode in TRANSFERS else "hard"
        call = f"{function}({step.number}, {self._list(step.args)})"
        return f"{self._list(step.results)}= {call}" if step.results else call

    def _test(self, loop: LoopStep, slot: int) -> list[str]:
        return [
            f"try: go = not not {self._value(slot)}",
            f"except Hard: holds({loop.number}, {self._value(slot)})",
        ]

    def _loop(self, loop: LoopStep, outer: list[int]) -> list[str]:
        loops, count, body = [*outer, loop.number], f"i{loop.number}", []
        if loop.declared and self._batch.tracks_unset:
            arguments = f"{self._name(self._batch)}, {loop.declared}, lane"
            body.append(f"{self._name(uninitialised.forget)}({arguments})")
        if promise := self._run.promises.get(loop):
            body.append(f"{self._name(promise.begin_iteration)}((item,))")
        for step in loop.body:
            body += self._step(step, loops)
        body += [*self._test(loop, loop.again), "if not go: break"]
        body += [*self._assign(loop.carried, self._list(loop.nexts)), f"{count} += 1"]
        inner = ", ".join(f"{number}: t{number}" for number in loops[1:])
        look = f"yield from look({loop.number}, {count}, {{{inner}}}, {self._list(loop.carried)})"
        # Short loops within short loops can take long.
        is_deep = loop.depth > 2
        body.append(look if is_deep else f"if not {count} % {ITERATIONS_PER_LOOK}: {look}")
        return [f"{count}, t{loop.number} = 0, whole_run.looks", "while True:", *_indent(body)]

    def _step(self, step: Step, loops: list[int]) -> list[str]:
        hard, args = self._hard(step), [self._value(slot) for slot in step.args]
        if step.signature:
            text = formulas.expression(step.signature, *args)
            text = text or f"{self._name(formulas.helper(step.signature))}({', '.join(args)})"
            return [f"try: v{step.results[0]} = {text}", f"except Hard: {hard}"]
        if is_left_out(self._batch, step):
            return []
        skip = self._assign(step.results, "0, " * len(step.results)) or ["pass"]
        if isinstance(step, LoopStep):
            lines = self._assign(step.carried, self._list(step.args[1:]))
            lines += self._loop(step, loops) + self._assign(step.results, self._list(step.exits))
            if promise := self._run.promises.get(step):
                lines.append(f"{self._name(promise.leave)}((item,))")
            test = self._test(step, step.args[0])
            return [*test, "if go:", *_indent(lines), "else:", *_indent(skip)]
        lines = [f"if not {args[0]}:", *_indent(skip)] if args[0] != "1" else ["if 0: pass"]
        if isinstance(step, AccessStep) and step.op not in self._run.program.waiting.signals:
            for buffer in step.buffers if step.op.opcode != "atomic" else ():
                lines += self._access(step, buffer)
        if step.op.opcode in TRANSFERS:
            lines += self._transfer(step)
        if isinstance(step, ShuffleStep):
            arguments = f"{self._name(self._batch)}, {self._name(step)}, lane"
            lines += ["elif 1:", f"    {self._name(accesses.move_elements)}({arguments})"]
            lines += _indent(self._assign(step.results, str(step.shuffle.results)))
        return ["try:", *_indent([*lines, "else: raise ValueError"]), f"except Hard: {hard}"]

    def _transfer(self, step: Step) -> list[str]:
        op, (_, element, *values) = step.op, map(self._value, step.args)
        fifo = f"(fifo := {self._name(self._run.ports.known[op])}.get({element}))"
        if op.opcode == "push":
            pairs = zip(values, op.attr.offsets, strict=True)
            packet = " | ".join(f"{value} << {8 * offset}" for value, offset in pairs)
            test, lines, results = f"len({fifo}) < fifo.maxlen", [f"fifo.append({packet})"], ""
        else:
            fields = zip(op.attr.offsets, op.results[1:], strict=False)
            results = ", ".join(f"packet >> {8 * at} & {mask(v.type.width)}" for at, v in fields)
            test, lines = fifo, ["packet = fifo.popleft()"]
        lines += ["memory.changes += 1", *self._assign(step.results, f"1, {results}")]
        return [f"elif {test}:", *_indent(lines)]

    def _access(self, step: AccessStep, buffer: int) -> list[str]:
        span, region = self._run.memory.spans[buffer], self._batch.regions[buffer]
        if step.writes and not region.data.flags.writeable:
            return []
        address, root = self._value(step.args[1]), self._value(step.args[2])
        tests = [f"{span.base} <= {address} <= {span.base + span.size - sum(step.sizes)}"]
        tests += [f"not {address} & {step.align - 1}"] * (step.align > 1)
        tests += [f"{root} in (0, {buffer + 1})"] * (len(step.buffers) > 1)
        copy = f"lane // {span.sharers} * {span.size}" if span.sharers else span.start
        self._shifts[buffer] = f"s{buffer} = {copy} - {span.base}"
        layout = struct.Struct("<" + "".join("BHIQ"[size.bit_length() - 1] for size in step.sizes))
        read, data = self._name(layout.unpack_from), self._name(region.data.data)
        unset = None if region.unset is None else self._name(region.unset.data)
        zeros, lines, changed = "0, " * len(step.sizes), [f"at = {address} + s{buffer}"], "0"
        if step.writes:
            write, values = self._name(layout.pack_into), self._list(step.args[3:])
            changed = " | ".join(
                f"(old[{i}] != {self._value(slot)}) << {element_bit(i)}"
                for i, slot in enumerate(step.args[3:])
            )
            lines += [f"old = {read}({data}, at)", f"if old != ({values}):"]
            lines.append(f"    {write}({data}, at, {values}); memory.changes += 1")
            lines += [f"{write}({unset}, at, {zeros})"] if unset else []
        else:
            lines += [f"if {read}({unset}, at) != ({zeros}): raise ValueError"] if unset else []
            lines += self._assign(step.results, f"{read}({data}, at)")
        if self._run.races and (step, buffer) in self._run.races.sites:
            log = self._name(self._journal.log(step, buffer))
            lines.append(f"{log}.extend((lane, at, {changed if step.writes else ''}))")
        for promise in self._run.promises.values():
            if (step, buffer) in promise.sites:
                arguments = f"{self._name(step)}, {buffer}, item, {address}, {changed}"
                lines.append(f"{self._name(promise.access)}({arguments})")
        return [f"elif {' and '.join(tests)}:", *_indent(lines)]


def _indent(lines: Sequence[str]) -> list[str]:
    return [f"    {line}" for line in lines]
