"""How many copies of each on-chip array there are, for groups and work-items in flight."""

from __future__ import annotations

from dataclasses import dataclass

from clweave.hls.analysis.uniformity import is_single_work_item
from clweave.hls.diagnostics import CompileError
from clweave.hls.ir.layout import capacity, is_on_chip, named_buffers
from clweave.hls.ir.nodes import Argument, Buffer, Kernel, holds_barrier
from clweave.hls.ir.types import Space
from clweave.hls.limits import max_group_tokens
from clweave.hls.network.queues import power_of_two
from clweave.hls.pipework import forbids_overlap, transfers

MAX_ON_CHIP_BYTES = 4 << 20

# One group loads, one computes and one stores. A fourth covers the time between them.
_GROUPS = 4
_MOST_GROUPS = 32
_MOST_ITEMS = 128
# Copies are added up to these sizes: freely, and to keep the pipeline full.
_SMALL_BYTES = 8 << 10
_BUDGET_BYTES = 32 << 10
_ITEMS_TO_HIDE_LATENCY = 512
_LEAST_BYTES = 4


@dataclass(frozen=True)
class Copies:
    """At most `groups` groups and `items` work-items are in flight; None sets no limit.

    `sizes` gives each array's RAM, all copies together. A local argument's RAM holds as many
    copies as the size given at launch allows, which may be fewer than `groups`.
    """

    groups: int | None
    items: int | None
    sizes: dict[Buffer, int]


def plan_copies(kernel: Kernel, interval: int = 1, *, lean: bool = False) -> Copies:
    buffers = list(filter(is_on_chip, named_buffers(kernel)))
    single = {buffer: power_of_two(max(capacity(buffer), _LEAST_BYTES)) for buffer in buffers}
    private = sum(single[b] for b in buffers if b.space is Space.PRIVATE)
    local = sum(single[b] for b in buffers if b.space is Space.LOCAL and not _is_default(b))
    groups = _groups(kernel, local) if any(b.space is Space.LOCAL for b in buffers) else None
    items = _items(kernel, private) if private else None
    if lean:
        barriers = any(map(holds_barrier, kernel.body))
        groups = 1 if groups or barriers else None
        items = items and (power_of_two(max_group_tokens(kernel)) if barriers else 1)
    # Work-items use a pipe one after another.
    if forbids_overlap(kernel.body):
        items = 1
    if any(holds_barrier(op) and transfers([op]) for op in kernel.body):
        groups = 1

    # Each stretch between barriers is idle without a group of its own. Shared ports save the
    # replicas that would make more copies dear.
    stretches = 1 + sum(op.opcode == "barrier" for op in kernel.body)
    default_copies = 2 if interval > 1 and stretches > 3 and not lean else 1
    sizes = {}
    for buffer in buffers:
        copies = items if buffer.space is Space.PRIVATE else groups
        sizes[buffer] = single[buffer] * (default_copies if _is_default(buffer) else copies or 1)
    if sum(sizes.values()) > MAX_ON_CHIP_BYTES:
        worst = max(sizes, key=sizes.__getitem__)
        raise CompileError.at(
            worst.location,
            f"'{worst.name}' needs {sizes[worst]:,} bytes of on-chip RAM with its copies, and a "
            f"kernel may have {MAX_ON_CHIP_BYTES:,} in all; make it smaller or keep it in a "
            "global buffer",
        )
    return Copies(groups, items, sizes)


def _is_default(buffer: Buffer) -> bool:
    """Most launches use a small part of the default capacity, which leaves room for copies."""
    return isinstance(buffer, Argument) and buffer.local_mem_size is None


def _fitting(budget: int, size: int) -> int:
    return power_of_two(budget // max(size, 1) + 1) // 2


def _groups(kernel: Kernel, size: int) -> int:
    if is_single_work_item(kernel):
        return 1
    wanted = _MOST_GROUPS
    if kernel.reqd_work_group_size:
        wanted = min(wanted, power_of_two(_ITEMS_TO_HIDE_LATENCY // max_group_tokens(kernel)))
    plenty = min(wanted, _fitting(_SMALL_BYTES, size))
    return max(plenty, min(_GROUPS, _fitting(2 * _BUDGET_BYTES, size)), 1)


def _items(kernel: Kernel, size: int) -> int:
    if any(map(holds_barrier, kernel.body)):
        group = power_of_two(max_group_tokens(kernel))
        return max(group, min(max(2 * group, _MOST_ITEMS), _fitting(_BUDGET_BYTES, size)))
    if is_single_work_item(kernel):
        return 1
    return max(min(_MOST_ITEMS, _fitting(_BUDGET_BYTES, size)), 1)
