"""Seeded, race-free kernels: nests of loops with barriers, early exits and dependent accesses."""

import random
from dataclasses import dataclass, replace

import numpy as np

from tests.launching import Local, ndrange

TYPES = ("uint", "int", "uchar", "short", "ulong", "long", "ushort", "char")
SLOTS = 8
PRELUDE = """\
kernel void nest(global const uint *in, global uint *out, global uchar *bytes, global uint *ring,
                 global uint *sums, local uint *spare, uint few, uint none)
{{
    local uint tile[{most}];
    uint me = get_local_id(0) + get_local_size(0) * get_local_id(1);
    uint size = get_local_size(0) * get_local_size(1);
    uint group = get_group_id(0) + get_num_groups(0) * get_group_id(1), item = group * size + me;
    global uint *mine = out + {slots} * item;
    uint kept[4] = {{item, few, 7}};
"""


@dataclass(frozen=True)
class Scope:
    """`together`: the whole group is here, so a barrier may be. `counters` are loop indices."""

    together: bool
    depth: int = 0
    counters: tuple[str, ...] = ()
    uniform: tuple[str, ...] = ("few", "group")
    may_leave_loop: bool = False


class RandomKernel:
    """`budget` counts statements. Without `barriers`, work-items may also return early."""

    def __init__(self, seed, *, barriers, budget=12, arithmetic=2):
        self._rng = random.Random(seed)
        self._barriers, self._budget, self._arithmetic = barriers, budget, arithmetic
        self._names = 0
        self._variables = {f"v{i}": self._rng.choice(TYPES) for i in range(3)}
        self._seed = seed
        self._group = self._rng.choice([(1, 1), (2, 1), (3, 2), (7, 1), (16, 1), (8, 5), (64, 1)])
        if self._rng.random() < 0.12:
            self._group = (32, 8)
        # Few kinds of memory in one kernel keep its hardware quick to build.
        kinds = ("mine", "mine", "bytes", "kept", "sums")
        self._memories = self._rng.sample(kinds, 2)
        self._shared = self._rng.choice(("tile", "tile", "spare", "ring"))
        self.source = self._kernel()

    def launch(self):
        """The geometry, then the arguments."""
        rng = np.random.default_rng(self._seed)
        (width, height), size = self._group, self._group[0] * self._group[1]
        across, down = int(rng.integers(1, 4 + 200 // size)), int(rng.integers(1, 3))
        items = size * across * down

        def words(count):
            return rng.integers(0, 2**32, count, np.uint32) >> rng.choice(np.uint32([0, 28]), count)

        arrays = words(256), words(SLOTS * items), words(items).view(np.uint8), words(items)
        spare = Local(4 * size * int(rng.choice([1, 1, 16])))
        geometry = ndrange((width * across, height * down), self._group)
        return geometry, *arrays, words(4), spare, np.uint32(rng.integers(1, 5)), np.uint32(0)

    def _kernel(self):
        lines = [f"{t} {v} = in[(item + {v[1]}) & 255];" for v, t in self._variables.items()]
        while self._budget > 0:
            lines += self._statement(Scope(together=self._barriers))
        lines.append(f"mine[{SLOTS - 1}] = (uint)((v0 + 3 * v1 + 5 * v2) * 0x10000001UL >> 9);")
        if "kept" in self._memories:
            lines.append(f"mine[{SLOTS - 2}] = kept[0] ^ kept[1] + kept[2] * kept[3];")
        head = PRELUDE.format(most=self._group[0] * self._group[1], slots=SLOTS)
        return head + "".join(f"    {line}\n" for line in lines) + "}\n"

    def _fresh(self, stem):
        self._names += 1
        return f"{stem}{self._names}"

    def _block(self, scope):
        scope = replace(scope, depth=scope.depth + 1)
        count = self._rng.randint(1, 3)
        return [f"    {line}" for _ in range(count) for line in self._statement(scope)]

    def _statement(self, scope):
        self._budget -= 1
        choices = [self._assignment] * 3 + [self._store] * 2
        if self._budget > 0 and scope.depth < 3:
            choices += [self._loop] * 4 + [self._branch]
        if scope.together:
            choices += [self._exchange] * 3
        elif self._barriers and scope.counters:
            choices.append(lambda scope: ["if (none) barrier(CLK_LOCAL_MEM_FENCE);"])
        if scope.may_leave_loop or not self._barriers:
            choices.append(self._jump)
        return self._rng.choice(choices)(scope)

    def _assignment(self, scope):
        operator = self._rng.choice(("=", "+=", "^=", "-="))
        return [f"{self._rng.choice(list(self._variables))} {operator} {self._value(scope)};"]

    def _store(self, scope):
        memory, value = self._rng.choice(self._memories), self._value(scope)
        if memory == "sums":
            return [f"atomic_add(&sums[{self._index(scope, 4)}], (uint)({value}));"]
        return [f"{self._place(scope, memory)} {self._rng.choice(('=', '+='))} {value};"]

    def _place(self, scope, memory):
        if memory == "bytes":
            return f"bytes[4 * item + {self._index(scope, 4)}]"
        return f"{memory}[{self._index(scope, 4 if memory == 'kept' else SLOTS)}]"

    def _index(self, scope, count):
        rng = self._rng
        choices = [str(rng.randrange(count))] * 2 + [f"({self._leaf(scope)} & {count - 1})"]
        # Counters stay below 7.
        choices += [f"{name} + {rng.randrange(2)}" for name in scope.counters if count == SLOTS]
        return rng.choice(choices)

    def _jump(self, scope):
        words = ["break", "continue"] * 2 * scope.may_leave_loop + ["return"] * (not self._barriers)
        if scope.together:
            return [f"if ({self._uniform(scope)} % 3 == 1) {self._rng.choice(words)};"]
        return [f"if (({self._value(scope)}) % 5 == 1) {self._rng.choice(words)};"]

    def _branch(self, scope):
        if scope.together and self._rng.random() < 0.6:
            test = f"{self._uniform(scope)} & 1"
        else:
            test = self._test(scope)
            leaves = scope.may_leave_loop and not scope.together
            scope = replace(scope, together=False, may_leave_loop=leaves)
        other = ["} else {", *self._block(scope)] if self._rng.random() < 0.4 else []
        return [f"if ({test}) {{", *self._block(scope), *other, "}"]

    def _loop(self, scope):
        rng, name, before = self._rng, self._fresh("i"), []
        together = scope.together and rng.random() < 0.7
        bounds = ["few", "none", str(rng.randrange(5)), f"{self._uniform(scope)} % 4"]
        if not together:
            bounds += [f"(uint)({self._value(scope)}) % 7", f"({self._leaf(scope)} & 3)"] * 2
        bound = rng.choice(bounds)
        if together and rng.random() < 0.2:
            # The same for the whole group, though no compiler could tell.
            bound = self._fresh("told")
            before = self._trade(self._value(scope), f"uint {bound} = 3 &", "0")
        elif bound not in ("few", "none"):
            before, bound = [f"uint to{name} = {bound};"], f"to{name}"
        uniform = (*scope.uniform, name) if together else scope.uniform
        inner = Scope(together, scope.depth, (*scope.counters, name), uniform, True)
        type = rng.choice(("uint", "int", "size_t", "uchar"))
        pragma = rng.choice([[]] * 5 + [["#pragma unroll 1"]] * 3 + [["#pragma unroll 2"]])
        head, tail = rng.choice(
            [(f"for ({type} {name} = 0; {name} < {bound}; {name}++) {{", "}")] * 3
            + [(f"for (int {name} = (int){bound} - 1; {name} >= 0; {name}--) {{", "}")]
            + [(f"do {{ {type} {name} = n{name};", f"}} while (++n{name} < {bound});")]
        )
        before += [f"uint n{name} = 0;"] * head.startswith("do")
        return [*before, *pragma, head, *self._block(inner), tail]

    def _exchange(self, scope):
        target = f"{self._rng.choice(list(self._variables))} +="
        return self._trade(self._value(scope), target, f"(me + {self._uniform(scope)} + 1) % size")

    def _trade(self, value, target, index):
        memory, base = self._shared, "group * size + " if self._shared == "ring" else ""
        barrier = f"barrier(CLK_{'GLOBAL' if base else 'LOCAL'}_MEM_FENCE);"
        taken = f"{target} {memory}[{base}{index}];"
        return [f"{memory}[{base}me] = {value};", barrier, taken, barrier]

    def _uniform(self, scope):
        return f"({self._rng.choice(scope.uniform)} + {self._rng.choice(scope.uniform)} * 3)"

    def _test(self, scope):
        operator = self._rng.choice(("<", "<=", "==", "!=", ">"))
        return f"({self._leaf(scope)} & 7) {operator} ({self._value(scope, 1)}) % 6"

    def _leaf(self, scope):
        return self._rng.choice([*self._variables, *self._variables, "me", "few", *scope.counters])

    def _value(self, scope, depth=None):
        rng, depth = self._rng, self._arithmetic if depth is None else depth
        if depth == 0:
            return self._leaf(scope)
        a, b = self._value(scope, depth - 1), self._value(scope, rng.randrange(depth))
        number = rng.choice((1, 2, 3, 7, 10, 255, 256, 1000, 65537, 0x7FFFFFFF, -1, -4, -9))
        readable = [memory for memory in self._memories if memory != "sums"]
        type = rng.choice(TYPES)
        forms = [f"({a} {operator} {b})" for operator in "++-^&|<"] + [
            f"({a} {rng.choice('+*&|/%')} {number})",
            f"({a} {rng.choice(('<<', '>>'))} {rng.choice((b, 1, 5, 13, 31, 40))})",
            f"({type})({a})",
            f"({a} > {number} ? {b} : {self._leaf(scope)})",
            f"{rng.choice(('min', 'max'))}(({type}){a}, ({type}){b})",
            f"({a} + {self._place(scope, rng.choice(readable))})",
        ]
        if rng.random() < 0.3:
            forms += [f"in[{a} & 255]", f"({a} * {b})"]
        if self._arithmetic > 2:
            forms += [f"({a} {operator} {b})" for operator in "*/%"]
            forms += [f"{name}({a})" for name in ("clz", "popcount", "abs", "-", "~", "!")]
            forms += [f"mul_hi(({type}){a}, ({type}){b})", f"({type})((float){a} * 0.5)"]
        return rng.choice(forms)
