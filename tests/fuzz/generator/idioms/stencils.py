"""Windows that slide over an input, with every common treatment of its edges."""

from tests.fuzz.generator import control
from tests.fuzz.generator.expressions import constant
from tests.fuzz.generator.idioms import parts

# From a coordinate and the side's length. These hold for a distance of up to 2, but for the mirror.
_EDGES = {
    "clamped": "clamp({0}, 0, {1} - 1)",
    "limited": "min(max({0}, 0), {1} - 1)",
    "chosen": "({0} < 0 ? 0 : {0} >= {1} ? {1} - 1 : {0})",
    "wrapped": "(({0} + 2 * {1}) % {1})",
    "mirrored": "({0} < 0 ? -1 - {0} : {0} >= {1} ? 2 * {1} - 1 - {0} : {0})",
    "masked": "({0} & 15)",
    **dict.fromkeys(("guarded", "inside", "padded"), "{0}"),
}


def stencil(scope):
    """Work-items go over the array, or loops do, or a loop goes along each work-item's row."""
    rng, program, type = scope.rng, scope.program, parts.small_number(scope)
    edge, by = rng.choice(list(_EDGES)), rng.choice(("ids", "ids", "ids", "rows"))
    by = "loops" if program.lone else by
    across = 1 if edge == "mirrored" else rng.choice((1, 1, 2))
    down, stride = rng.choice((0, 0, 1)), rng.choice((1, 1, 1, 2)) if edge == "padded" else 1

    def pixels(q):
        return {"ids": q["item"] + 1, "rows": (q["item"] + 1) * q["n"], "loops": q["n"] * q["m"]}[
            by
        ]

    def length(q):
        return {"masked": 256, "padded": 10 * pixels(q) * stride + 20}.get(edge, pixels(q))

    source = parts.add_buffer(scope, "source", type, length)
    result = parts.add_buffer(scope, "result", type, pixels)
    x, y, w, h, total = (program.fresh(stem) for stem in ("x", "y", "w", "h", "sum"))

    def tap(dx, dy):
        column, row = f"({x} + {dx})", f"({y} + {dy})"
        pitch = {"masked": 16, "padded": f"({stride} * {w} + 2)"}.get(edge, w)
        at = f"{_EDGES[edge].format(row, h)} * {pitch} + {_EDGES[edge].format(column, w)}"
        if edge == "padded":
            at = f"({y} + 1 + {dy}) * {pitch} + {stride} * {x} + 2 + {dx}"
        test = f"if ({column} >= 0 && {column} < {w} && {row} >= 0 && {row} < {h}) "
        weight = f" * {constant(scope, type)}" * (rng.random() < 0.2)
        return test * (edge == "guarded") + f"{total} {rng.choice('++-')}= {source}[{at}]{weight};"

    def window(inner):
        if rng.random() < 0.4:
            rows = f"for (int dy = -{down}; dy <= {down}; dy++)"
            taps = [rows, f"for (int dx = -{across}; dx <= {across}; dx++)", tap("dx", "dy")]
            taps = [" ".join(taps)]
        else:
            near = [(dx, dy) for dy in range(-down, down + 1) for dx in range(-across, across + 1)]
            taps = [tap(*each) for each in rng.sample(near, min(len(near), rng.randint(2, 6)))]
        if edge == "inside":
            test = f"{x} >= {across} && {x} < {w} - {across} && {y} >= {down} && {y} < {h} - {down}"
            taps = [f"if ({test}) {{", *control.indented(taps), "}"]
        store = f"{result}[{y} * {w} + {x}] = {total};"
        if by == "ids":
            store = f"{result}[item] = {total};"
        return [
            f"{type} {total} = 0;",
            *taps,
            parts.guard(inner, 0.15) + store,
            *parts.noise(inner),
        ]

    def along(name, side, body):
        def start(inner):
            i = f"(int){inner.counters[-1].text}"
            at = rng.choice((i, i, i, f"{side} - 1 - {i}"))
            # Some loops' counters reach their bound.
            inside = [f"int {name} = {at};", *body(inner)]
            if inner.counters[-1].limit.endswith("-1"):
                return inside
            return [f"if ({i} < {side}) {{", *control.indented(inside), "}"]

        return lambda outer: control.loop(outer, start, scope.sizes[side == h])

    if by == "loops":
        return [f"int {w} = n, {h} = m;", *along(y, h, along(x, w, window))(scope)]
    if by == "rows":
        return [f"int {w} = n, {h} = items, {y} = item;", *along(x, w, window)(scope)]
    ids = [f"(int)(get_global_id({axis}) - get_global_offset({axis}))" for axis in (0, 1)]
    column = rng.choice((ids[0], ids[0], ids[0], f"{w} - 1 - {ids[0]}"))
    sides = f"int {w} = get_global_size(0), {h} = get_global_size(1);"
    return [sides, f"int {x} = {column}, {y} = {ids[1]};", *window(scope)]
