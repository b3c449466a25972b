"""Which accesses are left, and which units they get."""

import numpy as np
import pytest

from tests.launching import check_each_pass, compile_kernel, ndrange


def plan(body, options="", group=4):
    """The memory units as 'kind size...', and the names of the RAMs."""
    kernel = compile_kernel(f"""
        kernel void k(global int *a, global int *b, int n) {{
            int i = get_global_id(0);
            {body}
        }}""")
    a, b = np.random.default_rng(0).integers(0, 64, (2, 4096), np.int32)
    network = check_each_pass(kernel, ndrange(8, group), a, b, np.int32(5), options=options)
    memory = network.design.memory
    units = (" ".join([u.kind, *(str(port.size) for port in u.ports)]) for u in memory.units)
    return sorted(units) + [f"ram {buffer.name}" for buffer in memory.rams]


CACHED, ROWS = ["cache 4", "coalescer 4"], ["cache 4", "combiner 4"]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("a[i] += 1; a[i] *= a[i];", ["coalescer 4", "stream 4"]),
        ("if (b[i] & 1) a[i] = 1; else a[i] = 2;", ["coalescer 4", "stream 4"]),
        ("if (n) a[i] = 1; b[i] = a[i];", ["coalescer 4", "coalescer 4", "stream 4"]),
        ("a[i] = 0; for (int k = 0; k < n; k++) a[i] += b[k];", ["cache 4", "coalescer 4"]),
        (
            "for (int j = 0; j < n; j++) for (int k = 0; k < n; k++) a[i] += j * k;",
            ["coalescer 4", "stream 4"],
        ),
        ("a[2 * i] = b[4 * i]; a[2 * i + 1] = b[4 * i + 3];", ["coalescer 8", "stream 16"]),
        ("a[i] = b[i] + b[i + 1];", ["coalescer 4", "stream 8"]),
        ("a[i] = b[b[i]];", ["cache 4", "coalescer 4", "stream 4"]),
        ("for (int k = 0; k < n; k++) a[i * n + k] += 1;", ["cache 4", "combiner 4"]),
        ("for (int k = i; k < 99; k += get_global_size(0)) a[k]++;", ["cache 4", "coalescer 4"]),
        ("if (i < n) for (int k = 0; k < b[0]; k++) a[k * n + i]++;", [*CACHED, "stream 4"]),
        ("if (!i) for (int r = 0; r < n; r++) for (int c = 0; c < n; c++) a[r * n + c]++;", ROWS),
        (
            "for (int k = 0; k < n; k++) a[i * 8 + k] = a[i * 8 + k + 1];",
            ["cache 4", "coalescer 4"],
        ),
    ],
)
def test_accesses_that_need_not_see_each_other(body, expected):
    assert plan(body) == expected


@pytest.mark.parametrize(
    "body",
    [
        "for (int k = 0; k < n; k++) if (b[k] & 1) a[i] += k;",
        "for (int k = 1; k < n; k++) a[64 * i + k] += a[64 * i + k - 1];",
        "for (int k = n; k >= 0; k--) a[64 * i + k] = a[64 * i + k + 1] - a[64 * i + k + 2];",
        "for (int k = 0; k < n; k++) a[64 * i + k] = k ? a[64 * i + k - 1] * 3 : 1;",
        "if (!i) for (uint r = 0; r < n; r++) for (uint c = 0; c < n; c++) a[r * n + c]++;",
        "if (!i) for (int r = 0; r < n; r++) for (int c = 1; c <= n; c++) a[r * n + c]++;",
        "if (!i) for (int c = 0; c < n; c++) a[(b[0] + 1) * n + c] = a[b[0] * n + c];",
    ],
)
def test_loops_that_need_not_wait_for_their_stores(body):
    assert not any(unit.startswith("coherent") for unit in plan(body))


@pytest.mark.parametrize(
    "body",
    [
        "if (at & 3) vstore4((int4)1, 0, a + at); else *(global int4 *)(a + at) = 2;",
        "for (int k = 0; k < n; k++)"
        " if (at & 3) vstore4((int4)k, 0, a + at); else *(global int4 *)(a + at) = 2;",
        "b[i] = at & 3 ? vload4(0, a + at).x : ((global int4 *)(a + at))->x + 1;",
        "b[i] = !(at & 3) ? ((global int4 *)(a + at))->x + 1 : vload4(0, a + at).x;",
    ],
)
def test_alignment_holds_only_in_the_branch_that_claims_it(body):
    assert len(plan(f"int at = 5 * i; {body}")) <= 2


@pytest.mark.parametrize(
    "body",
    [
        "((global char *)a)[256 * i + b[i]] = 1; b[i] = a[64 * i];",
        "((global char *)a)[256 * i + b[i]] = 1; a[64 * i] = 2;",
        "for (int k = 0; k < n; k++) a[64 * i + k + 2] = a[64 * i + k];",
        "for (int k = 1; k < n; k++) if (b[k] & 1) a[64 * i + k] += a[64 * i + k - 1];",
        "for (int k = 1; k < n; k++) { a[64 * i + k] += a[64 * i + k - 1]; a[64 * i + n - 3]++; }",
        "if (!i && (uint)n > 0) for (int k = 1; k < 40; k++) a[k * n] = a[(k - 1) * n + 1];",
        "if (!i) for (int k = 0; k < b[0]; k++) a[k * n]++;",
        "if (!i) for (int r = 0; r < n; r++) for (int c = 0; c <= n; c++) a[r * n + c]++;",
        "if (!i) for (int r = 0; r < n; r++) for (int c = 0; c < b[0]; c++) a[r * n + c]++;",
        "if (!i) for (int r = 0; r < n; r++) for (int c = 0; c < n; c++)"
        " a[r * n + c + 1] = a[r * n + c];",
        "a[i] = i; barrier(CLK_GLOBAL_MEM_FENCE); b[i] = a[i ^ 1];",
        "a[i + 1] = i; barrier(CLK_GLOBAL_MEM_FENCE); if (i & 3) b[i] = a[i];",
        "b[i] = ((volatile global int *)a)[i];",
    ],
)
def test_accesses_that_must_see_a_write_share_a_coherent_unit(body):
    assert sum(unit.startswith("coherent") for unit in plan(body)) == 1


def test_may_alias_orders_accesses_to_different_buffers():
    body = "a[i] = 1; a[i + 8] = ((global char *)b)[i];"
    assert plan(body) == ["coalescer 4", "coalescer 4", "stream 1"]
    assert "coherent 4 1" in plan(body, "--may-alias")


@pytest.mark.parametrize(
    ("body", "rams"),
    [
        ("int t[4]; for (int k = 0; k < 4; k++) t[k] = b[i] << k; a[i] = t[1] - t[3];", []),
        (
            "int t[2] = {0}; for (int k = 0; k < n; k++) { t[1] += t[0]; t[0] = k; } a[i] = t[1];",
            [],
        ),
        ("int x = i, *p = &x, **q = &p; **q += 2; ((char *)p)[1] = 1; a[i] = x;", []),
        ("int t[4] = {3, 1, 4, 1}; a[i] = t[b[i] & 3];", []),
        ("int t[4] = {3, 1, 4, i}; a[i] = t[b[i] & 3];", ["ram t"]),
        ("int x = 1, y = 2; *(b[i] & 1 ? &x : &y) = 7; a[i] = x - y;", ["ram x", "ram y"]),
    ],
)
def test_private_arrays_are_registers_tables_or_ram(body, rams):
    assert sorted(unit for unit in plan(body) if unit.startswith("ram")) == rams


def test_an_integer_that_may_hold_any_address_may_reach_any_buffer():
    body = """
        global ulong *slot = (global ulong *)a + 64 + i;
        *slot = (ulong)(b + i);
        b[i + 8 * a[i]] = 1;
        a[i] = *(global int *)(n > 9 ? (ulong)(a + i) : *slot);"""
    assert any(unit.startswith("coherent") for unit in plan(body))
