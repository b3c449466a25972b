"""Branches whose arms do nearly the same, so that they may share loads and operators."""

from tests.fuzz.generator import control, places
from tests.fuzz.generator.datatypes import Number
from tests.fuzz.generator.expressions import condition, constant, convert
from tests.fuzz.generator.idioms import parts


def twin_arms(scope):
    if scope.rng.random() < 0.3:
        return parts.long_loop(scope, _branch)
    return _branch(scope)


def _branch(scope):
    rng, name = scope.rng, scope.program.fresh("chosen")
    type = Number(rng.choice(("float",) * 5 + ("uchar", "ushort", "uint", "int")))
    own = places.writable(scope)
    leaves = [parts.datum(scope, type) for _ in range(3)] + [
        convert(scope, own.text, own.type, type)
    ]
    forms = ["({} + {})", "({} - {})", "({} * {})"] * 3 + [
        "({} / {})",
        "sqrt({})",
        "fma({}, {}, {})",
    ]
    if not type.is_float:
        forms = [f"(({type})({{}} {operator} (({{}} & 31) + 1)))" for operator in "/%"]

    def skeleton(depth):
        if not depth:
            return rng.choice(leaves)
        form = rng.choice(forms)
        depths = [depth - 1, *(rng.randrange(depth) for _ in range(form.count("{}") - 1))]
        return form, [skeleton(each) for each in depths]

    def variant(tree):
        if isinstance(tree, str):
            return rng.choice((tree, tree, rng.choice(leaves), constant(scope, type)))
        form, operands = tree[0], [variant(each) for each in tree[1]]
        if rng.random() < 0.3:
            form = rng.choice([each for each in forms if each.count("{}") == len(operands)])
        return form.format(*operands[:: rng.choice((1, 1, -1))])

    def arm():
        lines = [f"{name} = {variant(tree)};", *parts.noise(scope.diverged(), 0.1)]
        if rng.random() < 0.15:
            lines.append(parts.observe(scope, name, type))
        if rng.random() < 0.2 and not own.type.is_float:
            lines.insert(rng.randrange(2) * len(lines), f"{own.text} ^= ({own.type})1;")
        return control.indented(lines)

    tree = skeleton(rng.choice((1, 1, 2)))
    lines = [f"{type} {name} = 0;", f"if ({condition(scope, 0)}) {{", *arm()]
    if rng.random() < 0.3:
        lines += [f"}} else if ({condition(scope, 0)}) {{", *arm()]
    second = "} else {" if rng.random() < 0.8 else f"}} if ({condition(scope, 0)}) {{"
    return [*lines, second, *arm(), "}", parts.observe(scope, name, type)]
