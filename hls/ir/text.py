"""The text form of the IR, which `clweave.hls.ir.parser` reads back.

kernel scale(values: global float*, n: int) {
  %values: ptr.global = argument[0 0]
  %n: i32 = argument[1 0]
  %0: i1 = slt 0:i32, %n
  loop %0 (%at: ptr.global = %values, %i: i32 = 0:i32) {
    %1: f32 = load[align=4] 1:i1, %at
    %2: f32 = fmul %1, 0x40000000:f32
    store[align=4] 1:i1, %at, %2
    %3: ptr.global = offset %at, 4:i64
    %4: i32 = add %i, 1:i32
    %5: i1 = slt %4, %n
  } again %5 next (%3, %4) exit ()
}
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, astuple
from urllib.parse import quote

from clweave.hls.ir.layout import named_buffers
from clweave.hls.ir.nodes import (
    Access,
    Argument,
    Buffer,
    Const,
    Fence,
    Kernel,
    Loop,
    LoopHints,
    Op,
    Rounding,
    Storage,
    Table,
    Transfer,
    Trap,
    Value,
    Var,
)
from clweave.hls.ir.types import Int
from clweave.hls.printing import Format


def format_kernel(kernel: Kernel) -> str:
    return "\n".join(_Printer(kernel).lines) + "\n"


class _Names:
    """Gives each object its own name, as near as may be to the one it asks for."""

    def __init__(self) -> None:
        self._given: dict[object, str] = {}
        self._counts: dict[str, int] = {}

    def __call__(self, item: object, wish: str) -> str:
        if item not in self._given:
            wish = "".join(c if c.isalnum() else "_" for c in wish)
            count = self._counts.get(wish, 0)
            self._counts[wish] = count + 1
            self._given[item] = f"{wish}.{count}" if wish and count else wish or str(count)
        return self._given[item]


class _Printer:
    def __init__(self, kernel: Kernel) -> None:
        self._values, self._buffers = _Names(), _Names()
        arguments = ", ".join(map(self._argument, kernel.arguments))
        sizes = ""
        if kernel.reqd_work_group_size:
            sizes = " reqd({} {} {})".format(*kernel.reqd_work_group_size)
        sizes += f" lanes({kernel.lanes})" * (kernel.lanes > 1)
        sizes += f" units({kernel.compute_units})" * (kernel.compute_units > 1)
        if (packing := kernel.packing).lanes > 1:
            sizes += f" packed({packing.lanes} {packing.by_group:d})"
        self.lines = [f"kernel {kernel.name}({arguments}){sizes} {{"]
        for buffer in named_buffers(kernel):
            if isinstance(buffer, Storage):
                contents = "" if buffer.contents is None else f" {buffer.contents.hex()}"
                shape = f"{buffer.space.value} {buffer.size} {buffer.align}{contents}"
                hints = asdict(buffer.hints).items()
                shape += "".join(f" {name}={hint:d}" for name, hint in hints if hint is not None)
                self.lines.append(f"  storage {self._buffer(buffer)} {shape}")
        self._body(kernel.body, "  ")
        self.lines.append("}")

    def _argument(self, argument: Argument) -> str:
        space = f"{argument.space.value} " if argument.space else ""
        return f"{self._buffers(argument, argument.name)}: {space}{argument.type_name}"

    def _buffer(self, buffer: Buffer) -> str:
        return f"@{self._buffers(buffer, buffer.name)}"

    def _value(self, value: Value) -> str:
        if not isinstance(value, Const):
            return f"%{self._values(value, value.name)}"
        if isinstance(value.type, Int):
            return f"{value.signed if value.type.width >= 8 else value.bits}:{value.type}"
        return f"{value.bits:#x}:{value.type}"

    def _list(self, values: Iterable[Value]) -> str:
        return ", ".join(map(self._value, values))

    def _definition(self, var: Var) -> str:
        return f"{self._value(var)}: {var.type}"

    def _body(self, body: Sequence[Op], indent: str) -> None:
        for op in body:
            results = ", ".join(map(self._definition, op.results))
            head = f"{indent}{results} = " if results else indent
            words = self._attribute(op)
            head += f"{op.opcode}[{' '.join(words)}]" if words else op.opcode
            if not isinstance(op, Loop):
                self.lines.append(f"{head} {self._list(op.args)}".rstrip())
                continue
            carried = ", ".join(
                f"{self._definition(var)} = {self._value(first)}"
                for var, first in zip(op.carried, op.inits, strict=True)
            )
            self.lines.append(f"{head} {self._value(op.predicate)} ({carried}) {{")
            self._body(op.body, indent + "  ")
            self.lines.append(
                f"{indent}}} again {self._value(op.again)} "
                f"next ({self._list(op.nexts)}) exit ({self._list(op.exits)})"
            )

    def _attribute(self, op: Op) -> list[str]:
        match op.attr:
            case None:
                return []
            case LoopHints(unroll, ii, ivdep):
                words = [f"unroll={unroll}"] * (unroll is not None) + [f"ii={ii}"] * bool(ii)
                return [*words, *(f"ivdep={name}" for name in ivdep)]
            case Access(align, volatile, atomic, buffers, route, parts, watch, apart, turn):
                counts = [f"parts={parts}" * (parts > 1), f"apart={apart}" * bool(apart)]
                counts.append(f"turn={turn}" * bool(turn))
                flags = filter(None, ["volatile" * volatile, atomic, route, *counts])
                watches = (f"watch={number}" for number in watch)
                return [f"align={align}", *flags, *watches, *map(self._buffer, buffers)]
            case Trap(message, always, buffer):
                named = [self._buffer(buffer)] if buffer else []
                return [quote(message), *["always"] * always, *named]
            case Format(text, widths, strings):
                return [*(f"'{quote(each)}" for each in (text, *strings)), *map(str, widths)]
            case Transfer(pipe, blocking, offsets):
                # Compact JSON has no spaces; quoting hides its brackets.
                fields = json.dumps(astuple(pipe)[:-1], separators=(",", ":"))
                return [quote(fields, safe='",'), *["blocking"] * blocking, *map(str, offsets)]
            case Table(_, entries):
                return [str(entry) for entry in entries]
            case Storage():
                return [self._buffer(op.attr)]
            case Rounding() | Fence():
                return [str(op.attr.value)]
            case tuple():
                return [str(item) for item in op.attr]
        return [str(op.attr)]
