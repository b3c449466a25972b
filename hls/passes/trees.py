"""Joins many values with one operation in few levels of logic."""

from __future__ import annotations

from collections.abc import Sequence

from clweave.hls.ir.builder import Builder
from clweave.hls.ir.nodes import Value
from clweave.hls.ir.types import Int
from clweave.hls.passes.pieces import concatenate


def combine(b: Builder, opcode: str, values: Sequence[Value]) -> Value:
    """`opcode` is associative, and there is at least one value."""
    if len(values) == 1:
        return values[0]
    halves = values[: len(values) // 2], values[len(values) // 2 :]
    return b.emit(opcode, *(combine(b, opcode, half) for half in halves))


def mask_of(b: Builder, flags: Sequence[Value]) -> Value:
    """An integer with a bit for each flag, lowest first."""
    if len(flags) == 1:
        return flags[0]
    halves = flags[: len(flags) // 2], flags[len(flags) // 2 :]
    return concatenate(b, [mask_of(b, half) for half in halves], Int(len(flags)))
