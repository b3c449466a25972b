"""What a pass knows about places in memory, kept so that it need not look at them all."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, MutableMapping
from typing import Any, TypeVar

from clweave.hls.analysis.overlap import Overlap, Place
from clweave.hls.ir.nodes import Op

T = TypeVar("T")


class PlaceMap(MutableMapping[Place, T]):
    """A dictionary that can list those of its places that an access may touch."""

    def __init__(self, overlap: Overlap, items: Iterable[tuple[Place, T]] = ()) -> None:
        self._overlap = overlap
        self._values: dict[Place, T] = {}
        # For each set of buffers, how many places there are at each base.
        self._bases: dict[Any, Counter[Hashable]] = defaultdict(Counter)
        self.update(items)

    def near(self, op: Op) -> list[Place]:
        """Those of `Overlap.places_near` that are here, in the same order."""
        homes, find_homes = self._overlap.homes(op), self._overlap.find_homes
        held = (bases for buffers, bases in self._bases.items() if find_homes(buffers) & homes)
        places = self._overlap.places_near(op, set().union(*held))
        return [place for place in places if place in self._values]

    def __setitem__(self, place: Place, value: T) -> None:
        if place not in self._values:
            buffers, base, *_ = place
            self._bases[buffers][base] += 1
        self._values[place] = value

    def __delitem__(self, place: Place) -> None:
        del self._values[place]
        buffers, base, *_ = place
        self._bases[buffers][base] -= 1
        if not self._bases[buffers][base]:
            del self._bases[buffers][base]

    def __getitem__(self, place: Place) -> T:
        return self._values[place]

    def __iter__(self) -> Iterator[Place]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)
