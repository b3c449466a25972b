from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clweave.cli.explore.designs import Design, trade_offs
from clweave.cli.explore.plot import HEIGHT, WIDTH, plot
from clweave.cli.explore.table import format_time
from clweave.cli.explore.tasks import Point, Result
from clweave.hls.manifest import Area


def draw(title, figures):
    designs = [
        Design(Point(ii=ii), Result(area=Area(), size=size, clock_mhz=100), cycles)
        for ii, (size, cycles) in enumerate(figures, 1)
    ]
    front = trade_offs(designs)
    return ElementTree.fromstring(plot(title, designs, front)), front


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.lists(st.tuples(st.floats(0.001, 1.3), st.integers(1, 10**9)), min_size=1, max_size=8))
def test_every_point_is_in_the_picture_and_the_best_are_marked(figures):
    svg, front = draw("k", figures)
    marks = svg.findall("{*}circle[{*}title]")
    assert len(marks) == len(figures)
    assert all(0 < float(m.get("cx")) < WIDTH and 0 < float(m.get("cy")) < HEIGHT for m in marks)
    assert sum("best" in mark.get("class") for mark in marks) == len(front)
    texts = [each.text for each in svg.findall("{*}text")]
    assert len(set(texts)) == len(texts)


def test_the_title_stays_text():
    svg, _ = draw("<script>&'\x01\udcff", [(0.5, 10)])
    assert svg.findtext("{*}title") == r"<script>&'\x01\udcff" and svg.find(".//{*}script") is None


@pytest.mark.parametrize(
    ("seconds", "text"),
    [(2.5, "2.5 s"), (0.00099996, "1 ms"), (1.234e-4, "123 us"), (1e-8, "10 ns")],
)
def test_times_have_three_digits(seconds, text):
    assert format_time(seconds) == text
