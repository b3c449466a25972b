"""Numbers the work-items of a launch group by group, and names them in faults."""

from __future__ import annotations

from typing import Any

import numpy as np

from clweave.hls.diagnostics import Diagnostic, Location
from clweave.hls.launch import Geometry, KernelFault, name_work_item


class WorkItems:
    def __init__(self, geometry: Geometry) -> None:
        self.geometry, self.group_size = geometry, geometry.group_size

    def ids(self, items: Any) -> dict[str, tuple[Any, ...]]:
        """What each of the operations for ids gives in each dimension."""
        geometry = self.geometry
        group, item = divmod(items, self.group_size)
        group_id = np.unravel_index(group, geometry.num_groups, order="F")
        local_id = np.unravel_index(item, geometry.local_size, order="F")
        global_id = tuple(
            group_id[d] * geometry.local_size[d] + local_id[d] + geometry.global_offset[d]
            for d in range(3)
        )
        return {"global_id": global_id, "local_id": local_id, "group_id": group_id}

    def global_id(self, item: int) -> tuple[int, ...]:
        return tuple(map(int, self.ids(item)["global_id"][: self.geometry.work_dim]))

    def name(self, item: int) -> str:
        return name_work_item(self.global_id(item))

    def name_group(self, group: int) -> str:
        ids = self.ids(group * self.group_size)["group_id"][: self.geometry.work_dim]
        return f"work-group ({', '.join(map(str, ids))})"

    def fault(
        self,
        item: int,
        message: str,
        location: Location,
        *notes: tuple[Location, str],
        kind: type[KernelFault] = KernelFault,
    ) -> KernelFault:
        remarks = [Diagnostic("note", place, text) for place, text in notes]
        return kind(message, location, self.global_id(item), remarks)
