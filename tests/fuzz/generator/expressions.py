"""Expressions of an exact type, without effects, whose every bit OpenCL C defines.

The one liberty is signed overflow: clweave wraps, and so do the oracles when they do not optimise.
"""

from tests.fuzz.generator import places
from tests.fuzz.generator.datatypes import INT, INTEGERS, WIDTHS, Array, Number
from tests.fuzz.generator.scopes import Term

_ROUNDINGS = ("", "", "_rte", "_rtz", "_rtp", "_rtn")
COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
_DIVISORS = (2, 3, 4, 5, 7, 10, 16, 100, 127, 255, 641, 1000, 65537, 2**31 - 1, -2, -3, -8, -100)
REALS = ("0.0", "-0.0", "1.0", "-1.0", "2.0", "0.5", "0.1", "3.0", "-7.25", "255.0", "1e-3", "6e4")
# `{0}` to `{2}` are values of the type `{T}`.
_INTEGER_CALLS = (
    *(f"{name}({{0}}, {{1}})" for name in ("min", "max", "add_sat", "sub_sat", "hadd", "rhadd")),
    *(f"{name}({{0}}, {{1}})" for name in ("mul_hi", "rotate")),
    *(f"{name}({{0}}, {{1}}, {{2}})" for name in ("mad_hi", "mad_sat", "bitselect", "select")),
    *("clz({0})", "popcount({0})", "as_{T}(abs({0}))", "as_{T}(abs_diff({0}, {1}))"),
    "clamp({0}, ({T})3, ({T})100)",
)
# Adding zero hides which of two zeros was picked.
_FLOAT_CALLS = (
    *(f"{name}({{0}})" for name in ("fabs", "floor", "ceil", "trunc", "rint", "round", "sqrt")),
    *(f"({name}({{0}} * ({{T}})2, {{1}} * ({{T}})2) + ({{T}})0)" for name in ("fmin", "fmax")),
    *("fma({0}, {1}, {2})", "fdim({0}, {1})", "step({0}, {1})", "sign({0})"),
)


def value(scope, type, depth=2):
    if depth <= 0 or scope.rng.random() < 0.15:
        return constant(scope, type) if scope.rng.random() < 0.12 else _leaf(scope, type)
    forms = {_arithmetic: 6, _conditional: 1.5, _conversion: 2, _call: 1.5, _reinterpretation: 0.4}
    if not type.is_float:
        forms |= {_shift: 2, _division: 1, _comparison: 1, _promoted: 3 * (type.width == 1)}
        forms[_widening_call] = 0.4
    if type.width > 1:
        forms |= {_literal: 1.5, _shuffle: 0.7 * (type.width != 3)}
    if scope.program.functions:
        forms[_own_call] = 2
    forms |= {_vector_load: 0.5 * bool(scope.buffers), _byte_load: 0.2 * bool(scope.buffers)}
    forms |= {_guarded_load: 1.2 * bool(scope.buffers), _address: 0.3 * bool(scope.pointers)}
    forms |= scope.program.more_values
    return scope.choose(forms)(scope, type, depth - 1) or _leaf(scope, type)


def constant(scope, type):
    rng, scalar = scope.rng, type.wide(1)
    if type.width > 1:
        count = rng.choice((1, type.width))
        return f"(({type})({', '.join(constant(scope, scalar) for _ in range(count))}))"
    if type.is_float:
        return (
            f"({rng.choice(REALS)}f)"
            if type.scalar == "float"
            else f"(({type}){rng.choice(REALS)})"
        )
    power = 1 << rng.randrange(type.bits + 1)
    numbers = (
        rng.randrange(4),
        rng.randrange(12),
        power,
        power - 1,
        -power,
        -1,
        rng.getrandbits(64),
    )
    number = rng.choice(numbers) % (1 << type.bits)
    return f"(({type}){number if number < 999 else hex(number)})"


def initializer(scope, type, make):
    """`make(scope, type)` gives each number. A list may end early."""
    if isinstance(type, Number):
        return make(scope, type)
    if isinstance(type, Array):
        parts = [type.element] * (1 if type.tapped else type.length)
    else:
        parts = type.members[: 1 if type.union else None]
    parts = parts[: scope.rng.choice((1, 2, 3, 99))]
    return "{" + ", ".join(initializer(scope, part, make) for part in parts) + "}"


def condition(scope, depth=1):
    rng = scope.rng
    kind = scope.choose(
        {"compare": 3, "bit": 2, "logic": 1.5 * (depth > 0), "bound": 2, "any": 0.3}
    )
    terms = scope.counters + scope.ids + scope.sizes
    if kind == "logic":
        a, b = condition(scope, depth - 1), condition(scope, depth - 1)
        return rng.choice((f"({a} && {b})", f"({a} || {b})", f"(!{a} ^ {b})", f"(!{a} && {b})"))
    if kind == "bound" and terms:
        other = rng.choice([rng.choice(terms).text, rng.randrange(4), rng.randrange(9)])
        return f"({rng.choice(terms).text} {scope.choose(COMPARISONS)} {other})"
    type = scope.program.number()
    if kind == "any":
        return f"{rng.choice(('any', 'all'))}({value(scope, type.integer(), depth)})"
    if kind == "bit":
        return f"(({value(scope, scope.program.integer(), depth)} & {rng.choice('1236')}) != 0)"
    a, b = value(scope, type.wide(1), depth), value(scope, scope.program.number().wide(1), 0)
    return f"({a} {scope.choose(COMPARISONS)} {b})"


def tame(scope, text, type):
    """The same without NaN, whose bits may be any."""
    if not type.is_float:
        return text
    scope.program.define(f"{type} tame_{type}({type} x) {{ return x == x ? x : ({type})3; }}")
    return f"tame_{type}({text})"


def convert(scope, text, have, want):
    rng = scope.rng
    if have.width > 1 and have.width != want.width:
        text = f"({text}){places.swizzle(rng, have.width, want.width)}"
        have = have.wide(want.width)
    to = want.wide(have.width)
    if have.scalar == "bool" or (have != to and to.width == 1 and not have.is_float):
        plain = have.scalar == "bool" or scope.choose({"cast": 12, "convert": 1}) == "cast"
    else:
        plain = have.is_float and to.is_float and to.width == 1 and rng.random() < 0.7
    if have == to:
        pass
    elif plain:
        text = f"(({to}){text})"
    elif to.is_float:
        text = f"convert_{to}{rng.choice(_ROUNDINGS)}({text})"
    elif not have.is_float:
        text = f"convert_{to}{rng.choice(('', '', '_sat'))}({text})"
    elif to.width == 1 and rng.random() < 0.5:
        scope.program.define(f"{have} fit_{have}({have} x) {{ return x > -1 && x < 127 ? x : 9; }}")
        text = f"(({to})fit_{have}({text}))"
    else:
        text = f"convert_{to}_sat{rng.choice(_ROUNDINGS)}({text})"
    return text if to == want else f"(({want})({text}))"


def _leaf(scope, type):
    terms = scope.counters * 2 + scope.ids + scope.sizes
    if terms and scope.rng.random() < 0.2:
        return f"(({type})(({type.scalar}){scope.rng.choice(terms).text}))"
    place = places.readable(scope)
    if place.type != type and scope.rng.random() < 0.5:
        place = places.readable(scope)
    return convert(scope, place.text, place.type, type)


def exact(text, type):
    """Undoes the promotion of a small scalar."""
    return f"(({type})({text}))" if type.width == 1 and type.bits < 32 else f"({text})"


def _operands(scope, type, depth):
    rng = scope.rng
    other = (
        constant(scope, type) if rng.random() < 0.3 else value(scope, type, rng.randint(0, depth))
    )
    return rng.sample([value(scope, type, depth), other], 2)


def _arithmetic(scope, type, depth):
    operators = {"+": 4, "-": 2, "*": 2, "negate": 0.5}
    operators |= {"/": 0.3} if type.is_float else {"&": 1.5, "|": 1, "^": 1.5, "~": 0.5}
    operator, (a, b) = scope.choose(operators), _operands(scope, type, depth)
    if operator in ("negate", "~"):
        return exact(f"{operator.replace('negate', '-')}{value(scope, type, depth)}", type)
    if type.width > 1 and scope.rng.random() < 0.2:
        b = value(scope, type.wide(1), 0)
    if type == Number("float") and scope.rng.random() < 0.1:
        return f"((float)({a} {operator} {scope.rng.choice(REALS)}))"
    return exact(f"{a} {operator} {b}", type)


def _promoted(scope, type, depth):
    """Integers of several types under C's usual conversions."""
    rng = scope.rng
    text = value(scope, scope.program.integer(), depth)
    for _ in range(rng.randint(1, 3)):
        operator = scope.choose(("+", "-", "*", "&", "|", "^", ">>", "<<", "<", "=="))
        literal = rng.choice((1, 2, 3, 8, 15, 31, 255, -1, "1u", "0xff00", "-5L", "0x80000000"))
        other = rng.choice((literal, value(scope, Number(rng.choice(INTEGERS)), 0)))
        text = f"({text} {operator} {other})"
    return f"(({type}){text})"


def _shift(scope, type, depth):
    rng = scope.rng
    count = rng.choice((rng.randrange(9), rng.randrange(70), value(scope, type, 0)))
    return exact(f"{value(scope, type, depth)} {rng.choice(('<<', '>>', '>>'))} {count}", type)


def _division(scope, type, depth):
    rng, operator, a = scope.rng, scope.rng.choice("/%"), value(scope, type, depth)
    kind = scope.choose({"by constant": 4, "by small": 1, "by any": 0.5 * (type.width == 1)})
    if kind == "by any":
        b = value(scope, type, 0)
        return exact(f"{b} != 0 && {b} != -1 ? {a} {operator} {b} : {b}", type)
    if kind == "by small":
        return exact(f"{a} {operator} (({value(scope, type, 0)} & ({type})63) + ({type})1)", type)
    divisor = rng.choice([each for each in _DIVISORS if abs(each) < 1 << type.bits - 1])
    return exact(f"{a} {operator} ({type})({divisor})", type)


def _comparison(scope, type, depth):
    if type.width == 1 and scope.rng.random() < 0.6:
        return f"(({type}){condition(scope, depth)})"
    compared = scope.program.number().wide(type.width)
    a, b = _operands(scope, compared, depth)
    tests = [f"({a} {scope.choose(COMPARISONS)} {b})"] * 3
    if compared.is_float:
        tests += [f"{scope.choose(('isnan', 'isinf', 'isfinite', 'isnormal'))}({a})"]
        tests += [f"{scope.choose(('islessgreater', 'isunordered', 'isgreater'))}({a}, {b})"]
    else:
        tests += [f"({a} {scope.rng.choice(('&&', '||'))} {b})", f"(!{a})"]
    result = compared.integer() if type.width > 1 else INT
    return convert(scope, scope.rng.choice(tests), result, type)


def _conditional(scope, type, depth):
    a, b = _operands(scope, type, depth)
    if type.width > 1 and scope.rng.random() < 0.5:
        return f"({value(scope, type.integer(), depth)} ? {a} : {b})"
    return exact(f"{condition(scope, depth)} ? {a} : {b}", type)


def _conversion(scope, type, depth):
    other = scope.program.number()
    if scope.rng.random() < 0.3:
        other = Number(scope.rng.choice(INTEGERS), type.width)
    return convert(scope, value(scope, other, depth + (other != type)), other, type)


def _reinterpretation(scope, type, depth):
    scalars, widths = scope.program.scalars, (type.width,) if type.width == 3 else (1, 2, 4, 8)
    others = [Number(s, w) for s in scalars for w in widths if Number(s, w).size == type.size]
    other = scope.rng.choice([*others, type.integer(unsigned=True)])
    return f"as_{type}({tame(scope, value(scope, other, depth), other)})"


def _call(scope, type, depth):
    call = scope.choose(_FLOAT_CALLS if type.is_float else _INTEGER_CALLS)
    arguments = [value(scope, type, depth * (i == 0)) for i in range(3) if f"{{{i}}}" in call]
    return call.format(*arguments, T=type)


def _widening_call(scope, type, depth):
    if type.bits == 32 and scope.rng.random() < 0.5:
        a, b = (f"{each} >> 9" for each in _operands(scope, type, depth))
        return scope.rng.choice((f"mul24({a}, {b})", f"mad24({a}, {b}, {value(scope, type, 0)})"))
    if type.bits > 8:
        high = Number(INTEGERS[INTEGERS.index(type.scalar) - 2], type.width)
        low = value(scope, high.integer(unsigned=True), 0)
        return f"upsample({value(scope, high, depth)}, {low})"


def _own_call(scope, type, depth):
    name, result, parameters = scope.rng.choice(scope.program.functions)
    arguments = ", ".join(value(scope, each, 0) for each in parameters)
    return convert(scope, f"{name}({arguments})", result, type)


def _literal(scope, type, depth):
    parts, left = [], type.width
    while left:
        width = scope.rng.choice([w for w in (1, *WIDTHS) if w <= left and w < type.width][-3:])
        parts.append(value(scope, type.wide(width), depth * (not parts)))
        left -= width
    return f"(({type})({', '.join(parts)}))"


def _shuffle(scope, type, depth):
    source, mask = type.wide(scope.rng.choice((2, 4))), type.integer(unsigned=True)
    picks = scope.rng.choice((constant(scope, mask), value(scope, mask, 0)))
    if scope.rng.random() < 0.5:
        return f"shuffle({value(scope, source, depth)}, {picks})"
    return f"shuffle2({', '.join(_operands(scope, source, depth))}, {picks})"


def run_of(scope, writing):
    """The address of neighbouring scalars in a buffer and their type as a vector, or None."""
    width = scope.rng.choice((2, 3, 4, 4, 8))
    fitting = [
        each
        for each in places.buffers(scope, writing, reading=not writing)
        if isinstance(each.type, Number) and each.type.width == 1 and not each.volatile
        if not each.slots or (each.slots >= width and each.layout.endswith("+ {slot}"))
    ]
    if not fitting:
        return None
    buffer = scope.rng.choice(fitting)
    return f"{buffer.name} + ({places.position(scope, buffer, width)})", buffer.type.wide(width)


def _vector_load(scope, type, depth):
    if run := run_of(scope, writing=False):
        return convert(scope, f"vload{run[1].width}(0, {run[0]})", run[1], type)


def _guarded_load(scope, type, depth):
    """A neighbour, which lies outside the buffer where the condition is false."""
    inputs = [b for b in scope.buffers if not b.slots and isinstance(b.type, Number)]
    lines = [(each, "(int)items") for each in scope.ids[:1]]
    lines += [(each, "(int)n") for each in scope.counters]
    if not (inputs and lines):
        return None
    buffer, (term, end) = scope.rng.choice(inputs), scope.rng.choice(lines)
    buffer.reaches.append(([(Term("", 0, "n-1" if end == "(int)n" else "item"), 1)], 0))
    at = f"(int){term.text} + {scope.rng.randint(-2, 2)}"
    taken = convert(scope, f"{buffer.name}[{at}]", buffer.type, type)
    return exact(f"{at} >= 0 && {at} < {end} ? {taken} : {constant(scope, type)}", type)


def _address(scope, type, depth):
    name, first, _ = scope.rng.choice(scope.pointers)
    return convert(scope, f"({name} {scope.rng.choice(('==', '!='))} &{first.text})", INT, type)


def byte_of(scope, place):
    """A byte of an integer, or None."""
    type = place.type
    if place.addressable and not (type.is_float or type.scalar == "bool" or type.width == 3):
        at = places.index(scope, type.size, "bytes")
        return f"(({place.space} {'const ' * (not place.writable)}uchar *)&{place.text})[{at}]"


def _byte_load(scope, type, depth):
    if byte := byte_of(scope, places.readable(scope)):
        return convert(scope, byte, Number("uchar"), type)


def aggregate(scope, type):
    """A readable object of a struct or union type, or None."""
    for _ in range(8):
        place = places.whole(scope, writing=False)
        if place.type == type:
            return place.text
