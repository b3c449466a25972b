"""Blocks, branches, loops, jumps, calls and barriers. Every loop ends, and has a known bound."""

from dataclasses import replace

from tests.fuzz.generator import places, statements
from tests.fuzz.generator.datatypes import Number, Record
from tests.fuzz.generator.expressions import aggregate, condition, constant, value
from tests.fuzz.generator.scopes import Place, Scope, Term

_MOST_TRIPS = 150
_COUNTERS = ("int",) * 5 + ("uint", "uint", "size_t", "long", "uchar", "short", "char")
_PRAGMAS = {"": 5, "unroll 1": 3, "unroll 2": 1, "unroll 3": 0.5, "unroll 4": 0.7, "ii 2": 0.2}
FENCES = {"local": "CLK_LOCAL_MEM_FENCE", "global": "CLK_GLOBAL_MEM_FENCE"}


def statement(scope):
    scope.program.budget -= 1
    forms = statements.SIMPLE | {jump: 2 * bool(scope.exits), exchange: 5 * scope.together}
    if scope.counters and any(getattr(each.type, "tapped", False) for each in scope.variables):
        forms[statements.shift] = 12
    if scope.ids and scope.program.barriers:
        forms[idle_barrier] = 0.7
    forms |= scope.program.more_statements if scope.buffers else {}
    if scope.program.budget > 0 and scope.depth < 3:
        forms |= {loop: 9, branch: 4, switch: 1, skip: 0.4, call: 1.2}
    while not (lines := scope.choose(forms)(scope)):
        pass
    return lines


def indented(lines):
    return [f"    {line}" for line in lines]


def block(scope, body=None):
    """`body` makes its lines from its scope. Without one, they are any statements."""
    scope, lines = replace(scope, depth=scope.depth + 1), []
    if body:
        return indented(body(scope))
    start = scope.choose({"bare": 6, statements.variable: 1, statements.pointer: 1})
    if start != "bare":
        lines, scope = start(scope)
    for _ in range(scope.rng.randint(1, 3) if scope.program.budget > 0 else 1):
        lines += statement(scope)
    return indented(lines)


def _uniform(scope):
    """A number that is the same for the whole group."""
    terms = [each.text for each in scope.counters + scope.sizes + scope.ids if each.uniform]
    return f"((uint){scope.rng.choice(terms)} + 3 * (uint){scope.rng.choice(terms)})"


def _split(scope):
    """Whether to keep the group together, and the scope for that."""
    together = scope.together and scope.rng.random() < 0.6
    return together, scope if together else scope.diverged()


def jump(scope):
    text, together = scope.rng.choice(scope.exits)
    test = f"{_uniform(scope)} % 3 == 1" if together else condition(scope)
    return [f"if ({test}) {text};"]


def idle_barrier(scope):
    """It is never reached, so it may stand where work-items go different ways."""
    return [f"if (m > 3) barrier({FENCES['local']});"]


def branch(scope):
    (together, inner), lines = _split(scope), []
    for opening in ("if", "} else if")[: scope.rng.choice((1, 1, 1, 2))]:
        test = f"{_uniform(scope)} & 1" if together else condition(scope)
        lines += [f"{opening} ({test}) {{", *block(inner)]
    if scope.rng.random() < 0.5:
        lines += ["} else {", *block(inner)]
    return [*lines, "}"]


def switch(scope):
    rng, (together, inner) = scope.rng, _split(scope)
    chosen = _uniform(scope) if together else value(scope, scope.program.integer(), 1)
    exits = (*(each for each in inner.exits if each[0] != "break"), ("break", together))
    lines = [f"switch ({chosen} % 4) {{"]
    for label in rng.sample(["case 0", "case 1", "case 2", "case 3: case -1", "default"], 3):
        lines += [f"{label}: {{", *block(replace(inner, exits=exits)), "}"]
        lines += ["break;"] * (rng.random() < 0.65)
    return [*lines, "}"]


def skip(scope):
    """A block that `goto` may leave."""
    label, (together, inner) = scope.program.fresh("past"), _split(scope)
    inner = inner.plus(exits=(f"goto {label}", together)).plus(exits=(f"goto {label}", together))
    return ["{", *block(inner), *jump(inner), *block(inner), "}", f"{label}: ;"]


def _bound(scope, together):
    room, rng = _MOST_TRIPS // scope.trips, scope.rng
    count = min(room, rng.choice((0, 1, 2, 3, 3, 4, 4, 5, 8, 8, 17, 33)))
    bounds = {"constant bound": [Term(str(count), count, uniform=True)]}
    bounds["argument bound"] = list(scope.sizes)
    bounds["triangle"] = list(scope.counters)
    if together:
        bounds["group bound"] = [Term(f"{_uniform(scope)} % 4", 3, uniform=True)]
    else:
        mask = rng.choice((1, 3, 3, 7))
        bounds["data bound"] = [
            Term(f"({value(scope, scope.program.integer(), 1)} & {mask})", mask)
        ]
    for kind, terms in bounds.items():
        bounds[kind] = [t for t in terms if t.most <= room and (t.uniform or not together)]
    weights = {kind: 1 + (kind == "argument bound") for kind, terms in bounds.items() if terms}
    return rng.choice(bounds[scope.choose(weights)])


def loop(scope, body=None, bound=None, pragma=None):
    """What is not given is chosen. A given `bound` must be the same for the whole group."""
    rng, (together, inner), lines = scope.rng, _split(scope), []
    i, bound = scope.program.fresh("i"), bound or _bound(scope, together)
    type, end = rng.choice(_COUNTERS), bound.text
    if " " in end:
        lines, end = [f"int to_{i} = {end};"], f"to_{i}"
    # Whether the counter can reach the bound, and the loop's first and last line.
    forms = {
        "up": (0, f"for ({type} {i} = 0; {i} < {end}; {i}++) {{", "}"),
        "from one": (1, f"for ({type} {i} = 1; {i} <= {end}; {i}++) {{", "}"),
        "stride": (0, f"for ({type} {i} = 0; {i} < {end}; {i} += {rng.choice('23')}) {{", "}"),
        "unequal": (0, f"for ({type} {i} = 0; {i} != {end}; ++{i}) {{", "}"),
        "down": (0, f"for (int {i} = (int){end} - 1; {i} >= 0; {i}--) {{", "}"),
        "countdown": (0, f"for ({type} {i} = {end}; {i}-- > 0;) {{", "}"),
        "halving": (1, f"for ({type} {i} = {end}; {i} > 0; {i} >>= 1) {{", "}"),
        "while": (1, f"while ({i}++ < {end}) {{", "}"),
        "do": (1, "do {", f"}} while (++{i} < {end});"),
        "goto": (1, f"again_{i}: {{", f"}} if (++{i} < {end}) goto again_{i};"),
        "short": (0, f"for (int {i} = 0; {i} < (int){end} - 2; {i}++) {{", "}"),
    }
    if scope.sizes:
        forms["late"] = 0, f"for ({type} {i} = m; {i} < {end}; {i} += 1 + (n & 1)) {{", "}"
    if scope.ids and not together:
        forms["dealt"] = 0, f"for (int {i} = item; {i} < {end}; {i} += items) {{", "}"
    if not together:
        search = f"for ({type} {i} = 0; {i} < {end} && {condition(scope, 0)}; {i}++) {{"
        forms["search"] = 0, search, "}"
    form = scope.choose(dict.fromkeys(forms, 1) | {"up": 7})
    form = "up" if body and rng.random() < 0.5 else form
    reaches, head, tail = forms[form]
    lines += [f"{type} {i} = 0;"] * (form in ("while", "do", "goto"))
    limit = bound.limit + "-1" * (not reaches) if bound.limit in ("n", "m") else ""
    counter = Term(i, max(0, bound.most - 1 + reaches), limit, together)
    exits = [each for each in inner.exits if each[0] not in ("break", "continue")]
    exits += [("break", together), ("continue", together)] * 2 * (form != "goto")
    inner = replace(inner, exits=tuple(exits), trips=scope.trips * max(1, bound.most))
    if form == "up" and (walk := _walk(inner, counter)):
        name, declaration, inner = walk
        lines, head = [*lines, declaration], head.replace("++)", f"++, {name}++)")
    elif (
        form == "up"
        and not together
        and scope.choose({"alone": 15 if body else 3, _rover: 1}) == _rover
    ):
        declarations, test, step, inner = _rover(inner)
        lines, head = lines + declarations, head.replace(f"; {i}++)", f" && {test}; {i}++, {step})")
    plain = _PRAGMAS | {"": 15} if body else _PRAGMAS
    pragma = pragma or scope.choose(plain | {"unroll": 3 * (end.isdigit() and bound.most < 9)})
    lines += [f"#pragma {pragma}"] * (bool(pragma) and form != "goto")
    return [*lines, head, *block(inner.plus(counters=counter), body), tail]


def _rover(scope):
    """A second counter, which may wrap round: its declarations, test and step, and its scope."""
    rng, name, type = scope.rng, scope.program.fresh("j"), scope.program.integer()
    start, end, by = (rng.choice((constant(scope, type), value(scope, type, 1))) for _ in range(3))
    lines = [f"{type} {name} = {start}, to_{name} = {end}, by_{name} = {by};"]
    steps = "++", "--", " += 100", " -= 3", f" += by_{name}", f" -= by_{name}", " >>= 1", " /= 3"
    test = f"{name} {rng.choice(('<', '<=', '>', '>=', '!='))} to_{name}"
    counter = Place(name, type, writable=False)
    return lines, test, name + rng.choice(steps), scope.plus(variables=counter)


def _walk(scope, counter):
    """A pointer that steps along an input, its declaration, and the scope that has it."""
    inputs = [each for each in scope.buffers if not each.slots and not each.volatile]
    if inputs and scope.choose({"index": 6, "walk": 1}) == "walk":
        buffer, name = scope.rng.choice(inputs), scope.program.fresh("w")
        start = places.position(scope, buffer, counter.most + 2)
        place = Place(f"(*{name})", buffer.type, buffer.space, writable=False)
        declaration = f"{statements.pointer_type(place)}{name} = {buffer.name} + ({start});"
        return name, declaration, scope.plus(variables=place)


def exchange(scope):
    """Between two barriers nobody writes one kind of memory, and all read each other's."""
    spaces = {each.space for each in scope.buffers if each.slots and each.readable}
    if not (spaces := sorted(spaces - set(scope.frozen))):
        return None
    space = scope.rng.choice(spaces + spaces[-1:])
    barrier = f"barrier({FENCES[space]});"
    variables = tuple(each for each in scope.variables if each.space != space)
    pointers = tuple(each for each in scope.pointers if each[1].space != space)
    inner = replace(scope.plus(frozen=space), exits=(), variables=variables, pointers=pointers)
    buffer = scope.rng.choice(
        [b for b in scope.buffers if b.space == space and b.slots and b.readable]
    )
    mine = places.descend(scope, places.element(scope, buffer), writing=True)
    theirs = places.descend(inner, places.element(inner, buffer))
    given = f"{mine.text} = {statements.stored(scope, mine.type, not mine.punned, 1)};"
    taken = f"seen += {statements.bits(scope, theirs.text, theirs.type)};"
    if space == "local" and (copy := _group_copy(scope, buffer)):
        given = copy
    more = ["{", *block(inner), "}"] if scope.rng.random() < 0.6 and scope.depth < 3 else []
    return [given, barrier, taken, *more, barrier]


def _group_copy(scope, tile):
    sources = [
        b for b in scope.buffers if b.space == "global" and not b.slots and b.type == tile.type
    ]
    if not sources or isinstance(tile.type, Record) or scope.rng.random() < 0.6:
        return None
    source, barrier = scope.rng.choice(sources), f"barrier({FENCES['local']});"
    source.reaches.append(([(scope.ids[0], 1)], 0))
    copy = f"async_work_group_copy(tile, {source.name} + team * crowd, (size_t)crowd, 0)"
    return f"{{ {barrier} event_t copied = {copy}; wait_group_events(1, &copied); }}"


def call(scope):
    """A new function, which may also get a struct or change what a pointer points to."""
    rng, program = scope.rng, scope.program
    name, result = program.fresh("f"), rng.choice([program.number(), *program.records])
    types = [program.integer(), *(program.number() for _ in range(rng.randrange(2)))]
    arguments = [value(scope, type, 1) for type in types]
    if program.records and (given := aggregate(scope, record := rng.choice(program.records))):
        types, arguments = [*types, record], [*arguments, given]
    variables = [Place(program.fresh("v"), type) for type in types]
    parameters = [f"{each.type} {each.text}" for each in variables]
    target = places.writable(scope)
    if target.addressable and target.type.width != 3 and rng.random() < 0.6:
        variables.append(replace(target, text="(*p)", addressable=False))
        parameters.append(f"{statements.pointer_type(target)}p")
        arguments.append(f"&{target.text}")
    inner = Scope(program, tuple(variables), depth=max(1, scope.depth), trips=scope.trips)
    body, inner = statements.variable(inner, result)
    last = inner.variables[-1].text
    early = value(inner, result, 1) if isinstance(result, Number) else last
    body += [*block(inner.plus(exits=(f"return {early}", False))), f"    return {last};"]
    program.define("\n".join([f"{result} {name}({', '.join(parameters)}) {{", *body, "}"]))
    is_pure = len(variables) == len(types) and not any(
        isinstance(t, Record) for t in (*types, result)
    )
    if is_pure and not any(
        "for (" in line or "while (" in line or "again" in line for line in body
    ):
        program.functions.append((name, result, types))
    kept, total = program.fresh("r"), "seen" if scope.buffers else scope.variables[0].text
    called = f"{result} {kept} = {name}({', '.join(arguments)});"
    return [f"{{ {called} {total} += {statements.bits(scope, kept, result)}; }}"]
