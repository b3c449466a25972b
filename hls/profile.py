"""What the counters of a `--profile` build saw during one launch. See docs/debugging.md."""

from __future__ import annotations

import json
from dataclasses import asdict, astuple, dataclass
from os.path import basename
from typing import Literal

from clweave.hls.records import DAMAGE, read_record

FORMAT_VERSION = 1

SiteKind = Literal["kernel", "loop", "load", "store", "atomic", "barrier", "read", "write"]


class ProfileError(ValueError):
    """The text is not a profile that this version of clweave reads."""


@dataclass(frozen=True)
class Site:
    """A place in the source that tokens pass. `name` is that of its buffers or its pipe.

    For each token, the kernel or a loop does `float_operations` and `integer_operations` outside
    its inner loops.
    """

    kind: SiteKind
    file: str
    line: int
    column: int
    name: str = ""
    float_operations: int = 0
    integer_operations: int = 0


@dataclass(frozen=True)
class Count:
    """A site's counters, summed over the compute units.

    In an `active` cycle the site took a token: a work-item, an iteration or an access. In a
    `stalled` one it held up a token. `hits` and `misses` are None unless it reads global memory.
    """

    site: Site
    active: int
    stalled: int
    hits: int | None = None
    misses: int | None = None


@dataclass(frozen=True)
class Profile:
    """`options` are those of the build. The bus moves at most one beat each way in a cycle."""

    kernel: str
    build_id: str
    options: str
    clock_mhz: float
    compute_units: int
    cycles: int
    beat_bytes: int
    read_beats: int
    write_beats: int
    counts: tuple[Count, ...]

    @property
    def bus_bytes(self) -> int:
        return (self.read_beats + self.write_beats) * self.beat_bytes

    @property
    def float_operations(self) -> int:
        """Both sides of a branch count, since the hardware computes both."""
        return sum(count.active * count.site.float_operations for count in self.counts)

    @property
    def integer_operations(self) -> int:
        return sum(count.active * count.site.integer_operations for count in self.counts)

    def __str__(self) -> str:
        """A table with a row for each site, in the order of the source."""

        def share(part: int, whole: int) -> str:
            return f"{part / max(whole, 1):.0%}"

        home = self.counts[0].site.file if self.counts else ""
        cycles = self.cycles * self.compute_units
        rows: list[tuple[str, ...]] = [("line", "what", "active", "stalled", "", "hits", "misses")]
        for count in sorted(
            self.counts, key=lambda c: (c.site.file != home, *astuple(c.site)[1:4])
        ):
            site = count.site
            place = f"{site.line}" if site.file == home else f"{basename(site.file)}:{site.line}"
            numbers = (count.active, count.stalled, count.hits, count.misses)
            active, stalled, *cache = ("" if n is None else f"{n:,}" for n in numbers)
            what = f"{site.kind} {site.name}"
            rows.append((place, what, active, stalled, share(count.stalled, cycles), *cache))
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = [
            "  ".join(map(format, row, map("{}{}".format, "><>>>>>", widths))).rstrip()
            for row in rows
        ]
        read, written = (share(n, self.cycles) for n in (self.read_beats, self.write_beats))
        bus = f"the bus read in {read} of {self.cycles:,} cycles and wrote in {written}"
        return "\n".join([*lines, f"{bus}: {self.bus_bytes:,} bytes"])

    def to_json(self) -> str:
        return json.dumps({"format_version": FORMAT_VERSION, **asdict(self)}, indent=2) + "\n"

    @classmethod
    def from_json(cls, text: str | bytes) -> Profile:
        try:
            given = json.loads(text)
            version = given.pop("format_version")
            if version == FORMAT_VERSION:
                return read_record(cls, given)
        except DAMAGE as error:
            raise ProfileError(f"not a clweave profile: {error}") from None
        raise ProfileError(
            f"the profile has format version {version}, but this clweave reads version "
            f"{FORMAT_VERSION}; run `clweave run --profile` again"
        )
