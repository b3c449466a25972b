"""The IR in the words of OpenCL C."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from clweave.hls.ir.nodes import Op
from clweave.hls.ir.operations import ACCESSES, PURE
from clweave.hls.ir.types import Float
from clweave.hls.network.costs import cost, is_wiring, weight

_FLOATS = {16: "half", 32: "float", 64: "double"}
_OPCODES = {
    "add": "add fadd",
    "subtract": "sub fsub",
    "multiply": "mul umul smul umulh smulh fmul",
    "divide": "udiv sdiv fdiv",
    "remainder": "urem srem",
    "square root": "fsqrt",
    "logic": "and or xor",
    "shift": "shl lshr ashr",
    "compare": "eq ne ult ule slt sle feq flt fle",
    "min/max": "umin umax smin smax",
    "convert": "fconvert uitofp sitofp fptoui fptosi",
    "table": "lookup",
    "check": "trap",
}
_NAMES = {opcode: name for name, opcodes in _OPCODES.items() for opcode in opcodes.split()}


def counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def times(number: int, what: str) -> str:
    return what if number == 1 else f"{number} \N{MULTIPLICATION SIGN} {what}"


def quoted(names: Iterable[str]) -> str:
    *others, last = (f"`{name}`" for name in names)
    return f"{', '.join(others)} and {last}" if others else last


def does_work(op: Op) -> bool:
    """Whether `op` is more than wires, or the plumbing of a loop or a port."""
    if op.opcode in PURE:
        return not is_wiring(op) and bool(op.result.type.width)
    return op.opcode not in ("receive", "send", "decide", "request", "response")


def buffer_names(ops: Iterable[Op]) -> list[str]:
    return list(dict.fromkeys(buffer.name for op in ops for buffer in op.attr.buffers))


def operation_name(op: Op) -> str:
    name = _NAMES.get(op.opcode, op.opcode)
    if op.opcode in ACCESSES:
        return f"{name} {'/'.join(buffer_names([op]))}".rstrip()
    type = op.args[0].type if op.args else None
    if isinstance(type, Float) and op.opcode in PURE and name != "convert":
        return f"{_FLOATS.get(type.width, 'float')} {name}"
    return name


def operation_list(ops: Iterable[Op]) -> str:
    """How many there are of each kind, the largest in all first."""
    counts: Counter[str] = Counter()
    sizes: dict[str, float] = {}
    for op in filter(does_work, ops):
        counts[name := operation_name(op)] += 1
        sizes[name] = sizes.get(name, 0) + (weight(cost(op)) if op.opcode in PURE else 1e9)
    return ", ".join(f"{counts[name]:,} {name}" for name in sorted(sizes, key=lambda n: -sizes[n]))
