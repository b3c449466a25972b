"""A `Report` as one HTML page that needs no other file."""

from __future__ import annotations

import base64
import hashlib
import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from importlib import resources

import jinja2
from markupsafe import Markup

from clweave.cli.report.highlight import highlight
from clweave.cli.report.model import LineCost, Place, Report
from clweave.cli.report.picture import Picture
from clweave.cli.report.plot import Plot

# The mean width of a character in the picture, in the widest of the usual fonts.
_CHARACTER = 6.6


def render(report: Report) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(Picture=Picture, Plot=Plot, Place=Place, report=report)
    environment.filters.update(
        anchor=_anchor,
        around_lines=_around_lines,
        beside=_beside,
        fit=_fit,
        highlight=highlight,
        number="{:,}".format,
        percent=_percent,
        runs=_runs,
        short=_short,
        signed=lambda number: f"{number:+,}".replace("-", "\N{MINUS SIGN}"),
    )
    costs: dict[Place, dict[int, LineCost]] = defaultdict(dict)
    for number, kernel in enumerate(report.kernels):
        for place, cost in kernel.lines.items():
            costs[place][number] = cost
    profiled = [number for number, kernel in enumerate(report.kernels) if kernel.measurements]
    script = _asset("page.js")
    return environment.get_template("page.html").render(
        costs=dict(costs),
        used_listings={0, *(place.listing for place in (*costs, *report.remarks))},
        most_luts=[max([1, *(c.area.luts for c in k.lines.values())]) for k in report.kernels],
        profiled=bool(profiled),
        first=min(profiled, default=0),
        style=_asset("page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _asset(name: str) -> Markup:
    return Markup((resources.files(__package__) / "templates" / name).read_text("utf-8"))


def _anchor(place: Place) -> str:
    return f"L{place.listing}-{place.line}"


def _around_lines(reason: str) -> tuple[str, str, str]:
    """Before, in and after the place where a reason names lines."""
    found = re.search(r"(?<=\()lines? [\d, ]+(?=\))", reason)
    return (reason[: found.start()], found[0], reason[found.end() :]) if found else (reason, "", "")


def _fit(text: str, width: float) -> str:
    most = max(int(width / _CHARACTER), 2)
    return text if len(text) <= most else text[: most - 1].rstrip(", ") + "\N{HORIZONTAL ELLIPSIS}"


def _beside(title: str, corner: str, width: float) -> tuple[str, str]:
    """Both on one line. The title is bold, and keeps what it needs of the width."""
    left = width - 1.1 * _CHARACTER * (len(title) + 1)
    if left < len(corner) * _CHARACTER:
        corner = corner.removeprefix("lines ").removeprefix("line ")
    return _fit(title, width / 1.1), _fit(corner, left) if left > 2 * _CHARACTER else ""


def _percent(share: float) -> str:
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def _short(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


def _runs(places: Iterable[Place]) -> Iterator[list[Place]]:
    """`places`, which are in order, in runs of consecutive lines."""
    runs = itertools.groupby(
        enumerate(places), lambda each: (each[1].listing, each[1].line - each[0])
    )
    return ([place for _, place in run] for _, run in runs)
