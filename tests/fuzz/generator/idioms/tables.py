"""Arrays that only ever hold constants and become ROMs, and some that do not quite."""

from tests.fuzz.generator import places
from tests.fuzz.generator.datatypes import Array, Number, declare
from tests.fuzz.generator.expressions import byte_of, constant
from tests.fuzz.generator.idioms import parts
from tests.fuzz.generator.scopes import Place


def table(scope):
    rng, program, element = scope.rng, scope.program, parts.small_number(scope)
    name, length = program.fresh("rom"), rng.choice((3, 5, 16, 17, 64, 100))
    entries = [constant(scope, element) for _ in range(rng.choice((1, 3, length)))]
    entries = rng.choices(entries, k=length)
    kind, lines = rng.choice(("constant", "constant", "initialised", "assigned", "computed")), []
    type = Array(element, length)
    if kind == "constant" and length % 4 == 0 and rng.random() < 0.5:
        type = Array(Array(element, 4), length // 4)
        entries = [f"{{{', '.join(entries[at : at + 4])}}}" for at in range(0, length, 4)]
    declaration, listed = declare(type, name), f"{{{', '.join(entries)}}}"
    if kind == "constant":
        program.define(f"constant {declaration} = {listed};")
    elif kind == "initialised":
        lines = [f"{declaration} = {listed};"]
    elif kind == "assigned":
        lines = [f"{declaration};", " ".join(f"{name}[{i}] = {e};" for i, e in enumerate(entries))]
    else:
        entry = f"({element})(({element.scalar})(t * t % 101))"
        loop = f"for (int t = 0; t < {length}; t++) {name}[t] = {entry};"
        lines = [f"{declaration};", "#pragma unroll", loop]
    whole = Place(name, type, "constant" if kind == "constant" else "private", writable=False)

    def look_up(inner):
        place = places.descend(inner, whole)
        byte = byte_of(inner, place) if rng.random() < 0.2 else None
        if not byte and type.element == element.wide(1) and rng.random() < 0.2:
            pair = f"vload2(0, {name} + {places.unknown(inner)} % {length - 1})"
            return [parts.observe(inner, pair, element.wide(2))]
        return [parts.observe(inner, *((byte, Number("uchar")) if byte else (place.text, element)))]

    def uses(inner):
        found = [line for _ in range(rng.randint(1, 3)) for line in look_up(inner)]
        if kind != "constant" and rng.random() < 0.3:
            at = rng.randrange(length)
            new = rng.choice((entries[at], constant(inner, element)))
            found.insert(
                rng.randint(0, len(found)), f"{parts.guard(inner, 0.5)}{name}[{at}] = {new};"
            )
        return found

    return lines + (parts.long_loop(scope, uses) if rng.random() < 0.5 else uses(scope))
