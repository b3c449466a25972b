"""What the built-ins outside the math table compute, against Python's integers, NumPy and PoCL."""

import itertools

import numpy as np
import pytest

from tests.hls.frontend.running import assert_same_as_pocl, run

INTEGERS = {
    "char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2",
    "int": "i4", "uint": "u4", "long": "i8", "ulong": "u8",
}  # fmt: skip
FLOATS = {"half": "f2", "float": "f4", "double": "f8"}


def apply(type, expressions, *columns, result=None, options=""):
    """Each expression of x, y and z for each row of the columns. One row of results for each."""
    result_type, dtype = result or (type, columns[0].dtype)
    loads = "".join(f"{type} {name} = {name}s[i];" for name in "xyz"[: len(columns)])
    parameters = "".join(f"global {type} *{name}s, " for name in "xyz"[: len(columns)])
    stores = "".join(f"out[{n} * get_global_size(0) + i] = {e};" for n, e in enumerate(expressions))
    source = f"""kernel void k({parameters} global {result_type} *out) {{
        int i = get_global_id(0); {loads} {stores} }}"""
    shape = columns[0].shape if result is None else columns[0].shape[:1]
    out = np.zeros((len(expressions), *shape), dtype)
    return run(source, *columns, out, size=shape[:1], options=options)[-1]


def special_floats(dtype):
    info = np.finfo(dtype)
    sizes = [0, info.smallest_subnormal, info.tiny, 0.25, 1, 2.5, info.max, np.inf, np.nan]
    return np.array([sign * size for size in sizes for sign in (1.0, -1.0)], dtype)


@pytest.mark.parametrize("type", INTEGERS)
def test_integer_functions(type):
    info = np.iinfo(INTEGERS[type])
    bits, ones = info.bits, 2**info.bits - 1
    edges = [0, 1, 2, 3, -1, -2, ones // 2, ones // 2 + 1, 1 << bits // 2, 0x5A5A5A5A5A5A5A5B]
    rows = list(itertools.product([(e - info.min & ones) + info.min for e in edges], repeat=3))

    def saturated(value):
        return min(max(value, info.min), info.max)

    references = {
        "abs(x)": lambda x, y, z: abs(x),
        "abs_diff(x, y)": lambda x, y, z: abs(x - y),
        "add_sat(x, y)": lambda x, y, z: saturated(x + y),
        "sub_sat(x, y)": lambda x, y, z: saturated(x - y),
        "mad_sat(x, y, z)": lambda x, y, z: saturated(x * y + z),
        "hadd(x, y)": lambda x, y, z: x + y >> 1,
        "rhadd(x, y)": lambda x, y, z: x + y + 1 >> 1,
        "clamp(x, y, z)": lambda x, y, z: min(max(x, y), z),
        "clz(x)": lambda x, y, z: bits - (x & ones).bit_length(),
        "ctz(x)": lambda x, y, z: (x & -x).bit_length() - 1 if x else bits,
        "popcount(x)": lambda x, y, z: (x & ones).bit_count(),
        "mul_hi(x, y)": lambda x, y, z: x * y >> bits,
        "mad_hi(x, y, z)": lambda x, y, z: (x * y >> bits) + z,
        "rotate(x, y)": lambda x, y, z: (x & ones) * (ones + 2) << y % bits >> bits,
        "bitselect(x, y, z)": lambda x, y, z: x & ~z | y & z,
        "select(x, y, z)": lambda x, y, z: y if z else x,
        f"select(({type}2)x, ({type}2)y, ({type}2)z).y": lambda x, y, z: (x, y)[z >> bits - 1 & 1],
    }
    if bits < 64:
        call = f"upsample(x, (u{type.lstrip('u')})y)"
        references[f"{call} >> {bits // 2}"] = lambda x, y, z: (x << bits | y & ones) >> bits // 2
    columns = np.array(rows, INTEGERS[type]).T
    found = apply(type, references, *columns, options="-cl-std=CL2.0")
    for values, (name, reference) in zip(found, references.items(), strict=True):
        assert [v & ones for v in values.tolist()] == [reference(*r) & ones for r in rows], name


@pytest.mark.parametrize("type", FLOATS)
def test_relational_functions(type):
    x, y = (each.ravel() for each in np.meshgrid(*[special_floats(FLOATS[type])] * 2))
    unordered = np.isnan(x) | np.isnan(y)
    references = {
        "isequal(x, y)": x == y, "isnotequal(x, y)": x != y, "isgreater(x, y)": x > y,
        "isgreaterequal(x, y)": x >= y, "isless(x, y)": x < y, "islessequal(x, y)": x <= y,
        "islessgreater(x, y)": (x < y) | (x > y), "isordered(x, y)": ~unordered,
        "isunordered(x, y)": unordered, "isfinite(x)": np.isfinite(x), "isinf(x)": np.isinf(x),
        "isnan(x)": np.isnan(x), "signbit(x)": np.signbit(x),
        "isnormal(x)": np.isfinite(x) & (abs(x) >= np.finfo(x.dtype).tiny),
    }  # fmt: skip
    lifted = [name.replace("(x", f"(({type}3)x") + ".z" for name in references]
    found = apply(type, [*references, *lifted], x, y, result=("long", "i8"))
    expected = np.array(list(references.values()), int)
    np.testing.assert_array_equal(found, np.concatenate([expected, -expected]))


@pytest.mark.parametrize("type", FLOATS)
def test_common_functions(type):
    x, y, z = np.random.default_rng(1).normal(size=(3, 200)).astype(FLOATS[type])
    with np.errstate(all="ignore"):
        t = np.clip((z - x) / (y - x), 0, 1)
    references = {
        "min(x, y)": np.minimum(x, y), "max(x, y)": np.maximum(x, y), "step(x, y)": y >= x,
        "mix(x, y, z)": x + (y - x) * z, "smoothstep(x, y, z)": t * t * (3 - 2 * t),
        "degrees(x)": np.degrees(x), "radians(x)": np.radians(x), "sign(x)": np.sign(x),
        "bitselect(x, y, -x * 0)": np.where(x > 0, np.copysign(x, y), x),
    }  # fmt: skip
    found = apply(type, references, x, y, z)
    np.testing.assert_allclose(found, list(references.values()), rtol=2 * np.finfo(x.dtype).eps)
    x, y, z = (each.ravel() for each in np.meshgrid(*[special_floats(x.dtype)] * 3))
    clamped, signs = apply(type, ["clamp(x, y, z)", "sign(x)"], x, y, z)
    np.testing.assert_array_equal(clamped, np.fmin(np.fmax(x, y), z))
    assert signs.tobytes() == np.where(x == 0, x, np.nan_to_num(np.sign(x))).tobytes()


@pytest.mark.parametrize("type", FLOATS)
@pytest.mark.parametrize("length", [2, 3, 4])
def test_geometric_functions_over_the_whole_range(type, length):
    info, rng = np.finfo(FLOATS[type]), np.random.default_rng(length)
    exponents = np.linspace(info.minexp - info.nmant + 2, info.maxexp - 3, 150).astype(int)
    x = np.ldexp(rng.uniform(-1, 1, (150, 2 if length == 2 else 4)), exponents[:, None])
    x = x.astype(info.dtype)
    x[:, length:] = 0
    wide = x.astype(np.longdouble)
    size = np.sqrt((wide * wide).sum(axis=1))
    lengths = apply(
        f"{type}{length}", ["length(x)", "distance(x, 2 * x)"], x, result=(type, x.dtype)
    )
    np.testing.assert_allclose(lengths, [size, size], 3 * info.eps, info.smallest_subnormal)
    (unit,) = apply(f"{type}{length}", ["normalize(x)"], x)
    expected = wide / np.where(size, size, 1)[:, None]
    np.testing.assert_allclose(unit, expected, 4 * info.eps, info.smallest_subnormal)


def test_geometric_special_cases():
    x = np.array([[0, -0.0, 0, 0], [np.inf, 1, -np.inf, 0], [np.nan, 1, 0, 0], [3, 0, 4, 0]], "f4")
    y = np.array([[1, 2, 3, 4]] * 4, "f4")
    unit, fast, crossed = apply(
        "float4", ["normalize(x)", "fast_normalize(x)", "cross(x, y)"], x, y
    )
    root = np.sqrt(0.5)
    expected = [[0] * 4, [root, 0, -root, 0], [np.nan] * 4, [0.6, 0, 0.8, 0]]
    np.testing.assert_allclose(unit, expected, 1e-6)
    np.testing.assert_allclose(fast[::3], expected[::3], 1e-3)
    assert crossed[3].tolist() == [-8, -5, 6, 0]
    calls = ["dot(x, y)", "fast_length(x)", "fast_distance(x, -x)", "length(x)"]
    relaxed = apply("float4", calls, x, y, result=("float", "f4"), options="-cl-fast-relaxed-math")
    np.testing.assert_allclose(relaxed[:, 3], [15, 5, 10, 5], 1e-3)


def test_math_on_half_and_with_vector_outputs():
    x = np.append(special_floats("f2"), np.float16([-1e-7, 3.75]))
    calls = ["floor(x)", "nextafter(x, 1.0h)", "(modf(x, &y), y)", "fract(x, &y)"]
    found = apply("half", calls, x, x)
    with np.errstate(all="ignore"):
        fraction = np.where(np.isinf(x), 0, np.minimum(x - np.floor(x), np.float16(0.9995)))
        expected = [np.floor(x), np.nextafter(x, np.float16(1)), np.trunc(x), fraction]
    np.testing.assert_array_equal(found, expected)
    source = """kernel void k(global float4 *a, global int4 *exponents) {
        float4 whole; a[1] = modf(a[0], &whole) + 100 * whole; a[0] = frexp(a[0], exponents); }"""
    values, exponents = run(source, np.float32([1.5, -2.25, 8, 0] * 2), np.zeros(4, "i4"))
    assert values.tolist() == [0.75, -0.5625, 0.5, 0, 100.5, -200.25, 800, 0]
    assert exponents.tolist() == [1, 2, 4, 0]


def test_mixed_arguments_take_the_type_that_arithmetic_would():
    calls = ["max(-1, 1u)", "min(get_global_id(0), -1)", "fmax(1.0f, 0.0)", "pow(2.0f, 2)"]
    calls += ["sqrt(4)", "max((uchar)1, (char)1)", "clamp(1.0f, 0, 1)", "mad24(1u, 2, 3)"]
    found = apply("long", [f"sizeof({call})" for call in calls] + calls[:1], np.zeros(1, "i8"))
    assert found.ravel().tolist() == [4, 8, 8, 4, 4, 4, 4, 4, 2**32 - 1]


def test_conversions_between_integers_saturate():
    for source, dtype in INTEGERS.items():
        edges = [sign * (1 << bit) + step for bit in (0, 7, 8, 15, 16, 31, 32, 63)
                 for sign in (1, -1) for step in (-1, 0)]  # fmt: skip
        x = [e for e in edges if np.iinfo(dtype).min <= e <= np.iinfo(dtype).max]
        calls = [f"convert_{target}_sat(x)" for target in INTEGERS]
        found = apply(source, calls, np.array(x, dtype), result=("ulong", "u8"))
        ranges = [np.iinfo(target) for target in INTEGERS.values()]
        assert found.tolist() == [[min(max(v, r.min), r.max) % 2**64 for v in x] for r in ranges]


def test_roundings_halves_and_shuffles():
    lines = [
        f"""*o++ = convert_int4_sat{r}(v); *o++ = convert_int4(convert_uchar4_sat{r}(v));
        *o++ = as_int4(convert_float4{r}(n));
        vstore_half4{r}(v, 0, (global half *)o); vstorea_half3{r}(v.xyz, 1, (global half *)o++);"""
        for r in ("", "_rte", "_rtz", "_rtp", "_rtn")
    ]
    source = f"""kernel void k(global float4 *reals, global int4 *ints, global int4 *out) {{
        int i = get_global_id(0);
        float4 v = reals[i]; int4 n = ints[i]; global int4 *o = out + 26 * i;
        {"".join(lines)}
        global half *halves = (global half *)(o - 1);
        *o = as_int4((float4)(vloada_half3(1, halves), vload_half(2, halves)));
        o[1] = shuffle(n, as_uint4(n)); o[2] = shuffle2(n.xy, n.zw, as_uint4(n) >> 2);
        o[3] = as_int4(shuffle(as_uchar4(n.x), as_uchar16(n)));
        o[4] = (int4)(any(n), all(n), any(n.x), all(as_char4(n.y)));
        o[5] = mad24(n >> 20, n.yzwx >> 20, n) + (i && n & 1) + (n.x || n & 2);
    }}"""
    rng = np.random.default_rng(2)
    reals = np.concatenate(
        [rng.integers(-999, 999, 64) / 2, rng.normal(size=64) * 7.0 ** (np.arange(64) % 24 - 11)]
    )
    ints = rng.integers(-(2**31), 2**31, 128, np.int32)
    assert_same_as_pocl(source, reals.astype("f4"), ints, np.zeros((32, 26, 4), "i4"), size=(32,))


@pytest.mark.parametrize("type", ["int", "uint", "long", "ulong"])
def test_atomics(type):
    calls = [f"atom_{name}(p++, 6)" for name in ("add", "sub", "xchg", "min", "max", "and", "or")]
    calls += ["atomic_xor(p++, 6)", "atom_inc(p++)", "atom_dec(p++)"]
    calls += ["atom_cmpxchg(p++, -3, 6)", "atom_cmpxchg(p++, 6, 7)"]
    body = "".join(f"*old++ = {call};" for call in calls)
    cells = np.full(len(calls), -3).astype(INTEGERS[type])
    found, old = run(
        f"kernel void k(global {type} *p, global {type} *old) {{ {body} }}", cells, cells * 0
    )
    least, greatest = (6, -3) if type[0] == "u" else (-3, 6)
    expected = np.array([3, -9, 6, least, greatest, 4, -1, -5, -2, -4, 6, -3]).astype(cells.dtype)
    assert (found.tolist(), old.tolist()) == (expected.tolist(), cells.tolist())


def test_c11_atomics():
    source = """kernel void k(global atomic_float *sum, global atomic_int *cells) {
        float seen = atomic_load_explicit(sum, memory_order_relaxed);
        while (!atomic_compare_exchange_weak(sum, &seen, seen + 0.5f)) {}
        atomic_fetch_max_explicit(cells, get_global_id(0), memory_order_acq_rel,
                                  memory_scope_device);
        if (!atomic_flag_test_and_set(cells + 1)) {
            atomic_init(cells + 2, 4);
            atomic_store(cells + 3, atomic_exchange(cells + 2, 5) + atomic_fetch_sub(cells + 4, 1));
            atomic_flag_clear(cells + 5);
        }
    }"""
    cells = np.int32([0, 0, 0, 0, 10, 1])
    total, cells = run(source, np.zeros(1, "f4"), cells, size=(20,), options="-cl-std=CL3.0")
    assert (total[0], cells.tolist()) == (10, [19, 1, 5, 14, 9, 0])


@pytest.mark.parametrize(("type", "dtype"), [("int", "i4"), ("ulong", "u8"), ("float", "f4")])
def test_work_group_functions(type, dtype):
    calls = [f"work_group_{way}_{how}(x)" for how in ("add", "min", "max")
             for way in ("reduce", "scan_inclusive", "scan_exclusive")]  # fmt: skip
    calls += ["work_group_broadcast(x, 4)", "work_group_broadcast(x, 2, 1)"]
    calls += ["work_group_any(x > 95)", "work_group_all(x > 9)"]
    body = "".join(f"*out++ = {call};" for call in calls)
    source = f"""kernel void k(global {type} *in, global {type} *out) {{
        size_t i = get_global_linear_id(); {type} x = in[i]; out += {len(calls)} * i; {body} }}"""
    x = np.random.default_rng(3).integers(0, 100, (5, 6)).astype(dtype)
    out = np.zeros((5, 6, len(calls)), dtype)
    _, found = run(source, x, out, size=(3, 10), local=(3, 2), options="-cl-std=CL2.0")
    low, high = (-np.inf, np.inf) if type == "float" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    expected = []
    for function, neutral in ((np.add, 0), (np.minimum, high), (np.maximum, low)):
        scan = function.accumulate(x, axis=1, dtype=dtype)
        expected += [scan[:, -1:], scan, np.hstack([np.full((5, 1), neutral, dtype), scan[:, :-1]])]
    expected += [x[:, 4:5], x[:, 5:], (x > 95).any(1)[:, None], (x > 9).all(1)[:, None]]
    np.testing.assert_array_equal(found, np.stack(np.broadcast_arrays(*expected), -1))
