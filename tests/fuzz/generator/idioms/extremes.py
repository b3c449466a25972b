"""A running float minimum or maximum, in every spelling, and perhaps its index."""

from tests.fuzz.generator.datatypes import Number
from tests.fuzz.generator.expressions import constant
from tests.fuzz.generator.idioms import parts

_STEPS = (
    *(
        f"if ({{x}} {test} {{m}}) {{{{ {{m}} = {{x}}; seen++; }}}}"
        for test in ("<", "<=", ">", ">=")
    ),
    "{m} = {m} < {x} ? {m} : {x};",
    "if (!({m} >= {x})) {m} = {x}; else if (seen & 1) {m} = {start};",
    "if ({m} < {x} || isnan({m})) {m} = {x};",
    "if ({m} < {x} || isnan({x})) {m} = {x};",
    "if ({x} < {m} || isnan({m})) {m} = {x};",
    "if ({x} < {m} || isnan({x})) {m} = {x};",
    "if ({x} > {m}) {{ {t} = {m}; {m} = {x}; }} else if ({x} > {t}) {t} = {x};",
)


def extremes(scope):
    """`fmin` and `fmax` are spelt out, since they may give either zero."""
    rng, program = scope.rng, scope.program
    type = Number(rng.choice(("float", "float", "double")))
    m, t, x = (program.fresh(stem) for stem in ("best", "second", "x"))
    data = parts.add_buffer(scope, "data", type, lambda q: 128)

    def start():
        return rng.choice((constant(scope, type), f"{data}[n & 7]", "NAN", "-INFINITY"))

    def body(inner):
        step = rng.choice(_STEPS).format(m=m, t=t, x=x, start=start())
        lines = [f"{type} {x} = {data}[{inner.counters[-1].text} & 127];"]
        lines += [f"{parts.guard(inner, 0.2)}{{ {step} }}", *parts.noise(inner)]
        return [*lines, parts.observe(inner, m, type)]

    lines = [f"{type} {m} = {start()}, {t} = {start()};"]
    lines += parts.perhaps_repeated(scope, lambda outer: parts.long_loop(outer, body))
    return [*lines, parts.observe(scope, t, type)]
