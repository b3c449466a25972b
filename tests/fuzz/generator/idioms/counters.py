"""Counters that wrap round, stop or restart, as in a flattened nest or a ring buffer."""

from tests.fuzz.generator.datatypes import Number
from tests.fuzz.generator.expressions import COMPARISONS
from tests.fuzz.generator.idioms import parts

# The counter `x` gets to `end` and starts again from `start`. `carry` steps the next counter.
_STEPS = (
    "{x} += {step}; if ({x} {test} {end}) {{ {x} = {start}; {carry} }}",
    "if ({x} {test} {end}) {{ {x} = {start}; {carry} }} else {x} += {step};",
    "if ({x} + 1 {test} {end}) {{ {carry} }} {x} = {x} + 1 {test} {end} ? {start} : {x} + 1;",
    "if (--{x} {test} 0) {{ {x} = {end}; {carry} }}",
    "if ({end} {test} {x}) {{ {carry} }} else {x} += {step};",
    "{x} += {data} > 3; if ({x} {test} {end}) {{ {x} = {start}; {carry} }}",
    "{x} = {data} & 3 ? {x} + {step} : {start}; if ({x} {test} {end}) {{ {x} = 0; {carry} }}",
    "{x} += {data}; seen ^= {x}; if ({data} & 1) {x} -= {step}; else {{ {carry} }} {x} += {end};",
    "{x} = ({x} + 1) % {size}; if ({x} == 0) {{ {carry} }}",
    "if ({data} & 7) {x} = ({x} + 1) % {size}; else {{ {x} = {start}; {carry} }}",
)


def counters(scope):
    rng, program = scope.rng, scope.program
    types = {
        program.fresh("count"): rng.choice((Number("int"), Number("uint"), program.integer()))
        for _ in range(rng.randint(1, 3))
    }

    def start(type):
        near_end = f"({type}){(1 << type.bits - (type.scalar[0] != 'u')) - 3}UL"
        return rng.choice(("0", "0", "0", "1", "-3", "(int)m", "(int)n - 9", near_end))

    def step(inner, names):
        if not names:
            return ""
        return parts.guard(inner, 0.15) + "{ " + rng.choice(_STEPS).format(
            x=names[0],
            step=rng.choice(("1", "1", "1", "3", "-1", "(int)m")),
            test=rng.choice(("==", "==", ">=", *COMPARISONS)),
            start=start(types[names[0]]),
            end=rng.choice(("2", "5", "(int)m", "(int)m + 1", "(int)n / 4")),
            size=rng.choice(("1", "3", "4", "-5", "100", "((int)m + 1)", "(-2 - (int)m)")),
            data=parts.datum(inner, Number("uchar")),
            carry=step(inner, names[1:]),
        ) + " }"  # fmt: skip

    def body(inner):
        lines = [step(inner, list(types)), *parts.noise(inner)]
        for name, type in types.items():
            lines.insert(rng.randint(0, 1), parts.observe(inner, name, type))
        if ("break", False) in inner.exits and rng.random() < 0.3:
            lines.append(f"if ({rng.choice(list(types))} {rng.choice(COMPARISONS)} 4) break;")
        return lines

    lines = [f"{type} {name} = {start(type)};" for name, type in types.items()]
    lines += parts.perhaps_repeated(scope, lambda outer: parts.long_loop(outer, body))
    return lines + [parts.observe(scope, name, type) for name, type in types.items()]
