"""Takes values apart into runs of bits, and puts them together."""

from __future__ import annotations

from collections.abc import Sequence

from clweave.hls.ir.builder import Builder
from clweave.hls.ir.nodes import Const, Value
from clweave.hls.ir.types import I8, Int, Type


def concatenate(b: Builder, pieces: Sequence[Value], type: Type) -> Value:
    """The value of `type` whose bits are those of `pieces`, lowest first."""
    if len(pieces) == 1:
        return b.cast(pieces[0], type)
    whole: Value = Const(Int(type.width), 0)
    position = 0
    for piece in pieces:
        wide = b.resize(b.cast(piece, Int(piece.type.width)), type.width)
        whole = b.emit("or", whole, b.emit("shl", wide, Const(I8, position)))
        position += piece.type.width
    return b.cast(whole, type)


def cut(b: Builder, value: Value, types: Sequence[Type]) -> list[Value]:
    """The inverse of `concatenate`."""
    if len(types) == 1:
        return [b.cast(value, types[0])]
    bits, pieces = b.cast(value, Int(value.type.width)), []
    for type in types:
        pieces.append(b.cast(b.resize(bits, type.width), type))
        bits = b.emit("lshr", bits, Const(I8, type.width))
    return pieces
