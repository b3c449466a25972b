"""A seed's whole case: arguments, work-item ids, body, build options and launches."""

import math
import random
from dataclasses import replace

from tests.fuzz.cases import Case, Run
from tests.fuzz.generator import control, statements
from tests.fuzz.generator.datatypes import Array, Number, Record, declare
from tests.fuzz.generator.expressions import constant, initializer, tame, value
from tests.fuzz.generator.scopes import Buffer, Place, Program, Scope, Term
from tests.fuzz.generator.tangles import tangle
from tests.fuzz.generator.themes import THEMES, Theme

FIRST_TANGLE = 1_000_000
_GROUPS = {
    1: ([1], [2], [3], [4], [7], [8], [16], [24], [64], [256]),
    2: ([1, 1], [1, 3], [3, 2], [4, 2], [2, 4], [8, 5], [16, 4], [32, 8]),
    3: ([1, 1, 1], [2, 1, 2], [3, 2, 2], [4, 2, 1], [4, 4, 4]),
}
_MOST_ITEMS = 1024
_BINS = 4
# Each option's chance, and its values.
_OPTIONS = {
    "--lanes": (0.25, (2, 2, 2, 4, 4, 8)),
    "--compute-units": (0.12, (2, 2, 3)),
    "--ii": (0.2, (2, 3, 4, 8)),
    "--bus-width": (0.3, (32, 64, 128, 512)),
    "--clock": (0.3, (20, 50, 150, 250)),
    "--family": (0.1, ("ice40",)),
    "--lean": (0.12, ()),
    "--checked": (0.15, ()),
    "--may-alias": (0.1, ()),
    "--profile": (0.04, ()),
}
_RELAXATIONS = (
    *("-cl-fast-relaxed-math", "-cl-unsafe-math-optimizations", "-cl-mad-enable"),
    *("-cl-denorms-are-zero", "-cl-finite-math-only"),
)


def generate(seed):
    """Below the tangles, two seeds in five give any statements, and the others have a theme."""
    if seed >= FIRST_TANGLE:
        return tangle(seed)
    rng = random.Random(f"theme {seed}")
    if rng.random() < 0.4:
        return any_kernel(seed, 3 + seed % 5)
    return themed_kernel(seed, *rng.choices(list(THEMES), [t.weight for t in THEMES.values()]))


def any_kernel(seed, budget, **biases):
    """`budget` counts statements. `biases` turn on or off what the seed would choose:

    `lone` (a single work-item), `barriers`, `aliasing`, `floats`, `vectors`, `records`,
    `volatile`, `table` and `fixed` (a required group size), or weigh any choice by its name.
    """
    return _Kernel(Program(seed, budget, biases)).case()


def themed_kernel(seed, name):
    theme, rng = THEMES[name], random.Random(f"features {seed}")
    biases = {feature: rng.random() < chance for feature, chance in theme.features.items()}
    program = Program(seed, rng.choice(theme.budgets), biases)
    program.more_statements, program.more_values = theme.statements, theme.values
    return _Kernel(program, theme).case()


def plain_kernel(seed, *, barriers, budget=4, **biases):
    """An NDRange kernel on integers, with no other definitions, that takes any build options."""
    off = dict.fromkeys(("lone", "aliasing", "floats", "vectors", "records", "volatile"), 0)
    return any_kernel(seed, budget, barriers=barriers, table=0, fixed=0, call=0, **off, **biases)


class _Kernel:
    def __init__(self, program, theme=None):
        self.program, self.rng, self.theme = program, program.rng, theme or Theme()
        self.barriers = program.barriers
        self.lone = not self.barriers and program.has("lone", 0.35)
        self.aliased = program.has("aliasing", 0.15)
        self.dimensions = 1 if self.lone else self.rng.choice((1, 1, 1, 2, 2, 3))
        self.fixed = not self.lone and program.has("fixed", 0.2)
        groups = _GROUPS[self.dimensions][: 1 if self.lone else None]
        small = [group for group in groups if math.prod(group) <= 16]
        self.groups = [self.rng.choice(each) for each in (small, small, groups)]
        self.groups = self.groups[:1] * 3 if self.fixed else self.groups
        self.crowd = max(map(math.prod, self.groups))
        self.most = self.rng.choice((5, 12, 40, 100) if self.lone else (3, 4, 6, 12))
        if self.lone and self.theme.idiom:
            self.most = self.rng.choice((12, 40, 100, 100))
        program.lone, program.crowd, self.parameters = self.lone, self.crowd, program.parameters

    def case(self):
        rng, program = self.rng, self.program
        sizes = Term("n", self.most, "n", True), Term("m", 3, "m", True)
        head, scope = self._ids(Scope(program, sizes=sizes, together=self.barriers))
        for name in "nm":
            type = Number(rng.choice(("int", "int", "int", "uint", "uchar", "long")))
            self.parameters[f"{type} {name}"] = lambda q, n=name, t=type: f"{t.dtype}:{q[n]}"
        scope = self._tables(self._buffers(scope.plus(variables=Place("seen", Number("uint")))))
        opening, closing, scope = self._shared(scope)
        head += ["uint seen = 1;", *opening]
        kept = len(scope.variables)
        for type in self._variable_types(scope):
            lines, scope = statements.variable(scope, type)
            head += lines
        results = [
            f"seen = seen * 3 + {statements.bits(scope, v.text, v.type)};"
            for v in scope.variables[kept:]
        ]
        if rng.random() < 0.4:
            scope = scope.plus(exits=("return", self.barriers))
        lines = control.statement(scope) if self.theme.idiom and rng.random() < 0.2 else []
        lines += self.theme.idiom(scope) if self.theme.idiom else []
        while program.budget > 0:
            lines += control.statement(scope)
        head += [*program.opening, *lines]
        self.parameters["global uint *out"] = lambda q: f"u4[{q['item'] + 1}]"
        body = "".join(f"    {x}\n" for x in [*head, *closing, *results, "out[item] = seen;"])
        definitions = "".join(f"{each}\n" for each in program.definitions)
        signature = f"kernel {self._attribute()}void k({', '.join(self.parameters)})"
        source, options = f"{definitions}{signature}\n{{\n{body}}}\n", self._options()
        return Case(source, options, self._runs(), program.exact)

    def _attribute(self):
        if not self.fixed:
            return ""
        x, y, z = (*self.groups[0], 1, 1)[:3]
        return f"__attribute__((reqd_work_group_size({x}, {y}, {z}))) "

    def _ids(self, scope):
        """`item` of `items` in all, which is `me` of a `crowd` in the group `team`."""
        if self.lone:
            return ["const int item = 0, items = 1, me = 0, crowd = 1;"], scope
        type, axes = self.rng.choice(("int", "int", "uint", "size_t")), range(self.dimensions)

        # Down the columns, as in a transpose.
        axes = axes[::-1] if self.rng.random() < 0.3 else axes

        def linear(index, size):
            text = index.format(axes[-1])
            for axis in axes[-2::-1]:
                text = f"{index.format(axis)} + {size}({axis}) * ({text})"
            return text

        def product(size):
            return " * ".join(f"{size}({axis})" for axis in axes)

        lines = [f"{type} items = {product('get_global_size')};"]
        ids = [Term("item", _MOST_ITEMS, "item")]
        if self.barriers or self.rng.random() < 0.25:
            lines += [
                f"{type} me = {linear('get_local_id({})', 'get_local_size')};",
                f"{type} team = {linear('get_group_id({})', 'get_num_groups')};",
                f"{type} crowd = {product('get_local_size')}, item = team * crowd + me;",
            ]
            ids += [Term("me", 255), Term("team", _MOST_ITEMS, uniform=True)]
            # The same for the whole group, though the compiler cannot tell and must hold a vote.
            ids += [Term("(me < crowd)", 1, uniform=True)] * self.barriers
        else:
            index = "(get_global_id({0}) - get_global_offset({0}))"
            lines.append(f"{type} item = {linear(index, 'get_global_size')};")
        ids += [Term(f"get_global_id({axis})", 2 * _MOST_ITEMS) for axis in axes]
        return lines, replace(scope, ids=tuple(ids))

    def _element_type(self):
        if self.program.records and self.rng.random() < 0.3:
            return self.rng.choice(self.program.records)
        type = self.program.number()
        return type.wide(1) if type.width == 3 else type

    def _add(self, buffer, length, qualifier=""):
        def word(quantities):
            size = length(quantities) * buffer.type.size
            if buffer.space == "local":
                return f"local:{size}"
            dtype = buffer.type.dtype if isinstance(buffer.type, Number) else "u1"
            return f"{dtype}[{size // int(dtype[1])}]"

        qualifier += "volatile " * buffer.volatile
        self.parameters[f"{buffer.space} {qualifier}{buffer.type} *{buffer.name}"] = word

    def _buffers(self, scope):
        rng = self.rng
        for number in range(rng.choice((1, 1, 2))):
            space = "constant" if rng.random() < 0.1 else "global"
            buffer = Buffer(f"in{number}", self._element_type(), space)
            self._add(buffer, lambda q, b=buffer: _reach(b, q), "const " * (rng.random() < 0.7))
            scope = scope.plus(buffers=buffer)
        for number in range(rng.choice((1, 1, 1, 2))):
            slots = (
                4 * self.most + 9 if self.lone else rng.choice((1, 2, 3, 4, 8, self.most + 2, 16))
            )
            layout = rng.choice(
                [f"{slots} * {{item}} + {{slot}}"] * 2 + ["{slot} * items + {item}"]
            )
            buffer = Buffer(f"own{number}", self._element_type(), "global", slots, layout)
            buffer.readable = self.aliased or rng.random() < 0.7
            buffer.volatile = isinstance(buffer.type, Number) and self.program.has("volatile", 0.06)
            self._add(buffer, lambda q, slots=slots: slots * (q["item"] + 1))
            scope = scope.plus(buffers=buffer)
        if self.aliased:
            twin, first = replace(buffer, name="twin"), f"@{len(self.parameters) - 1}"
            self._add(twin, lambda q: 0)
            self.parameters[next(reversed(self.parameters))] = lambda q: first
            scope = scope.plus(buffers=twin)
        return scope

    def _tables(self, scope):
        """A constant table, an argument passed by value, and counters for atomics."""
        rng, program = self.rng, self.program
        if program.has("table", 0.2):
            type = Array(self._element_type(), rng.choice((2, 3, 8, 11)))
            start = initializer(scope, type, constant)
            program.define(f"constant {declare(type, 'table')} = {start};")
            scope = scope.plus(variables=Place("table", type, "constant", writable=False))
        if rng.random() < 0.3:
            type = self._element_type()
            word = f"u1*{type.size}"
            if not isinstance(type, Record):
                word = f"{type.dtype}*{type.width}"
            self.parameters[f"{type} given"] = lambda q: word
            scope = scope.plus(
                variables=Place("given", type, writable=rng.random() < 0.3, addressable=False)
            )
        if rng.random() < 0.25:
            type = Number(rng.choice(("int", "uint", "int", "uint", "long", "ulong")))
            count = rng.choice((1, _BINS, 300))
            self._add(Buffer("sums", type, "global"), lambda q: count)
            array = Place("sums", Array(type, count), "global")
            scope = scope.plus(sums=(array, rng.choice(statements.COMMUTING)))
        return scope

    def _shared(self, scope):
        """The lines that set up local memory, those that read it at the end, and its scope."""
        rng, opening, closing = self.rng, [], []
        if (self.barriers and rng.random() < 0.85) or (self.lone and rng.random() < 0.15):
            type, slots = self._element_type(), rng.choice((1, 1, 2, 3, 4)) * (1 + 7 * self.lone)
            layout = rng.choice((f"{slots} * {{me}} + {{slot}}", "{slot} * crowd + {me}"))
            tile = Buffer("tile", type, "local", slots, layout)
            if rng.random() < 0.25 and type.size * slots * self.crowd <= 4096:
                self._add(tile, lambda q: slots * q["crowd"])
            else:
                opening.append(
                    f"local {type} tile[{slots * self.crowd}]{statements.placement(scope)};"
                )
            early = replace(scope, variables=(Place("seen", Number("uint")),))
            start = initializer(early, type, lambda s, t: tame(s, value(s, t, 0), t))
            slot = layout.format(me="me", slot="s")
            opening += [
                f"{type} first = {start};",
                f"for (int s = 0; s < {slots}; s++) tile[{slot}] = first;",
            ]
            scope = scope.plus(buffers=tile)
        if self.barriers and rng.random() < 0.3:
            barrier = f"barrier({control.FENCES['local']});"
            clear = f"for (int s = me; s < {_BINS}; s += crowd) bins[s] = 77 * s;"
            opening += [f"local int bins[{_BINS}];", clear, barrier]
            closing += [barrier, f"seen += bins[me % {_BINS}];"]
            array = Place("bins", Array(Number("int"), _BINS), "local")
            scope = scope.plus(sums=(array, rng.choice(statements.COMMUTING)))
        return opening, closing, scope

    def _variable_types(self, scope):
        rng, program = self.rng, self.program
        types = [program.integer(), program.any_type(), *program.records[-1:]]
        types += [each.type for each in scope.buffers[:1] if isinstance(each.type, Number)]
        types += [Number("bool")] * (rng.random() < 0.1)
        if rng.random() < 0.12:
            element = program.number()
            types.append(
                Array(element.wide(min(element.width, 2)), rng.choice((6, 36, 70)), tapped=True)
            )
        return types

    def _options(self):
        rng = self.rng
        words = ["--may-alias"] * self.aliased
        for name, (chance, values) in _OPTIONS.items():
            if rng.random() < chance and name not in words:
                words.append(f"{name}={rng.choice(values)}" if values else name)
        if "float" in self.program.scalars and rng.random() < 0.1:
            self.program.relax(rng.choice(_RELAXATIONS))
        return " ".join(dict.fromkeys(words + self.program.options))

    def _runs(self):
        rng, runs = self.rng, []
        for number, (group, most) in enumerate(zip(self.groups, (24, 12, 400), strict=True)):
            size = list(group)
            for axis in range(self.dimensions * (not self.lone)):
                size[axis] *= rng.randint(1, max(1, min(most // math.prod(size), most // 4)))
            offset = [rng.choice((0, 0, 1, 5, 64)) * (not self.lone) for _ in size]
            n = rng.randint(0, 2) if number == 1 else self.most - rng.randrange(2)
            m = rng.randint(0, 3)
            quantities = {"item": math.prod(size) - 1, "crowd": math.prod(group), "n": n, "m": m}
            quantities |= {"n-1": max(0, n - 1), "m-1": max(0, m - 1)}
            arguments = " ".join(word(quantities) for word in self.parameters.values())
            runs.append(Run(size, group, offset, rng.randrange(10**6), arguments))
        return tuple(runs)


def _reach(buffer, quantities):
    """The length of an input that holds just what may be read."""

    def most(term, factor):
        return factor * quantities.get(term.limit, term.most) if factor > 0 else term.most

    ends = (sum(most(*each) for each in factors) + last for factors, last in buffer.reaches)
    return 1 + max(ends, default=0)
