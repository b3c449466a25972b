"""Reads a profile, checks that it is of this design, and says what it shows."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath

from clweave.cli.errors import UsageError
from clweave.cli.report.listings import Listings
from clweave.cli.report.model import Activity, HotSpot, Measurements, Pace, Place, Roofline
from clweave.cli.report.words import times
from clweave.hls.network.model import Network
from clweave.hls.profile import Count, Profile, ProfileError, Site

_MOST_BYTES = 64 << 20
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
    if not all((profile.cycles, profile.beat_bytes, profile.compute_units)):
        raise UsageError(f"the profile has counts that no launch can give; {_AGAIN}", file)
    return profile


@dataclass(frozen=True)
class Reading:
    """`count` is a sum over `copies` of its site: from unrolling, inlining and compute units."""

    count: Count
    place: Place
    copies: int

    @property
    def tokens(self) -> float:
        """Of each copy."""
        return self.count.active / self.copies


def match_profile(
    profile: Profile, file: str, network: Network, listings: Listings
) -> list[Reading]:
    """Raises `UsageError` unless the profile in `file` was taken from `network`."""
    design, sites = network.design, network.design.instruments.sites
    if profile.build_id != network.manifest.build_id:
        raise UsageError(
            f"the profile is of another build of '{design.kernel.name}'. Give the -D and -I "
            f"options of that launch and no others (it has {profile.options}); or, if the source "
            f"has changed, {_AGAIN}",
            file,
        )
    # Lines that have only moved leave the build id as it was.
    if [_anywhere(count.site) for count in profile.counts] != list(map(_anywhere, sites)):
        raise UsageError(f"the profile's lines are not those of this source; {_AGAIN}", file)
    return [
        Reading(
            count,
            listings.place((ops[0] if ops else design.kernel).location),
            max(len(ops), 1) * design.compute_units,
        )
        for count, ops in zip(profile.counts, sites.values(), strict=True)
    ]


def _anywhere(site: Site) -> Site:
    """The launch and the report may have been made in different folders."""
    return replace(site, file=PurePath(site.file).name)


def measure(profile: Profile, readings: Sequence[Reading], paces: Iterable[Pace]) -> Measurements:
    alike: dict[tuple[Place, str], list[Reading]] = defaultdict(list)
    for each in readings:
        alike[each.place, f"{each.count.site.kind} {each.count.site.name}".rstrip()].append(each)
    spots = [_spot(profile, what, found) for (_, what), found in alike.items()]
    # A stall is often a wait for a busier line, so it weighs less than work.
    spots.sort(key=lambda spot: (-2 * spot.activity.active - spot.activity.stalled, spot.place))

    slowest_last = sorted(paces, key=lambda pace: pace.ii * (not pace.brief))
    iis = {(pace.place, "loop" if pace.threads else "kernel"): pace.ii for pace in slowest_last}
    # The cycles that the kernel and each loop take at their II.
    needs = {
        each: each.tokens * iis.get((each.place, each.count.site.kind), 1)
        for each in readings
        if each.count.site.kind in ("kernel", "loop")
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
        verdict=_verdict(profile, max(reading, writing), needs, readings),
        spots=tuple(spots),
        roofline=_roofline(profile, needs),
    )


def line_activity(spots: Iterable[HotSpot]) -> dict[Place, Activity]:
    """That of each line's hottest spot."""
    return {spot.place: spot.activity for spot in sorted(spots, key=lambda s: sum(s.activity))}


def _activity(profile: Profile, reading: Reading) -> Activity:
    """A site counts as stalled when any of its copies in a compute unit is."""
    active = min(reading.tokens / profile.cycles, 1)
    stalled = reading.count.stalled / (profile.cycles * profile.compute_units)
    return Activity(active, min(stalled, 1 - active))


def _spot(profile: Profile, what: str, readings: Sequence[Reading]) -> HotSpot:
    counts = [each.count for each in readings]
    hits, misses = sum(c.hits or 0 for c in counts), sum(c.misses or 0 for c in counts)
    copies = sum(each.copies for each in readings)
    return HotSpot(
        place=readings[0].place,
        what=times(copies, what),
        tokens=sum(count.active for count in counts),
        activity=max((_activity(profile, each) for each in readings), key=sum),
        hit_rate=hits / (hits + misses) if hits + misses else None,
    )


def _verdict(
    profile: Profile, bus: float, needs: Mapping[Reading, float], readings: Sequence[Reading]
) -> str:
    busiest = max(needs, key=needs.__getitem__)
    share = min(needs[busiest] / profile.cycles, 1)
    if bus >= max(_SATURATED, share):
        return f"The bus is the limit: it is busy in {bus:.0%} of the cycles. Move fewer bytes."
    if share >= _SATURATED:
        site = busiest.count.site
        what = f"The loop at line {site.line}" if site.kind == "loop" else "The pipeline"
        slow = needs[busiest] > busiest.tokens
        cure = "Lower its II." if slow else "Only unrolling, lanes or compute units can add speed."
        return f"{what} is the limit: at its II it needs {share:.0%} of the cycles. {cure}"
    verdict = (
        f"Neither the bus ({bus:.0%} busy) nor an II ({share:.0%} of the cycles) is the limit. The "
        "rest goes to stalls, and to filling and draining the pipeline."
    )
    units = (each.count for each in readings if each not in needs and each.count.stalled)
    if worst := max(units, key=lambda count: count.stalled, default=None):
        verdict += f" The {worst.site.kind} at line {worst.site.line} stalls longest."
    return verdict


def _roofline(profile: Profile, needs: Mapping[Reading, float]) -> Roofline | None:
    operations = profile.float_operations or profile.integer_operations
    if not (operations and profile.bus_bytes and any(needs.values())):
        return None
    return Roofline(
        operations="float" if profile.float_operations else "integer",
        intensity=operations / profile.bus_bytes,
        achieved=operations / profile.cycles,
        # Reads and writes have a channel each, and the busier one fills first.
        bus_bytes=profile.bus_bytes / max(profile.read_beats, profile.write_beats),
        peak=operations / max(each.tokens for each in needs),
        scheduled=operations / max(needs.values()),
    )
