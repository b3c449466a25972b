"""The preprocessor must agree with GCC's, on its tokens and on what is an error."""

import random
import subprocess

import pytest

from clweave.hls.diagnostics import CompileError
from clweave.hls.frontend.preprocessor import preprocess
from clweave.hls.frontend.tokens import DIGRAPHS, Budget, tokenize
from clweave.hls.options import BuildOptions
from clweave.sim.tools import find_tool

HARD_CASES = {
    "numbers are one token": "#define f 9\n#define e 4\n#define x1 2\n1.0f 1e+e 0x1 .5f f 1.e-f",
    "neighbours stay apart": "#define NEG -1\n#define NONE\n#define ID(a) a\n-NEG +NONE+ ID(a)b",
    "self reference": "#define w (w + 1)\n#define ID(a) a\nw ID(w) ID(ID(w))",
    "mutual recursion": "#define ping pong 1\n#define pong ping 2\nping pong",
    "name without a call": "#define F(a) [a]\nF + F\n\n(1) F",
    "call completed later": "#define F(a) <a>\n#define G F\n#define OPEN F(G\nG(1) OPEN 2) F(G)(3)",
    "tail call": "#define odd(a) a + even\n#define even(a) odd(a)\nodd(1)(2)(3)",
    "hidden for good": "#define ID(a) a\n#define me ID(me\nme) ID(ID)(1)",
    "( from a macro": "#define F(a) a\n#define LP (\n#define ID(a) a\nF LP 1) ID(F LP 1))",
    "commas in arguments": "#define TWO 1, 2\n#define F(a, b) b a\n#define G(a) F(a)\n"
    'G(TWO) F((1, 2), ",") F(,)',
    "space before parameters": "#define F (a) a\n#define G/**/(a) a\nF(1) G(1)",
    "strings": "#define S(a) #a\nS( p  +\n q/**/r ) S(\"a\\n\\\"\" '\"' '\\\\') S() S(\\n) S(@)",
    "spaces survive expansion": "#define S(a) #a\n#define X(a) S(a)\n#define E\n#define P(a) [ a]\n"
    "X(P(1)P( 2 )) X(a E+b) X(E a E) X(P())",
    "pasting": "#define J(a, b) a ## b\n#define X(a, b) J(a, b)\n#define N 4\n#define vN 7\n"
    "J(v, N) X(v, N) J(1, e) J(<, <=) J(., 5) J(a b, c d) J(L, 'x')",
    "pasting nothing": "#define J(a, b, c) [a ## b ## c]\nJ(,,) J(1,,) J(,2,) J(,,3) J(1,,3)",
    "a pasted ## is plain": "#define HH # ## #\n#define S(a) #a\n#define X(a) S(a)\nX(p HH q)",
    "pasting unhides": "#define J(a, b) a ## b\n#define k J(k, 2) J(k,)\n#define k2 5\nk",
    "variadics": "#define V(a, ...) a: __VA_ARGS__ #__VA_ARGS__\nV(1) V(1,) V(1, 2,3 , (4, 5))",
    "GNU variadics": "#define P(f, ...) p(f, ## __VA_ARGS__)\n#define Q(all...) q(0, ## all)\n"
    "P(1) P(1,) P(1, 2, 3) P(1, P(2)) Q() Q(1, 2)",
    "counting arguments": "#define PICK(a, b, c, n, ...) n\n"
    "#define COUNT(...) PICK(__VA_ARGS__, 3, 2, 1)\nCOUNT(x) COUNT(x, y) COUNT(x, y, z)",
    "deferring": "#define NONE()\n#define LATER(m) m NONE()\n#define SCAN(...) __VA_ARGS__\n"
    "#define AGAIN() GROW\n#define GROW(a) a LATER(AGAIN)()(a + 1)\nSCAN(SCAN(SCAN(GROW(0))))",
    "unused arguments stay as they are": "#define DROP(a)\n#define TWO(a, b)\nDROP(TWO(1)) ok",
    "directives among arguments": "#define F(a, b) b a\nF(1,\n#ifdef F\n2\n#else\n3\n#endif\n)",
    "a directive ends the search for (": "#define F(a) a\nF\n#define G 1\n(G)",
    "splice": '#def\\\nine LO\\\nNG 1\\\n2\nLONG +\\\n= /\\\n* c *\\\n/ // d \\\n e\n"s\\\nt"',
    "comments": "/* a\n */ # /* b\n */ define A 1 /* c\n */ + 2\nA \"/* d */\" '//' /*/ e */ f",
    "di- and trigraphs": "%:define J(a, b) a %:%: b %:a\nJ(x, y) J(<, :) <% :> %> ??( ??! ???-",
    "skipped": "#if 0\nit's \"open\n#nonsense\n#if 1/0\n#else\n#error\n#endif\n#else\nb\n#endif",
    "settled branches": "#if 1\na\n#elif 1/0\nb\n#elif\nc\n#else\nd\n#endif\n#\n",
    "defined": "#define A B\n#define HAS defined(A) && !defined B\n#if HAS\nyes\n#endif",
    "#line": '#define L __LINE__\nL\n#line 40\nL\n\nL\n#line L "b.cl"\nL __FILE__\n# 7 "c"\nL',
    "counter": "#define TWICE(a) a a\n__COUNTER__ TWICE(__COUNTER__) __COUNTER__",
    "saved macros": '#define A 1\n#pragma push_macro("A")\n#undef A\nA\n#pragma pop_macro("A")\nA',
}
OPERANDS = (
    "0 1 2 7 63 0u 1U 3ul 5LL 010 0x7fffffffffffffff 0xffffffffffffffff 0x80000000 4294967296 "
    "9223372036854775807 18446744073709551615u 'a' '\\n' '\\377' '\\x7f' UNSET defined(A) A"
)
OPERATORS = "+ - * / % << >> < > <= >= == != & ^ | && ||"


def run_cpp(source):
    cpp = find_tool("cpp")
    assert cpp, "GCC's cpp is not installed"
    done = subprocess.run(
        [cpp.path, "-std=gnu99", "-trigraphs", "-undef", "-nostdinc", "-P", "-w"],
        input=source + "\n",
        env=cpp.environment,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        return None
    lines = tokenize(done.stdout, "cpp", Budget())
    return [DIGRAPHS.get(token.text, token.text) for line in lines for token in line]


def run_ours(source):
    try:
        return [token.text for token in preprocess(source, "k.cl", BuildOptions()).tokens]
    except CompileError:
        return None


def random_macro_program(rng):
    arities = {name: rng.choice([None, None, 0, 1, 1, 2, "..."]) for name in "ABCDE"}

    def text(parameters, depth):
        return rng.choice([" ", " ", "  "]).join(
            item(parameters, depth) for _ in range(rng.randrange(4))
        )

    def item(parameters, depth):
        name, roll = rng.choice("ABCDE"), rng.random()
        words = [*parameters, *parameters, name, "x", "1"]
        if roll < 0.35 and depth:
            count = {None: 1, "...": rng.randint(1, 3)}.get(arities[name], arities[name])
            arguments = ",".join(text(parameters, depth - 1) for _ in range(count))
            return f"{rng.choice([name, name, name, ''])}({arguments})"
        if roll < 0.42 and parameters:
            return f"{rng.choice(words)} ## {rng.choice(words)}"
        if roll < 0.48 and parameters:
            return f"#{rng.choice(parameters)}"
        if roll < 0.5:
            return rng.choice("(),")
        return rng.choice([*words, "+", '"s\\n"', f"[{rng.choice(words)}]"])

    lines = []
    for name, arity in arities.items():
        parameters = ["p", "__VA_ARGS__"] if arity == "..." else ["p", "q"][: arity or 0]
        head = "" if arity is None else f"({', '.join(parameters).replace('__VA_ARGS__', '...')})"
        lines.append(f"#define {name}{head} {text(parameters, 2)}")
    return "\n".join(lines + [text([], 3) for _ in range(4)])


def random_expression(rng, depth):
    roll = rng.random()
    if depth == 0 or roll < 0.1:
        return rng.choice(OPERANDS.split())
    a, b, c = (random_expression(rng, depth - 1) for _ in range(3))
    if roll < 0.3:
        return f"{rng.choice('+--~!')} {a}"
    if roll < 0.4:
        return f"({a} ? {b} : {c})"
    operator = rng.choice(OPERATORS.split())
    if operator in "/%":
        return f"({a} {operator} (({b}) | 1))"
    return rng.choice(["({} {} {})", "{} {} {}"]).format(a, operator, b)


def compare_macro_programs(seeds):
    accepted = 0
    for seed in seeds:
        source = random_macro_program(random.Random(seed))
        expected = run_cpp(source)
        assert run_ours(source) == expected, f"seed {seed}:\n{source}"
        accepted += expected is not None
    assert accepted > len(seeds) / 2


@pytest.mark.parametrize("source", HARD_CASES.values(), ids=HARD_CASES)
def test_hard_case(source):
    expected = run_cpp(source)
    assert expected
    assert run_ours(source) == expected


def test_random_macro_programs():
    compare_macro_programs(range(150))


@pytest.mark.conformance
def test_many_random_macro_programs():
    compare_macro_programs(range(150, 5000))


def test_random_conditions():
    rng = random.Random(1)
    lines = ["#define A -3"]
    for index in range(300):
        value = random_expression(rng, 3)
        # Its truth, its sign, whether its type is signed, and some of its bits.
        for question in ("{}", "({}) < 0", "({}) * 0 - 1 < 0", "({}) % 7 & 1", "({}) >> 33 & 1"):
            lines += [f"#if {question.format(value)}", f"yes{index}", "#else", "no", "#endif"]
    source = "\n".join(lines)
    expected = run_cpp(source)
    assert expected
    assert run_ours(source) == expected
