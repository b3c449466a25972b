"""The built-ins whose name or arguments give a vector's length: conversions, `as_type`, vector
loads and stores, shuffles and selection."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from clweave.hls.frontend import conversions, guards, memory, packing, places
from clweave.hls.frontend.builtins.overloads import Builtin, refuse, require_count
from clweave.hls.frontend.c_types import (
    BOOL,
    FLOAT,
    HALF,
    INT,
    NOTHING,
    NUMERIC_TYPES,
    ULONG,
    Arithmetic,
    Operand,
    PointerTo,
    Scalar,
    Vector,
    integer_like,
    vector,
)
from clweave.hls.frontend.context import Context
from clweave.hls.frontend.operators import balanced_type
from clweave.hls.ir.builder import Builder
from clweave.hls.ir.nodes import Const, Rounding, Value
from clweave.hls.ir.types import I8

_ROUNDING = "(?:_(?P<rounding>rt[ezpn]))?"
_LENGTH = "(?P<length>2|3|4|8|16)"
_CONVERT = re.compile(rf"convert_(?P<type>[a-z]+\d*)(?P<saturated>_sat)?{_ROUNDING}")
# Only the forms for `half` may leave out the length, and only their stores have a rounding.
_SHAPE = rf"(?P<half>(?P<aligned>a)?_half)?{_LENGTH}?(?(half)|(?<=\d))"
_LOAD, _STORE = re.compile(f"vload{_SHAPE}"), re.compile(f"vstore{_SHAPE}(?(half){_ROUNDING})")
_ALIASES = {"size_t": "ulong", "uintptr_t": "ulong", "ptrdiff_t": "long", "intptr_t": "long"}


def find(name: str) -> Builtin | None:
    if (match := _CONVERT.fullmatch(name)) and match["type"] in NUMERIC_TYPES:
        return partial(_convert, match)
    if name.startswith("as_") and (type := NUMERIC_TYPES.get(_ALIASES.get(name[3:], name[3:]))):
        return partial(_reinterpret, name, type)
    if match := _LOAD.fullmatch(name):
        return partial(_load, match)
    if match := _STORE.fullmatch(name):
        return partial(_store, match)
    named = {"shuffle": _shuffle, "shuffle2": _shuffle, "select": _select, "any": _any, "all": _any}
    return partial(named[name], name) if name in named else None


def _convert(match: re.Match[str], cx: Context, arguments: list[Operand]) -> Operand:
    """Conversions from floats to integers saturate even when that is not asked for."""
    name, target = match[0], NUMERIC_TYPES[match["type"]]
    require_count(cx, name, arguments, 1)
    source, values = arguments[0].type, arguments[0].values
    if not isinstance(source, Arithmetic) or source.length != target.length:
        refuse(cx, name, arguments, ": the number of elements must stay the same")
    if match["saturated"] and target.floating:
        cx.fail(f"'{name}' does not exist: only conversions to integers saturate")
    ends = source.element, target.element
    if match["saturated"] and not source.floating:
        values = tuple(conversions.saturate(cx.builder, value, *ends) for value in values)
    rounding = _rounding(match)
    return Operand(
        target, tuple(conversions.convert_scalar(cx.builder, v, *ends, rounding) for v in values)
    )


def _rounding(match: re.Match[str]) -> Rounding | None:
    return Rounding(match["rounding"]) if match["rounding"] else None


def _reinterpret(name: str, target: Arithmetic, cx: Context, arguments: list[Operand]) -> Operand:
    require_count(cx, name, arguments, 1)
    source = arguments[0].type
    if (
        not isinstance(source, Arithmetic | PointerTo)
        or source is BOOL
        or source.size != target.size
    ):
        refuse(cx, name, arguments, f": it needs a value of {target.size} bytes")
    values = packing.extract(cx.builder, source.leaves, arguments[0].values, target.leaves)
    return Operand(target, values)


def _place(match: re.Match[str], cx: Context, arguments: list[Operand]) -> places.InMemory:
    """The elements that the last two arguments, an index and a pointer, name."""
    *_, index, pointer = arguments
    type, length = pointer.type, int(match["length"] or 1)
    if not isinstance(type, PointerTo) or not isinstance(type.target, Scalar):
        refuse(cx, match[0], arguments, ": the last argument must point to scalars")
    if match["half"] and type.target is not HALF:
        refuse(cx, match[0], arguments, ": the last argument must point to 'half'")
    elements = vector(type.target, length)
    stride = elements.size if match["aligned"] else length * type.target.size
    address = memory.advance(cx, pointer.value, conversions.implicit(cx, index, ULONG), stride)
    align = elements.size if match["aligned"] else type.target.size
    return replace(places.behind(pointer), type=elements, pointer=address, align=align)


def _load(match: re.Match[str], cx: Context, arguments: list[Operand]) -> Operand:
    require_count(cx, match[0], arguments, 2)
    loaded = places.load(cx, _place(match, cx, arguments))
    if match["half"]:
        return conversions.convert_elements(cx, loaded, vector(FLOAT, len(loaded.values)))
    return loaded


def _store(match: re.Match[str], cx: Context, arguments: list[Operand]) -> Operand:
    require_count(cx, match[0], arguments, 3)
    place, data = places.writable(cx, _place(match, cx, arguments)), arguments[0]
    assert isinstance(place.type, Arithmetic)
    if match["half"]:
        type = data.type
        if not isinstance(type, Arithmetic) or not type.floating:
            data = conversions.implicit(cx, data, type := vector(FLOAT, place.type.length))
        ends, rounding = (type.element, HALF), _rounding(match)
        values = (conversions.convert_scalar(cx.builder, v, *ends, rounding) for v in data.values)
        data = Operand(vector(HALF, type.length), tuple(values))
    places.store(cx, place, conversions.implicit(cx, data, place.type, f" for '{match[0]}'"))
    return NOTHING


def _shuffle(name: str, cx: Context, arguments: list[Operand]) -> Operand:
    require_count(cx, name, arguments, 2 if name == "shuffle" else 3)
    *sources, mask = arguments
    type, indices = sources[0].type, mask.type
    if not isinstance(type, Vector) or not isinstance(indices, Vector):
        refuse(cx, name, arguments)
    unsigned = integer_like(type, signed=False).element
    if sources[-1].type is not type or indices.element is not unsigned:
        refuse(cx, name, arguments, f": the mask must be a vector of '{unsigned}'")
    if 3 in (type.length, indices.length):
        refuse(cx, name, arguments, ": vectors of 3 cannot be shuffled")
    choices = [value for source in sources for value in source.values]
    values = tuple(_pick(cx.builder, choices, index) for index in mask.values)
    return Operand(vector(type.element, indices.length), values)


def _pick(builder: Builder, choices: Sequence[Value], index: Value) -> Value:
    """A tree of selects on the index's low bits."""
    if isinstance(index, Const):
        return choices[index.bits % len(choices)]
    while len(choices) > 1:
        odd = builder.resize(index, 1)
        pairs = zip(choices[1::2], choices[::2], strict=True)
        choices = [builder.emit("select", odd, *pair) for pair in pairs]
        index = builder.emit("lshr", index, Const(I8, 1))
    return choices[0]


def _select(name: str, cx: Context, arguments: list[Operand]) -> Operand:
    """A scalar condition is compared with zero; a vector's elements decide by their top bit."""
    require_count(cx, name, arguments, 3)
    other, chosen, condition = arguments
    tests = condition.type
    if not all(isinstance(each.type, Arithmetic) for each in arguments):
        refuse(cx, name, arguments)
    type = other.type if other.type is chosen.type else balanced_type(cx, name, other, chosen)
    assert isinstance(type, Arithmetic) and isinstance(tests, Arithmetic)
    type = vector(type.element, tests.length) if type.length == 1 else type
    sizes_differ = isinstance(tests, Vector) and tests.size != type.size
    if tests.floating or tests.length != type.length or sizes_differ:
        refuse(cx, name, arguments, f": the condition must be of type '{integer_like(type, True)}'")
    decide = conversions.top_bit if isinstance(tests, Vector) else conversions.nonzero
    triples = zip(
        (decide(cx.builder, value) for value in condition.values),
        *(conversions.implicit(cx, each, type).values for each in (chosen, other)),
        strict=True,
    )
    return Operand(type, tuple(cx.builder.emit("select", *triple) for triple in triples))


def _any(name: str, cx: Context, arguments: list[Operand]) -> Operand:
    """`any` and `all`, which look at the top bit of scalars too."""
    require_count(cx, name, arguments, 1)
    operand, builder = arguments[0], cx.builder
    if operand.type is BOOL:
        operand = conversions.implicit(cx, operand, INT)
    if not isinstance(operand.type, Arithmetic) or operand.type.floating:
        refuse(cx, name, arguments, ": it needs integers")
    bits = [conversions.top_bit(builder, value) for value in operand.values]
    holds = guards.tree(builder, "or" if name == "any" else "and", bits)
    return conversions.from_conditions(cx, [holds], INT)
