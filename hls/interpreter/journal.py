"""Collects the accesses of lanes that run one by one, to check many for races in one call."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

import numpy as np

from clweave.hls.interpreter.program import AccessStep
from clweave.hls.interpreter.state import Batch

_Site = tuple[AccessStep, int]
_LONGEST = 1 << 17


class Journal:
    """A log gets the lane and index of each access, and for a store the elements that it changed.

    Lanes ascend between two flushes.
    """

    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        self._logs: dict[_Site, list[int]] = {}

    def log(self, step: AccessStep, buffer: int) -> list[int]:
        return self._logs.setdefault((step, buffer), [])

    @property
    def is_long(self) -> bool:
        return sum(map(len, self._logs.values())) > _LONGEST

    def flush(self) -> None:
        tables = {}
        for (step, buffer), log in self._logs.items():
            if log:
                tables[step, buffer] = np.array(log, np.uint64).reshape(-1, 2 + step.writes).T
                log.clear()
        if not self._stores_meet(tables):
            self._check(tables)
            return
        # Whether a store changed another lane's value depends on which of them came first.
        lanes = np.unique(np.concatenate([table[0] for table in tables.values()]))
        parts = [np.split(t, np.searchsorted(t[0], lanes[1:]), axis=1) for t in tables.values()]
        for own in zip(*parts, strict=True):
            self._check(dict(zip(tables, own, strict=True)))

    def _check(self, tables: dict[_Site, Any]) -> None:
        batch, races = self._batch, self._batch.run.races
        for (step, buffer), (lanes, indices, *changed) in tables.items():
            if races and lanes.size:
                site, items = races.sites[step, buffer], lanes.astype(np.intp) + batch.first
                races.access(site, batch.regions[buffer], items, indices.astype(np.intp), *changed)

    def _stores_meet(self, tables: dict[_Site, Any]) -> bool:
        """Whether two lanes may have written one byte."""
        by_region = defaultdict(list)
        for step, buffer in tables:
            if step.writes:
                by_region[self._batch.regions[buffer]].append((step, buffer))
        for sites in by_region.values():
            lanes, indices = np.concatenate([tables[site][:2] for site in sites], axis=1)
            if lanes.min() != lanes.max():
                order, size = np.argsort(indices), max(sum(step.sizes) for step, _ in sites)
                if ((np.diff(indices[order]) < size) & (np.diff(lanes[order]) != 0)).any():
                    return True
        return False
