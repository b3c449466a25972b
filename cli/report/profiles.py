"""Reads a profile, checks that it is of this design, and says what it shows."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import astuple
from pathlib import PurePath

from clweave.cli.errors import UsageError
from clweave.cli.report.listings import Listings
from clweave.cli.report.model import Activity, HotSpot, Measurements, Pace, Place, Roofline
from clweave.hls.ir.nodes import walk
from clweave.hls.network.model import Network
from clweave.hls.profile import Count, Profile, ProfileError, Site

_MOST_BYTES = 64 << 20
_COUNTER_LIMIT = 1 << 64
# From this share of the cycles on, a part counts as the limit.
_SATURATED = 0.75
_AGAIN = "run `clweave run --profile` again"


def read_profile(file: str) -> Profile:
    try:
        with open(file, "rb") as stream:
            profile = Profile.from_json(stream.read(_MOST_BYTES))
    except OSError as error:
        raise UsageError(f"cannot read the profile: {error.strerror}", file) from None
    except ProfileError as error:
        raise UsageError(str(error), file) from None
    sizes = [profile.cycles, profile.beat_bytes, profile.compute_units]
    counters = [n for count in profile.counts for n in (*astuple(count), *astuple(count.site))]
    numbers = [*sizes, profile.read_beats, profile.write_beats, *counters]
    if not all(sizes) or any(isinstance(n, int) and n >= _COUNTER_LIMIT for n in numbers):
        raise UsageError(f"the profile has counts that no launch can give; {_AGAIN}", file)
    return profile


def locate_sites(
    profile: Profile, file: str, network: Network, listings: Listings
) -> dict[Site, Place]:
    """Raises `UsageError` unless the profile in `file` was taken from `network`."""
    kernel = network.design.kernel
    if profile.build_id != network.manifest.build_id:
        raise UsageError(
            f"the profile is of another build of '{kernel.name}': the source has changed, or the "
            f"options differ from its own ({profile.options}); {_AGAIN}",
            file,
        )
    # The two commands may have been run in different folders, and comments change no build id.
    known = {
        (PurePath(at.file).name, at.line, at.column): at
        for at in (kernel.location, *(op.location for op in walk(kernel.body)))
    }
    places = {}
    for site in (count.site for count in profile.counts):
        if not (location := known.get((PurePath(site.file).name, site.line, site.column))):
            raise UsageError(
                f"the profile has a {site.kind} at {site.file}:{site.line}:{site.column}, and "
                f"this source has none there; {_AGAIN}",
                file,
            )
        places[site] = listings.place(location)
    return places


def measure(profile: Profile, places: Mapping[Site, Place], paces: Iterable[Pace]) -> Measurements:
    alike: dict[tuple[Place, str], list[Count]] = defaultdict(list)
    for count in profile.counts:
        alike[places[count.site], f"{count.site.kind} {count.site.name}".rstrip()].append(count)
    spots = [_spot(profile, place, what, counts) for (place, what), counts in alike.items()]
    spots.sort(key=lambda spot: (-sum(spot.activity), spot.place))

    intervals = {(pace.place, "loop" if pace.threads else "kernel"): pace.ii for pace in paces}
    regions = [count for count in profile.counts if count.site.kind in ("kernel", "loop")]
    # The cycles that each region takes at its II.
    needs = {
        count: count.active
        * intervals.get((places[count.site], count.site.kind), 1)
        / profile.compute_units
        for count in regions
    }
    reading, writing = (
        min(n / profile.cycles, 1) for n in (profile.read_beats, profile.write_beats)
    )
    return Measurements(
        cycles=profile.cycles,
        read_bytes=profile.read_beats * profile.beat_bytes,
        written_bytes=profile.write_beats * profile.beat_bytes,
        reading=reading,
        writing=writing,
        verdict=_verdict(profile, max(reading, writing), needs),
        spots=tuple(spots),
        roofline=_roofline(profile, needs),
    )


def line_activity(spots: Iterable[HotSpot]) -> dict[Place, Activity]:
    """That of each line's hottest spot."""
    return {spot.place: spot.activity for spot in sorted(spots, key=lambda s: sum(s.activity))}


def _spot(profile: Profile, place: Place, what: str, counts: Sequence[Count]) -> HotSpot:
    cycles = profile.cycles * profile.compute_units
    busiest = max(counts, key=lambda count: count.active + count.stalled)
    active = min(busiest.active / cycles, 1)
    hits, misses = sum(c.hits or 0 for c in counts), sum(c.misses or 0 for c in counts)
    return HotSpot(
        place=place,
        what=what if len(counts) == 1 else f"{len(counts)} \N{MULTIPLICATION SIGN} {what}",
        tokens=sum(count.active for count in counts),
        activity=Activity(active, min(busiest.stalled / cycles, 1 - active)),
        hit_rate=hits / (hits + misses) if hits + misses else None,
    )


def _verdict(profile: Profile, bus: float, needs: Mapping[Count, float]) -> str:
    busiest = max(needs, key=needs.__getitem__, default=None)
    share = needs[busiest] / profile.cycles if busiest else 0
    if bus >= _SATURATED and bus >= min(share, 1):
        return f"The bus is the limit: it is busy in {bus:.0%} of the cycles. Move fewer bytes."
    if busiest and share >= _SATURATED:
        site = busiest.site
        what = f"The loop at line {site.line}" if site.kind == "loop" else "The pipeline"
        slow = needs[busiest] * profile.compute_units > busiest.active
        cure = "Lower its II." if slow else "Only unrolling, lanes or compute units can add speed."
        return f"{what} is the limit: at its II it needs {min(share, 1):.0%} of the cycles. {cure}"
    return (
        f"Neither the bus ({bus:.0%} busy) nor an II ({share:.0%} of the cycles) is the limit. The "
        "rest goes to stalls, and to filling and draining the pipeline."
    )


def _roofline(profile: Profile, needs: Mapping[Count, float]) -> Roofline | None:
    operations = profile.float_operations or profile.integer_operations
    if not (operations and profile.bus_bytes and any(needs.values())):
        return None
    return Roofline(
        operations="float" if profile.float_operations else "integer",
        intensity=operations / profile.bus_bytes,
        achieved=operations / profile.cycles,
        # Reads and writes have a channel each, and the busier one fills first.
        bus_bytes=profile.bus_bytes / max(profile.read_beats, profile.write_beats),
        peak=operations * profile.compute_units / max(count.active for count in needs),
        scheduled=operations / max(needs.values()),
    )
