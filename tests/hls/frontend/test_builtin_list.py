"""Walks the built-in functions of the specification: each overload exists and has its result type.

In a signature T is the generic type, I and U are the signed and unsigned integers of its shape,
S is its element, N is `int` with as many elements, R is the result of comparing two T, and W is
the integer twice as wide. Images and printf have tests of their own.
"""

import itertools

import pytest

from clweave.hls.frontend import translate
from clweave.hls.options import BuildOptions

INTEGERS = ("char", "uchar", "short", "ushort", "int", "uint", "long", "ulong")
FLOATS = ("half", "float", "double")
LENGTHS = ("", "2", "3", "4", "8", "16")
SIGNED = {"half": "short", "float": "int", "double": "long"}
WIDER = dict(zip(INTEGERS, INTEGERS[2:], strict=False))
ROUNDINGS = ("", "_rte", "_rtz", "_rtp", "_rtn")
WRITABLE = ("global", "local", "private")
SHARED = ("global", "local")

UNARY_MATH = """acos acosh acospi asin asinh asinpi atan atanh atanpi cbrt ceil cos cosh cospi erf
    erfc exp exp2 exp10 expm1 fabs floor lgamma log log2 log10 log1p logb rint round rsqrt sin sinh
    sinpi sqrt tan tanh tanpi tgamma trunc degrees radians sign"""
BINARY_MATH = """atan2 atan2pi copysign fdim fmax fmin fmod hypot maxmag minmag nextafter pow powr
    remainder max min step"""
FAST = "cos exp exp2 exp10 log log2 log10 recip rsqrt sin sqrt tan"
COMPARING = """isequal isnotequal isgreater isgreaterequal isless islessequal islessgreater
    isordered isunordered"""
ATOMIC = "add sub xchg min max and or xor"
COMBINING = ("reduce", "scan_inclusive", "scan_exclusive")


def prefixed(prefixes, names):
    return " ".join(prefix + name for prefix in prefixes for name in names.split())


# Names, "result: parameters", the element types and the lengths.
TABLE = [
    (UNARY_MATH, "T: T", FLOATS, LENGTHS),
    (BINARY_MATH, "T: T, T", FLOATS, LENGTHS),
    ("fma mad mix clamp smoothstep", "T: T, T, T", FLOATS, LENGTHS),
    ("fmax fmin max min", "T: T, S", FLOATS, LENGTHS),
    ("step", "T: S, T", FLOATS, LENGTHS),
    ("mix", "T: T, T, S", FLOATS, LENGTHS),
    ("smoothstep", "T: S, S, T", FLOATS, LENGTHS),
    ("clamp", "T: T, S, S", FLOATS + INTEGERS, LENGTHS),
    ("ldexp pown rootn", "T: T, N", FLOATS, LENGTHS),
    ("ldexp", "T: T, int", FLOATS, LENGTHS),
    ("ilogb", "N: T", FLOATS, LENGTHS),
    ("nan", "T: U", FLOATS, LENGTHS),
    *(("fract modf sincos", f"T: T, {space} T *", FLOATS, LENGTHS) for space in WRITABLE),
    *(("frexp lgamma_r", f"T: T, {space} N *", FLOATS, LENGTHS) for space in WRITABLE),
    *(("remquo", f"T: T, T, {space} N *", FLOATS, LENGTHS) for space in WRITABLE),
    (prefixed(("half_", "native_"), FAST), "T: T", ["float"], LENGTHS),
    (prefixed(("half_", "native_"), "divide powr"), "T: T, T", ["float"], LENGTHS),
    ("abs", "U: T", INTEGERS, LENGTHS),
    ("abs_diff", "U: T, T", INTEGERS, LENGTHS),
    ("clz ctz popcount", "T: T", INTEGERS, LENGTHS),
    ("add_sat hadd rhadd max min mul_hi rotate sub_sat", "T: T, T", INTEGERS, LENGTHS),
    ("max min", "T: T, S", INTEGERS, LENGTHS),
    ("clamp mad_hi mad_sat", "T: T, T, T", INTEGERS, LENGTHS),
    ("upsample", "W: T, U", INTEGERS[:6], LENGTHS),
    ("mul24", "T: T, T", ["int", "uint"], LENGTHS),
    ("mad24", "T: T, T, T", ["int", "uint"], LENGTHS),
    ("cross", "T: T, T", FLOATS, ["3", "4"]),
    ("dot distance", "S: T, T", FLOATS, LENGTHS[:4]),
    ("length", "S: T", FLOATS, LENGTHS[:4]),
    ("normalize", "T: T", FLOATS, LENGTHS[:4]),
    ("fast_distance", "S: T, T", ["float"], LENGTHS[:4]),
    ("fast_length", "S: T", ["float"], LENGTHS[:4]),
    ("fast_normalize", "T: T", ["float"], LENGTHS[:4]),
    (COMPARING, "R: T, T", FLOATS, LENGTHS),
    ("isfinite isinf isnan isnormal signbit", "R: T", FLOATS, LENGTHS),
    ("any all", "int: T", INTEGERS[::2], LENGTHS),
    ("bitselect", "T: T, T, T", INTEGERS + FLOATS, LENGTHS),
    ("select", "T: T, T, I", INTEGERS + FLOATS, LENGTHS),
    ("select", "T: T, T, U", INTEGERS + FLOATS, LENGTHS),
    ("shuffle", "T: T, U", INTEGERS + FLOATS, ["2", "4", "8", "16"]),
    ("shuffle2", "T: T, T, U", INTEGERS + FLOATS, ["2", "4", "8", "16"]),
    ("as_{T}", "T: U", INTEGERS + FLOATS, LENGTHS),
    *(
        (" ".join(f"convert_{{T}}{sat}{r}" for r in ROUNDINGS), f"T: {source}", targets, LENGTHS)
        for sat, targets in (("", INTEGERS + FLOATS), ("_sat", INTEGERS))
        for source in ("N", "float{n}")
    ),
    *(
        row
        for space in (*WRITABLE, "constant")
        for row in (
            ("vload{n}", f"T: size_t, const {space} S *", INTEGERS + FLOATS, LENGTHS[1:]),
            ("vload_half{n}", f"T: size_t, const {space} half *", ["float"], LENGTHS),
            ("vloada_half{n}", f"T: size_t, const {space} half *", ["float"], LENGTHS),
        )
    ),
    *(
        ("vstore{n}", f"void: T, size_t, {space} S *", INTEGERS + FLOATS, LENGTHS[1:])
        for space in WRITABLE
    ),
    *(
        (" ".join(f"vstore{a}_half{{n}}{r}" for a in ("", "a") for r in ROUNDINGS),
         f"void: T, size_t, {space} half *", FLOATS[1:], LENGTHS)
        for space in WRITABLE
    ),
    *(
        (f"async_work_group_{kind}", f"event_t: {to} T *, const {source} T *, {sizes}, event_t",
         INTEGERS + FLOATS, LENGTHS)
        for to, source in itertools.permutations(SHARED)
        for kind, sizes in (("copy", "size_t"), ("strided_copy", "size_t, size_t"))
    ),
    ("prefetch", "void: const global T *, size_t", INTEGERS + FLOATS, LENGTHS),
    ("wait_group_events", "void: int, private event_t *", ["int"], [""]),
    (prefixed(["get_"], "global_size global_id local_size local_id num_groups group_id "
              "global_offset enqueued_local_size"), "size_t: uint", ["int"], [""]),
    ("get_global_linear_id get_local_linear_id", "size_t:", ["int"], [""]),
    ("get_work_dim", "uint:", ["int"], [""]),
    ("barrier work_group_barrier mem_fence read_mem_fence write_mem_fence",
     "void: cl_mem_fence_flags", ["int"], [""]),
    *(
        (prefixed(("atomic_", "atom_"), names), f"T: volatile {space} T *{rest}", types, [""])
        for space in SHARED
        for names, rest, types in (
            (ATOMIC, ", T", INTEGERS[4:]),
            ("inc dec", "", INTEGERS[4:]),
            ("cmpxchg", ", T, T", INTEGERS[4:]),
            ("xchg", ", T", ["float"]),
        )
    ),
    (prefixed([f"work_group_{way}_" for way in COMBINING], "add min max"), "T: T",
     INTEGERS[4:] + FLOATS, [""]),
    *(
        ("work_group_broadcast", "T: T" + ", size_t" * n, INTEGERS[4:] + FLOATS, [""])
        for n in (1, 2, 3)
    ),
    ("work_group_any work_group_all", "int: int", ["int"], [""]),
]  # fmt: skip


def functions(names, signature, element, n):
    """A function for each name. It does not compile without a warning if the result differs."""
    signed = SIGNED.get(element, element.lstrip("u"))
    types = {
        "T": element + n,
        "I": signed + n,
        "U": f"u{signed}{n}",
        "S": element,
        "N": f"int{n}",
        "R": signed + n if n else "int",
        "W": WIDER.get(element, "") + n,
    }
    spelt = "".join(types.get(letter, letter) for letter in signature.format(n=n))
    result, _, listed = spelt.partition(":")
    parameters = [f"{type} p{i}" for i, type in enumerate(listed.split(",")) if type]
    arguments = ", ".join(f"p{i}" for i in range(len(parameters)))
    calls = [f"{name}({arguments})" for name in names.format(T=element + n, n=n).split()]
    check = "{0};" if result == "void" else f"{{{{ __typeof__({{0}}) r = {{0}}; {result} *p = &r;"
    # Pointers to integers may differ in signedness without a warning.
    if result in INTEGERS:
        check += f' _Static_assert(((__typeof__({{0}}))-1 < 0) == (({result})-1 < 0), "");'
    body = "\n".join(check.format(call) + " }" * (result != "void") for call in calls)
    return f"({', '.join(parameters)}) {{\n{body}\n}}\n"


def check_rows(lengths_of):
    bodies = [
        functions(names, signature, element, n)
        for position, (names, signature, elements, lengths) in enumerate(TABLE)
        for index, element in enumerate(elements)
        for n in lengths_of(lengths, position + index)
    ]
    source = "".join(f"void f{i}{body}" for i, body in enumerate(bodies))
    assert translate(source, "list.cl", BuildOptions.parse("-cl-std=CL2.0")).warnings == ()


def test_every_function_for_every_element_type():
    check_rows(lambda lengths, turn: [lengths[turn % len(lengths)]])


@pytest.mark.conformance
def test_every_overload():
    check_rows(lambda lengths, turn: lengths)
