"""Seeded, race-free kernels with much to share: copies of costly arithmetic, and many accesses."""

import random

import numpy as np

from tests.launching import ndrange

SLOTS = 6
PRELUDE = """\
kernel void k(global const uint *in, global const float *real, global uint *out, uint few)
{{
    local uint tile[{slots} * {group}];
    uint me = {me}, item = {item}, size = {size}, u[{slots}];
    float f[{slots}];
    #pragma unroll
    for (int c = 0; c < {slots}; c++) {{
        u[c] = in[(item + 37 * c) & 255];
        f[c] = real[(3 * item + 11 * c) & 255];
    }}
"""
ENDING = """\
    #pragma unroll
    for (int c = 0; c < {slots}; c++)
        out[c * {items} + item] {operator} u[c] ^ (f[c] == f[c] ? as_uint(f[c]) : 1);
}}
"""


class RepetitiveKernel:
    """Every third seed gives a single work-item; the others may have barriers."""

    def __init__(self, seed, statements=2):
        self._rng, self._seed = random.Random(seed), seed
        self._lone = seed % 3 == 2
        self._group = 1 if self._lone else self._rng.choice((1, 3, 16, 40))
        self._items = 1 if self._lone else self._group * (2 + 90 // self._group)
        names = {"me": "get_local_id(0)", "item": "get_global_id(0)", "size": "get_local_size(0)"}
        if self._lone:
            names = {"me": 0, "item": 0, "size": 1}
        names |= {"slots": SLOTS, "group": self._group, "items": self._items}
        body = [line for _ in range(statements) for line in self._statement(0, not self._lone)]
        ending = ENDING.format(**names, operator=self._rng.choice(("=", "=", "+=")))
        self.source = PRELUDE.format(**names) + "".join(f"    {x}\n" for x in body) + ending

    def launch(self):
        """The geometry, then the arguments."""
        rng = np.random.default_rng(self._seed)
        words = rng.integers(0, 2**32, 256, np.uint32) >> rng.choice(np.uint32([0, 9, 28]), 256)
        real = rng.uniform(-4, 4, 256).astype(np.float32)
        out = rng.integers(0, 2**32, SLOTS * self._items, np.uint32)
        few = np.uint32(rng.integers(2, 5) * (7 if self._lone else 1))
        return ndrange(self._items, self._group), words, real, out, few

    def _statement(self, depth, together):
        choices = [self._copies] * 3 + [self._single] + [self._loop] * (4 >> 2 * depth)
        return self._rng.choice(choices + [self._exchange] * 2 * together)(depth, together)

    def _each(self, statement, count=None):
        count = count or self._rng.randint(2, SLOTS)
        return ["#pragma unroll", f"for (int c = 0; c < {count}; c++) {statement}"]

    def _copies(self, depth, together):
        return self._each(self._assignment("c"))

    def _single(self, depth, together):
        return [self._assignment(str(self._rng.randrange(SLOTS))) for _ in range(2)]

    def _loop(self, depth, together):
        rng, name = self._rng, f"i{depth}"
        bound = rng.choice(("few", "few", "(u[0] & 3)"))
        together &= bound == "few"
        body = [line for _ in range(2) for line in self._statement(depth + 1, together)]
        body += [f"u[1] += in[(u[2] + {name}) & 255] * in[{name}];"] * (rng.random() < 0.3)
        head = f"for (uint {name} = 0, n = {bound}; {name} < n; {name}++) {{"
        return ["#pragma unroll 1", head, *(f"    {line}" for line in body), "}"]

    def _exchange(self, depth, together):
        count, barrier = self._rng.randint(2, SLOTS), "barrier(CLK_LOCAL_MEM_FENCE);"
        guard = self._rng.choice(("", "if (u[c] & 1) "))
        return [
            *self._each("tile[c * size + me] = u[c];", count),
            barrier,
            *self._each(f"{guard}u[c] += tile[c * size + (me + c) % size];", count),
            barrier,
        ]

    def _assignment(self, index):
        if self._rng.random() < 0.5:
            return f"u[{index}] = {self._integer(index, 2)};"
        return f"f[{index}] = {self._real(index, 2)};"

    def _element(self, array, index):
        rng = self._rng
        others = (f"({index} + {rng.randrange(SLOTS)}) % {SLOTS}", rng.randrange(SLOTS))
        return f"{array}[{rng.choice((index, index, *others))}]"

    def _integer(self, index, depth):
        rng = self._rng
        if not depth:
            return rng.choice([self._element("u", index)] * 5 + ["few", f"(77u * {index} + 5)"])
        a, b = self._integer(index, depth - 1), self._integer(index, rng.randrange(depth))
        narrow = [rng.choice(("char", "uchar", "short", "ushort", "uint")) for _ in range(2)]
        forms = [f"({a} {operator} {b})" for operator in ("+", "^", "*", "<<", ">>")]
        forms += [f"(uint)((long)({narrow[0]}){a} * ({narrow[1]}){b} >> 3)"] * 2
        forms += [f"((uint)({rng.choice(('uchar', 'ushort'))}){a} {rng.choice('/%')} ({b} & 63))"]
        forms += [f"(clz({a}) + {b})", f"rotate({a} + {b}, 7u)", f"min({a}, {b})"]
        forms += [f"({self._real(index, depth - 1)} < 0.5f ? {a} : {b})"]
        return rng.choice(forms)

    def _real(self, index, depth):
        rng = self._rng
        if not depth:
            return rng.choice([self._element("f", index)] * 5 + [f"(0.25f * {index} - 1.1f)"])
        a, b = self._real(index, depth - 1), self._real(index, rng.randrange(depth))
        forms = [f"({a} {operator} {b})" for operator in "++--**"]
        narrow = rng.choice(("char", "short", "ushort", "uint"))
        return rng.choice([*forms, f"({a} - (float)({narrow}){self._integer(index, 0)})"])
