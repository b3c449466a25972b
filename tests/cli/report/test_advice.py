"""Each piece of advice is followed in the source, and the II must fall as the report says."""

import re
from pathlib import Path

import pytest

from clweave.cli.report.collect import collect
from clweave.hls.options import BuildOptions
from tests.launching import network_of

LOOP = "for (int i = 0; i < n; i++)"
SUM = f"float s = 0; \n{LOOP} s += a[i] * c[i]; \n*c = s;"
SCATTER = f"\n{LOOP} a[b[i]] += 1;"
CHASE = f"int p = 0; \n{LOOP} p = b[p]; \n*c = p;"
NEST = f"float s = 0; for (int r = 0; r < n; r++) \n{LOOP} s += a[r * n + i]; \n*c = s;"
TABLE = "int t[8] = {0}, p = 0; \n" + LOOP + " { p = t[p & 7] + b[i]; t[p & 7] = i; } \n*b = p;"
FILTER = "float y = 0; \n" + LOOP + " { y = y * 0.9 + a[i]; c[i] = y; }"
ITEM_SUM = f"int g = get_global_id(0); float s = 0; \n{LOOP} s += a[i] * a[i + g]; \nc[g] = s;"
COPY = "int t[256]; for (int j = 0; j < 256; j++) t[j] = b[j];"
LOCAL_END = "\nbarrier(CLK_LOCAL_MEM_FENCE); c[l] = t[l];"
TWO_STORES = (
    "local float t[1024]; int l = get_local_id(0); \n"
    + LOOP
    + " { t[l + i] = i; t[l + n + i] = n; }"
    + LOCAL_END
)
MANY_LOADS = (
    "local float t[8192]; int l = get_local_id(0); float s = 0; t[l] = a[l];"
    "barrier(CLK_LOCAL_MEM_FENCE); \n"
    + LOOP
    + " s += t[i * l] * t[i + l] * t[i ^ l] * t[i | l]; \nc[l] = s;"
)
PRIVATE = (
    "float t[4096], s = 0; int g = get_global_id(0); for (int j = 0; j < n; j++) t[j] = a[j + g];"
    f"\n{LOOP} s += t[b[i]]; \nc[g] = s;"
)


def source_of(body):
    """The loop in question is alone on line 2."""
    return f"kernel void k(global float *a, global float *c, global int *b, int n) {{ {body} }}"


@pytest.fixture
def pace_of(tmp_path):
    def explain(body, options="", line=2):
        Path(file := str(tmp_path / "k.cl")).write_text(source_of(body))
        (kernel,) = collect(file, None, BuildOptions.parse(options)).kernels
        return next(pace for pace, _ in kernel.paces if pace.place.line == line)

    return explain


def advice_with(pace, words):
    (found,) = (advice for advice in pace.advice if words in advice.text)
    return found


def rebuilt(body, options=""):
    manifest = network_of(source_of(body), options).manifest
    return next((loop.ii for loop in manifest.loops if loop.line == 2), 1), manifest.area


def before_loop(body, pragma):
    return body.replace(f"\n{LOOP}", f'\n_Pragma("{pragma}") {LOOP}')


TRIED = {
    "-cl-unsafe-math-optimizations": (SUM, "", SUM, "-cl-unsafe-math-optimizations"),
    "-cl-single-precision-constant": (FILTER, "", FILTER.replace("0.9", "0.9f"), ""),
    "#pragma ivdep": (SCATTER, "", before_loop(SCATTER, "ivdep"), ""),
    "#pragma ii 1": (before_loop(ITEM_SUM, "ii 4"), "", before_loop(ITEM_SUM, "ii 1"), ""),
    "--lean": (ITEM_SUM, "--lean", ITEM_SUM, ""),
    "--ii=1": (ITEM_SUM, "--ii=3", ITEM_SUM, "--ii=1"),
    "--may-alias": (copy := f"\n{LOOP} a[i] = c[i];", "--may-alias", copy, ""),
    "register": (TABLE, "", TABLE.replace("t[8]", "__attribute__((register)) t[8]"), ""),
    "--clock=80": (
        mix := "uint h = 0; \n"
        + LOOP
        + " { h += b[i]; h ^= h >> 7; h += h << 3; h ^= h >> 11; } \n*b = h;",
        "",
        mix,
        "--clock=80",
    ),
}


@pytest.mark.parametrize("words", TRIED)
def test_a_tried_change_gives_the_interval_and_area_that_are_promised(pace_of, words):
    body, options, *changed = TRIED[words]
    pace = pace_of(body, options)
    outcome = advice_with(pace, words).outcome
    (old, old_area), (new, new_area) = rebuilt(body, options), rebuilt(*changed)
    assert (pace.ii, outcome.ii) == (old, new)
    assert new < old
    assert outcome.area.luts == new_area.luts - old_area.luts


REWRITTEN = {
    "partial sums": (
        SUM,
        f"float s[32] = {{0}}, t = 0; \n{LOOP} s[i % 32] += a[i] * c[i]; \n"
        "for (int j = 0; j < 32; j++) t += s[j]; *c = t;",
    ),
    "a work-item of its own": (SUM, ITEM_SUM),
    "the enclosing loop": (
        NEST,
        "float s = 0; for (int r = 0; r < n; r++) { float t = 0;"
        f"\n{LOOP} t += a[r * n + i]; \ns += t; }} *c = s;",
    ),
    "Combine the terms": (
        chain := SUM.replace("s += a[i] * c[i]", "s = s + a[i] + c[i]"),
        chain.replace("a[i] + c[i]", "(a[i] + c[i])"),
    ),
    "Copy the part of `b`": (CHASE, COPY + CHASE.replace("b[p]", "t[p]")),
    "part of `b` that": (TABLE, COPY.replace("t[", "u[") + TABLE.replace("b[i]", "u[i]")),
    "a fixed bound": (
        "int i = 0; \nwhile (b[i] != 7) i++; \n*c = i;",
        f"int at = -1; \n{LOOP} if (b[i] == 7 && at < 0) at = i; \n*c = at;",
    ),
    "an atomic that does it": (
        "int old; \ndo old = *b; while (atomic_cmpxchg(b, old, old + get_global_id(0)) != old);",
        "atomic_add(b, get_global_id(0));",
    ),
    "Make `t` smaller. Each thread": (PRIVATE, PRIVATE.replace("4096", "1024")),
    "a buffer that the kernel does not read": (SCATTER, f"\n{LOOP} c[b[i]] = a[b[i]] + 1;"),
    "and copy it out": (
        SCATTER,
        f"float t[256] = {{0}}; \n{LOOP} t[b[i]] += 1; \n"
        "for (int j = 0; j < 256; j++) a[j] += t[j];",
    ),
    "Gather the updates": (
        atomics := "int l = get_local_id(0); \n"
        + LOOP
        + " { atomic_inc(b + (i & l)); atomic_inc(b + 256 + (i ^ l)); }",
        "local int t[256], u[256];"
        + atomics.replace("(b + (", "(t + (").replace("b + 256", "u")
        + "\nbarrier(CLK_LOCAL_MEM_FENCE); atomic_add(b + l, t[l]); atomic_add(b + 256 + l, u[l]);",
    ),
    "differ in an address bit": (
        TWO_STORES,
        TWO_STORES.replace("l + i]", "2 * (l + i)]").replace("l + n + i]", "2 * (n + i) + 1]"),
    ),
    "an array of its own": (
        TWO_STORES,
        TWO_STORES.replace("t[1024]", "t[1024], u[1024]").replace("t[l + n", "u[l + n")
        + "a[l] = u[l];",
    ),
    "Combine the updates": (
        counting := "local int t; int l = get_local_id(0); \n"
        + LOOP
        + " { atomic_add(&t, i); atomic_add(&t, l); } \nbarrier(CLK_LOCAL_MEM_FENCE); b[l] = t;",
        counting.replace("i); atomic_add(&t, l)", "i + l)"),
    ),
    "a replica of its own": (MANY_LOADS, MANY_LOADS.replace("8192", "1024")),
}


@pytest.mark.parametrize("words", REWRITTEN)
def test_a_change_to_the_code_lowers_the_interval(pace_of, words):
    body, changed = REWRITTEN[words]
    pace = pace_of(body)
    assert advice_with(pace, words).outcome is None
    assert rebuilt(changed)[0] < pace.ii


@pytest.mark.conformance
def test_the_advised_banks_save_cycles(pace_of, clweave):
    stores = " ".join(f"t[at + {j}] = i;" for j in range(16))
    body = f"local float t[2048]; int l = get_local_id(0); \n{LOOP} {{ int at = l + i; {stores} }}"
    attribute = advice_with(pace_of(body + LOCAL_END), "numbanks").text.split("`")[3]
    cycles = []
    for each in (body, body.replace("t[2048]", f"{attribute} t[2048]")):
        launch = "run k.cl --global 64 --local 64 a=64 c=64 b=64 n=50"
        out = clweave(launch, source_of(each + LOCAL_END)).out
        cycles.append(int(re.search(r"([\d,]+) cycles", out)[1].replace(",", "")))
    before, after = cycles
    assert after < 0.7 * before


def test_a_change_without_gain_is_not_advised(pace_of):
    pace = pace_of(PRIVATE)
    assert "-cl-unsafe-math-optimizations" in pace.futile
    assert not any(advice.outcome for advice in pace.advice)


def test_partial_sums_are_not_advised_where_the_running_sum_is_used(pace_of):
    pace = pace_of("float s = 0; \n" + LOOP + " { s += a[i]; c[i] = s; }")
    assert pace.ii > 1
    assert not any("partial sums" in advice.text for advice in pace.advice)


def test_a_loop_at_full_speed_gets_a_reason_and_no_advice(pace_of):
    pace = pace_of(ITEM_SUM)
    assert (pace.ii, pace.advice, pace.futile) == (1, (), ())
    assert "threads hide a recurrence" in pace.obstacles[0].reason


def test_the_loop_that_gathers_partial_sums_is_not_held_against_the_kernel(tmp_path):
    (file := tmp_path / "k.cl").write_text(source_of(SUM))
    (kernel,) = collect(str(file), None, BuildOptions.parse("-cl-fast-relaxed-math")).kernels
    assert sorted((pace.brief, pace.ii > 1) for pace, _ in kernel.paces) == [(0, 0), (1, 1)]
    assert kernel.longest_ii == kernel.lines[0, 2].ii == 1


@pytest.mark.parametrize(
    ("body", "steps"),
    [
        (SUM, ["float add"]),
        (FILTER, ["convert", "double multiply", "double add", "convert"]),
        (CHASE, ["load b"]),
        (TABLE, ["load t", "wait for load b", "store t"]),
        (NEST, ["float add"]),
        (SUM.replace("s += a[i] * c[i]", "s = s" + " + a[i]" * 20), ["20 operations"]),
    ],
)
def test_a_recurrence_is_shown_step_by_step(pace_of, body, steps):
    pace = pace_of(body)
    chain = pace.obstacles[0].chain
    assert [link.what for link in chain if link.cycles and link.place] == steps
    assert sum(link.cycles for link in chain) == pace.ii
    assert {link.place.line for link in chain if link.place} == {2}


def test_neighbouring_loads_on_one_unit_take_no_turns():
    body = f"\n{LOOP} c[i] = a[max(i - 1, 0)] + a[i] + a[min(i + 1, n - 1)];"
    network = network_of(source_of(body))
    assert [len(unit.ports) for unit in network.design.memory.units] == [3, 1]
    assert network.manifest.loops[0].ii == 1


def test_the_slowest_of_several_recurrences_is_named(pace_of):
    body = "float s = 0, q = 1; \n" + LOOP + " { s += a[i]; q /= c[i]; } \n*a = s; *c = q;"
    (obstacle,) = pace_of(body).obstacles
    assert "through 'q' (line 2)" in obstacle.reason
    assert obstacle.chain[0].what == "float divide"


def test_work_items_outside_loops_have_an_interval_too(pace_of):
    pace = pace_of("int g = get_global_id(0); a[g] = c[g] * c[g + n];", "--ii=4", line=1)
    assert (pace.threads, pace.ii, advice_with(pace, "--ii=1").outcome.ii) == (None, 4, 1)
