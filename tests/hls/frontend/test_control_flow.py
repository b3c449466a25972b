"""Random nests of branches, loops and jumps must compute what they do on PoCL."""

import random

import numpy as np
import pytest

from clweave.hls.interpreter import Check
from tests.hls.frontend.running import assert_same_as_pocl, run

VARIABLES = ("a", "b", "c", "v.x", "v.y")


class FunctionWriter:
    """Every way round a loop burns fuel, so each function ends."""

    def __init__(self, rng, callees):
        self.rng, self.callees = rng, callees
        self.labels = 0
        self.forward = []
        self.backward = []

    def function(self, name):
        body = self.block(3, loop=False, switch=False)
        ends = "".join(f"{label}: c += 3;" for label in self.forward)
        return (
            f"uint {name}(uint a, uint b, global uint *log) {{ uint c = 1; uint2 v = (uint2)(b, 7);"
            f" int fuel = 12;\n{body}\n{ends} return a + 3 * b + 5 * c + 7 * v.x + 11 * v.y; }}\n"
        )

    def value(self):
        first, second = self.rng.choices(VARIABLES, k=2)
        return f"({first} * {self.rng.randrange(1, 99, 2)} + ({second} >> {self.rng.randrange(4)}))"

    def condition(self, depth=1):
        kind = self.rng.randrange(12 if depth else 8)
        if kind == 0:
            return self.rng.choice(("0", "1", "(c++ & 2)", "(*log += 3) % 5", "a % (b % 4 + 2)"))
        if kind < 8:
            return f"({self.value()} >> 3 & 3) {self.rng.choice(('<', '!=', '==', '>='))} 1"
        first, second, third = (self.condition(0) for _ in range(3))
        forms = (f"{first} && {second}", f"{first} || {second}", f"!({first})")
        return "(" + (*forms, f"{first} ? {second} : {third}")[kind - 8] + ")"

    def label(self):
        self.labels += 1
        return f"l{self.labels}"

    def block(self, depth, **context):
        items = []
        for _ in range(self.rng.randint(1, 4)):
            if self.forward and self.rng.random() < 0.3:
                items.append(f"{self.forward.pop(self.rng.randrange(len(self.forward)))}:")
            items.append(self.statement(depth, **context))
        return "{" + " ".join(items) + "}\n"

    def statement(self, depth, loop, switch):
        kind = self.rng.randrange(14 if depth else 7)
        if kind < 3:
            return f"{self.rng.choice(VARIABLES)} {self.rng.choice('+^')}= {self.value()};"
        if kind == 3:
            if self.callees and self.rng.random() < 0.3:
                return f"b += {self.rng.choice(self.callees)}(a, c, log);"
            return f"*log = *log * 31 + {self.value()};"
        if kind < 7:
            return f"if ({self.condition()}) {self.jump(loop, switch)}"
        if kind < 9:
            arms = [self.block(depth - 1, loop=loop, switch=switch) for _ in range(kind - 6)]
            return f"if ({self.condition()}) " + " else ".join(arms)
        if kind == 9:
            return self.switch(depth, loop)
        if kind == 10:
            self.backward.append(label := self.label())
            body = self.block(depth - 1, loop=loop, switch=switch)
            self.backward.pop()
            return f"{label}: {body} if (fuel-- > 0 && {self.condition()}) goto {label};"
        body, test = self.block(depth - 1, loop=True, switch=False), self.condition()
        return self.rng.choice(
            (
                f"for (; fuel > 0 && {test}; fuel--, a++) {body}",
                f"while (fuel-- > 0 && {test}) {body}",
                f"do {body} while (--fuel > 0 && {test});",
                f"do {body} while (0);",
                f"for (;;) {{ if (fuel-- <= 0) break; {body} }}",
            )
        )

    def jump(self, loop, switch):
        jumps = ["return", "forward", *["break"] * 2 * (loop or switch), *["continue"] * 2 * loop]
        kind = self.rng.choice(jumps + ["backward"] * bool(self.backward))
        if kind == "forward":
            if not self.forward or self.rng.random() < 0.5:
                self.forward.append(self.label())
            return f"goto {self.rng.choice(self.forward)};"
        if kind == "backward":
            return f"{{ if (fuel-- > 0) goto {self.rng.choice(self.backward)}; }}"
        return f"return {self.value()};" if kind == "return" else f"{kind};"

    def switch(self, depth, loop):
        labels = self.rng.sample(["default", *(f"case {n}" for n in range(5))], 4)
        arms = [
            f"{label}: {self.block(depth - 1, loop=loop, switch=True)}"
            + self.rng.choice(("", "break;"))
            for label in labels
        ]
        if self.rng.random() < 0.3:
            arms[1:] = ["do {", *arms[1:], "} while (--fuel > 0);"]
        return f"switch ({self.value()} % 5) {{ {' '.join(arms)} }}"


def check_random_functions(seed, count):
    rng = random.Random(seed)
    names = [f"f{i}" for i in range(count)]
    source = "".join(
        FunctionWriter(rng, names[: min(i, 1)]).function(n) for i, n in enumerate(names)
    )
    calls = "".join(f"o[{2 * i}] = {n}(a, b, o + {2 * i + 1});" for i, n in enumerate(names))
    source += f"""kernel void k(global uint2 *in, global uint *out) {{
        uint a = in[get_global_id(0)].x, b = in[get_global_id(0)].y;
        global uint *o = out + {2 * count} * get_global_id(0); {calls} }}"""
    inputs = np.random.default_rng(seed).integers(0, 2**32, (128, 2), np.uint32)
    assert_same_as_pocl(source, inputs, np.zeros((128, 2 * count), np.uint32), size=(128,))


def test_random_functions():
    check_random_functions(0, 24)


@pytest.mark.conformance
@pytest.mark.parametrize("seed", range(1, 21))
def test_many_random_functions(seed):
    check_random_functions(seed, 24)


def test_a_thousand_else_ifs():
    chain = " else ".join(f"if (x == {n}) y = {n * n};" for n in range(1000))
    source = f"""kernel void k(global int *a) {{
        int x = a[get_global_id(0)], y; {chain} else y = -1; a[get_global_id(0)] = y; }}"""
    (found,) = run(source, np.array([0, 31, 999, 1000], np.int32), size=(4,))
    assert found.tolist() == [0, 961, 998001, -1]


def test_loops_made_of_gotos_may_overlap_and_declare():
    source = """kernel void k(global int *a) {
        int n = a[0], steps = 0;
        first:;
        int doubled = 2 * n;
        second:
        steps++;
        if (n-- % 3 == 0) goto first;
        if (n > 0) goto second;
        a[0] = steps;
        a[1] = doubled;
    }"""
    assert run(source, np.array([7, 0], np.int32))[0].tolist() == [7, 4]


def test_uninitialised_variables_and_missing_results_are_zero():
    source = """int maybe(int x) { if (x > 100) {} }
    kernel void k(global int *a) { int unset; float4 v; a[0] = unset + v.z; a[1] = maybe(a[1]); }"""
    assert run(source, np.array([5, 5], np.int32), checks=Check.NONE)[0].tolist() == [0, 0]
