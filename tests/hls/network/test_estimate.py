import pytest

from clweave.hls.network.costs import Cost
from clweave.hls.network.estimate import area_by_line
from clweave.hls.network.fabric import block_count, storage
from clweave.hls.target import FABRICS
from tests.launching import network_of

SOURCE = """kernel void k(global float *x, global int *y) {
  int i = get_global_id(0);
  y[i] = i + 1;
  float root = sqrt((float)i);
  x[i] = root * root;
}"""


def test_the_lines_share_the_whole_area():
    network = network_of(SOURCE)
    areas = area_by_line(network.design)
    lines = {place and place.line: area for place, area in areas.items()}
    assert len(lines) == len(areas)
    assert sum(area.luts for area in areas.values()) == network.manifest.area.luts
    assert [line for line, area in lines.items() if area.dsps] == [5]
    assert lines[4].luts > 500 and lines[None].luts > 0


@pytest.mark.parametrize(
    ("family", "depth", "width", "blocks"),
    [
        ("ecp5", 512, 36, 1),
        ("ecp5", 512, 37, 2),
        ("ecp5", 4096, 8, 2),
        ("ecp5", 16384, 1, 1),
        ("ice40", 256, 17, 2),
        ("ice40", 512, 32, 4),
        ("ice40", 2048, 3, 2),
        ("ice40", 8192, 1, 4),
    ],
)
def test_block_rams_have_the_shapes_of_the_data_sheets(family, depth, width, blocks):
    assert block_count(FABRICS[family], depth, width) == blocks


def test_a_small_memory_is_logic_and_on_ice40_needs_a_clock_to_be_a_block():
    assert storage(FABRICS["ecp5"], 16, 32, clocked=True) == Cost(0, luts=48, ffs=32)
    assert storage(FABRICS["ice40"], 16, 32, clocked=True) == Cost(0, brams=2)
    assert storage(FABRICS["ice40"], 16, 32, clocked=False).ffs == 16 * 32


@pytest.mark.parametrize(
    ("family", "expression", "dsps"),
    [
        ("ecp5", "x * y", 4),
        ("ecp5", "x * x", 4),
        ("ecp5", "x * 4", 0),
        ("ice40", "x * y", 4),
        ("ice40", "as_float(as_int(x) * as_int(y))", 3),
        ("ice40", "as_float((as_int(x) & 15) * (as_int(y) & 15))", 0),
    ],
)
def test_multipliers(family, expression, dsps):
    source = f"""kernel void k(global float *a, float y) {{
        float x = a[get_global_id(0)];
        a[get_global_id(0)] = {expression};
    }}"""
    assert network_of(source, f"--lean --family={family}").manifest.area.dsps == dsps
