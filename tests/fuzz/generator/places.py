"""Places to read and write, which are always in bounds and never another work-item's to write."""

import random
from dataclasses import replace

from tests.fuzz.generator.datatypes import WIDTHS, Array, Number, Record
from tests.fuzz.generator.scopes import Place, Term


def readable(scope):
    return descend(scope, whole(scope, writing=False))


def writable(scope, reading=True):
    return descend(scope, whole(scope, writing=True, reading=reading), writing=True)


def buffers(scope, writing, reading=True):
    usable = [each for each in scope.buffers if each.readable or not reading]
    return [b for b in usable if not writing or (b.slots and b.space not in scope.frozen)]


def whole(scope, writing, reading=True):
    """A variable, or an element of a buffer."""
    memories = buffers(scope, writing, reading)
    if memories and scope.choose({"variable": 3, "buffer": 2 + writing}) == "buffer":
        return element(scope, scope.rng.choice(memories))
    variables = [each for each in scope.variables if each.writable or not writing]
    return scope.rng.choice(variables + variables[-2:])


def element(scope, buffer):
    text = f"{buffer.name}[{position(scope, buffer)}]"
    mine = bool(buffer.slots) and buffer.space not in scope.frozen
    punned = isinstance(buffer.type, Record)
    return Place(text, buffer.type, buffer.space, mine, punned, not buffer.volatile)


def descend(scope, place, writing=False):
    """A number within `place`."""
    rng, type = scope.rng, place.type
    if isinstance(type, Array):
        at = rng.randrange(type.length) if type.tapped else index(scope, type.length, place.text)
        part = replace(place, text=f"{place.text}[{at}]", type=type.element)
    elif isinstance(type, Record):
        member = rng.randrange(len(type.members))
        part = replace(
            place,
            text=f"{place.text}.m{member}",
            type=type.members[member],
            punned=place.punned or type.union,
            addressable=place.addressable and not (type.packed or type.union),
        )
        # Storing a vector of 3 may change its padding, which the comparison would see.
        if writing and place.space == "global" and getattr(part.type, "width", 0) == 3:
            text = f"{part.text}.{rng.choice('xyz')}"
            return replace(part, text=text, type=part.type.wide(1), addressable=False)
    elif writing and type.width > 1 and rng.random() < 0.4:
        width = rng.choice([w for w in (1, *WIDTHS) if w <= type.width])
        text = place.text + swizzle(rng, type.width, width, distinct=True)
        return replace(place, text=text, type=type.wide(width), addressable=False)
    else:
        return place
    return descend(scope, part, writing)


def swizzle(rng, have, want, distinct=False):
    if have == 2 * want and rng.random() < 0.5:
        return rng.choice((".lo", ".hi", ".even", ".odd"))
    picks = rng.sample(range(have), want) if distinct else rng.choices(range(have), k=want)
    if have <= 4 and want <= 4 and rng.random() < 0.6:
        return "." + "".join("xyzw"[pick] for pick in picks)
    return ".s" + "".join(f"{pick:x}" for pick in picks)


def position(scope, buffer, span=1):
    """The index in `buffer` of the first of `span` elements."""
    if not buffer.slots:
        return _input_index(scope, buffer, span)
    slot, owner = index(scope, buffer.slots - span + 1, buffer.name), "me"
    if buffer.space in scope.frozen:
        others = ("(me + 1) % crowd", "(crowd - 1 - me)", "0", f"{unknown(scope)} % crowd")
        owner = f"({scope.rng.choice(others)})"
    item = "item" if owner == "me" else f"(team * crowd + {owner})"
    return buffer.layout.format(item=item, me=owner, slot=f"({slot})")


def unknown(scope):
    """An unsigned number that depends on data."""
    integers = [
        each.text + ".x" * (1 < each.type.width < 5) + ".s5" * (each.type.width > 4)
        for each in scope.variables
        if isinstance(each.type, Number) and not each.type.is_float
    ]
    integers += [each.text for each in scope.ids[:2]]
    return f"(uint){scope.rng.choice(integers)}" if integers else "5u"


def index(scope, length, key):
    """Below `length`. Mostly a sum of counters, with the same factors for one `key`."""
    rng = scope.rng
    kinds = {"constant index": 1.5, "affine index": 6, "data index": 1, "wrapping index": 0.3}
    kind = scope.choose(kinds)
    if kind == "data index" and length > 1:
        return f"{unknown(scope)} {f'% {length}' if length & length - 1 else f'& {length - 1}'}"
    if kind == "wrapping index" and scope.counters:
        wrapped = f"({rng.choice(('uchar', 'ushort', 'uint'))})({scope.counters[-1].text} - 2)"
        return f"{wrapped} % {length}" if length < 256 else f"(uchar){wrapped}"
    text, reach = "", 0
    for term, factor in _factors(scope, key, scope.counters + scope.sizes[:1]):
        if kind == "affine index" and reach + abs(factor) * term.most < length:
            text += f"{_product(term, factor)} + "
            reach += abs(factor) * term.most
        elif kind == "affine index" and not text and term in scope.counters:
            return f"({term.text} + {rng.randrange(3)}) % {length}"
    return f"{text}{rng.randrange(min(length - reach, rng.choice((2, 3, 4, 99))))}"


def _factors(scope, key, terms):
    """Accesses near each other are the ones that passes forward, merge and keep apart."""
    steady = random.Random(f"{scope.program.seed} {key} {scope.counters}")
    rng = steady if scope.rng.random() < 0.85 else scope.rng
    for term in terms[::-1]:
        chance = 0.15 if term in scope.sizes else 0.75
        if scope.sizes and term in scope.counters[:-1] and rng.random() < 0.3:
            size = rng.choice(scope.sizes)
            yield Term(f"{term.text} * {size.text}", term.most * size.most), 1
        elif rng.random() < chance:
            yield term, rng.choice((1, 1, 1, 1, 1, 2, 3, 4, 8, -1))


def _product(term, factor):
    if factor < 0:
        return f"({term.most} - {term.text})"
    return term.text if factor == 1 else f"{factor} * {term.text}"


def _input_index(scope, buffer, span):
    rng, terms = scope.rng, scope.sizes[:1] + scope.ids[:1] + scope.counters
    kind = scope.choose({"stream": 5, "gather": 1, "edge": 1.5 * bool(scope.ids)})
    if kind == "gather":
        mask = rng.choice((3, 63, 255, 8191, 32767))
        buffer.reaches.append(((), mask + span - 1))
        return f"{unknown(scope)} & {mask}"
    if kind == "edge":
        buffer.reaches.append((((scope.ids[0], 1),), span - 1))
        step, style = rng.randint(-2, 2), scope.choose(("clamped", "wrapped", "chosen"))
        near = f"(int)item + {step}"
        if style != "wrapped" and rng.random() < 0.3:
            near += f" {rng.choice('+-')} (int)get_global_size(0)"
        return {
            "clamped": f"clamp({near}, 0, (int)items - 1)",
            "wrapped": f"(item + 2 * items + {step}) % items",
            "chosen": f"({near} < 0 || {near} >= (int)items ? (int)item : {near})",
        }[style]
    factors, constant = list(_factors(scope, buffer.name, terms)), rng.randrange(4)
    buffer.reaches.append((factors, constant + span - 1))
    return " + ".join([*(_product(*each) for each in factors), str(constant)])
