"""Seeded loop nests for one work-item, whose accesses to one buffer often meet and often miss."""

import random

import numpy as np

_BUFFER_WORDS = 8192


class RandomNest:
    def __init__(self, seed):
        self._rng, self._seed, self._names = random.Random(seed), seed, 0
        body = "\n    ".join(self._block((), 2))
        self.source = f"""\
kernel void nest(global int *all, global int *in, int n, int m, uint u) {{
    global int *a = all + {_BUFFER_WORDS // 2};
    int x = in[0], y = in[1];
    {body}
    in[0] = x + y;
}}"""

    def launches(self):
        """Several sets of arguments, with sizes that are zero, negative and equal among them."""
        rng = np.random.default_rng(self._seed)
        for n, m, u in (3, 4, 2), (4, 1, 1), (2, 0, -1), (3, -1, 3), (1, 3, 0):
            data = rng.integers(0, 999, _BUFFER_WORDS, np.int32), rng.integers(0, 4, 8, np.int32)
            yield *data, np.int32(n), np.int32(m), np.int32(u).view(np.uint32)

    def _block(self, counters, depth):
        rng, lines = self._rng, []
        # Accesses near one index are the ones that passes forward, share and keep apart.
        index = self._index(counters)
        for _ in range(rng.randint(1, 3)):
            if depth and rng.random() < (0.5 if counters else 0.8):
                lines += self._loop(counters, depth)
                continue
            place, other = (self._place(index, counters) for _ in range(2))
            statement = rng.choice(
                [f"{place} = {other} + x;"] * 2
                + [f"{place} += y;", f"x ^= {place} + {other};", f"{place} = y++;"]
            )
            tests = ["x & 1", "y & 2", "m > 0", "u > 0", *(f"{name} > 0" for name in counters)]
            lines.append(f"if ({rng.choice(tests)}) " * (rng.random() < 0.35) + statement)
        return lines

    def _loop(self, counters, depth):
        rng, self._names = self._rng, self._names + 1
        name, bound = f"i{self._names}", rng.choice(["n", "n", "n", "m", "3", "in[2]", *counters])
        type, first = rng.choice(["int"] * 4 + ["long", "char"]), rng.choice("001")
        head = rng.choice(
            [f"{type} {name} = {first}; {name} < {bound}; {name}++"] * 3
            + [f"{type} {name} = {first}; {name} <= {bound}; {name} += {rng.choice('112')}"]
            + [f"{type} {name} = {bound} - 1; {name} >= 0; {name}--"]
            + [f"uint {name} = {first}; {name} < (uint)n; {name}++"]
        )
        body = self._block((*counters, f"(int){name}"), depth - 1)
        return ["#pragma unroll 1", f"for ({head}) {{", *(f"    {line}" for line in body), "}"]

    def _index(self, counters):
        """Pairs of a counter and its factor."""
        rng = self._rng
        factors = ["n", "n", "m", "(n + 1)", "(int)u", "4", "-1", "1", "0"]
        last = [rng.choice(["1", "1", "1", *factors])]
        return list(zip(counters[::-1], last + rng.choices(factors, k=2), strict=False))

    def _place(self, index, counters):
        rng = self._rng
        index = self._index(counters) if rng.random() < 0.15 else index
        terms = (f"({name} + {rng.choice((0, 0, 0, -1, -1, 1))}) * {by}" for name, by in index)
        total = " + ".join([*terms, rng.choice(["0"] * 8 + ["1", "-1", "n", "in[3]"])])
        if rng.random() < 0.1:
            return f"((global {rng.choice(('char', 'short'))} *)(a + ({total})))[1]"
        return f"a[{total}]"
