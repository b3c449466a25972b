"""Work-items that work together, to a result that does not depend on their order."""

from tests.fuzz.generator import control
from tests.fuzz.generator.datatypes import INT, Number
from tests.fuzz.generator.idioms import parts

_BARRIER = f"barrier({control.FENCES['local']});"


def tree(scope):
    """A reduction or a scan in local memory, for groups of any size."""
    rng, program, type = scope.rng, scope.program, parts.small_number(scope)
    name = program.fresh("tree")
    program.opening.append(f"local {type} {name}[{program.crowd}];")
    rising = "for (int d = 1; d < crowd; d *= 2) {"
    mine, add = f"{name}[me]", f"{name}[me] += {name}[me + d];"
    head, *steps = rng.choice(
        [
            (rising, f"if (me % (2 * d) == 0 && me + d < crowd) {add}"),
            (
                f"for (int d = {1 << (program.crowd - 1).bit_length()} / 2; d > 0; d >>= 1) {{",
                f"if (me < d && me + d < crowd) {add}",
            ),
            (
                "for (int left = crowd, d = (left + 1) / 2; left > 1; left = d, d = (d + 1) / 2) {",
                f"if (me + d < left) {add}",
            ),
            (
                rising,
                f"{type} t = me >= d ? {name}[me - d] : ({type})0;",
                _BARRIER,
                f"{mine} += t;",
            ),
        ]
    )
    result = rng.choice((mine, f"{name}[0]", f"{name}[crowd - 1 - me]"))
    lines = [f"{mine} = {parts.datum(scope, type)};", _BARRIER, head]
    lines += [*control.indented([*steps, _BARRIER]), "}", parts.observe(scope, result, type)]
    if rng.random() < 0.3:
        return ["for (int r = 0; r < m; r++) {", *control.indented([*lines, _BARRIER]), "}"]
    return lines


def contention(scope):
    """A lock, a loop that retries an exchange, or a counter that deals out places in a list."""
    rng, form = scope.rng, scope.rng.choice((_lock, _retry, _tickets))
    lines = [f"{parts.guard(scope, 0.3)}{{", *control.indented(form(scope)), "}"]
    if rng.random() < 0.3:
        return ["for (int r = 0; r < m; r++) {", *control.indented(lines), "}"]
    return lines


def _lock(scope):
    rng, type = scope.rng, scope.program.integer()
    count = rng.choice((1, 1, 4))
    lock = parts.add_buffer(scope, "lock", INT, lambda q: count, "#")
    totals = parts.add_buffer(scope, "totals", type, lambda q: 2 * count)
    take = rng.choice((f"atomic_cmpxchg({lock} + key, 0, 1)", f"atomic_xchg({lock} + key, 1)"))
    fence = f"mem_fence({control.FENCES['global']});"
    held = [fence, f"{totals}[key] += share;", f"{totals}[{count} + key] ^= share;"]
    held = [*held[: rng.choice((2, 3))], fence, f"atomic_xchg({lock} + key, 0);"]
    key = f"int key = {parts.datum(scope, INT)} & {count - 1};"
    lines = [key, f"{type} share = {parts.datum(scope, type)};"]
    if rng.random() < 0.5:
        return [*lines, f"while ({take}) ;", *held]
    held = [f"if (!{take}) {{", *control.indented([*held, "done = true;"]), "}"]
    return [*lines, "for (bool done = false; !done;) {", *control.indented(held), "}"]


def _retry(scope):
    rng, type = scope.rng, Number(scope.rng.choice(("int", "uint")))
    word = parts.add_buffer(scope, "word", type, lambda q: 2)
    new = rng.choice(("old + share", "old * (share | 1)", "max(old, share)"))
    return [
        f"{type} share = {parts.datum(scope, type)}, old, found = 0;",
        f"do {{ old = found; found = atomic_cmpxchg({word} + item % 2, old, {new}); }}"
        " while (found != old);",
    ]


def _tickets(scope):
    type, step = scope.program.integer(), scope.rng.choice((1, 1, 2))
    counter = parts.add_buffer(scope, "counter", INT, lambda q: 1, "#")
    entries = parts.add_buffer(scope, "list", type, lambda q: 3 * step * (q["item"] + 1))
    stores = [f"{entries}[ticket + {at}] = 7 * ticket + n + {at};" for at in range(step)]
    return [f"int ticket = atomic_add({counter}, {step});", *stores]
