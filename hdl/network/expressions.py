"""The logic of each pure operation."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import PurePath
from typing import Any

from amaranth.hdl import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from clweave.hdl.library import Library
from clweave.hdl.operators import compare_floats, create_operator, leading_zeros, population_count
from clweave.hls.diagnostics import Location
from clweave.hls.ir.nodes import Op, Var
from clweave.hls.ir.operations import Signature
from clweave.hls.ir.types import mask
from clweave.hls.manifest import identifier
from clweave.hls.network.costs import SMALL_TABLE
from clweave.hls.network.units import UNIT_OPCODES

_SHIFT_BITS = 7


def source_signal(var: Var, suffix: str, location: Location | None = None) -> Signal:
    """A signal that is named after the source, and says where it is computed."""
    stem = identifier(var.name) or (var.op.opcode if var.op else "value")
    attrs = {"source": f"{PurePath(location.file).name}:{location.line}"} if location else {}
    return Signal(var.type.width, name=f"{stem}_{suffix}", reset_less=True, attrs=attrs)


def compute(m: Module, library: Library, op: Op, args: Sequence[Value], enable: Value) -> Value:
    """The result of `op`, which comes as many enabled cycles late as its cost says."""
    if op.opcode in _LOGIC:
        return _LOGIC[op.opcode](*args)
    signature = Signature.of(op)
    if op.opcode in ("feq", "flt", "fle"):
        return compare_floats(op.opcode, signature.operands[0], *args)
    assert op.opcode in UNIT_OPCODES or op.opcode == "lookup", f"{op.opcode} has no hardware"
    if op.opcode == "lookup":
        unit = library.instantiate(f"rom_{op.attr.name}", signature, partial(Rom, signature))
    else:
        name = f"{op.opcode}_{op.result.type}"
        create = partial(create_operator, signature, library.fabric.multiplier)
        unit = library.instantiate(name, signature, create)
    m.submodules += unit
    m.d.comb += unit.en.eq(enable)
    m.d.comb += (getattr(unit, port).eq(arg) for port, arg in zip("abc", args, strict=False))
    return unit.y


class Rom(wiring.Component):
    """Entry `a` of a table: at once if it is small, else two enabled cycles later."""

    def __init__(self, lookup: Signature) -> None:
        self._width, self._entries = lookup.result.width, lookup.attr.entries
        super().__init__({"en": In(1), "a": In(lookup.operands[0].width), "y": Out(self._width)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.entries = table = Memory(shape=self._width, depth=len(self._entries), init=[])
        # Given as `init`, each entry would be made a constant first, which is far slower.
        table.init._raw[:] = map(mask(self._width).__and__, self._entries)
        small = len(self._entries) <= SMALL_TABLE
        port = table.read_port(domain="comb" if small else "sync")
        m.d.comb += port.addr.eq(self.a)
        if small:
            m.d.comb += self.y.eq(port.data)
            return m
        held = Signal(self._width, reset_less=True)
        m.d.comb += [port.en.eq(self.en), self.y.eq(held)]
        with m.If(self.en):
            m.d.sync += held.eq(port.data)
        return m


def _shift_left(a: Value, count: Value) -> Value:
    if isinstance(count, Const):
        return a.shift_left(count.value)
    # Amaranth widens the result by the greatest count.
    shifted = a << count[:_SHIFT_BITS]
    return shifted if len(count) <= _SHIFT_BITS else Mux(count[_SHIFT_BITS:].any(), 0, shifted)


def _shift_right(a: Value, count: Value) -> Value:
    return a.shift_right(count.value) if isinstance(count, Const) else a >> count


def _signed_less(a: Value, b: Value) -> Value:
    if isinstance(b, Const) and b.value == 0:
        return a[-1]
    # A signed comparison would wait for the carry chain's overflow as well.
    return _flip_sign(a) < _flip_sign(b)


def _flip_sign(a: Value) -> Value:
    return Cat(a[:-1], ~a[-1])


_LOGIC: dict[str, Callable[..., Value]] = {
    "add": operator.add,
    "sub": operator.sub,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "eq": operator.eq,
    "ult": operator.lt,
    "slt": _signed_less,
    "umin": lambda a, b: Mux(a < b, a, b),
    "umax": lambda a, b: Mux(a < b, b, a),
    "smin": lambda a, b: Mux(_signed_less(a, b), a, b),
    "smax": lambda a, b: Mux(_signed_less(a, b), b, a),
    "shl": _shift_left,
    "lshr": _shift_right,
    "ashr": lambda a, count: _shift_right(a.as_signed(), count),
    "clz": leading_zeros,
    "popcount": population_count,
    "select": Mux,
    **dict.fromkeys(("zext", "trunc", "bitcast"), lambda a: a),
    "sext": lambda a: a.as_signed(),
    "fneg": _flip_sign,
    "fabs": lambda a: a[:-1],
}
