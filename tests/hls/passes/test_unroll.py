import numpy as np
import pytest

from clweave.hls.diagnostics import CompileError
from clweave.hls.passes import unroll
from tests.launching import check_each_pass, compile_kernel, ndrange, network_of


def source(pragma, head, body="total = total * 3 + k;"):
    return f"""kernel void k(global int *a, int n) {{
        int i = get_global_id(0), total = a[i];
        {pragma}
        for ({head}) {{ {body} }}
        a[i] = total;
    }}"""


def loops_left(*parts):
    kernel = compile_kernel(source(*parts))
    network = check_each_pass(kernel, ndrange(16), np.arange(16, dtype=np.int32), np.int32(7))
    return len(network.manifest.loops)


@pytest.mark.parametrize(
    ("pragma", "head", "loops"),
    [
        ("", "int k = 0; k < 5; k++", 0),
        ("", "int k = 64; k; k >>= 1", 0),
        ("", "int k = i; k < i + 3; k++", 0),
        ("", "int k = 0; k < 5 && total % 4 != 1; k++", 0),
        ("", "int k = 0; k < 100; k++", 1),
        ("", "int k = 0; k < n; k++", 1),
        ("#pragma unroll", "int k = 0; k < 100; k++", 0),
        ("#pragma unroll 1", "int k = 0; k < 5; k++", 1),
        ("#pragma unroll 8", "int k = 0; k < 5; k++", 0),
        ("#pragma unroll 4", "int k = 0; k < 100; k++", 1),
        ("#pragma unroll 3", "int k = 0; k < 100; k++", 1),
        ("#pragma unroll 4", "int k = i; k < n; k++", 1),
    ],
)
def test_what_is_unrolled(pragma, head, loops):
    assert loops_left(pragma, head) == loops


def test_a_run_time_bound_is_not_counted_beyond_the_factor(monkeypatch):
    copied, copy = [], unroll._Unroller.copy
    monkeypatch.setattr(unroll._Unroller, "copy", lambda *a: copied.append(a) or copy(*a))
    unroll.unroll_loops(compile_kernel(source("#pragma unroll 4", "int k = 0; k < n; k++")))
    assert 0 < len(copied) < 200


def test_a_costly_body_is_not_copied_unasked():
    assert loops_left("", "int k = 0; k < 16; k++", "total += 1000.0f / (total + k + 1);") == 1


def test_a_request_that_cannot_be_met_gets_a_warning():
    (warning,) = network_of(source("#pragma unroll", "int k = 0; k < n; k++")).warnings
    assert warning.location.line == 4
    assert "not a constant" in warning.message


def test_too_much_unrolling_is_refused_with_its_line():
    with pytest.raises(CompileError, match=r"test.cl:4:\d+: error: unrolling this loop 100000"):
        network_of(source("#pragma unroll 100000", "int k = 0; k < n; k++"))


@pytest.mark.parametrize(
    ("body", "what"),
    [
        ('_Pragma("unroll") for (int j = 0; j < 300; j++) total = total * k + j;', "operations"),
        ("total += a[k * n];", "memory accesses"),
    ],
)
def test_the_limits_count_inner_loops_and_accesses(body, what):
    with pytest.raises(CompileError, match=rf"test.cl:4:\d+: error: .* 2000 times .* {what}"):
        network_of(source("#pragma unroll", "int k = 0; k < 2000; k++", body))


SWAP = "{ int t = v[j]; v[j] = v[j - 1]; v[j - 1] = t; }"


@pytest.mark.parametrize(
    ("inner", "flat"),
    [
        (f"for (int j = 1; j <= 9 - k; j++) if (v[j] < v[j - 1]) {SWAP}", True),
        (f"for (int j = k; j > 0 && v[j] < v[j - 1]; j--) {SWAP}", True),
        (f"for (int j = k; j < (n & 7); j++) {SWAP}", False),
        (f"\n#pragma unroll 1\nfor (int j = k; j > 0; j--) {SWAP}", False),
    ],
)
def test_a_triangular_nest_is_flattened_if_that_frees_an_array(inner, flat):
    before = "int v[9]; for (int k = 0; k < 9; k++) v[k] = (total + 7 * k * k) % 11;"
    body = f"{inner} total += v[4];"
    assert loops_left(before, "int k = 1; k < 9; k++", body) == (0 if flat else 2)
