"""What a report says, apart from how it looks."""

from dataclasses import astuple

import pytest

from clweave.cli.report.collect import collect
from clweave.hls.options import BuildOptions
from tests.cli.report.examples import made_up_profile, write_example


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return write_example(tmp_path_factory.mktemp("report"))


@pytest.fixture(scope="module")
def report(file):
    return collect(str(file), None, BuildOptions())


def report_of(folder, source, options=""):
    (folder / "k.cl").write_text(source)
    return collect(str(folder / "k.cl"), None, BuildOptions.parse(options))


def measured(file, **changes):
    (profile := file.with_name("p.json")).write_text(made_up_profile(file, **changes).to_json())
    return collect(str(file), "total", BuildOptions(), str(profile)).kernels[0]


def test_the_lines_and_the_rest_add_up_to_each_kernels_area(report):
    for kernel in report.kernels:
        parts = [kernel.unowned, *(cost.area for cost in kernel.lines.values())]
        assert tuple(map(sum, zip(*map(astuple, parts), strict=True))) == astuple(kernel.area)


def test_a_line_has_the_interval_of_its_loop(report):
    total, mirror = (kernel.lines for kernel in report.kernels)
    assert [total[0, line].ii for line in (5, 6, 7)] == [6, 6, None]
    assert {mirror[0, line].ii for line in range(14, 20)} == {1}


def test_a_header_has_its_own_lines_in_each_kernel(report):
    assert [listing.name.rpartition("/")[2] for listing in report.listings] == ["k.cl", "scale.h"]
    costs = [kernel.lines[1, 1] for kernel in report.kernels]
    assert [(cost.ii, cost.operations) for cost in costs] == [
        (6, "1 float multiply"),
        (1, "1 float multiply"),
    ]


def test_a_built_in_counts_for_the_line_that_calls_it(report):
    lines = report.kernels[1].lines
    assert max(lines, key=lambda place: lines[place].area.dsps) == (0, 18)
    assert lines[0, 18].latency > 10


def test_latency_is_that_of_a_lines_longest_chain(tmp_path):
    source = """kernel void k(global float4 *a) { float4 v = a[get_global_id(0)];
        float one = v.x + v.y;
        float2 beside = v.zw + v.xx;
        float chained = one + beside.x + beside.y;
        a[get_global_id(0)].x = chained; }"""
    lines = report_of(tmp_path, source).kernels[0].lines
    one, beside, chained = (lines[0, line].latency for line in (2, 3, 4))
    assert one == beside == chained / 2 > 0


def test_the_picture_has_every_unit_in_order(report):
    stages = report.kernels[1].pipeline.stages
    assert [(unit.kind, unit.title, unit.places) for stage in stages for unit in stage.units] == [
        ("global", "load data", ((0, 14),)),
        ("chip", "store tile", ((0, 15),)),
        ("barrier", "barrier", ((0, 16),)),
        ("chip", "load tile", ((0, 17),)),
        ("global", "store data", ((0, 19),)),
    ]
    (queue,) = (
        queue for queue in report.kernels[1].pipeline.queues if "x" in queue.values and queue.source
    )
    assert queue.depth >= 64


def test_the_memory_plan(report):
    total, mirror = (kernel.memory for kernel in report.kernels)
    assert [(unit.kind, unit.buffers) for unit, _ in total.units] == [
        ("stream", "in"),
        ("coalescer", "out"),
    ]
    assert "no other buffer argument overlaps `out`" in total.aliasing
    (tile,) = mirror.arrays
    assert (tile.name, tile.place, tile.size, tile.copies) == ("tile", (0, 13), 256, "8")
    assert (tile.banks, tile.replicas, tile.accesses) == (1, 1, "1 store, 1 load")


def test_lines_that_a_directive_renumbers_get_a_listing_of_their_own(tmp_path):
    source = (
        '#line 70 "gen.py"\nkernel void k(global int *a) {\n*a *= a[1];\n#line 1 "%s"\na[2] = 1; }'
    )
    report = report_of(tmp_path, source % (tmp_path / "k.cl"))
    shown = {
        (listing.renumbered, place.line, listing.lines[place.line])
        for place, cost in report.kernels[0].lines.items()
        if cost.operations and (listing := report.listings[place.listing])
    }
    assert shown == {(True, 71, "*a *= a[1];"), (True, 1, "a[2] = 1; }")}


def test_warnings_stand_at_their_lines(tmp_path):
    source = "kernel void k(global float *a) {\n#pragma wibble\n*a = *a * 0.1; }"
    remarks = report_of(tmp_path, source).remarks
    assert "wibble" in remarks[0, 2][0].message
    assert "double" in remarks[0, 3][0].message


def test_a_profile_gives_hot_lines_and_a_roofline(file):
    kernel = measured(file)
    loop, load, *_ = kernel.measurements.spots
    assert (loop.place, loop.what, loop.activity) == ((0, 5), "loop", (0.16, 0.8))
    assert (load.place, load.activity, load.hit_rate) == ((0, 6), (0.16, 0.02), 0.75)
    assert kernel.lines[1, 1].activity == (0.16, 0)
    assert astuple(kernel.measurements.roofline) == ("float", 0.5, 0.32, 32, 2, 1 / 3)


@pytest.mark.parametrize(
    ("changes", "verdict"),
    [
        (
            {},
            "The loop at line 5 is the limit: at its II it needs 96% of the cycles. Lower its II.",
        ),
        ({"cycles": 20_000, "write_beats": 19_000}, "The bus is the limit: it is busy in 95%"),
        ({"cycles": 20_000}, "Neither"),
    ],
)
def test_the_verdict_names_the_limit(file, changes, verdict):
    assert measured(file, **changes).measurements.verdict.startswith(verdict)
