"""Totals that loops only add to, which a single work-item may add up in another order."""

from tests.fuzz.generator import control
from tests.fuzz.generator.datatypes import Number
from tests.fuzz.generator.idioms import parts

_INTEGER_STEPS = (
    ("{s} += {x};", "{s} -= {x};", "{s} = {x} + {s};", "{s} += {x} * {y};", "{s}++;"),
    ("{s} += {x};", "{s} = {s} + {x} - {y};", "{s} = {x} > 3 ? {s} + {y} : {s};"),
    *((f"{{s}} {operator}= {{x}};", f"{{s}} = {{x}} {operator} {{s}};") for operator in "&|^"),
    ("{s} = min({s}, {x});", "{s} = min({x}, min({y}, {s}));", "if ({x} < {s}) {s} = {x};"),
    ("{s} = max({s}, {x});", "{s} = max({x}, max({y}, {s}));", "{s} = {x} > {s} ? {x} : {s};"),
)
_BOOL_STEPS = (
    *((f"{{s}} {operator}= {{x}} > 3;", f"{{s}} {operator}= {{y}} & 1;") for operator in "&|^"),
    ("{s} = {s} && {x} != 5;",),
    ("{s} = {s} || {x} == 5;",),
)
_FLOAT_STEPS = (
    ("{s} += {x};", "{s} -= {x};", "{s} = {x} + {s};", "{s} += {x} * {y};"),
    ("{s} = fma({x}, {y}, {s});", "{s} = mad({x}, {y}, {s});", "{s} = {s} - {x} / 4 + {y};"),
)
# Each keeps `s` from being a sum. `t` is a total of the same type, perhaps the same one.
_SPOILERS = (
    "{s} = {x} - {s};",
    "{s} = {x} > 5 ? {y} : {s};",
    "{s} = {t};",
    "{s} = {s} > {x} ? {s} : {y};",
    "seen += (int){s};",
    "if ({s} > {x}) seen++;",
    "{t} = {s} + {x};",
    "{s} += {t};",
    "{{ {s} += {x}; seen += (int){s}; {s} -= {y}; }}",
)


def sums(scope):
    """Floats hold small whole numbers, so every order gives one result, which an oracle knows."""
    rng, program = scope.rng, scope.program
    kind = rng.choice(("integer", "integer", "integer", "bool", "float", "float", "double"))
    type = program.integer() if kind == "integer" else Number(kind)
    families = {"integer": _INTEGER_STEPS, "bool": _BOOL_STEPS}.get(kind, _FLOAT_STEPS)
    totals = {program.fresh("total"): rng.choice(families) for _ in range(rng.choice((1, 1, 2)))}
    if type.is_float and rng.random() < 0.8:
        program.relax(rng.choice(("-cl-fast-relaxed-math", "-cl-unsafe-math-optimizations")))

    def term(inner):
        if type.is_float:
            return f"(({type})({parts.datum(inner, Number('char'))} % 8))"
        return parts.datum(inner, Number("uchar") if kind == "bool" else type)

    def step(inner):
        name, other = rng.choice(list(totals)), rng.choice(list(totals))
        forms, odd = totals[name], rng.random()
        if odd < 0.18:
            forms = _SPOILERS if odd < 0.12 else rng.choice(families)
        text = rng.choice(forms).format(s=name, t=other, x=term(inner), y=term(inner))
        lines = [parts.guard(inner, 0.25) + text, *parts.noise(inner)]
        if ("break", False) in inner.exits and rng.random() < (0.3 if kind == "bool" else 0.06):
            lines.append(f"if ({rng.choice(('', '!', '20 < '))}{name}) break;")
        return lines

    def steps(inner):
        return [line for _ in range(rng.randint(1, 3)) for line in step(inner)]

    def rows(inner):
        return [*around(inner), *parts.long_loop(inner, steps), *around(inner)]

    def around(inner):
        return step(inner) if rng.random() < 0.3 else []

    def columns(inner):
        return [
            *control.loop(inner, steps, rng.choice((scope.sizes[1], parts.constant_bound(2)))),
            *around(inner),
        ]

    lines = [f"{type} {name} = {rng.choice(('0', '1', term(scope)))};" for name in totals]
    if rng.random() < 0.15:
        lines += parts.long_loop(scope, columns)
    else:
        lines += parts.perhaps_repeated(scope, rows)
    if type.is_float:
        return lines + [f"seen = seen * 3 + (int)(4 * {name});" for name in totals]
    return lines + [parts.observe(scope, name, type) for name in totals]
