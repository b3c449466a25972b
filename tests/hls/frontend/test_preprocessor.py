import hashlib
import os
import random

import pytest

from clweave.hls.diagnostics import CompileError
from clweave.hls.frontend.preprocessor import preprocess
from clweave.hls.frontend.tokens import Budget
from clweave.hls.options import BuildOptions


def run(source, options="", filename="k.cl"):
    return preprocess(source, filename, BuildOptions.parse(options))


def text(*arguments):
    return " ".join(token.text for token in run(*arguments).tokens)


def error(*arguments):
    with pytest.raises(CompileError) as caught:
        run(*arguments)
    return caught.value.diagnostics[0]


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(name, content):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)

    return write


def test_a_body_takes_the_place_of_its_use_and_an_argument_keeps_its_own():
    tokens = run("#define NEG(a) -a\n#define USE NEG\n  USE(\n\tx) y").tokens
    assert [(each.text, str(each.location), each.location.text) for each in tokens] == [
        ("-", "k.cl:3:3", "  USE("),
        ("x", "k.cl:4:2", "\tx) y"),
        ("y", "k.cl:4:5", "\tx) y"),
    ]


def test_line_directive_moves_errors():
    assert str(error('#line 90 "made.cl"\n\n  @').location) == "made.cl:91:3"


def test_defines_from_options():
    assert text("A B C F(2)", "-DA -D B=x+1 -DC= '-DF(a)=a * a'") == "1 x + 1 2 * 2"


@pytest.mark.parametrize(
    ("source", "pragma"),
    [
        ("#pragma unroll N", "unroll 4"),
        ("#pragma   unroll(N * 2) // why", "unroll(4 * 2)"),
        ("#define unroll 1\n#pragma unroll N", "unroll 4"),
        ("#define M -N\n#pragma unroll 9-M", "unroll 9- -4"),
        ("#pragma OPENCL EXTENSION cl_khr_fp64 : enable", "OPENCL EXTENSION cl_khr_fp64 : enable"),
        ("#pragma STDC N", "STDC N"),
        ('_Pragma("unroll N")', "unroll 4"),
        ('_Pragma("note \\"N\\"")', 'note "N"'),
        ("#define P(a) _Pragma(#a)\n#define U(n) P(unroll n)\nU(N)", "unroll 4"),
        ("#define ID(a) a\nID(\n#pragma unroll N\n)", "unroll 4"),
    ],
)
def test_pragma(source, pragma):
    tokens = run(f"before\n{source}\nafter", "-DN=4").tokens
    assert [(each.kind, each.text) for each in tokens] == [
        ("identifier", "before"),
        ("pragma", pragma),
        ("identifier", "after"),
    ]


def test_true_and_false_are_constants_in_a_condition():
    assert text("#if USE && !false\nyes\n#endif", "-DUSE=true") == "yes"


def test_elifdef():
    assert text("#if 0\n#elifdef A\na\n#elifndef A\nb\n#else\nc\n#endif") == "b"


def test_headers_are_sought_beside_the_file_then_in_options_then_here(write):
    for name in ("src/a.h", "inc/a.h", "inc/b.h", "a.h", "b.h", "c.h"):
        write(name, f'"{name}"')
    source = '#include "a.h"\n#include "b.h"\n#include "c.h"\n#include <a.h>'
    assert text(source, "-I inc", "src/k.cl") == '"src/a.h" "inc/b.h" "c.h" "inc/a.h"'


def test_a_header_includes_from_its_own_folder_and_keeps_its_locations(write):
    write("lib/a.h", '#line 5 "elsewhere/x.h"\n#include "b.h"')
    write("lib/b.h", "\n __FILE__")
    first, second = run('#include "lib/a.h"\nz').tokens
    assert (first.text, str(first.location)) == ('"lib/b.h"', "lib/b.h:2:2")
    assert str(second.location) == "k.cl:2:1"


def test_every_path_tried_is_recorded(write):
    write("inc/a.h", "x")
    files = run('#include "a.h"', "-Inone -Iinc -Ilater", "src/k.cl").files
    assert files == {"src/a.h": None, "none/a.h": None, "inc/a.h": hashlib.sha256(b"x").hexdigest()}


def test_computed_includes(write):
    write("v2.h", "two")
    source = "#define S(a) #a\n#define H(n) S(v##n.h)\n#include H(2)\n#define A <v2.h>\n#include A"
    assert text(source) == "two two"


def test_pragma_once_knows_a_file_under_any_name(write):
    write("lib/a.h", "#pragma once\nx")
    assert text('#include "lib/a.h"\n#include "lib/../lib/a.h"\n#include <a.h>', "-Ilib") == "x"


def test_a_folder_or_a_pipe_is_not_a_header(write):
    os.mkdir("folder.h")
    os.mkfifo("pipe.h")
    for name in ("folder.h", "pipe.h"):
        assert "cannot find" in error(f'#include "{name}"').message


def test_a_conditional_ends_in_the_file_that_opens_it(write):
    write("a.h", "#if 1")
    assert str(error('#include "a.h"\n#endif').location) == "a.h:1:2"


@pytest.mark.parametrize(
    ("source", "place", "cause"),
    [
        ('\n#include "absent.h"', "2:10", "cannot find the header 'absent.h'"),
        ("#include absent.h", "1:10", 'needs "FILE" or <FILE>'),
        ("#include \u201ca.h\u201d", "1:10", 'write " instead'),
        ("a /* b\nc", "1:3", "unterminated comment"),
        ('a "b\nc"', "1:3", "unterminated string"),
        ("a 'b", "1:3", "unterminated character"),
        ("a # define", "1:3", "stray '#'"),
        ("a \\ b", "1:3", "stray '\\'"),
        ("#error needs N > 2, doesn't it", "1:2", "#error needs N > 2, doesn't it"),
        ("#defne A", "1:2", "unknown directive '#defne'"),
        ("#if 1\n#if 0\n#endif", "1:2", "#if has no #endif"),
        ("#endif", "1:2", "#endif has no #if"),
        ("#if 0\n#else\n#elif 1\n#endif", "3:2", "#elif comes after #else"),
        ("#ifdef\n#endif", "1:2", "needs a macro name"),
        ("#if\n#endif", "1:2", "needs a condition"),
        ("#if 1 +\n#endif", "1:7", "the condition ends here"),
        ("#if (1\n#endif", "1:6", "expected ')'"),
        ("#if A = 1\n#endif", "1:7", "expected an operator, not '='"),
        ("#if 1.5 > 1\n#endif", "1:5", "needs integers"),
        ("#if 08\n#endif", "1:5", "needs integers"),
        ("#if 'ab'\n#endif", "1:5", "not a single 8-bit character"),
        ("#if 18446744073709551616\n#endif", "1:5", "does not fit"),
        ("#if 1 / (2 - 2)\n#endif", "1:7", "division by zero"),
        ("#if sizeof(int) == 4\n#endif", "1:5", "cannot call 'sizeof'"),
        ("#if defined 3\n#endif", "1:13", "a macro name after 'defined'"),
        ("#define 3", "1:9", "cannot be a macro name"),
        ("#undef __LINE__", "1:8", "cannot be changed"),
        ("#define F(a", "1:10", "lack a ')'"),
        ("#define F(a,) a", "1:13", "expected a parameter name"),
        ("#define F(a, a) a", "1:14", "two parameters named 'a'"),
        ("#define F(..., a) a", "1:14", "')' after '...'"),
        ("#define F(a) #pragma a", "1:14", "_Pragma"),
        ("#define F(a) a ##", "1:16", "a token on each side"),
        ("#define F(a) a\n F(1, 2)", "2:2", "takes 1 argument, not 2"),
        ("#define F() a\n F(1)", "2:2", "takes 0 arguments, not 1"),
        ("#define F(a, b, ...) a\n F(1)", "2:2", "takes at least 2 arguments, not 1"),
        ("#define F(a) a\n F((1)\n;", "2:2", "lack a ')'"),
        ("#define J(a, b) a##b\n J(x, +)", "2:2", "pasting 'x' and '+'"),
        ("#define J(a, b) a##b\n J(/, /)", "2:2", "pasting '/' and '/'"),
        ("#line x", "1:2", "needs a line number"),
        ("_Pragma(unroll)", "1:1", "needs a string"),
    ],
)
def test_error(source, place, cause):
    found = error(source)
    assert str(found.location) == f"k.cl:{place}"
    assert cause in found.message


def test_warnings_and_their_options():
    source = "#define A 1 + 2\n#define A 1  /**/ + 2\n#define A 1+2\n#warning look\n#undef A B"
    assert [(each.location.line, each.message) for each in run(source).warnings] == [
        (3, "macro 'A' is redefined; it was set at k.cl:2:9"),
        (4, "#warning look"),
        (5, "#undef ignores 'B'"),
    ]
    assert run(source, "-w -Werror").warnings == ()
    assert error(source, "-Werror").severity == "error"


def test_a_kernel_may_bring_its_own_constants():
    assert text("M_PI_F\n#define M_PI_F 3.14f\nM_PI_F", "-Werror").endswith("f 3.14f")


def doubling(first, step):
    return "\n".join([first, *(step.format(n=n + 1, m=n) for n in range(60))])


RUNAWAYS = {
    "tokens": doubling("#define A0 x", "#define A{n} A{m} A{m}") + "\nA60",
    "nothing": doubling("#define A0", "#define A{n} A{m} A{m}") + "\nA60",
    "pastes": doubling("#define A0(a) a", "#define A{n}(a) A{m}(a##a)") + "\nA60(x)",
    "strings": doubling("#define A0(a) a", "#define A{n}(a) A{m}(#a)") + '\nA60("")',
    "arguments": "#define D(a) a a\n" + "D(" * 60 + "x" + ")" * 60,
    "long words": f"#define W {'w' * 9000}\n#pragma {'W ' * 100}",
    "includes": '#include "0.h"',
}


@pytest.mark.parametrize("source", RUNAWAYS.values(), ids=RUNAWAYS)
def test_runaway_growth_is_stopped(source, write, monkeypatch):
    monkeypatch.setattr(Budget, "TOKENS", 20_000)
    for level in range(60):
        write(f"{level}.h", f'#include "{level + 1}.h"\n' * 2)
    write("60.h", "")
    assert "too large" in error(source).message


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ('#include "self.h"', "#include nests more than"),
        ("#define F(a) a\n" + "F(" * 200 + ")" * 200, "macro calls nest more than"),
        ("#if " + "(" * 2000, "nested too deeply"),
        ("#if" + " ~" * 2000, "nested too deeply"),
        ("#if " + "0 ? 0 : " * 2000, "nested too deeply"),
        ("#if " + "9" * 5000, "does not fit"),
        (" " * (9 << 20), "larger than"),
    ],
    ids=["includes", "calls", "parentheses", "signs", "choices", "digits", "size"],
)
def test_limit(source, cause, write):
    write("self.h", '#include "self.h"')
    assert cause in error(source).message


def test_long_chains_need_no_stack():
    chain = "\n".join(f"#define A{n} A{n + 1}" for n in range(2000))
    nest = "#if 1\n" * 2000 + f"#if {' + '.join('1' * 2000)} == 2000\nA0\n" + "#endif\n" * 2001
    assert text(f"{chain}\n{nest}") == "A2000"


FRAGMENTS = [
    *(f"\n#{name} " for name in ("if", "ifdef", "elif", "define", "undef", "line", "pragma")),
    *("\n#else\n", "\n#endif\n", "\n#include ", "\n#define F(a, ...) ", "\n#define G(a, b) "),
    *("F(", "G(", "A", "a", "b", "__VA_ARGS__", "__LINE__", "__FILE__", "_Pragma(", "defined"),
    *("##", "#", "...", "/*", "*/", "<<", "0", "1", "0x", '"a"', "'\\", "\\\n", "??/", "%:"),
    *"()),,   \n\"'\\?:-/<>\0\r\xa0\u201c\udc80\ud800",
]


def test_any_text_gives_tokens_or_a_located_error(write):
    rng = random.Random(0)
    kinds = set()
    for _ in range(4000):
        source = "".join(rng.choices(FRAGMENTS, k=rng.randrange(16)))
        try:
            kinds |= {token.kind for token in run(source).tokens}
        except CompileError as failure:
            assert failure.diagnostics[0].location.column >= 1, source
    assert kinds == {"identifier", "number", "character", "string", "punctuator", "pragma"}
