"""Whatever is done to a program, it gives valid IR or errors that have a place."""

import random
import re
from collections import Counter
from pathlib import Path

import pytest

from clweave.hls.diagnostics import CompileError
from clweave.hls.frontend import translate
from clweave.hls.ir.verify import verify
from clweave.hls.options import BuildOptions
from clweave.hls.pipeline import synthesize
from tests.hls.frontend.test_language import CASES, program
from tests.robustness.mutation import damage_bytes, seeds, trying

PROGRAMS = Path(__file__).with_name("programs.cl").read_text().split("\n\n")
OPTIONS = BuildOptions.parse("-cl-std=CL2.0")

WORD = re.compile(r"\w+(?:\.\w*)?(?<!\.)|[-+*/%&|^<>=!#]+|\"[^\"]*\"|\n|\S")
TYPES = (
    *("void", "bool", "char", "uint", "long", "half", "float", "double", "size_t", "event_t"),
    *("int2", "float3", "uchar16", "sampler_t", "image2d_t", "pipe int", "struct s", "int *"),
)
QUALIFIERS = (
    *("global", "local", "constant", "private", "generic", "const", "volatile", "static"),
    *("extern", "typedef", "kernel", "inline", "read_only", "write_only", "restrict", "*"),
)
VALUES = (
    *("0", "-1", "1", "3", "65", "0x7fffffff", "0xffffffffffffffffUL", "(1L << 40)", "1e999"),
    *("0.5f", "1.0h", "'a'", '"text"', '""', "NULL", "(int2)(1)", "(void)0", "{}", "{0}", "k"),
    *("({})", "(int[]){1}", "sizeof(int)", "get_global_id(0)"),
)
OPERATORS = ("+", "-", "*", "/", "%", "<<", "&", "&&", "||", "==", "<", "=", "+=", "++", "!", ",")
STATEMENTS = (
    *("break;", "continue;", "return;", "return 0;", "goto done;", "done:", "again:", "case 1:"),
    *("default:", "else", "if (0)", "for (;;)", "while (0)", "switch (1)", "struct s;", ";"),
    *("\n#pragma unroll\n", "__attribute__((aligned))", "barrier(0);"),
)


def damage_words(rng, source):
    """Most changes put like for like, so that they get past the parser."""
    words = WORD.findall(source)
    names = [word for word in words if word.isidentifier()]
    for _ in range(rng.choice((1, 1, 1, 2, 3))):
        at = rng.randrange(len(words))
        word, choice = words[at], rng.random()
        if choice < 0.1:
            words[at : at + rng.choice((0, 1, 3))] = rng.sample(words, rng.choice((0, 1)))
        elif word in QUALIFIERS:
            words[at] = rng.choice((*QUALIFIERS, ""))
        elif re.fullmatch(r"void|u?(char|short|int|long|float|double)\d*|\w+_t", word):
            words[at] = rng.choice((rng.choice(TYPES), f"{rng.choice(QUALIFIERS)} {word}"))
        elif word[:1].isalnum():
            wrapped = f"({rng.choice(TYPES)}) {word}", f"& {word}", f"{word}[0]", f"{word}.x"
            words[at] = rng.choice(rng.choice((names, names, VALUES, VALUES, wrapped)))
        elif word in ";{}":
            words[at] += " " + rng.choice(STATEMENTS)
        elif word not in "()[]\n":
            words[at] = rng.choice(OPERATORS)
    # A macro's parameters follow its name without a space.
    return re.sub(r"(define \w+) \( (?=[ax] )", r"\1(", " ".join(words))


def outcome(source, *, hardware):
    with trying(source):
        try:
            for kernel in translate(source, "t.cl", OPTIONS).kernels.values():
                verify(kernel)
                if hardware:
                    synthesize(kernel, OPTIONS)
        except CompileError as error:
            first = error.diagnostics[0]
            assert (first.severity, first.location.file) == ("error", "t.cl")
            assert first.location.line >= 1
            assert str(error).encode()
            return "refused"
    return "compiled"


@pytest.mark.parametrize("number", range(len(PROGRAMS)))
def test_the_programs_are_sound_before_they_are_damaged(number):
    assert outcome(PROGRAMS[number], hardware=False) == "compiled"


@seeds(1, 40)
def test_damaged_words(seed):
    rng = random.Random(seed)
    sources = [*PROGRAMS * (len(CASES) // 4), *(program([name]) for name in CASES)]
    outcomes = Counter(
        outcome(damage_words(rng, rng.choice(sources)), hardware=seed % 4 == 3) for _ in range(150)
    )
    assert outcomes.keys() == {"compiled", "refused"}


@seeds(1, 20)
def test_damaged_bytes(seed):
    rng = random.Random(seed)
    saved = [
        each.encode(encoding) for each in PROGRAMS for encoding in ("utf-8", "utf-8", "utf-16")
    ]
    outcomes = Counter(
        outcome(damage_bytes(rng, rng.choice(saved)), hardware=False) for _ in range(150)
    )
    assert outcomes["refused"] > 100
