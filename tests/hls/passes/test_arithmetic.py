"""Narrowing and strength reduction: the same results from less hardware."""

import numpy as np
import pytest

from clweave.hls.ir.nodes import Loop, walk
from clweave.hls.ir.types import F64
from tests.launching import check_each_pass, compile_kernel, ndrange, network_of

DTYPES = {"uchar": "u1", "short": "i2", "int": "i4", "uint": "u4", "long": "i8", "ulong": "u8"}
FLOATS = np.float32([0, -0.0, 0.1, -0.1, 1e-45, 1e-39, 3e38, np.inf, np.nan, 0.5, 16777217])


def final_ops(network, *opcodes):
    return [op for op in walk(network.design.kernel.body) if op.opcode in opcodes]


def elementwise(type, expressions, x):
    stores = "".join(f"out[{len(expressions)} * i + {k}] = {e};" for k, e in enumerate(expressions))
    kernel = compile_kernel(f"""
        kernel void k(global const {type} *in, global {type} *out) {{
            int i = get_global_id(0);
            {type} x = in[i], y = in[i / 7];
            {stores}
        }}""")
    return check_each_pass(
        kernel, ndrange(x.size), x, np.zeros((x.size, len(expressions)), x.dtype)
    )


def integers(type):
    rng, info = np.random.default_rng(1), np.iinfo(DTYPES[type])
    spread = rng.integers(info.min, info.max, 500, DTYPES[type], endpoint=True)
    spread[250:] >>= rng.integers(0, info.bits, 250).astype(spread.dtype)
    edges = [info.min, info.min + 1, info.max, info.max - 1, 0, 1]
    return np.concatenate([np.array(edges, spread.dtype), spread])


@pytest.mark.parametrize("type", DTYPES)
@pytest.mark.sampled
def test_constant_divisors_need_no_divider(type):
    divisors = [1, 2, 3, 7, 10, 64, 641, 1000003, 0x7FFFFFFF, -1, -3, -8, 2**40 + 1]
    expressions = [f"x {operator} {d}" for d in divisors for operator in "/%"]
    assert not final_ops(elementwise(type, expressions, integers(type)), "udiv", "urem")


@pytest.mark.parametrize("type", DTYPES)
def test_quotient_and_remainder_share_a_divider(type):
    network = elementwise(type, ["x / y", "x % y"], integers(type))
    assert len(final_ops(network, "udiv", "urem")) == 1


@pytest.mark.parametrize("type", DTYPES)
def test_products(type):
    expressions = [f"x * {c}" for c in (-1, 3, 255, 0x8001, 12345, -12345, 0x55550000)]
    expressions += ["(char)x * (uchar)y", "(short)x * (char)y << 3", "(x < y) * y", "(x << 3) * y"]
    elementwise(type, expressions, integers(type))


def test_a_product_of_bytes_is_that_narrow():
    network = elementwise("long", ["(x & 255) * (x >> 8 & 15)"], integers("long"))
    (product,) = final_ops(network, "umul")
    assert sorted(arg.type.width for arg in (*product.args, product.result)) == [4, 8, 12]


def test_size_t_counters_and_addresses_have_at_most_33_bits():
    network = network_of("""
        kernel void k(global const float *m, uint n, global float *out) {
            float total = 0;
            for (size_t c = 0; c < n; c++) total += m[get_global_id(0) * n + c];
            out[get_global_id(0)] = total;
        }""")
    assert max(op.result.type.width for op in final_ops(network, "add", "umul", "select")) <= 33
    (loop,) = (op for op in network.design.kernel.body if isinstance(op, Loop))
    assert not any(op.opcode == "umul" for op in loop.body)


@pytest.mark.parametrize(
    ("expression", "needs_double"),
    [
        ("x * 0.5", False),
        ("1.0 / x", False),
        ("sqrt((double)x)", False),
        ("-(double)x + y", False),
        ("x > 0.1", False),
        ("x <= 0.1", False),
        ("-0.1 <= x", False),
        ("x == 0.1", False),
        ("x < 1e300", False),
        ("x > 0 ? x * 2.0 : 0.1", False),
        ("x * 0.1", True),
        ("x * 0.5 + y", True),
        ("x + 16777217.0", True),
    ],
)
def test_doubles_are_narrowed_only_where_that_is_exact(expression, needs_double):
    near = [np.nextafter(FLOATS, np.float32(to)) for to in (-np.inf, np.inf)]
    network = elementwise("float", [expression], np.tile(np.concatenate([FLOATS, *near]), 7))
    types = {result.type for op in walk(network.design.kernel.body) for result in op.results}
    assert (F64 in types) == needs_double


def test_division_by_a_power_of_two_is_a_product():
    network = elementwise("float", ["x / 4.0f", "x / -0.125f", "x / 0x1p127f"], FLOATS)
    assert len(final_ops(network, "fdiv")) == 1
