"""Reads the attributes that ask for registers, RAM or banks."""

from __future__ import annotations

from dataclasses import replace

from pycparser import c_ast

from clweave.hls.frontend import declarators, expressions
from clweave.hls.frontend.c_types import Array, CType
from clweave.hls.frontend.context import Context
from clweave.hls.frontend.symbols import Attribute, Variable
from clweave.hls.ir.nodes import ArrayHints
from clweave.hls.network.banks import MAX_BANKS

_BANKING = ("numbanks", "bankwidth", "bank_bits")


def needs_memory(cx: Context, variable: Variable) -> bool:
    """Whether a variable that could be a register is to be in RAM."""
    cx.heed(variable.attributes, "register")
    return not variable.attributes.keys().isdisjoint(("memory", *_BANKING))


def read(cx: Context, variable: Variable) -> ArrayHints:
    attributes = variable.attributes
    if not attributes or not variable.type.complete:
        return ArrayHints()
    register, partition = (cx.heed(attributes, n) for n in ("register", "xcl_array_partition"))
    memory, *banking = (cx.heed(attributes, name) for name in ("memory", *_BANKING))
    first = next(filter(None, (memory, *banking)), None)
    if register and first:
        cx.fail(f"'register' and '{first.name}' exclude each other", register)
    if memory and memory.arguments:
        message = "the kind of memory has no effect: its size chooses LUT RAM or block RAM"
        cx.remark("note", message, memory)
    if register:
        return ArrayHints(in_registers=True)
    if first:
        return replace(_banks(cx, variable.type, *banking), in_registers=False)
    return _partition(cx, variable.type, partition) if partition else ArrayHints()


def _shape(type: CType) -> tuple[list[tuple[int, int]], int]:
    """The length and the stride of each dimension, and the size of an element."""
    dimensions = []
    while isinstance(type, Array):
        dimensions.append((type.length or 1, type.element.size))
        type = type.element
    return dimensions, type.size


def _is_power_of_two(number: int) -> bool:
    return number.bit_count() == 1


def _rounded_up(number: int) -> int:
    return 1 << (number - 1).bit_length()


def _power_of_two(cx: Context, attribute: Attribute) -> int:
    (number,) = declarators.attribute_numbers(cx, attribute, 1)
    if not _is_power_of_two(number):
        cx.fail(f"'{attribute.name}' needs a power of two, not {number}", attribute)
    return number


def _banks(
    cx: Context,
    type: CType,
    count: Attribute | None,
    width: Attribute | None,
    bits: Attribute | None,
) -> ArrayHints:
    """Of count and width, one is enough: the banks then cover the innermost dimension."""
    dimensions, element = _shape(type)
    row = _rounded_up(element * (dimensions[-1][0] if len(dimensions) > 1 else 1))
    banks = _power_of_two(cx, count) if count else None
    size = _power_of_two(cx, width) if width else _rounded_up(element)
    if bits:
        what = "an argument of 'bank_bits'"
        chosen = sorted(expressions.integer_constant(cx, node, what) for node in bits.arguments)
        if (
            not chosen
            or not 0 <= chosen[0] < 31
            or chosen != list(range(chosen[0], chosen[0] + len(chosen)))
        ):
            cx.fail("'bank_bits' needs consecutive bits of an address", bits)
        if banks not in (None, 1 << len(chosen)):
            cx.fail(f"{len(chosen)} bank bits cannot choose among {banks} banks", bits)
        return _limited(cx, 1 << len(chosen), size << chosen[0], bits)
    if count and banks:
        return _limited(cx, banks, size if width else max(size, row // banks), count)
    if width and row > size:
        return _limited(cx, row // size, size, width)
    if width:
        message = "'bankwidth' has no effect without 'numbanks': a port is as wide as its access"
        cx.remark("note", message, width)
    return ArrayHints()


def _partition(cx: Context, type: CType, attribute: Attribute) -> ArrayHints:
    """Either (cyclic or block, factor[, dimension]) or (complete[[, factor], dimension])."""
    kind, numbers = "complete", []
    if attribute.arguments:
        first, *rest = attribute.arguments
        kind = first.name.lower() if isinstance(first, c_ast.ID) else ""
        what = "a partition's factor or dimension"
        numbers = [expressions.integer_constant(cx, node, what) for node in rest]
    complete = kind == "complete"
    if len(numbers) > 2 or not (
        complete or (kind in ("cyclic", "block") and numbers and numbers[0] > 0)
    ):
        message = (
            "a partition is written (complete, DIMENSION), or (cyclic or block, FACTOR, DIMENSION)"
        )
        cx.fail(message, attribute)
    dimensions, _ = _shape(type)
    axis = numbers[-1] if len(numbers) > (not complete) else 1
    if not 0 <= axis <= len(dimensions) or not dimensions:
        cx.fail(f"'{type}' has no dimension {axis}", attribute)

    # Dimension 0 stands for all of them, of which only the innermost can have banks.
    length, stride = dimensions[axis - 1]
    factor = length if complete else min(numbers[0], length)
    width = stride * (-(-length // factor) if kind == "block" else 1)
    outermost = dimensions[axis - 1] is dimensions[0]
    if outermost and (kind != "cyclic" or factor == length):
        factor = _rounded_up(factor)
    registers = complete and (axis == 0 or len(dimensions) == 1)
    regular = outermost or length * stride % (factor * width) == 0
    if not (_is_power_of_two(factor) and _is_power_of_two(width) and regular):
        if not registers:
            message = "this partition has no effect: only banks of a power of two, in number and "
            cx.remark(
                "note", message + "size, are built. Each load has its own port anyway", attribute
            )
        return ArrayHints(registers or None)
    if registers:
        return ArrayHints(True, min(factor, MAX_BANKS), width)
    return _limited(cx, factor, width, attribute)


def _limited(cx: Context, banks: int, width: int, attribute: Attribute) -> ArrayHints:
    if banks > MAX_BANKS:
        cx.remark("warning", f"{banks} banks are lowered to the limit of {MAX_BANKS}", attribute)
    return ArrayHints(None, min(banks, MAX_BANKS), width)
