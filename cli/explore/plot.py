"""Time against area, as an SVG file that needs no other."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from clweave.cli.explore.designs import Design
from clweave.cli.explore.table import format_time, remark

WIDTH, HEIGHT = 760, 480
_LEFT, _RIGHT, _TOP, _BOTTOM = 84, WIDTH - 28, 72, HEIGHT - 56
_LABEL_WIDTH, _LABEL_HEIGHT = 78, 14
_STYLE = """
text { font: 12px sans-serif; fill: #333 }
.heading { font-size: 15px; font-weight: bold }
.grid { stroke: #e2e2e2 }
.front { fill: none; stroke: #0b62a4; stroke-width: 1.5 }
circle { fill: white; stroke: #888; stroke-width: 2 }
circle.routed { fill: #888 }
circle.best { stroke: #0b62a4 }
circle.best.routed { fill: #0b62a4 }
"""


class _Axis:
    """Places `values` between `start` and `end`, on a logarithmic scale if they are far apart."""

    def __init__(self, values: Sequence[float], start: float, end: float) -> None:
        self._start, self._end = start, end
        low, high = min(values), max(values)
        self._scale: Callable[[float], float] = math.log if high > 10 * low else float
        if self._scale is math.log:
            ticks = _round_numbers(low, high)
            first = max(tick for tick in ticks if tick < low / 1.1)
            last = min(tick for tick in ticks if tick > high * 1.1)
            self.ticks = [tick for tick in ticks if first <= tick <= last]
        else:
            # Labels have three digits, which steps of a hundredth still tell apart.
            least = max((high - low) / 6, high / 100)
            step = min(each for each in _round_numbers(least, least) if each >= least)
            counts = max(math.floor(low / step - 0.3), 0), math.ceil(high / step + 0.3)
            self.ticks = [count * step for count in range(counts[0], counts[1] + 1)]

    def __call__(self, value: float) -> float:
        low, at, high = map(self._scale, (self.ticks[0], value, self.ticks[-1]))
        return round(self._start + (at - low) / (high - low) * (self._end - self._start), 1)


def _round_numbers(low: float, high: float) -> list[float]:
    """1, 2 and 5 times each power of ten, from well below `low` to well above `high`."""
    powers = range(math.floor(math.log10(low)) - 1, math.ceil(math.log10(high)) + 1)
    return [step * 10.0**power for power in powers for step in (1, 2, 5)]


def plot(title: str, designs: Sequence[Design], front: Sequence[Design]) -> str:
    """`designs` have all been measured, and there is at least one."""
    svg = Element("svg", xmlns="http://www.w3.org/2000/svg", viewBox=f"0 0 {WIDTH} {HEIGHT}")
    _add(svg, "title", title)
    _add(svg, "style", _STYLE)
    _add(svg, "rect", width=WIDTH, height=HEIGHT, fill="white")
    _add(svg, "text", title, x=_LEFT, y=26, class_="heading")
    _draw_legend(svg)
    x = _Axis([each.size for each in designs], _LEFT, _RIGHT)
    y = _Axis([each.seconds for each in designs], _BOTTOM, _TOP)
    _draw_axes(svg, x, y)

    places = {each.point: (x(each.size), y(each.seconds)) for each in designs}
    corners = [places[each.point] for each in front]
    stairs = "".join(f" H{across} V{down}" for across, down in corners[1:])
    if stairs:
        _add(svg, "path", d="M{} {}".format(*corners[0]) + stairs, class_="front")
    for design in sorted(designs, key=front.__contains__):
        across, down = places[design.point]
        kind = ["best"] * (design in front) + ["routed"] * (design.seed is not None)
        mark = _add(svg, "circle", cx=across, cy=down, r=5, class_=" ".join(kind))
        figures = f"{format_time(design.seconds)}, {design.size:.1%} of the chip"
        _add(mark, "title", f"{' '.join(design.point.options)}: {figures}; {remark(design)}")
    _draw_labels(svg, front, corners)
    ElementTree.indent(svg)
    return ElementTree.tostring(svg, "unicode") + "\n"


def _draw_axes(svg: Element, x: _Axis, y: _Axis) -> None:
    for tick in x.ticks:
        _add(svg, "line", x1=x(tick), x2=x(tick), y1=_TOP, y2=_BOTTOM, class_="grid")
        _add(svg, "text", f"{100 * tick:g}%", x=x(tick), y=_BOTTOM + 18, text_anchor="middle")
    for tick in y.ticks:
        _add(svg, "line", x1=_LEFT, x2=_RIGHT, y1=y(tick), y2=y(tick), class_="grid")
        _add(svg, "text", format_time(tick), x=_LEFT - 8, y=y(tick) + 4, text_anchor="end")
    caption = "area: the mean share of the chip's LUTs, flip-flops, RAM and multipliers"
    _add(svg, "text", caption, x=(_LEFT + _RIGHT) / 2, y=HEIGHT - 14, text_anchor="middle")
    turned = f"translate(18 {(_TOP + _BOTTOM) / 2}) rotate(-90)"
    _add(svg, "text", "time of the launch", transform=turned, text_anchor="middle")


def _draw_legend(svg: Element) -> None:
    entries = {"best trade-off": "best", "other": "", "routed, else estimated": "routed"}
    across = _LEFT + 5
    for text, kind in entries.items():
        _add(svg, "circle", cx=across, cy=48, r=5, class_=kind)
        _add(svg, "text", text, x=across + 11, y=52)
        across += 36 + 6 * len(text)
    _add(svg, "text", "L lanes, U compute units", x=_RIGHT, y=52, text_anchor="end")


def _draw_labels(svg: Element, front: Sequence[Design], at: Sequence[tuple[float, float]]) -> None:
    """Below and to the left of the front there is nothing else."""
    placed: list[tuple[float, float]] = []
    for design, (across, down) in zip(front, at, strict=True):
        left = max(across - _LABEL_WIDTH + 8, _LEFT + 2)
        baseline = next(
            line
            for line in itertools.count(down + 20, _LABEL_HEIGHT)
            if all(
                abs(left - x) >= _LABEL_WIDTH or abs(line - y) >= _LABEL_HEIGHT for x, y in placed
            )
        )
        placed.append((left, baseline))
        label = "L{} U{} II{}".format(*design.point)
        _add(svg, "text", label, x=round(left + _LABEL_WIDTH - 8, 1), y=baseline, text_anchor="end")


def _add(parent: Element, tag: str, text: str = "", **attributes: object) -> Element:
    named = {name.strip("_").replace("_", "-"): str(value) for name, value in attributes.items()}
    element = ElementTree.SubElement(parent, tag, named)
    # XML has no way to hold a control character.
    element.text = "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)
    return element
