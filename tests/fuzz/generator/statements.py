"""Statements that compute and store. Each gives lines, or None if it finds nothing to use."""

from dataclasses import replace

from tests.fuzz.generator import places
from tests.fuzz.generator.datatypes import Array, Number, Record, declare, leaves
from tests.fuzz.generator.expressions import (
    aggregate,
    byte_of,
    condition,
    constant,
    initializer,
    run_of,
    tame,
    value,
)
from tests.fuzz.generator.scopes import Place

# Those in one entry may be mixed on one word, in any order.
COMMUTING = ("add sub inc dec", "add", "min", "max", "and", "or", "xor")


def variable(scope, type=None):
    """Its declaration, and the scope that has it."""
    type, name = type or scope.program.any_type(), scope.program.fresh("v")
    if type == Number("bool"):
        start = value(scope, scope.program.number().wide(1), 1)
    elif isinstance(type, Array) and not type.tapped and scope.rng.random() < 0.15:
        line = f"const {declare(type, name)} = {initializer(scope, type, constant)};"
        return [line], scope.plus(variables=Place(name, type, writable=False))
    else:
        start = initializer(scope, type, lambda s, t: stored(s, t, isinstance(type, Number), 0))
    hint = placement(scope, "register") if isinstance(type, Array) and type.size <= 64 else ""
    return [f"{declare(type, name)}{hint} = {start};"], scope.plus(variables=Place(name, type))


def placement(scope, *more):
    """Perhaps an attribute that says how an array is to be built."""
    if scope.rng.random() < 0.8:
        return ""
    return f" __attribute__(({scope.rng.choice(('memory', 'numbanks(2)', 'numbanks(4)', *more))}))"


def stored(scope, type, any_nan, depth):
    text = value(scope, type, depth)
    return text if any_nan or type.scalar == "bool" else tame(scope, text, type)


def bits(scope, text, type):
    """An integer that depends on all of an object, or on some parts of a large one."""
    parts, words = list(leaves(text, type)), []
    for part, scalar in scope.rng.sample(parts, min(len(parts), 4)):
        if scalar.is_float:
            part = f"as_{scalar.integer()}({tame(scope, part, scalar)})"
        words.append(f"({part} ^ {part} >> 32)" if scalar.bits == 64 else part)
    return " + ".join(f"((uint){word} << {index})" for index, word in enumerate(words))


def pointer(scope):
    """Like `variable`. It points to one of two places."""
    first = places.descend(scope, places.whole(scope, writing=scope.rng.random() < 0.7))
    if not first.addressable or first.type.width == 3:
        return [], scope
    name, target = scope.program.fresh("p"), f"&{first.text}"
    if scope.rng.random() < 0.6:
        target = f"{condition(scope, 0)} ? {target} : &{_alike(scope, first).text}"
    place = replace(first, text=f"(*{name})", addressable=False)
    inner = scope.plus(variables=place, pointers=(name, first, scope))
    if scope.rng.random() < 0.2:
        both = f"{pointer_type(first)}{name}[2] = {{{target}, &{_alike(scope, first).text}}};"
        place = replace(place, text=f"(*{name}[{places.index(scope, 2, name)}])")
        return [both], scope.plus(variables=place)
    return [f"{pointer_type(first)}{name} = {target};"], inner


def pointer_type(place):
    return f"{place.space} {'const ' * (not place.writable)}{place.type} *"


def _alike(scope, place):
    for _ in range(12):
        other = places.descend(scope, places.whole(scope, writing=place.writable))
        if replace(other, text=place.text) == place:
            return other
    return place


def redirection(scope):
    if scope.pointers:
        name, first, origin = scope.rng.choice(scope.pointers)
        return [f"{name} = &{_alike(replace(origin, counters=scope.counters), first).text};"]


def assignment(scope):
    rng, plain = scope.rng, scope.rng.random() < 0.45
    place = places.writable(scope, reading=not plain)
    type, depth = place.type, rng.choice((1, 1, 2, 2, 3))
    if type.scalar == "bool":
        return [f"{place.text} {rng.choice(('=', '|=', '^=', '+='))} {condition(scope)};"]
    if plain or (place.punned and type.is_float):
        return [f"{place.text} = {stored(scope, type, not place.punned, depth)};"]
    operators = {"+=": 5, "-=": 1, "*=": 1}
    if not type.is_float:
        operators |= {"^=": 2, "|=": 0.5, "&=": 0.5, "<<=": 0.3, ">>=": 0.5, "++": 0.7, "--": 0.3}
    operator = scope.choose(operators)
    if operator in ("++", "--"):
        return [rng.choice((f"{place.text}{operator};", f"{operator}{place.text};"))]
    if type.width == 1 and rng.random() < 0.3:
        type = scope.program.integer()
    return [f"{place.text} {operator} {value(scope, type, depth)};"]


def inner_effects(scope):
    """Assignments inside an expression, to three different variables."""
    names = [
        each.text
        for each in scope.variables
        if each.writable and each.text[0] == "v" and isinstance(each.type, Number)
        if each.type.width == 1 and not each.type.is_float
    ]
    if len(names) < 3:
        return None
    (a, b, c), test = scope.rng.sample(names, 3), condition(scope, 0)
    forms = (
        f"{test} ? {b}++ : ({c} -= 3)",
        f"{test} && ({b} ^= {c}) & 1",
        f"{test} || --{b} > {c}++",
        f"({b} += {c}, {c} = {b} >> 1)",
        f"{b} += {c}--",
    )
    return [f"{a} {scope.rng.choice(('=', '+='))} {scope.rng.choice(forms)};"]


def record_copy(scope):
    """Not into global memory, where the comparison would see the padding."""
    for _ in range(6):
        place = places.whole(scope, writing=True)
        if isinstance(place.type, Record) and (place.space != "global" or place.type.union):
            a, b = (aggregate(scope, place.type) or place.text for _ in range(2))
            return [f"{place.text} = {scope.rng.choice((a, f'{condition(scope)} ? {a} : {b}'))};"]


def vector_store(scope):
    if run := run_of(scope, writing=True):
        return [f"vstore{run[1].width}({value(scope, run[1], 1)}, 0, {run[0]});"]


def byte_store(scope):
    if byte := byte_of(scope, places.writable(scope)):
        return [f"{byte} = {value(scope, scope.program.integer(), 1)};"]


def neighbours(scope):
    """A copy along one buffer, or a sum over near elements of one."""
    if not (usable := [b for b in places.buffers(scope, False) if isinstance(b.type, Number)]):
        return None
    buffer = scope.rng.choice(usable)
    first, *others = (places.element(scope, buffer) for _ in range(scope.rng.randint(2, 4)))
    total = f" {scope.rng.choice('++-')} ".join(each.text for each in others)
    if first.writable:
        return [f"{first.text} = {total} + {value(scope, buffer.type, 0)};"]
    sums = [v for v in scope.variables if v.writable and v.type == buffer.type and not v.punned]
    return sums and [f"{scope.rng.choice(sums).text} += {first.text} + {total};"]


def shift(scope):
    arrays = [v for v in scope.variables if v.writable and isinstance(v.type, Array)]
    arrays = [each for each in arrays if isinstance(each.type.element, Number)]
    if not arrays:
        return None
    array = max(arrays, key=lambda each: (each.type.tapped, scope.rng.random()))
    name, last, step = array.text, array.type.length - 1, scope.rng.choice((1, 1, 1, 2))
    loop, end = scope.rng.choice(
        [
            (f"t = {last}; t >= {step}; t--) {name}[t] = {name}[t - {step}];", 0),
            (f"t = 0; t <= {last - step}; t++) {name}[t] = {name}[t + {step}];", last),
        ]
    )
    new = stored(scope, array.type.element, True, 1)
    return ["#pragma unroll", f"for (int {loop}", f"{name}[{end}] = {new};"]


def atomic(scope):
    """On a shared word, whose old value stays unused, or on a word of the work-item's own."""
    rng, own = scope.rng, places.writable(scope)
    is_word = own.type.width == 1 and own.type.bits >= 32 and not own.type.is_float
    if is_word and own.addressable and own.space != "private":
        names = [*" ".join(COMMUTING).split(), "xchg", "cmpxchg", "cmpxchg"]
        return (
            [f"seen += {_atomic_call(scope, own, rng.choice(names))};"] if scope.buffers else None
        )
    if scope.sums:
        array, names = rng.choice(scope.sums)
        return [f"{_atomic_call(scope, places.descend(scope, array), rng.choice(names.split()))};"]


def fence(scope):
    return [f"mem_fence(CLK_{scope.rng.choice(('LOCAL', 'GLOBAL'))}_MEM_FENCE);"]


def _atomic_call(scope, place, name):
    count = {"inc": 0, "dec": 0, "cmpxchg": 2}.get(name, 1)
    arguments = [f"&{place.text}", *(value(scope, place.type, 1) for _ in range(count))]
    return f"{'atom' if place.type.bits == 64 else 'atomic'}_{name}({', '.join(arguments)})"


SIMPLE = {
    assignment: 10,
    neighbours: 2.5,
    atomic: 1.5,
    shift: 1,
    record_copy: 1,
    redirection: 1,
    vector_store: 0.7,
    byte_store: 0.4,
    inner_effects: 0.5,
    fence: 0.1,
}
