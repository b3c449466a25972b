"""Expressions that the compiler makes cheaper from what it knows of their ranges or precision."""

from tests.fuzz.generator.datatypes import Number
from tests.fuzz.generator.expressions import COMPARISONS, REALS, condition, exact, value


def _bounded(scope, type, depth):
    """An integer with a known range, and a number at an end of that range."""
    rng, x = scope.rng, value(scope, type, depth)
    bits = rng.randrange(1, type.bits)
    most = rng.choice(((1 << bits) - 1, 1 << bits - 1, rng.randrange(1, 1 << bits)))
    limit, signed = f"(({type}){most}L)", type.scalar[0] != "u"
    forms = [
        (f"({x} & {limit})", most),
        (f"({x} % {limit})", most - 1),
        (f"({x} >> {bits})", (1 << type.bits - bits - signed) - 1),
        (f"({x} | {limit})", most),
        (f"({x} / {limit})", ((1 << type.bits - signed) - 1) // most),
        (f"min({x}, {limit})", most),
        (f"max({x}, {limit})", most),
        (f"clamp({x}, ({type}){-most * signed}L, {limit})", most),
        (f"({condition(scope, 0)} ? {limit} : ({type}){rng.randint(-3, 3)})", most),
        (f"popcount({x})", type.bits),
        (f"clz({x})", type.bits),
    ]
    text, end = rng.choice(forms)
    return f"(({type}){text})", rng.choice((end, end, end + 1, end - 1, -end, -end - 1, 0))


def at_the_limit(scope, type, depth):
    """Arithmetic on bounded integers, and comparisons and divisions at their bounds."""
    if type.is_float or type.width > 1:
        return None
    rng, other = scope.rng, scope.rng.choice((type, scope.program.integer()))
    (a, end), (b, _) = _bounded(scope, type, depth), _bounded(scope, other, 0)
    edge = f"(({type}){end % (1 << 64)}UL)"
    divisor = rng.choice((abs(end), rng.getrandbits(rng.randrange(1, type.bits))))
    divisor = f"({type}){rng.choice('+++-')}{max(2, divisor % (1 << type.bits - 1))}L"
    forms = [f"{a} {rng.choice(COMPARISONS)} {edge}", f"{a} {rng.choice(COMPARISONS)} {b}"]
    forms += [f"{a} {operator} {b}" for operator in ("+", "-", "*", "*", "^", "<<", ">>")]
    forms += [f"{a} {operator} {edge}" for operator in "+-*"]
    forms += [f"{a} / {divisor}", f"{a} % {divisor}", f"{a} / {divisor} + {a} % {divisor}"]
    forms += [f"mul_hi({a}, ({type}){b})", f"(long){a} * {b} >> {rng.randrange(40)}", f"abs({a})"]
    forms += [f"{b} > 0 ? {a} / {b} ^ {a} % {b} : {a}", f"{a} * {b} + {value(scope, type, 0)}"]
    forms += [f"({a} + 1) * {b} ^ ({a} - {rng.randrange(3)}) * {b}"]
    return f"(({type})({rng.choice(forms)}))"


def through_double(scope, type, depth):
    """Floats that `double` literals or casts widen, where `float` hardware may or may not do."""
    rng, narrow = scope.rng, Number("float")
    if type.width > 1:
        return None

    def operand(depth):
        x, literal = f"(double){value(scope, narrow, depth)}", f"({rng.choice(REALS)})"
        integer = f"(double){value(scope, scope.program.integer(), 0)}"
        chosen = f"({condition(scope, 0)} ? {x} : {literal})"
        return rng.choice((x, x, x, literal, literal, integer, chosen, f"-{x}", f"fabs({x})"))

    a, b = rng.sample([operand(depth), operand(0)], 2)
    if not type.is_float:
        return f"(({type})({a} {rng.choice(COMPARISONS)} {b}))"
    one = f"{a} {rng.choice('+-**/')} {b}"
    forms = (one, one, one, a, f"sqrt({a})", f"{condition(scope, 0)} ? {one} : {b}", f"{one} + {b}")
    power = rng.choice(("2", "0x1p-126f", "0x1p127f", "0x1p126f", "-0.25f", "3"))
    text = rng.choice((*forms, f"{value(scope, narrow, depth)} / {power}"))
    return exact(f"({type})(float)({text})", type)
