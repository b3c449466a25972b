"""Derives every constant and table of the math library: `python scripts/derive_math.py`.

A function on [0, 1) is cut into equal segments. Each gets the truncated Chebyshev series of the
lowest degree that is accurate enough for all, and Horner's rule is written out with every step
as narrow as its values allow.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from mpmath import mp, mpf

TABLES = Path(__file__).resolve().parent.parent / "hls" / "library" / "math" / "tables"
HEADER = "// Written by scripts/derive_math.py. Do not edit.\n"
PRECISION = 160

Function = Callable[[mpf], mpf]


class Shape(NamedTuple):
    """Argument and result are fractions of `width` bits. The top `index` bits of the argument
    choose the segment, and the top `bits` of the result are computed."""

    width: int
    index: int
    bits: int


class Table(NamedTuple):
    """A `normalized` table's results never leave [1/2, 1)."""

    name: str
    meaning: str
    function: Function
    single: Shape = Shape(30, 9, 28)
    double: Shape = Shape(60, 7, 60)
    normalized: bool = False


class Step(NamedTuple):
    """A value y of Horner's rule is held in `width` bits as `sign * y + bias`, never negative."""

    sign: int
    bias: int
    width: int


def regions(*functions: Function) -> Function:
    """Gives each function an equal part of [0, 1), which it sees as the whole."""
    return lambda t: functions[int(t * len(functions))](mp.frac(t * len(functions)))


def binades(first: int, function: Function) -> Function:
    """The layout that `__binade_position` addresses: [0, 2**first), then seven binades."""

    def binade(exponent: int) -> Function:
        return lambda t: function(mp.ldexp(1 + t, exponent))

    return regions(lambda t: function(mp.ldexp(t, first)), *map(binade, range(first, first + 7)))


def _log_slope(t: mpf) -> mpf:
    u = t if t < 0.5 else (t - 1) / 2
    return mp.log1p(u) / (2 * u)


def _log2_slope(t: mpf) -> mpf:
    return _log_slope(t) / mp.ln2


def _stirling_rest(a: mpf) -> mpf:
    return mp.loggamma(1 + a) - (a + 0.5) * mp.log(a) + a


_LOG_SLOPE = "(1 + u) / 2u, where u is t below 1/2 and (t - 1) / 2 from there"

POLYNOMIALS = (
    Table("exp2", "2^t / 2", lambda t: 2**t / 2, double=Shape(60, 8, 60), normalized=True),
    Table(
        "expm1",
        "expm1(x) / 2x, where x is t below 1/2 and 1/2 - t from there",
        regions(lambda t: mp.expm1(t / 2) / t, lambda t: -mp.expm1(-t / 2) / t),
    ),
    Table("log", f"log{_LOG_SLOPE}", _log_slope),
    Table("log2", f"log2{_LOG_SLOPE}", _log2_slope),
    Table("wide_log2", f"log2{_LOG_SLOPE}", _log2_slope, Shape(36, 8, 36), Shape(64, 7, 64)),
    Table("reciprocal", "1 / (1 + t)", lambda t: 1 / (1 + t), Shape(30, 9, 30), normalized=True),
    Table(
        "rsqrt",
        "1 / sqrt(x), with a half of the table for each binade of [1, 4)",
        regions(lambda t: 1 / mp.sqrt(1 + t), lambda t: 1 / mp.sqrt(2 + 2 * t)),
        double=Shape(60, 8, 60),
        normalized=True,
    ),
    Table(
        "cbrt",
        "cbrt(x) / 2, with a quarter of the table for each binade of [1, 8)",
        regions(*(lambda t, k=k: mp.cbrt((1 + t) * k) / 2 for k in (1, 2, 4, 1))),
        normalized=True,
    ),
    Table("sin", "sin(pi t / 2) / 2t", lambda t: mp.sinpi(t / 2) / (2 * t)),
    Table("asin", "asin(t / 2) / t", lambda t: mp.asin(t / 2) / t, Shape(30, 8, 29)),
    Table("atan", "atan(t) / 2t", lambda t: mp.atan(t) / (2 * t), Shape(30, 9, 29)),
    Table(
        "tanh",
        "tanh(x) / 2 min(x, 1), by binades from 1/4",
        binades(-2, lambda x: mp.tanh(x) / (2 * min(x, 1))),
        Shape(30, 8, 29),
    ),
    Table(
        "erf",
        "erf(x) / 2 min(x, 1), by binades from 1/4",
        binades(-2, lambda x: mp.erf(x) / (2 * min(x, 1))),
        Shape(30, 8, 29),
    ),
    Table(
        "erfc",
        "erfc(x) exp(x^2) 2^(e - 1), by binades from 1/4, where 2^e is the first of 1, 2, ... > x",
        binades(-2, lambda x: mp.ldexp(mp.erfc(x) * mp.exp(x * x), max(mp.mag(x), 0) - 1)),
        Shape(30, 8, 29),
    ),
    Table(
        "wide_gamma",
        "(log2(gamma(1 + x)) / x + 1) / 8, by binades from 2",
        binades(1, lambda x: (mp.loggamma(1 + x) / (x * mp.ln2) + 1) / 8),
        Shape(36, 7, 36),
        Shape(64, 7, 64),
    ),
    Table(
        "lgamma",
        "lgamma(1 + a) / a(a - 1) at a = 16t; from 1/2, the rest of Stirling's at 8/a = 2t - 1",
        regions(
            lambda t: mp.loggamma(1 + 8 * t) / (8 * t * (8 * t - 1)),
            lambda t: _stirling_rest(8 / t),
        ),
        Shape(30, 8, 30),
    ),
)


@cache
def chebyshev_basis(count: int) -> tuple[list[mpf], list[list[mpf]], list[list[int]]]:
    """Nodes in (0, 1); the weights that turn values there into a series; and the coefficients
    of each of its polynomials in powers of t."""
    angles = [(i + mpf(0.5)) / count for i in range(count)]
    weights = [[mp.cospi(k * a) * (2 if k else 1) / count for a in angles] for k in range(count)]
    powers = [[1] + [0] * (count - 1), [-1, 2] + [0] * (count - 2)]
    while len(powers) < count:
        before, last = powers[-2:]
        raised = [0, *last[:-1]]
        powers.append([4 * r - 2 * a - b for r, a, b in zip(raised, last, before, strict=True)])
    return [(1 + mp.cospi(a)) / 2 for a in angles], weights, powers


def fit(function: Function, shape: Shape) -> list[list[mpf]]:
    """Each segment's coefficients, lowest power first, in units of the result's last bit."""
    count, tolerance = (9, 0.75) if shape.bits <= 36 else (17, 2)
    nodes, weights, powers = chebyshev_basis(count)
    series = []
    for segment in range(1 << shape.index):
        values = [function(mp.ldexp(segment + t, -shape.index)) for t in nodes]
        series.append([mp.ldexp(mp.fdot(row, values), shape.bits) for row in weights])
    terms = next(
        n for n in range(2, count) if all(sum(map(abs, s[n:])) < tolerance for s in series)
    )
    columns = list(zip(*powers[:terms], strict=True))[:terms]
    return [[mp.fdot(s[:terms], column) for column in columns] for s in series]


def rounding_noise(products: int) -> int:
    """The units by which so many steps of Horner's rule can miss."""
    return (3 * products + 1) // 2


def keep_normalized(row: list[mpf], bits: int) -> None:
    """Moves a monotonic segment that touches 1/2 or 1 far enough inside."""
    for value, margin in ((row[0], 0), (sum(row), rounding_noise(len(row) - 1))):
        row[0] += min(max(value, (1 << bits - 1) + margin), (1 << bits) - 2 - margin) - value


def plan_step(rows: Sequence[Sequence[mpf]], power: int) -> Step:
    tails = [[float(c) for c in row[power:]] for row in rows]
    values = [sum(c * (i / 8) ** k for k, c in enumerate(t)) for t in tails for i in range(9)]
    margin = rounding_noise(len(tails[0]) - 1)
    sign = 1 if max(values) >= -min(values) else -1
    low, high = sorted(round(sign * value) for value in (min(values), max(values)))
    bias = 1 << (margin - low).bit_length() if low < margin else 0
    return Step(sign, bias, (high + bias + margin).bit_length())


def array(name: str, values: Sequence[int]) -> str:
    digits = (max(values).bit_length() + 3) // 4
    items = [f"0x{value:0{digits}x}," for value in values]
    count = 97 // (digits + 4)
    lines = ["    " + " ".join(items[i : i + count]) for i in range(0, len(items), count)]
    return "\n".join([f"constant ulong {name}[{len(values)}] = {{", *lines, "};\n"])


def pack_columns(
    columns: Sequence[Sequence[int]], widths: Sequence[int]
) -> tuple[list[list[int]], list[str]]:
    """Arrays of 64-bit words that hold the columns, and the expression that reads each."""
    words: list[list[int]] = []
    used: list[int] = []
    fields = []
    for column, width in zip(columns, widths, strict=True):
        word = next((i for i, taken in enumerate(used) if taken + width <= 64), len(used))
        if word == len(used):
            words.append([0] * len(column))
            used.append(0)
        for segment, value in enumerate(column):
            words[word][segment] |= value % (1 << width) << used[word]
        fields.append(f"__field(word{word}, {used[word]}, {width})")
        used[word] += width
    return words, fields


def evaluator(name: str, table: Table, shape: Shape) -> str:
    rows = fit(table.function, shape)
    if table.normalized:
        for row in rows:
            keep_normalized(row, shape.bits)
    degree, rest = len(rows[0]) - 1, shape.width - shape.index
    steps = [Step(1, 0, shape.bits), *(plan_step(rows, k) for k in range(1, degree + 1))]
    columns = []
    for k, step in enumerate(steps):
        # Products are truncated, and the coefficient gives back what that loses on average.
        loss = steps[k + 1].sign * 0.625 if k < degree else 0
        columns.append([int(mp.nint(step.sign * (row[k] + loss))) + step.bias for row in rows])
    words, fields = pack_columns(columns, [step.width for step in steps])

    body = [f"uint segment = __field(position, {rest}, {shape.index});"]
    body += [f"ulong word{i} = {name}_{i}[segment];" for i in range(len(words))]
    body += [f"ulong t = __field(position, 0, {rest});", f"ulong y = {fields[degree]};"]
    for k in reversed(range(degree)):
        sign, bias, width = steps[k + 1]
        plus, minus = "+-" if sign == steps[k].sign else "-+"
        unbias = f" {minus} __rescale(t, {rest}, {bias.bit_length() - 1})" if bias else ""
        product = f"__product(y, __rescale(t, {rest}, {width}), {width})"
        body.append(f"y = {fields[k]}{unbias} {plus} {product};")
    body.append(f"return __field(y, 0, {shape.bits}) << {shape.width - shape.bits};")
    function = "\n    ".join([f"ulong {name}(ulong position) {{", *body]) + "\n}\n"
    return "\n".join([*(array(f"{name}_{i}", word) for i, word in enumerate(words)), function])


def polynomial_file(table: Table) -> str:
    single, double = f"__{table.name}_single", f"__{table.name}_double"
    choice = (
        f"// {table.meaning}.\n"
        f"ulong __{table.name}_table(ulong t, int p) {{\n"
        f"    return p == FLT_MANT_DIG ? {single}(t) : {double}(t);\n}}\n"
    )
    parts = evaluator(single, table, table.single), evaluator(double, table, table.double)
    return "\n".join([HEADER, *parts, choice])


def constants_file() -> str:
    constants = {
        "pi": +mp.pi,
        "inverse_pi": 1 / mp.pi,
        "ln_2": +mp.ln2,
        "log10_2": mp.log10(2),
        "log2_e": 1 / mp.ln2,
        "log2_10": mp.log(10, 2),
    }
    parts = [HEADER]
    for name, value in constants.items():
        significand, exponent = mp.frexp(value)
        digits = int(mp.nint(mp.ldexp(significand, 64)))
        call = f"__round_constant(0x{digits:x}UL, {exponent}, w)"
        parts.append(f"__number __{name}(int w) {{ return {call}; }}\n")
    return "\n".join(parts)


def quarter_turns_file() -> str:
    """For each exponent, the quarter turns in one unit of the significand, modulo 4."""

    def windows(name: str, exponents: range, widths: Sequence[int]) -> Iterator[str]:
        scaled = [int(mp.nint(mp.ldexp(2 / mp.pi, e + sum(widths) - 2))) for e in exponents]
        for i, width in enumerate(widths):
            words = [(value >> sum(widths[i + 1 :])) % (1 << width) for value in scaled]
            yield array(f"__quarter_turns_{name}_{i}", words)

    with mp.workprec(1400):
        return "\n".join(
            [
                HEADER,
                "// 2^e 2/pi modulo 4 in 80 bits, for the last bit of each float from 2^-31.",
                *windows("single", range(96 - 150, 256 - 150), (62, 18)),
                "// The same in 192 bits, for every eighth exponent of double from 2^-63.",
                *windows("double", range(960 - 1075, 2048 - 1075, 8), (64, 64, 64)),
            ]
        )


def derive(name: str) -> str:
    """The text of one of `NAMES`."""
    with mp.workprec(PRECISION):
        if name in _OTHER_FILES:
            return _OTHER_FILES[name]()
        return polynomial_file(next(table for table in POLYNOMIALS if table.name == name))


_OTHER_FILES = {"constants": constants_file, "quarter_turns": quarter_turns_file}
NAMES = (*_OTHER_FILES, *(table.name for table in POLYNOMIALS))

if __name__ == "__main__":
    for chosen in sys.argv[1:] or NAMES:
        (TABLES / f"{chosen}.cl").write_text(derive(chosen))
