"""Tiny loops whose few variables and arrays may stand anywhere, and of which few are read after.

An idiom has the shape that a pass looks for. These come near to such shapes in ways that nobody
thought of, since each kernel has only a few forms to choose from. In half of them the variables
take turns, and each reads either the input or those before it, so that recurrences feed each other.
"""

import itertools
import random
from collections import defaultdict

from tests.fuzz.cases import Case, Run

# Arithmetic on these cannot overflow a signed type.
_TYPES = {"uint": "u4", "uchar": "u1", "short": "i2", "ulong": "u8", "float": "f4"}
_MOST_TRIPS, _SLOTS, _SPARE = 12, 32, 3
# `s` and `t` are places, `x` and `y` operands, `c` a condition and `k` a small number above 0.
_SUMS = ("{s} += {x};", "{s} += {x};", "{s} -= {x};", "{s} = {x} + {y};", "{s} = {x} - {y};")
_STEPS = (
    *_SUMS,
    *("{s} = {x};", "{s} = {x};", "{s} = {k};", "{s} = 0;", "{s}++;", "{s}--;", "{s} += {k};"),
    *("{s} = {c} ? {x} : {y};", "if ({x} < {s}) {s} = {x};", "{s} = {x} * {k} + {y};"),
    *("{{ T was = {s}; {s} = {t}; {t} = was; }}", "if (++{s} == {x}) {s} = {y};"),
    *("if (++{s} >= {k}) {{ {s} = 0; {t}++; }}", "if ({s} > {x}) {{ {s} = {x}; {t} = {y}; }}"),
)
_INTEGER_STEPS = (
    *("{s} ^= {x};", "{s} |= {x};", "{s} = {x} & {y};", "{s} = {x} >> {k};", "{s} += {c};"),
    *("{s} = min({s}, (T){x});", "{s} = max((T){x}, (T){y});", "{s} = ({x} + 1) % {k};"),
    *("{s} = ({s} + 1) % (m + 2);", "{s} = ({s} + 1) % ({k} + 2);", "{s} = {x} / {k};"),
)
_FLOAT_STEPS = ("{s} = fmax({s}, (T){x});", "{s} = fmin((T){x}, (T){y});", "{s} = -{x};")
_LOOPS = (
    "for (int {i} = 0; {i} < {end}; {i}++) {{|}}",
    "for (int {i} = 0; {i} < {end}; {i}++) {{|}}",
    "for (int {i} = {end} - 1; {i} >= 0; {i}--) {{|}}",
    "for (int {i} = 1; {i} <= {end}; {i} += 2) {{|}}",
    "{{ int {i} = 0; do {{|}} while (++{i} < {end}); }}",
    "for (int {i} = 0; {i} < {end} && {c}; {i}++) {{|}}",
    "#pragma unroll 2\nfor (int {i} = 0; {i} < {end}; {i}++) {{|}}",
)
_OPTIONS = ("--may-alias", "--lanes=2", "--ii=2", "--lean", "--checked", "--bus-width=32")


def tangle(seed):
    return _Tangle(random.Random(f"tangle {seed}")).case()


class _Tangle:
    def __init__(self, rng):
        self.rng, self.lone = rng, rng.random() < 0.8
        self.type = rng.choices(list(_TYPES), (8, 1, 1, 1, 1))[0]
        self.variables = list("abcd"[: rng.randint(2, 4)])
        # Global, private and local ones. A work-item has its own part of the first.
        self.arrays = rng.choice(("", "", "", "g", "g", "gh", "p", "gp", "l" * self.lone))
        steps = _STEPS + (_FLOAT_STEPS if self.type == "float" else _INTEGER_STEPS)
        self.steps = rng.sample(rng.choice((steps, steps, _SUMS)), rng.randint(2, 4))
        self.turns = itertools.cycle(self.variables) if rng.random() < 0.5 else None
        self.most_loops = rng.choice((1, 1, 1, 2, 3))
        self.biases = defaultdict(lambda: rng.choice((0.05, 1, 1, 3)))

    def case(self):
        rng, item = self.rng, "0" if self.lone else "get_global_id(0)"
        options = [each for each in _OPTIONS if rng.random() < 0.06]
        shift = rng.randrange(3) if self.lone and "--may-alias" in options else None
        lines = [f"int item = {item};", f"in += item, g += {_SLOTS} * item;"]
        lines.append(f"h += {_SLOTS} * item + {shift or 0};")
        lines += [f"T {v} = {rng.choice(('0', '0', '1', 'm', 'in[1]'))};" for v in self.variables]
        for name in sorted(set(self.arrays) & set("pl")):
            lines.append(f"{'local ' * (name == 'l')}T {name}[{_SLOTS}];")
            lines.append(f"for (int i = 0; i < {_SLOTS}; i++) {name}[i] = i ^ m;")
        lines += self._loop("")
        if rng.random() < 0.2:
            lines += self._loop("") if self.most_loops > 0 else self._block("")
        seen = rng.sample(self.variables, rng.choice((1, 1, 2)))
        seen[0] = self.variables[-1] if self.turns else seen[0]
        seen += [f"{name}[{self._index('')}]" for name in self.arrays if name in "pl" for _ in "12"]
        lines += [f"out[4 * item + {place}] = {each};" for place, each in enumerate(seen)]
        pointers = "global const T *in, global T *g, global T *h, global T *out"
        source = f"#pragma OPENCL FP_CONTRACT OFF\ntypedef {self.type} T;\n"
        source += f"kernel void k({pointers}, int n, int m)\n{{\n" + "\n".join(lines) + "\n}\n"
        trips = _MOST_TRIPS, rng.randrange(3), rng.randrange(3, 8), _MOST_TRIPS
        runs = tuple(self._run(n, aliased=shift is not None) for n in trips)
        return Case(source, " ".join(options), runs)

    def _run(self, n, aliased):
        items, dtype = 1 if self.lone else 4, _TYPES[self.type]
        buffer = f"{dtype}[{_SLOTS * items + _SPARE}]"
        words = [buffer, buffer, "@1" if aliased else buffer, f"{dtype}#{4 * items}"]
        words += [f"i4:{n}", f"i4:{self.rng.randrange(4)}"]
        return Run([items], [items], [0], self.rng.randrange(10**6), " ".join(words))

    def _choose(self, **weights):
        """A kernel's own biases hold wherever it chooses among these."""
        biased = [weight * self.biases[name] for name, weight in weights.items()]
        return self.rng.choices(list(weights), biased)[0]

    def _loop(self, counters):
        """`counters` has a letter for each loop around this one."""
        rng, counter = self.rng, "ijq"[len(counters)]
        self.most_loops -= 1
        end = rng.choice(("n", "m", "m", "2", "3", counters[-1]) if counters else "nnnnm4")
        text = rng.choice(_LOOPS).format(i=counter, end=end, c=self._condition(counters))
        opening, closing = text.split("{|}")
        count = len(self.variables) + rng.choice((0, 0, 1, 2))
        return [opening + "{", *self._block(counters + counter, count), "}" + closing]

    def _block(self, counters, count=1):
        return [line for _ in range(count) for line in self._statement(counters)]

    def _statement(self, counters):
        rng, loops = self.rng, 2 * (self.most_loops > 0)
        cases = 0.3 * (self.type != "float")
        kind = self._choose(step=6, branch=1, switch=cases, jump=0.4 * bool(counters), loop=loops)
        if kind == "loop":
            return self._loop(counters)
        if kind == "step":
            return [self._step(counters)]
        if kind == "switch":
            return self._switch(counters)
        test = f"if ({self._condition(counters)})"
        if kind == "jump":
            jump = rng.choice(("break;", "break;", "continue;"))
            return [f"{test} {{ {self._step(counters) * rng.randrange(2)} {jump} }}"]
        arms = [f"{test} {{", *(self._step(counters) for _ in range(rng.randint(1, 2)))]
        while rng.random() < 0.4:
            arms += [f"}} else if ({self._condition(counters)}) {{", self._step(counters)]
        return [*arms, *(("} else {", self._step(counters)) * (rng.random() < 0.3)), "}"]

    def _switch(self, counters):
        """If it is on a variable, its cases may set that, as those of a state machine do."""
        rng, subject = self.rng, self._place(counters)
        lines = [f"switch ({rng.choice((subject, subject, f'{self._operand(counters)} & 3'))}) {{"]
        for label in rng.sample(["default", *(f"case {k}" for k in range(5))], rng.randint(2, 5)):
            moves = [f"{subject} = {rng.randrange(5)};" for _ in "12"]
            moves[1] = f"if ({self._condition(counters)}) {moves[1]}"
            parts = [part for part in (self._step(counters), *moves) if rng.random() < 0.5]
            lines.append(f"{label}: {' '.join(parts)} {'break' * (rng.random() < 0.85)};")
        return [*lines, "}"]

    def _step(self, counters):
        # No index may read a variable that its statement also changes.
        form = self.rng.choice(self.steps)
        places = [self._place(counters, plain="++{s}" in form) for _ in "st"]
        x, y = (self._operand(counters) for _ in "xy")
        if self.turns:
            places[0] = next(self.turns)
            earlier = self.variables[: self.variables.index(places[0])]
            if self.rng.random() < len(earlier) / len(self.variables) + 0.2 * bool(earlier):
                x, y = self.rng.sample(earlier * (1 + (len(earlier) < 2)), 2)
            else:
                x, y = self._input(counters), self.rng.choice((y, places[0]))
        if "++{s} == {x}" in form:
            x = self.rng.choice(("m", "n", "3"))
        parts = {"c": self._condition(counters), "k": self.rng.randint(1, 5)}
        return form.format(s=places[0], t=places[1], x=x, y=y, **parts)

    def _place(self, counters, plain=False):
        if plain or not self.arrays or self._choose(variable=1, element=1) == "variable":
            return self.rng.choice(self.variables)
        return f"{self.rng.choice(self.arrays)}[{self._index(counters)}]"

    def _index(self, counters):
        rng = self.rng
        kind = self._choose(
            stepping=3 * bool(counters),
            fixed=1,
            computed=self.type != "float",
            two=len(counters) > 1,
        )
        if kind == "fixed":
            return rng.choice(("0", "1", "2", "m"))
        if kind == "computed":
            return f"{rng.choice((*self.variables, self._input(counters)))} & {rng.choice('137')}"
        if kind == "two":
            return rng.choice(("{} + {}", "{} + {} + 1", "12 + {} - {}")).format(*counters[-2:])
        form = rng.choice(("{}", "{}", "{} + 1", "{} + 2", "2 * {}", "{} + m", "13 - {}", "{} / 2"))
        return form.format(rng.choice(counters))

    def _input(self, counters):
        return f"in[{self.rng.choice(counters or '0')} + {self.rng.randrange(3)}]"

    def _operand(self, counters):
        kind = self._choose(place=3, input=2, counter=0.5 * bool(counters), invariant=0.7)
        if kind == "place":
            return self._place(counters)
        if kind == "input":
            return self._input(counters)
        return self.rng.choice(counters if kind == "counter" else "123mn")

    def _condition(self, counters):
        rng = self.rng
        kind = self._choose(ordered=1, odd=self.type != "float", small=1, late=bool(counters))
        if kind == "ordered":
            return (
                f"({self._operand(counters)} {rng.choice(('<', '>='))} {self._operand(counters)})"
            )
        if kind == "odd":
            return f"(({self._operand(counters)} & 3) == {rng.randrange(4)})"
        left = rng.choice(counters) if kind == "late" else self._place(counters)
        return f"({left} {rng.choice(('==', '!=', '<', '>'))} {rng.choice('0125m')})"
