"""Finds the `double` hardware that a float expression has only because of a constant's type."""

from __future__ import annotations

from collections import defaultdict

from clweave.hls.diagnostics import Diagnostic, Location
from clweave.hls.ir.nodes import Const, Kernel, Loop, Op, Value, producer, walk
from clweave.hls.ir.operations import PURE
from clweave.hls.ir.types import F32, F64
from clweave.hls.network.costs import cost, is_wiring

_CONVERSIONS = ("fconvert", "sitofp", "uitofp")


def warn_of_double_literals(kernel: Kernel) -> list[Diagnostic]:
    """A warning for each line, judged from what is left after all passes."""
    at: dict[Location, list[Op]] = defaultdict(list)
    users: dict[Value, list[Op]] = defaultdict(list)
    for op in walk(kernel.body) if kernel.double_literals else ():
        if op.opcode in PURE and op.result.type.width:
            at[op.location].append(op)
        for value in (*op.args, *(op.yields if isinstance(op, Loop) else ())):
            users[value].append(op)

    reached = {
        place: _spread(place, at, users)
        for place in sorted(kernel.double_literals, key=lambda p: (p.file, p.line, p.column))
        if any(_touches_double(op) and op.opcode not in _CONVERSIONS for op in at.get(place, ()))
    }
    dragged = set().union(*reached.values())
    lines: dict[tuple[str, int], tuple[Location, set[Op]]] = {}
    for place, ops in reached.items():
        if _is_for_floats(ops, dragged, users):
            lines.setdefault((place.file, place.line), (place, set()))[1].update(ops)
    return [_warning(*line) for line in lines.values() if not all(map(is_wiring, line[1]))]


def _touches_double(op: Op) -> bool:
    return any(value.type == F64 for value in (*op.args, op.result))


def _spread(start: Location, at: dict[Location, list[Op]], users: dict[Value, list[Op]]) -> set[Op]:
    """The operations in `double` that follow from those at `start`, and their conversions.

    A library function works on integers, but all its operations have the place of its call.
    """
    found: set[Op] = set()
    places, seen = [start], {start}
    for place in places:
        is_call = any(op.opcode == "bitcast" and _touches_double(op) for op in at[place])
        for op in at[place] if is_call else filter(_touches_double, at[place]):
            found.add(op)
            found.update(
                source for v in op.args if v.type == F64 and (source := producer(v, *_CONVERSIONS))
            )
            # A conversion may be shared with expressions that have nothing to do with this one.
            if op.result.type == F64 and op.opcode not in _CONVERSIONS:
                further = {user.location for user in users[op.result] if user.opcode in PURE}
                places += further - seen
                seen |= further
    return found


def _is_for_floats(ops: set[Op], dragged: set[Op], users: dict[Value, list[Op]]) -> bool:
    """Whether floats go in or come out, and no `double` that the source asks for."""
    for op in ops:
        doubles = (arg for arg in op.args if arg.type == F64 and not isinstance(arg, Const))
        if any(value.op not in dragged for value in doubles):
            return False
        kept = op.result.type == F64 and op.opcode not in _CONVERSIONS
        if kept and any(user.opcode not in PURE for user in users[op.result]):
            return False
    return any(op.opcode == "fconvert" and F32 in (op.args[0].type, op.result.type) for op in ops)


def _warning(place: Location, ops: set[Op]) -> Diagnostic:
    costs = [cost(op) for op in ops]
    luts, dsps = sum(each.luts for each in costs), sum(each.dsps for each in costs)
    size = f"about {round(luts, -1):,.0f} LUT4" + f" and {dsps} DSP blocks" * bool(dsps)
    return Diagnostic(
        "warning",
        place,
        f"a double constant makes this float expression use double hardware, which takes {size}; "
        "give the constant the suffix f, or build with -cl-single-precision-constant",
    )
