"""For each limit in docs/limits.md, a short or plain source that is far past it."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple


class Excess(NamedTuple):
    """The error has `cause` in its message, and is on `line`."""

    cause: str
    line: int
    source: Callable[[], str]


def _kernel(body: str, before: str = "") -> str:
    """`before` is line 1, the kernel's heading line 2, and `body` starts on line 3."""
    return f"{before}\nkernel void k(global int *p, int n) {{ int x = p[0];\n{body}\np[0] = x; }}"


def _chain(count: int, first: str, following: str) -> str:
    """`following` names itself {new} and the one before it {old}."""
    return first + "".join(following.format(old=k, new=k + 1) for k in range(count))


def _doubling(leaf: str) -> str:
    twice = "int f{new}(int x) {{ return f{old}(f{old}(x)); }}"
    return _kernel("x = f40(x);", _chain(40, f"int f0(int x) {{ {leaf} }}", twice))


def _in_body(cause: str, body: Callable[[], str], before: str = "") -> Excess:
    return Excess(cause, 3, lambda: _kernel(body(), before))


def _before(cause: str, before: Callable[[], str], body: str = "") -> Excess:
    return Excess(cause, 1, lambda: _kernel(body, before()))


def _whole(cause: str, source: Callable[[], str]) -> Excess:
    return Excess(cause, 2, source)


_UNROLL = '_Pragma("unroll") for (int {0} = 0; {0} < 1000; {0}++) '

EXCESSES = {
    "source size": _before("larger than 8 MiB", lambda: " " * (9 << 20)),
    "tokens": _in_body("tokens", lambda: "x;" * (2 << 20)),
    "include depth": _before("#include nests", lambda: "#include __FILE__"),
    "macro expansion": Excess(
        "tokens",
        43,
        lambda: _kernel("M40", _chain(40, "#define M0 x;", "\n#define M{new} M{old} M{old}")),
    ),
    "macro nesting": _in_body("macro calls nest", lambda: "F(" * 200 + ")" * 200, "#define F(a) a"),
    "parentheses": _in_body("brackets", lambda: f"x = {'(' * 20_000}x{')' * 20_000};"),
    "blocks": _in_body("brackets", lambda: "{" * 20_000 + "}" * 20_000),
    "terms": _in_body("5,000 levels", lambda: f"x = x{' + x' * 6000};"),
    "signs": _in_body("5,000 levels", lambda: f"x = {'~' * 30_000}x;"),
    "branches": _in_body("5,000 levels", lambda: "if (n); else " * 6000 + ";"),
    "pointers": _in_body("nest more than 128", lambda: f"int {'*' * 200}q;"),
    "structs": _before(
        "nest more than 128",
        lambda: _chain(200, "struct s0 { int m; };", "struct s{new} {{ struct s{old} m; }};"),
    ),
    "call depth": _before(
        "calls nest",
        lambda: _chain(300, "void f0() {}", "void f{new}() {{ f{old}(); }}"),
        "f300();",
    ),
    "loop depth": _in_body("loops nest", lambda: "while (x < n) " * 100 + "x++;"),
    "inlined calls": _whole("inlines more than", lambda: _doubling("return x;")),
    "inlined source": _whole("inlines more than", lambda: _doubling("x;" * 500 + "return x;")),
    "operations": _whole("operations", lambda: _doubling("return pow((double)x, x + 0.5);")),
    "unrolling": _in_body(
        "unrolling this loop", lambda: _UNROLL.format("i") + _UNROLL.format("j") + "x += x ^ j;"
    ),
    "unrolled loops": _in_body(
        "those before it", lambda: (_UNROLL.format("j") + "x += x * j >> 3 ^ j;") * 100
    ),
    "accesses": _in_body("accesses to global", lambda: "p[x] = x = p[x];" * 2500),
    "object size": _in_body("too large", lambda: "int a[1 << 20][1 << 20];"),
    "value size": _in_body(
        "as a whole",
        lambda: "((global S *)p)[0] = ((global S *)p)[1];",
        "typedef struct { char m[1 << 29]; } S;",
    ),
    "constants": _before("constants take", lambda: "constant int t[1 << 28] = {1};", "x = t[x];"),
    "constant array": _before("on-chip", lambda: "constant int t[15 << 20] = {1};", "x = t[x];"),
    "local array": _in_body("on-chip", lambda: "local int t[1 << 27]; t[n] = x; x = t[x];"),
    "private array": _in_body("on-chip", lambda: "int t[1 << 27] = {0}; t[n] = x; x = t[x];"),
    "private struct": _in_body(
        "on-chip", lambda: "struct { int m[1 << 27]; } s; s.m[n] = x; x = s.m[x];"
    ),
}
