from clweave.hls.network.estimate import area_by_line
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
