"""Loops whose iterations meet in one array, or just fail to.

They give recurrences, cells that stay in registers, interlocks, rows and accesses to merge.
"""

from tests.fuzz.generator.datatypes import Number
from tests.fuzz.generator.idioms import parts


def dependences(scope):
    return _Nest(scope).lines()


class _Nest:
    """Each work-item has a stretch of memory, which is made just long enough for all indices."""

    def __init__(self, scope):
        self.scope, self.rng, program = scope, scope.rng, scope.program
        self.type = parts.small_number(scope)
        self.name, self.held = program.fresh("a"), program.fresh("x")
        self.low = self.high = 0
        self.factors, self.only_stores = {}, self.rng.random() < 0.15
        styles = self._recurrence, self._cell, self._keyed, self._distant, self._rows, self._run
        self.styles = self.rng.sample(styles, self.rng.choice((1, 1, 1, 2)))

    def lines(self):
        scope, rng, type = self.scope, self.rng, self.type
        if rng.random() < 0.06:
            body = parts.perhaps_repeated(scope, self._independent)
        elif self._rows in self.styles:
            body = parts.short_loop(scope, self._outer)
        else:
            body = parts.perhaps_repeated(scope, self._outer)
        body = [f"{type} {self.held} = {parts.datum(scope, type)};", *body]
        body.append(parts.observe(scope, self.held, type))
        size = self.high - self.low + 1
        space = rng.choice(("global", "global", "private", "local")[: 3 + scope.program.lone])
        if space == "global" or size * type.size > (4096 if scope.program.lone else 256):
            work = parts.add_buffer(scope, "work", type, lambda q: size * (q["item"] + 1))
            return [f"global {type} *{self.name} = {work} + {size} * item + {-self.low};", *body]
        work, each = scope.program.fresh("work"), f"for (int t = 0; t < {size}; t++)"
        scope.program.opening.append(f"{space} {type} {work}[{size}];")
        return [
            f"{each} {work}[t] = ({type})(({type.scalar})(t * 37 % 23));",
            f"{space} {type} *{self.name} = {work} + {-self.low};",
            *body,
            f"{each} {parts.observe(scope, f'{work}[t]', type)}",
        ]

    def _outer(self, scope):
        before, after = (self._statement(scope) * (self.rng.random() < 0.2) for _ in range(2))
        pragma = f"unroll {self.rng.choice('2348')}" if self._run in self.styles else None
        return [*before, *parts.long_loop(scope, self._inner, pragma), *after]

    def _inner(self, scope):
        count = self.rng.choice((1, 1, 2, 2, 3))
        return [line for _ in range(count) for line in self._statement(scope) + parts.noise(scope)]

    def _independent(self, scope):
        def body(inner):
            i = inner.counters[-1]
            place = self._at(f"(int){i.text} * (m + 1)", 0, 4 * i.most)
            return [f"{place} += {parts.datum(inner, self.type)};"]

        return parts.long_loop(scope, body, f"ivdep array({self.name})")

    def _statement(self, scope):
        rng, x = self.rng, self.held
        style = rng.choice(self.styles)
        if style == self._run and rng.random() < 0.5:
            return self._burst(scope)
        target, source, other = style(scope, True), style(scope, False), style(scope, False)
        new = parts.datum(scope, self.type)
        if self.only_stores:
            return [f"{parts.guard(scope, 0.3)}{each} = {new};" for each in (target, source)]
        forms = [f"{target} = {source} + {new};"] * 3 + [f"{target} += {new};"] * 2
        forms += [f"{target} = {source} - {other};", f"{target} = {new};", f"{x} += {source};"]
        forms += [f"{{ {self.type} t = {source}; {target} = {x}; {x} = t; }}"]
        forms += [f"{{ {self.type} t = {source}; {source} = {other}; {other} = t + {new}; }}"] * 2
        if self.type.width == 1:
            forms += [f"if ({source} > {new}) {target} = {other};", f"if ({x} > 2) {x} = {source};"]
        return [parts.guard(scope, 0.25) + rng.choice(forms)]

    def _at(self, text, low, high):
        self.low, self.high = min(self.low, low), max(self.high, high)
        return f"{self.name}[{text}]"

    def _affine(self, scope, offset, most=0, steps=(1, 1, 1, 1, -1, 2, "m"), shifts=(0, 0)):
        """`offset` lies between `most` and its opposite. `shifts` go to the innermost counters."""
        terms, (n, m) = [], scope.sizes
        low, high = (-most, most) if most else (offset, offset)
        sizes = {"n": n.most, "m": m.most, "(n + 1)": n.most + 1, "(n - 1)": n.most}
        for counter, shift in zip(scope.counters[::-1], shifts, strict=False):
            choices = (
                steps if counter.most > m.most else (0, 1, "n", "n", "n", "(n + 1)", "(n - 1)")
            )
            factor = self.factors.setdefault(counter.text, self.rng.choice(choices))
            factor = self.rng.choice(choices) if self.rng.random() < 0.05 else factor
            factors = (-1, sizes[factor]) if factor in sizes else (factor,)
            ends = [f * (end + shift) for f in factors for end in (0, counter.most)]
            low, high = low + min(ends), high + max(ends)
            terms.append(f"((int){counter.text} + {shift}) * (int){factor}")
        return self._at(" + ".join([*terms, str(offset)]), low, high)

    def _recurrence(self, scope, writing):
        shift = self.rng.choice((0, 0, 0, 0, 1) if writing else (-1, -1, -1, -2, 0, 1))
        return self._affine(scope, 0, shifts=(shift, 0))

    def _rows(self, scope, writing):
        shifts = (self.rng.choice((0,) * (6 if writing else 1) + (-1, -1, 1)) for _ in range(2))
        return self._affine(scope, 0, steps=(1,), shifts=tuple(shifts))

    def _cell(self, scope, writing):
        outer = [f"(int){each.text}" for each in scope.counters if each.most <= 3]
        if self.rng.random() < 0.12:
            return self._affine(scope, 0)
        return self._at(self.factors.setdefault("cell", self.rng.choice(["m", "2", *outer])), 0, 3)

    def _keyed(self, scope, writing):
        """As in a histogram. Keys that are 4,096 apart look alike to an interlock."""
        rng = self.rng
        masks = (1, 7, 7, 63, *[4099] * scope.program.lone)
        mask, key = self.factors.setdefault("mask", rng.choice(masks)), Number("ushort")
        chases = self.type.width == 1 and not self.type.is_float and rng.random() < 0.1
        index = self._affine(scope, 0) if chases else parts.datum(scope, key)
        return self._at(f"{index} & {mask}", 0, mask)

    def _distant(self, scope, writing):
        distance = self.rng.choice((3, 4, 7, 31, 32, 33, 65, "m", "m", "n"))
        if self.rng.random() < (0.2 if writing else 0.8):
            return self._affine(scope, 0)
        most = {"m": 3, "n": scope.sizes[0].most}.get(distance, distance)
        return self._affine(scope, f"{self.rng.choice('++-')}(int){distance}", most)

    def _run(self, scope, writing, offset=None):
        offset = self.rng.choice((0, 0, 0, 1, 2)) if offset is None else offset
        return self._affine(scope, offset, steps=(1, 1, 1, -1, 2, 3, 4))

    def _burst(self, scope):
        """Neighbours in any order and with gaps, each perhaps under one more condition."""
        rng, lines, depth = self.rng, [], 0
        offsets = rng.sample(range(-1, 6), rng.randint(2, 4))
        offsets = sorted(offsets) if rng.random() < 0.5 else offsets
        writing = rng.random() < 0.5
        for offset in offsets:
            if test := parts.guard(scope, 0.25):
                lines.append("    " * depth + f"{test}{{")
                depth += 1
            place = self._run(scope, writing, offset)
            access = f"{place} = {self.held};" if writing else f"{self.held} -= {place};"
            lines.append("    " * depth + access)
            writing ^= rng.random() < 0.15
        return lines + ["    " * level + "}" for level in reversed(range(depth))]
