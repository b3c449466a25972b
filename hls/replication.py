"""How many lanes and compute units a kernel gets, and why if that is fewer than were asked for."""

from __future__ import annotations

import math
from typing import NamedTuple

from clweave.hls.analysis.lanes import is_lane_id
from clweave.hls.analysis.polling import may_wait
from clweave.hls.analysis.uniformity import is_single_work_item
from clweave.hls.diagnostics import Diagnostic, Location
from clweave.hls.ir.nodes import Kernel, Loop, walk
from clweave.hls.options import BuildOptions
from clweave.hls.pipework import is_joined, transfers

_IN_ORDER = "work-items use a pipe or channel one after another"


class Replication(NamedTuple):
    lanes: int
    compute_units: int
    warnings: list[Diagnostic]


def plan_replication(kernel: Kernel, options: BuildOptions) -> Replication:
    asked, units = options.lanes or kernel.lanes, options.compute_units or kernel.compute_units
    lanes, place, reason = _most_lanes(kernel, asked)
    warnings = []
    if lanes < asked:
        message = f"building {lanes} lane{'s' * (lanes > 1)} instead of {asked}: {reason}"
        warnings.append(Diagnostic("warning", place, message))
    if units > 1 and (is_joined(kernel) or is_single_work_item(kernel)):
        reason = _IN_ORDER if is_joined(kernel) else "the kernel uses no work-item's id"
        message = f"building 1 compute unit instead of {units}: {reason}"
        warnings.append(Diagnostic("warning", kernel.location, message))
        units = 1
    return Replication(lanes, units, warnings)


def _most_lanes(kernel: Kernel, asked: int) -> tuple[int, Location, str]:
    if ops := transfers(kernel.body):
        return 1, ops[0].location, _IN_ORDER
    if not any(map(is_lane_id, kernel.body)):
        return 1, kernel.location, "the kernel uses no global or local id in dimension 0"
    for op in walk(kernel.body):
        if isinstance(op, Loop) and may_wait(op):
            reason = "this loop may wait for another work-item, which lanes in lock step cannot do"
            return 1, op.location, reason
    width = (kernel.reqd_work_group_size or [asked])[0]
    reason = f"lanes must divide the required work-group size, which is {width} in dimension 0"
    return math.gcd(asked, width), kernel.location, reason
