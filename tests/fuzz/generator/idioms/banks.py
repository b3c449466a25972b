"""An on-chip array with many ports, which gets banks and replicas, or asks for its own layout."""

from dataclasses import replace

from tests.fuzz.generator import control, places, statements
from tests.fuzz.generator.idioms import parts
from tests.fuzz.generator.scopes import Buffer, Place

_LAYOUTS = (
    *("memory", "register", "register", "numbanks(2)", "numbanks(8)", "bankwidth(8)"),
    *("numbanks(4), bankwidth(4)", "numbanks(2), bank_bits(2)"),
    *("xcl_array_partition(cyclic, 4, 1)", "xcl_array_partition(block, 2, 1)"),
    "xcl_array_partition(complete, 1)",
)


def banks(scope):
    rng, program, type = scope.rng, scope.program, parts.small_number(scope)
    shared = scope.together or (program.lone and rng.random() < 0.5)
    crowd = program.crowd if shared else 1
    slots = rng.choice([s for s in (2, 4, 5, 8, 9, 12, 16) if s * crowd * type.size <= 8192])
    layout = rng.choice((f"{slots} * {{me}} + {{slot}}", "{slot} * crowd + {me}"))
    space, layout = ("local", layout) if shared else ("private", "{slot}")
    array = Buffer(program.fresh("ram"), type, space, slots, layout)
    hint = f" __attribute__(({rng.choice(_LAYOUTS)}))" * (rng.random() < 0.55)
    program.opening.append(f"{space} {type} {array.name}[{slots * crowd}]{hint};")
    first = program.fresh("first")
    start = (
        f"{array.name}[{layout.format(me='me', slot='s')}] = {first} + ({type})(({type.scalar})s);"
    )
    lines = [f"{type} {first} = {parts.datum(scope, type)};"]
    lines += [f"#pragma unroll{rng.choice(('', '', ' 1', ' 4'))}"]
    lines += [f"for (int s = 0; s < {slots}; s++) {start}"]

    def loads(inner):
        cells = [places.element(inner, array).text for _ in range(rng.choice((1, 2, 3, 6, 10)))]
        return [parts.observe(inner, cell, type) for cell in cells]

    def update(inner):
        """Any statement that finds nothing else to write."""
        counter = Place("seen", scope.variables[0].type)
        alone = replace(inner, buffers=(array,), variables=(counter,), pointers=(), sums=())
        forms = statements.atomic, statements.vector_store, statements.byte_store
        if rng.random() < 0.25 and (special := rng.choice(forms)(alone)):
            return special
        operator, cell = rng.choice(("=", "=", "=", "+=")), places.element(inner, array).text
        new = rng.choice((parts.datum(inner, type), first, f"({type})(({type.scalar})m)"))
        return [f"{parts.guard(inner, 0.25)}{cell} {operator} {new};"]

    def turn(inner):
        stores = [line for _ in range(rng.choice((1, 2, 3, 5, 9, 11))) for line in update(inner)]
        if not inner.together:
            return stores + loads(inner)
        barrier = f"barrier({control.FENCES['local']});"
        return [*stores, barrier, *loads(inner.plus(frozen="local")), barrier]

    last = f"{array.name}[{layout.format(me='me', slot='s')}]"
    ending = f"for (int s = 0; s < {slots}; s++) {parts.observe(scope, last, type)}"
    return [*lines, *parts.perhaps_repeated(scope, turn), "#pragma unroll 1", ending]
