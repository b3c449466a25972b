"""One NDRange, divided among several devices."""

from __future__ import annotations

import contextlib
import itertools
import math
import weakref
from collections.abc import Sequence
from dataclasses import replace

from clweave.hls.analysis.provenance import find_buffers
from clweave.hls.ir.layout import is_on_chip
from clweave.hls.launch import Geometry
from clweave.hls.launch import Sizes as Triple
from clweave.hls.pipework import is_joined
from clweave.host.constants import command_execution_status, command_type, status_code
from clweave.host.designs import Designs
from clweave.host.errors import LogicError
from clweave.host.events import Event, Times, UserEvent, WaitList, listed_events
from clweave.host.executable import Executable
from clweave.host.geometry import Sizes, choose_local_size, launch_geometry
from clweave.host.kernel import Kernel, check_launch
from clweave.host.queue import CommandQueue, enqueue_barrier, enqueue_marker
from clweave.host.specialising import plain_values

ROUTINE = "enqueue_split_kernel"
# A local size that is left open is chosen to make so many groups for each device.
_GROUPS_WANTED = 64
# A later dimension gives each device contiguous memory, which is worth this much imbalance.
_TOLERANCE = 1.02

_for_parts: weakref.WeakKeyDictionary[Executable, dict[int, Executable]]
_for_parts = weakref.WeakKeyDictionary()


class SplitEvent(Event):
    """It ends with the last of its `parts`. `shares` has the work-items of each queue."""

    def __init__(self, end: Event, parts: list[Event], shares: list[int]) -> None:
        super().__init__(end.context, end.command_queue, command_type.NDRANGE_KERNEL, end.command)
        self.parts, self.shares = parts, shares

    @property
    def cycles(self) -> int | None:
        """Those of the part that took most."""
        counts = (part.cycles for part in self.wait().parts)
        return max((count for count in counts if count is not None), default=None)

    @property
    def profile(self) -> Times:
        times = [part.profile for part in self.wait().parts] or [super().profile]
        return replace(min(times, key=lambda each: each.start), end=max(t.end for t in times))


def enqueue_split_kernel(
    queues: Sequence[CommandQueue],
    kernel: Kernel,
    global_work_size: Sizes,
    local_work_size: Sizes | None,
    global_work_offset: Sizes | None = None,
    wait_for: WaitList = None,
    *,
    weights: Sequence[float] | None = None,
    timeout: float | None = None,
) -> SplitEvent:
    """Launch a kernel whose arguments are set, giving each queue's device whole work-groups.

    The shares follow `weights`, or else each device's predicted speed. The launch comes after all
    earlier commands of these queues, and before all later ones.
    """
    queues, awaited = list(queues), listed_events(ROUTINE, wait_for)
    _check_queues(queues, kernel, weights)
    _check_divisible(kernel.executable)
    fitting = kernel.executable.for_values(kernel.bound_values())
    values = plain_values(fitting.kernel, kernel.bound_values())
    whole = launch_geometry(
        kernel.executable.kernel, global_work_size, local_work_size, global_work_offset
    )
    if local_work_size is None and not kernel.executable.kernel.reqd_work_group_size:
        whole = _with_many_groups(whole, _GROUPS_WANTED * len(queues))
    speeds = _predict(fitting, queues) if weights is None else list(weights)
    axis, counts = _divide_range(whole, speeds)
    executable = _executable_for_parts(fitting, axis)

    # The gate makes the parts start together, and keeps all back if one is refused.
    gate, parts, shares = UserEvent(kernel.context), [], []
    awaited += [gate, *map(enqueue_marker, queues)]
    with contextlib.ExitStack() as on_error:
        on_error.callback(gate.set_status, status_code.INVALID_OPERATION)
        starts = itertools.accumulate(counts, initial=0)
        for queue, first, count in zip(queues, starts, counts, strict=False):
            part, given = _part(whole, axis, first, count), list(values)
            shares.append(math.prod(part.global_size))
            if executable is not fitting:
                from clweave.host.parts import hidden_values

                given += hidden_values(whole, axis, first)
            if shares[-1]:
                parts.append(
                    executable.enqueue(queue, part, given, awaited, timeout=timeout, party=gate)
                )
        on_error.pop_all()
    gate.set_status(command_execution_status.COMPLETE)
    end, *_ = (enqueue_barrier(queue, parts or awaited) for queue in queues)
    return SplitEvent(end, parts, shares)


def divide(count: int, speeds: Sequence[float]) -> list[int]:
    """Whole shares of `count`, such that the last to finish does so as early as can be."""
    total = math.fsum(speeds)
    shares = [math.floor(count * (speed / total)) for speed in speeds]
    working = [index for index, speed in enumerate(speeds) if speed]
    for _ in range(count - sum(shares)):
        shares[min(working, key=lambda index: (shares[index] + 1) / speeds[index])] += 1
    return shares


def _divide_range(whole: Geometry, speeds: Sequence[float]) -> tuple[int, list[int]]:
    """The dimension to cut, and each device's groups along it."""
    cuts = [divide(groups, speeds) for groups in whole.num_groups[: whole.work_dim]]
    times = [
        max(count / speed for count, speed in zip(cut, speeds, strict=True) if speed)
        / max(sum(cut), 1)
        for cut in cuts
    ]
    axis = max(axis for axis, time in enumerate(times) if time <= _TOLERANCE * min(times))
    return axis, cuts[axis]


def _with_many_groups(whole: Geometry, wanted: int) -> Geometry:
    limit = min(whole.group_size, max(math.prod(whole.global_size) // wanted, 1))
    x, y, z = choose_local_size(whole.global_size, limit)
    return replace(whole, local_size=(x, y, z))


def _part(whole: Geometry, axis: int, first: int, count: int) -> Geometry:
    def along_axis(sizes: Triple, value: int) -> Triple:
        x, y, z = (value if each == axis else size for each, size in enumerate(sizes))
        return x, y, z

    length = whole.local_size[axis]
    return replace(
        whole,
        global_size=along_axis(whole.global_size, count * length),
        global_offset=along_axis(whole.global_offset, whole.global_offset[axis] + first * length),
    )


def _predict(executable: Executable, queues: Sequence[CommandQueue]) -> list[float]:
    devices = [queue.device for queue in queues]
    if len({(d.kind, d.parent_device is None, d.max_compute_units) for d in devices}) == 1:
        return [1.0] * len(devices)
    from clweave.host.prediction import items_per_second

    source = executable.unit.sources[executable.kernel.name]
    with executable.explained():
        return [items_per_second(source, executable.options, device) for device in devices]


def _executable_for_parts(whole: Executable, axis: int) -> Executable:
    from clweave.host.parts import for_parts, sees_the_range

    if not sees_the_range(whole.kernel, axis):
        return whole
    made, name = _for_parts.setdefault(whole, {}), whole.kernel.name
    if axis not in made:
        kernels = {name: for_parts(whole.kernel, axis)}
        unit = replace(whole.unit, kernels=kernels, modules=(*whole.unit.modules, f"parts {axis}"))
        made[axis] = Executable(Designs(unit, whole.options), name)
    return made[axis]


def _check_queues(
    queues: Sequence[CommandQueue], kernel: Kernel, weights: Sequence[float] | None
) -> None:
    for queue in queues:
        check_launch(ROUTINE, queue, kernel)
    if not queues or len({queue.device for queue in queues}) < len(queues):
        what = 'it takes one queue for each device; Device("sim#2") is a second simulated one'
        raise LogicError(ROUTINE, status_code.INVALID_VALUE, what)
    if weights is not None and not (
        len(weights) == len(queues) and all(0 <= w < math.inf for w in weights) and any(weights)
    ):
        what = f"the weights must be {len(queues)} numbers from 0 on, not all 0, but are {weights}"
        raise LogicError(ROUTINE, status_code.INVALID_VALUE, what)


def _check_divisible(executable: Executable) -> None:
    kernel = executable.kernel
    why = "it uses pipes, which join kernels on one device" if is_joined(kernel) else ""
    for op, buffers in find_buffers(kernel).items():
        if op.opcode == "atomic" and not all(map(is_on_chip, buffers)):
            why = f"its atomic at {op.location} would not see those of the other devices"
    if why:
        what = f"{kernel.name} cannot be split: {why}"
        raise LogicError(ROUTINE, status_code.INVALID_OPERATION, what)
