"""Which loads share a memory unit, and which units get long lines."""

import pytest

from tests.fuzz.generator.repetitive import RepetitiveKernel
from tests.launching import network_of


def units(body, options=""):
    source = f"""kernel void k(global const int *a, global const int *w, global int *b, int n) {{
        int i = get_global_id(0), j = get_global_id(1), sum = 0;
        {body}
        b[j * n + i] = sum;
    }}"""
    found = network_of(source, options).design.memory.units
    return [unit for unit in found if unit.ports[0].kind == "load"]


def shapes(body, options=""):
    return sorted((u.kind, len(u.ports), u.word) for u in units(body, options))


def stencil(tap, reach=1):
    rows, columns = (f"for (int {v} = -{reach}; {v} <= {reach}; {v}++)" for v in "yx")
    return f"{rows} {columns} {{ int u = i + x, v = j + y; {tap} }}"


@pytest.mark.parametrize(
    "tap",
    [
        "sum += a[clamp(v, 0, n - 1) * n + clamp(u, 0, n - 1)];",
        "sum += a[min(max(v, 0), 99) * 640 + min(max(u, 0), 639)];",
        "if (u >= 0 && u < n && v >= 0 && v < n) sum += a[v * n + u];",
        "sum += a[v * n + (u < 0 ? 0 : u >= n ? n - 1 : u)];",
        "sum += a[v * n + (u < 0 ? -u : u >= n ? 2 * n - 2 - u : u)];",
        "sum += a[v * n + (u < 0 ? u + n : u >= n ? u - n : u)];",
        "sum += a[(v + n) % n * n + (u + n) % n];",
        "sum += a[(v & 63) * 64 + (u & 63)];",
        "sum += a[v * n + (u + 100) % 100];",
        "sum += a[clamp(i / 250 + y, 0, 99) * 250 + clamp(i % 250 + x, 0, 249)];",
        "sum += a[v * n + n - 1 - clamp(u, 0, n - 1)];",
        "sum += a[clamp(i / n + y, 0, n - 1) * n + clamp(i % n + x, 0, n - 1)];",
    ],
)
def test_each_row_of_a_stencil_has_one_unit_whatever_happens_at_its_edges(tap):
    assert shapes(stencil(tap)) == [("stream", 3, 8)] * 3


def test_five_rows_of_five():
    assert shapes(stencil("sum += a[v * n + clamp(u, 0, n)];", 2)) == [("stream", 5, 16)] * 5


def test_a_row_without_edges_is_one_sliding_load():
    ports = [port for unit in units(stencil("sum += a[v * n + u];")) for port in unit.ports]
    assert [(port.size, port.step) for port in ports] == [(12, 4)] * 3


def test_guarded_weights_share_units():
    found = shapes(stencil("if (u < n && v < n) sum += w[3 * y + x + 4];"))
    assert [count for _, count, _ in found] == [4, 5]


def test_a_row_in_a_loop_shares_a_cache():
    body = "for (int k = 0; k < n; k++) sum += a[k * n + max(i - 1, 0)] * a[k * n + i];"
    assert shapes(body) == [("cache", 2, 8)]


@pytest.mark.parametrize(
    "body",
    [
        "sum = a[max(i - 1, 0)] + w[i];",
        "sum = a[i] + a[i + n];",
        "sum = a[i] + a[i + 99];",
        "sum = a[i]; if (sum) sum = a[max(i - 1, 0)];",
        "sum = a[i * n] + a[max(i * n - 1, 0)];",
    ],
    ids=["two buffers", "unknown distance", "far apart", "in different steps", "scattered"],
)
def test_other_loads_keep_their_own_units(body):
    assert [len(unit.ports) for unit in units(body)] == [1, 1]


def test_the_two_ends_of_a_gathered_range_share_a_cache():
    body = "for (int k = a[w[i]]; k < a[w[i] + 1]; k++) sum += k * k;"
    assert shapes(body) == [("cache", 2, 16), ("stream", 1, 0)]


@pytest.mark.parametrize(
    ("index", "kind"),
    [
        ("atomic_inc(a)", "coalescer"),
        ("n + 2 * atomic_sub(a + n, 3)", "coalescer"),
        ("atomic_inc(a + i % 8)", "combiner"),
        ("atomic_xchg(a, i)", "combiner"),
        ("i * n + atomic_inc(a)", "combiner"),
    ],
)
def test_stores_that_go_by_a_counter_need_one_open_line(index, kind):
    source = f"""kernel void k(global int *a, global int *b, int n) {{
        int i = get_global_id(0);
        if (i % 3) b[{index}] = i;
    }}"""
    assert {unit.kind for unit in network_of(source).design.memory.units} == {kind, "coherent"}


def test_loads_that_take_turns_on_a_port_join_no_row():
    found = network_of(RepetitiveKernel(3).source, "--ii=4").design.memory.units
    assert found and not any(unit.word for unit in found)


@pytest.mark.parametrize(("count", "long"), [(5, False), (6, True)])
def test_many_streams_get_long_lines(count, long):
    found = units(f"for (int k = 0; k < {count}; k++) sum += a[k * n + i];")
    assert [unit.long_lines for unit in found] == [long] * count
