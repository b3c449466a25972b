"""Random expressions over all the types must give PoCL's types and values."""

import random

import numpy as np
import pytest

from tests.hls.frontend.running import assert_same_as_pocl, run

INTEGERS = ("char", "uchar", "short", "ushort", "int", "uint", "long", "ulong")
LITERALS = (
    "7",
    "200u",
    "3L",
    "0x80000000",
    "2147483648",
    "077",
    "'a'",
    "'\\377'",
    "0xffUL",
    "true",
)
COMPARISONS = ("<", "<=", ">", ">=", "==", "!=", "&&", "||")


def integer_expression(rng, depth):
    if depth == 0:
        return (
            rng.choice(LITERALS) if rng.random() < 0.2 else f"x_{rng.choice((*INTEGERS, 'bool'))}"
        )
    a, b, c = (integer_expression(rng, depth - 1) for _ in range(3))
    return rng.choice(
        (
            f"({a} {rng.choice(('+', '-', '*', '&', '|', '^', '<<', '>>'))} {b})",
            f"({a} {rng.choice(('+', '-', '*', '&', '|', '^', '<<', '>>'))} {b})",
            f"({a} {rng.choice(COMPARISONS)} {b})",
            f"({a} {rng.choice('/%')} ({b} & 0x7e | 2))",
            f"({rng.choice('+-~!')}{a})",
            f"(({rng.choice((*INTEGERS, 'bool'))}){a})",
            f"({a} ? {b} : {c})",
            f"({real_expression(rng, depth - 1)} {rng.choice(COMPARISONS)} {a})",
        )
    )


def real_expression(rng, depth):
    if depth == 0:
        return rng.choice(("x_float", "x_double", "0.1f", "0.1", "1e3f", "0x1.8p-3f", ".5"))
    a, other = real_expression(rng, depth - 1), rng.choice((real_expression, integer_expression))
    a, b = rng.sample((a, other(rng, depth - 1)), 2)
    test = integer_expression(rng, 0)
    forms = (f"({a} {rng.choice('+-*/')} {b})", f"((float)-{a})", f"({test} ? {a} : {b})")
    return rng.choice(forms)


def vector_expression(rng, type, depth):
    if depth == 0:
        return f"v_{type}.{''.join(rng.choices('xyzw', k=4))}"
    a, b, c = (vector_expression(rng, type, depth - 1) for _ in range(3))
    return rng.choice(
        (
            f"({a} {rng.choice(('+', '-', '*', '&', '^', '<<', '>>'))} {b})",
            f"({a} {rng.choice(('+', '*', '<<', '>>'))} x_{type})",
            f"as_{type}4({a} {rng.choice(COMPARISONS)} {b})",
            f"as_{type}4({rng.choice('-~!')}{a})",
            f"({a} ? {b} : {c})",
            f"({type}4)({a}.hi, x_int, {b}.s1)",
        )
    )


def check_random_expressions(seed, count):
    rng = random.Random(seed)
    lines = [f"{t} x_{t} = in[{i}]; {t}4 v_{t} = convert_{t}4(vload4(0, in + {i}));"
             for i, t in enumerate(INTEGERS)]  # fmt: skip
    lines.append("bool x_bool = in[8] & 1; float x_float = x_short / 7.f; double x_double = x_int;")
    for n in range(count):
        whole, real, type = (
            integer_expression(rng, 3),
            real_expression(rng, 3),
            rng.choice(INTEGERS),
        )
        update = rng.choice(("+=", "-=", "*=", "<<=", ">>=", "^="))
        lines.append(f"""
            out[{8 * n}] = {whole}; out[{8 * n + 1}] = sizeof {whole} + 16 * sizeof {real};
            {{ {type} t = x_{type}; out[{8 * n + 2}] = t {update} {whole};
               out[{8 * n + 3}] = t--; }}
            vstore4(convert_long4({vector_expression(rng, type, 2)}), 1, out + {8 * n});
            reals[{n}] = {real};""")
    source = f"""kernel void k(global long *in, global long *out, global double *reals) {{
        int i = get_global_id(0); in += 12 * i; out += {8 * count} * i; reals += {count} * i;
        {"".join(lines)} }}"""
    numbers = np.random.default_rng(seed)
    inputs = numbers.integers(-(2**63), 2**63, (64, 12)) >> numbers.integers(0, 64, (64, 12))
    outputs = np.zeros((64, count, 8), np.int64), np.zeros((64, count))
    assert_same_as_pocl(source, inputs, *outputs, size=(64,))


def test_random_expressions():
    check_random_expressions(0, 60)


@pytest.mark.conformance
@pytest.mark.parametrize("seed", range(1, 11))
def test_many_random_expressions(seed):
    check_random_expressions(seed, 100)


@pytest.mark.parametrize(
    ("literal", "bits"),
    [
        ("1.0f", 0x3F800000),
        ("1e-45f", 1),
        ("0x1p-150f", 0),
        ("0x1.fffffep127f", 0x7F7FFFFF),
        ("1e999999999999f", 0x7F800000),
        # Just above a tie between two floats, and exactly that tie once it is a double.
        ("1.00000005960464477539062500000000001f", 0x3F800001),
        ("1.000000059604644775390625f", 0x3F800000),
        ("(float)0.1h", 0x3DCCC000),
    ],
)
def test_float_literals_are_rounded_once(literal, bits):
    source = f"kernel void k(global float *a) {{ *a = {literal}; }}"
    assert run(source, np.zeros(1, np.uint32))[0][0] == bits


def test_single_precision_constants():
    source = "kernel void k(global double *a) { a[0] = 0.1; a[1] = degrees(a[1]); }"
    (found,) = run(source, np.ones(2), options="-cl-single-precision-constant")
    assert found.tolist() == [float(np.float32(0.1)), np.degrees(1.0)]


def test_half_arithmetic_rounds_to_half():
    x = np.random.default_rng(0).normal(size=64).astype(np.float16)
    source = """#pragma OPENCL EXTENSION cl_khr_fp16 : enable
    kernel void k(global half *a, half scale) {
        half x = a[get_global_id(0)]; a[get_global_id(0)] = (x * scale + 1) / 3.0h; }"""
    (found,) = run(source, x, np.float16(1.7), size=(64,))
    np.testing.assert_array_equal(found, (x * np.float16(1.7) + np.float16(1)) / np.float16(3))
