"""Word-wide expressions and registers that the memory units share."""

from __future__ import annotations

from collections.abc import Iterable
from functools import reduce
from operator import or_
from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal, Value
from amaranth.lib.memory import Memory


def delayed(m: Module, value: Any, name: str, *, reset: bool = False) -> Any:
    """`value` one cycle later. Only control signals need a `reset`."""
    register = Signal(value.shape(), name=name, reset_less=not reset)
    m.d.sync += register.eq(value)
    return register


def delayed_by(m: Module, value: Any, cycles: int, name: str, *, reset: bool = False) -> Any:
    for cycle in range(cycles):
        value = delayed(m, value, f"{name}{cycle + 1}", reset=reset)
    return value


def named(m: Module, value: Any, name: str) -> Any:
    """`value` as a signal, since Amaranth repeats an expression wherever it is used."""
    signal = Signal(value.shape(), name=name)
    m.d.comb += signal.eq(value)
    return signal


def one_hot_select(choices: Iterable[tuple[Value, Any]]) -> Value:
    """The value whose condition holds, or zero. At most one does."""
    return reduce(or_, (Mux(condition, value, 0) for condition, value in choices))


def spread(strobe: Value, factor: int) -> Value:
    """`strobe` with each bit repeated `factor` times."""
    return Cat(bit.replicate(factor) for bit in strobe) if factor > 1 else strobe


def overlay(old: Value, new: Value, strobe: Value) -> Value:
    """`old` with the equal parts that `strobe` marks taken from `new`."""
    width = len(old) // len(strobe)
    return Cat(
        Mux(bit, new.word_select(index, width), old.word_select(index, width))
        for index, bit in enumerate(strobe)
    )


def placed(strobe: Value, index: Value) -> Value:
    """`strobe` at position `index` among all the positions that `index` can name."""
    if not len(index):
        return strobe
    return Cat(Mux(index == position, strobe, 0) for position in range(1 << len(index)))


def ram(width: int, depth: int, *, block: bool) -> Memory:
    """A RAM whose user ignores what it reads from bits that are being written.

    Saying so spares a bypass as wide as the RAM, which ECP5's block RAM would need.
    """
    attributes = {"no_rw_check": 1} | ({"ram_style": "block"} if block else {})
    return Memory(shape=width, depth=depth, init=[], attrs=attributes)
