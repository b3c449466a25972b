"""What the idioms share. Each is a pattern that the compiler treats specially, or nearly one."""

from dataclasses import replace

from tests.fuzz.generator import control, places, statements
from tests.fuzz.generator.datatypes import Number
from tests.fuzz.generator.expressions import condition, convert, value
from tests.fuzz.generator.scopes import Term


def datum(scope, type):
    """Mostly a plain input: any value might read what the kernel writes, and spoil the pattern."""
    if scope.rng.random() < 0.2:
        return value(scope, type, 1)
    source = scope.rng.choice([each for each in scope.buffers if not each.slots])
    place = places.descend(scope, places.element(scope, source))
    return convert(scope, place.text, place.type, type)


def guard(scope, chance):
    """Perhaps an `if`: one that is fixed for the launch, goes by a counter, or goes by data."""
    rng = scope.rng
    if rng.random() >= chance:
        return ""
    tests = ["m > 1", "n & 1", f"{datum(scope, Number('uchar'))} & 3", condition(scope, 0)]
    tests += [f"{each.text} {rng.choice(('> 0', '& 1', '!= 2'))}" for each in scope.counters]
    return f"if ({rng.choice(tests)}) "


def noise(scope, chance=0.15):
    """Perhaps any statement, or a jump."""
    if scope.rng.random() >= chance:
        return []
    jumps = scope.exits and scope.rng.random() < 0.5
    return control.jump(scope) if jumps else control.statement(scope)


def long_loop(scope, body, pragma=None):
    """Mostly one that stays a loop, and has trips enough to fill rings and queues."""
    rng = scope.rng
    count = rng.choice((17, 32, 33, 70) if scope.program.lone else (3, 5, 17))
    bound = rng.choice((scope.sizes[0], scope.sizes[0], scope.sizes[0], constant_bound(count)))
    return control.loop(scope, body, bound, pragma)


def short_loop(scope, body):
    return control.loop(scope, body, scope.sizes[1])


def constant_bound(count):
    return Term(str(count), count, uniform=True)


def perhaps_repeated(scope, body):
    """The lines of `body(scope)`: as they are, in a short loop, or under a condition."""
    where = scope.rng.choice(("here", "here", "here", "loop", "loop", "branch"))
    if where == "loop":
        return short_loop(scope, body)
    if where == "here":
        return body(scope)
    inner = replace(scope.diverged(), depth=scope.depth + 1)
    return [f"{guard(scope, 1)}{{", *control.indented(body(inner)), "}"]


def observe(scope, text, type):
    return f"seen = seen * 3 + {statements.bits(scope, text, type)};"


def small_number(scope):
    type = scope.program.number()
    return type if type.size <= 8 and type.width != 3 else type.wide(1)


def add_buffer(scope, stem, type, length, fill="["):
    """The name of a new global argument. `length` is a function of a launch's quantities."""
    name = scope.program.fresh(stem)
    scope.program.parameters[f"global {type} *{name}"] = lambda q: (
        f"{type.dtype}{fill}{max(1, length(q)) * type.width}{']' * (fill == '[')}"
    )
    return name
