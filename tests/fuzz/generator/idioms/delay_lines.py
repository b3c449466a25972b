"""Shift registers: long ones, whose stretches become rings in RAM, and short ones round a sum."""

from tests.fuzz.generator import control
from tests.fuzz.generator.datatypes import Number, Record
from tests.fuzz.generator.expressions import constant
from tests.fuzz.generator.idioms import parts


def delay_line(scope):
    return _Line(scope).lines()


class _Line:
    def __init__(self, scope):
        self.scope, self.rng, program = scope, scope.rng, scope.program
        rng, self.name = self.rng, program.fresh("line")
        self.type, self.members = parts.small_number(scope), None
        if rng.random() < 0.15:
            self.members = program.integer(), program.number().wide(1)
            self.type = Record(program.fresh("Pair"), self.members)
            program.define(self.type.definition())
        self.step, self.rising = rng.choice((1, 1, 1, 1, 2, 3)), rng.random() < 0.5
        self.long = rng.random() < 0.7
        whole = isinstance(self.type, Number) and self.type.width == 1
        lengths = (64, 66, 70, 75) if whole and self.step == 1 else (34, 35, 40)
        self.length = self.step * rng.choice(lengths if self.long else (2, 3, 7, 8, 9, 13))
        # By age. A stretch needs 32 places between two taps.
        ages = (0, 1, 31, 32, 33, 34, 35, self.length - 2, rng.randrange(self.length))
        self.taps = [
            self.length - 1,
            *(a % self.length for a in rng.sample(ages, rng.randrange(3))),
        ]

    def lines(self):
        scope, rng = self.scope, self.rng
        hint = " __attribute__((register))" * (rng.random() < 0.1)
        self.start = rng.choice(("= {0}", "= {0}", "filled", "refilled"))
        lines = [f"{self.type} {self.name}[{self.length}]{hint}"]
        lines[0] += " = {0};" if self.start == "= {0}" else ";"
        if self.start == "refilled":
            return lines + parts.short_loop(scope, lambda s: self._fill(s) + self._run(s))
        lines += self._fill(scope) * (self.start == "filled")
        return lines + parts.perhaps_repeated(scope, self._run) + self._tap(scope, 0.5)

    def _run(self, scope):
        if scope.program.lone or not self.long:
            return parts.long_loop(scope, self._turn) + self._tap(scope, 0.3)
        return control.loop(scope, self._turn, parts.constant_bound(37))

    def _cell(self, age):
        return f"{self.name}[{age if self.rising else self.length - 1 - age}]"

    def _parts(self, cell):
        if self.members:
            return [(f"{cell}.m{index}", type) for index, type in enumerate(self.members)]
        return [(cell, self.type)]

    def _fill(self, scope):
        stores = []
        for text, type in self._parts(f"{self.name}[t]"):
            blank = constant(scope, type)
            odd = self.rng.choice((f"t == 20 ? {constant(scope, type)} : {blank}", "m"))
            stores.append(f"{text} = ({type})({odd if self.rng.random() < 0.15 else blank});")
        loop = f"for (int t = 0; t < {self.length}; t++) {{ {' '.join(stores)} }}"
        return ["#pragma unroll", loop]

    def _shift(self):
        name, step, last = self.name, self.step, self.length - 1
        if self.rising:
            loop = f"t = {last}; t >= {step}; t--) {name}[t] = {name}[t - {step}];"
        else:
            loop = f"t = 0; t <= {last - step}; t++) {name}[t] = {name}[t + {step}];"
        return ["#pragma unroll", f"for (int {loop}"]

    def _set(self, scope, age, feedback):
        sources = self._parts(self._cell(self.rng.choice(self.taps)))
        return [
            f"{text} = {f'{source} + ' * feedback}{parts.datum(scope, type)};"
            for (text, type), (source, _) in zip(self._parts(self._cell(age)), sources, strict=True)
        ]

    def _tap(self, scope, chance):
        taps = [age for age in self.taps if self.rng.random() < chance]
        return [parts.observe(scope, self._cell(age), self.type) for age in taps]

    def _turn(self, scope):
        rng = self.rng
        feedback = rng.random() < (0.3 if self.long else 0.8)
        entry = [line for age in range(self.step) for line in self._set(scope, age, feedback)]
        moves = [*self._shift(), *entry] if rng.random() < 0.6 else [*entry, *self._shift()]
        pieces = [[f"{parts.guard(scope, 0.3)}{{", *control.indented(moves), "}"]]
        pieces += [self._tap(scope, 1 if self.long else 0.4), parts.noise(scope, 0.25)]
        spoiler = rng.choice(("shift", "set", "fill", *[None] * 9))
        if spoiler:
            extra = {
                "shift": self._shift,
                "set": lambda: self._set(scope, rng.randrange(self.length), False),
                "fill": lambda: self._fill(scope),
            }[spoiler]()
            rare = f"if ({scope.counters[-1].text} % 41 == 5) {{"
            pieces.append([rare, *control.indented(extra), "}"])
        rng.shuffle(pieces)
        return [line for piece in pieces for line in piece] + self._tap(scope, 0.2)
