"""Reading and writing pipes and channels, as OpenCL 2.0, Xilinx and Intel spell it."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from clweave.hls.frontend import conversions, packing, places
from clweave.hls.frontend.builtins.overloads import Builtin, refuse, require_count
from clweave.hls.frontend.c_types import (
    BOOL,
    INT,
    NOTHING,
    UINT,
    ULONG,
    CType,
    Operand,
    PipeOf,
    PointerTo,
    number,
)
from clweave.hls.frontend.context import Context, DeclaredPipe
from clweave.hls.ir import types as ir
from clweave.hls.ir.nodes import Const, Transfer, Value
from clweave.hls.pipework import capacity


def _write_channel(blocking: bool, name: str, cx: Context, arguments: list[Operand]) -> Operand:
    require_count(cx, name, arguments, 2)
    type = _end(cx, name, arguments, "write_only")
    packet = conversions.implicit(cx, arguments[1], type.packet, f" for this {type.noun}")
    taken = _push(cx, arguments[0], packet, blocking)
    return NOTHING if blocking else Operand(BOOL, (taken,))


def _read_channel(blocking: bool, name: str, cx: Context, arguments: list[Operand]) -> Operand:
    require_count(cx, name, arguments, 1 if blocking else 2)
    found, packet = _pop(cx, arguments[0], _end(cx, name, arguments, "read_only").packet, blocking)
    if not blocking:
        flag = places.writable(cx, _pointed_to(cx, name, arguments, BOOL))
        places.store(cx, flag, Operand(BOOL, (found,)))
    return packet


def _write_pipe(blocking: bool, name: str, cx: Context, arguments: list[Operand]) -> Operand:
    type = _end(cx, name, _unreserved(cx, name, arguments), "write_only")
    packet = places.load(cx, _pointed_to(cx, name, arguments, type.packet))
    return _status(cx, _push(cx, arguments[0], packet, blocking))


def _read_pipe(blocking: bool, name: str, cx: Context, arguments: list[Operand]) -> Operand:
    """An empty pipe leaves the destination as it was."""
    type = _end(cx, name, _unreserved(cx, name, arguments), "read_only")
    destination = places.writable(cx, _pointed_to(cx, name, arguments, type.packet))
    found, packet = _pop(cx, arguments[0], type.packet, blocking)
    cx.paths.current, empty = cx.paths.split([found])
    places.store(cx, destination, packet)
    cx.paths.current = cx.paths.merge([cx.paths.current, empty])
    return _status(cx, found)


def _max_packets(name: str, cx: Context, arguments: list[Operand]) -> Operand:
    require_count(cx, name, arguments, 1)
    _end(cx, name, arguments, None)
    if not cx.reachable:
        return cx.unknown(UINT)
    pipe = _declared(cx, arguments[0]).pipe
    if pipe.argument is None:
        return number(UINT, capacity(pipe))
    return Operand(UINT, (cx.builder.source("argument", ir.I32, (pipe.argument, 4), pipe.name),))


def _compute_id(name: str, cx: Context, arguments: list[Operand]) -> Operand:
    require_count(cx, name, arguments, 1)
    dimension = conversions.implicit(cx, arguments[0], UINT).value
    if not cx.reachable:
        return cx.unknown(ULONG)
    assert cx.kernel is not None
    if cx.kernel.compute_units > 1:
        cx.fail(f"'{name}' tells only the copies of an 'autorun' kernel apart")
    value = number(ULONG, 0).value
    for axis, position in enumerate(cx.compute_id):
        chosen = cx.builder.emit("eq", dimension, Const(ir.I32, axis))
        value = cx.builder.emit("select", chosen, number(ULONG, position).value, value)
    return Operand(ULONG, (value,))


def _unreserved(cx: Context, name: str, arguments: list[Operand]) -> list[Operand]:
    if len(arguments) == 4:
        cx.fail(f"reservations are not supported; call {name}(pipe, pointer) for each packet")
    require_count(cx, name, arguments, 2)
    return arguments


def _end(cx: Context, name: str, arguments: list[Operand], access: str | None) -> PipeOf:
    type = arguments[0].type
    if not isinstance(type, PipeOf):
        refuse(cx, name, arguments, ": the first argument must be a pipe or a channel")
    if type.shape:
        cx.fail(f"'{name}' takes one {type.noun}, not an array of them")
    if access and type.access not in (None, access):
        cx.fail(f"'{name}' cannot use a {type.access} {type.noun}")
    return type


def _pointed_to(cx: Context, name: str, arguments: list[Operand], type: CType) -> places.Place:
    pointer = arguments[1].type
    if not isinstance(pointer, PointerTo) or pointer.target != type:
        refuse(cx, name, arguments, f": the second argument must point to '{type}'")
    return places.behind(arguments[1])


def _declared(cx: Context, pipe: Operand) -> DeclaredPipe:
    entry = pipe.values[0]
    if not isinstance(entry, Const):
        cx.fail("a pipe or channel cannot be chosen at run time; give each its own call")
    return cx.unit.pipes[entry.bits]


def _transfer(cx: Context, pipe: Operand, packet: CType, blocking: bool) -> Transfer:
    declared, offsets = _declared(cx, pipe), tuple(leaf.offset for leaf in packet.leaves)
    return Transfer(declared.pipe, blocking or declared.blocking, offsets)


def _push(cx: Context, pipe: Operand, packet: Operand, blocking: bool) -> Value:
    if not cx.reachable:
        return cx.unknown(BOOL).value
    transfer = _transfer(cx, pipe, packet.type, blocking)
    values = [packing.to_stored(cx.builder, value) for value in packet.values]
    operands = [cx.paths.predicate, pipe.values[1], *values]
    (taken,) = cx.builder.effect("push", operands, [ir.BOOL], transfer)
    return number(BOOL, 1).value if transfer.blocking else taken


def _pop(cx: Context, pipe: Operand, packet: CType, blocking: bool) -> tuple[Value, Operand]:
    if not cx.reachable:
        return cx.unknown(BOOL).value, cx.unknown(packet)
    transfer, types = _transfer(cx, pipe, packet, blocking), [leaf.type for leaf in packet.leaves]
    results = [ir.BOOL, *map(packing.stored_type, types)]
    found, *stored = cx.builder.effect(
        "pop", [cx.paths.predicate, pipe.values[1]], results, transfer
    )
    values = map(partial(packing.from_stored, cx.builder), stored, types)
    return number(BOOL, 1).value if transfer.blocking else found, Operand(packet, tuple(values))


def _status(cx: Context, done: Value) -> Operand:
    return Operand(INT, (cx.builder.resize(cx.builder.invert(done), 32, signed=True),))


NAMES: dict[str, Callable[[str, Context, list[Operand]], Operand]] = {
    **{
        f"{verb}_channel{'' if blocking else '_nb'}_{maker}": partial(lower, blocking)
        for verb, lower in (("read", _read_channel), ("write", _write_channel))
        for blocking in (True, False)
        for maker in ("intel", "altera")
    },
    **{
        f"{verb}_pipe{'_block' if blocking else ''}": partial(lower, blocking)
        for verb, lower in (("read", _read_pipe), ("write", _write_pipe))
        for blocking in (True, False)
    },
    "get_pipe_max_packets": _max_packets,
    "get_compute_id": _compute_id,
}


def find(name: str) -> Builtin | None:
    return partial(NAMES[name], name) if name in NAMES else None
