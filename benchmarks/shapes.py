"""Kernels that can be written at any size, each growing in a way that real ones do."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple


class Shape(NamedTuple):
    """`source` gives the kernel with some number of `unit`. `size` is the smaller one measured."""

    unit: str
    size: int
    source: Callable[[int], str]


def _kernel(
    statements: Iterable[str], before: Iterable[str] = (), item: str = "get_global_id(0)"
) -> str:
    """The statements may use `i`, `v` and `x`, and whatever they leave in `x` is stored."""
    return "\n".join(
        [
            *before,
            "kernel void k(global const uint *in, global uint *out, global uint *more, uint n) {",
            f"int i = {item}; uint v = in[i], x = v;",
            *statements,
            "out[i] = x;",
            "}",
        ]
    )


def _step(k: int) -> str:
    return f"(x ^ {k + 1}) + (x >> {k % 7 + 1})"


def _branches(count: int, statement: Callable[[int], str]) -> str:
    return _kernel(f"{'else ' * (k > 0)}if (v == {3 * k}) {statement(k)}" for k in range(count))


def _cases(count: int) -> str:
    cases = (f"case {3 * k}: x = {_step(k)}; break;" for k in range(count))
    return _kernel(["switch (v) {", *cases, "}"])


def _variables(count: int) -> str:
    declared = (f"uint t{k} = x; if (v > {k}) x = t{k // 2} + {k};" for k in range(count))
    return _kernel(declared)


def _functions(count: int) -> str:
    defined = (f"uint f{k}(uint x) {{ return {_step(k)}; }}" for k in range(count))
    return _kernel((f"x = f{k}(x);" for k in range(count)), defined)


def _macros(count: int) -> str:
    defined = (f"#define M{k}(a) ((a) ^ {k})" for k in range(count))
    return _kernel((f"x += M{k}({k % 10});" for k in range(count)), defined)


def _table(count: int) -> str:
    entries = (f"{k * k % 65521}," for k in range(count))
    return _kernel([f"x = table[v % {count}];"], ["constant ushort table[] = {", *entries, "};"])


def _unrolled(count: int) -> str:
    return _kernel(["#pragma unroll", f"for (int j = 0; j < {count}; j++) x = (x ^ j) + (x >> 3);"])


def _array(count: int) -> str:
    fill = f"for (int j = get_local_id(0); j < {count}; j += 64) t[j] = in[j];"
    return _kernel(
        [f"local uint t[{count}];", fill, "barrier(CLK_LOCAL_MEM_FENCE);", f"x = t[v % {count}];"]
    )


def _carried(step: str, type: str = "uint", item: str = "0") -> Callable[[int], str]:
    """A loop that takes `step` for each of its variables, `s`, which has the number `k`."""

    def source(count: int) -> str:
        declared = (f"{type} s{k} = 0;" for k in range(count))
        steps = (step.format(s=f"s{k}", k=k) for k in range(count))
        loop = ["for (uint j = 0; j < n; j++) { uint w = in[j];", *steps, "}"]
        results = (f"x ^= as_uint(s{k});" for k in range(count))
        return _kernel([*declared, *loop, *results], item=item)

    return source


def _machine(count: int) -> str:
    cases = (f"case {k}: s = in[j] > {k} ? {k + 1} : {k // 2}; break;" for k in range(count))
    loop = ["uint s = 0; for (uint j = 0; j < n; j++) switch (s) {", *cases, "}"]
    return _kernel([*loop, "x = s;"], item="0")


def _repeated(statement: Callable[[int], str]) -> Callable[[int], str]:
    return lambda count: _kernel(map(statement, range(count)))


SHAPES = {
    "statements": Shape("statements of arithmetic", 50, _repeated(lambda k: f"x = {_step(k)};")),
    "terms": Shape(
        "terms of one sum",
        100,
        lambda count: _kernel(["x = 0", *(f"+ (v ^ {k})" for k in range(count)), ";"]),
    ),
    "branches": Shape(
        "`else if`, each with a value", 100, lambda n: _branches(n, lambda k: f"x = {_step(k)};")
    ),
    "storing-branches": Shape(
        "`else if`, each with a store",
        100,
        lambda count: _branches(count, lambda k: f"more[i] = {_step(k)};"),
    ),
    "scattering-branches": Shape(
        "`else if`, each with a store to its own place",
        20,
        lambda count: _branches(count, lambda k: f"more[{k} * n + i] = x;"),
    ),
    "cases": Shape("cases of a `switch`", 50, _cases),
    "exits": Shape(
        "early `return`s", 50, _repeated(lambda k: f"if (x == {k}) return; x = {_step(k)};")
    ),
    "variables": Shape("variables, each with an `if`", 100, _variables),
    "loads": Shape("loads", 10, _repeated(lambda k: f"x += in[{k} * n + i];")),
    "stores": Shape("stores", 10, _repeated(lambda k: f"more[{k} * n + i] = v + {k};")),
    "loops": Shape(
        "loops in a row", 5, _repeated(lambda k: f"for (uint j = 0; j < n; j++) x = {_step(k)};")
    ),
    "sums": Shape(
        "values carried round one loop",
        20,
        _carried("{s} = ({s} ^ j) + ({s} >> 1) * v + {k};", item="get_global_id(0)"),
    ),
    "totals": Shape(
        "sums of a single work-item", 40, _carried("{s} += w ^ {k}; {s} -= w | {k}; x ^= {s};")
    ),
    "counters": Shape(
        "its counters that wrap round", 40, _carried("if (++{s} == n + {k}) {s} = 0;")
    ),
    "maxima": Shape(
        "its float maxima", 20, _carried("{s} = fmax({s}, as_float(w ^ {k}));", "float")
    ),
    "states": Shape("states of its machine", 40, _machine),
    "functions": Shape("functions", 50, _functions),
    "macros": Shape("macros", 300, _macros),
    "unrolled": Shape("unrolled iterations", 50, _unrolled),
    "wires": Shape(
        "statements that only rewire bits",
        50,
        _repeated(lambda k: "x = (int)(x << 1) >> 1;"),
    ),
    "table": Shape("entries of a `constant` table", 2000, _table),
    "array": Shape("words of a `local` array", 100_000, _array),
}
