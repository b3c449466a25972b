"""Decides whether a lock or a flag has put one work-item's access before another's.

A signal that changes a word releases what its work-item did before its last fence or barrier, and
what that work-item had learnt. A signal whose result is used acquires all the word's releases so
far. A barrier shares what its work-items have acquired. These events are only noted; the chain
between two accesses is looked for when they collide.
"""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any, NamedTuple

from clweave.hls.ir.nodes import Fence


class _Release(NamedTuple):
    time: int
    item: int
    # The time before which the work-item's own accesses are released.
    fenced: int
    place: int


@dataclass(eq=False)
class _Word:
    releases: list[_Release] = field(default_factory=list)
    by_item: dict[int, list[_Release]] = field(default_factory=lambda: defaultdict(list))
    by_group: dict[int, list[_Release]] = field(default_factory=lambda: defaultdict(list))


class _Acquire(NamedTuple):
    time: int
    word: _Word
    releases: int


def _since(events: Sequence[Any], time: int, field: int = 0) -> Iterator[Any]:
    start = bisect_right(events, time, key=itemgetter(field))
    return (events[index] for index in range(start, len(events)))


class Ordering:
    def __init__(self, group_size: int) -> None:
        self._group_size = group_size
        self._words: dict[object, _Word] = defaultdict(_Word)
        self._acquires: dict[int, list[_Acquire]] = defaultdict(list)
        self._fences: dict[int, list[tuple[int, Fence]]] = defaultdict(list)
        self._barriers: dict[int, list[int]] = defaultdict(list)
        self._released: dict[int, int] = {}

    def barrier(self, groups: Iterable[int], time: int) -> None:
        for group in groups:
            self._barriers[group].append(time)

    def fence(self, items: Iterable[int], time: int, flags: Fence) -> None:
        for item in items:
            self._fences[item].append((time, flags))

    def acquire(self, item: int, key: object, time: int) -> None:
        word = self._words.get(key)
        if word is None:
            return
        known = self._acquires[item]
        # Of the reads of a work-item that spins, only the last matters.
        if known and known[-1].word is word:
            passed_on = max(self._released.get(item, 0), self._last_barrier(item, time))
            del known[len(known) - (passed_on < known[-1].time) :]
        known.append(_Acquire(time, word, len(word.releases)))

    def release(self, item: int, key: object, time: int, *, is_fenced: bool) -> None:
        fences = self._fences.get(item)
        fenced = max(fences[-1][0] if fences else 0, self._last_barrier(item, time))
        if fenced or is_fenced:
            word, earlier = self._words[key], self._words[key].by_item[item]
            fenced = time if is_fenced else max(fenced, earlier[-1].fenced if earlier else 0)
            release = _Release(time, item, fenced, len(word.releases))
            for releases in (word.releases, earlier, word.by_group[item // self._group_size]):
                releases.append(release)
            self._released[item] = time

    def precedes(self, first: int, then: int, second: int, now: int, space: Fence) -> bool:
        """Whether the access that `first` made `then` comes before all that `second` does `now`."""
        if first // self._group_size == second // self._group_size:
            met = self._last_barrier(second, now)
            if any(t < met and space in flags for t, flags in _since(self._fences[first], then)):
                return True
        followed: dict[_Word, int] = {}
        pending: list[Iterator[_Acquire]] = [self._learnt(second, then, now)]
        for acquires in pending:
            for _, word, count in acquires:
                if self._is_released(first, then, word, count):
                    return True
                if count > (start := followed.get(word, 0)):
                    followed[word] = count
                    pending.append(self._passed_on(word, start, count, then))
        return False

    def _last_barrier(self, item: int, time: int) -> int:
        times = self._barriers.get(item // self._group_size, ())
        index = bisect_right(times, time)
        return times[index - 1] if index else 0

    def _learnt(self, item: int, since: int, until: int) -> Iterator[_Acquire]:
        """What a work-item acquired between two times, itself or through its group."""
        yield from (a for a in _since(self._acquires.get(item, ()), since) if a.time <= until)
        if (met := self._last_barrier(item, until)) > since:
            start = item - item % self._group_size
            for other in filter(
                self._acquires.__contains__, range(start, start + self._group_size)
            ):
                yield from (a for a in _since(self._acquires[other], since) if a.time < met)

    def _passed_on(self, word: _Word, start: int, stop: int, since: int) -> Iterator[_Acquire]:
        start = max(start, bisect_right(word.releases, since, key=itemgetter(0)))
        for index in range(start, stop):
            yield from self._learnt(word.releases[index].item, since, word.releases[index].time)

    def _is_released(self, item: int, time: int, word: _Word, count: int) -> bool:
        """Whether one of a word's first `count` releases holds the access of `item` at `time`."""
        group = item // self._group_size
        found = [next(_since(word.by_item.get(item, ()), time, field=2), None)]
        barriers = self._barriers.get(group, ())
        if (index := bisect_right(barriers, time)) < len(barriers):
            found.append(next(_since(word.by_group.get(group, ()), barriers[index]), None))
        return any(release and release.place < count for release in found)
