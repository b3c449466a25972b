"""The order of compilation, from the front end's IR to the token network."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from clweave.hls.analysis.double_literals import warn_of_double_literals
from clweave.hls.analysis.lockstep import warn_of_lockstep
from clweave.hls.analysis.strides import walks_columns
from clweave.hls.diagnostics import Diagnostic
from clweave.hls.ir.nodes import Kernel, Loop, walk
from clweave.hls.ir.operations import ACCESSES
from clweave.hls.limits import max_group_size
from clweave.hls.network.build import build_network
from clweave.hls.network.copies import plan_copies
from clweave.hls.network.model import Network
from clweave.hls.options import BuildOptions
from clweave.hls.passes.addresses import reassociate_addresses
from clweave.hls.passes.bounds import check_bounds
from clweave.hls.passes.choice_trees import flatten_choices
from clweave.hls.passes.copies import address_copies
from clweave.hls.passes.counters import predict_counters
from clweave.hls.passes.crowding import refuse_crowded_arrays, refuse_many_accesses
from clweave.hls.passes.division import reduce_divisions
from clweave.hls.passes.extremes import compare_by_keys
from clweave.hls.passes.float_precision import reduce_float_precision
from clweave.hls.passes.forwarding import forward_memory
from clweave.hls.passes.lanes import pack_lanes
from clweave.hls.passes.locks import fence_locks
from clweave.hls.passes.lookahead import look_ahead
from clweave.hls.passes.loop_cells import promote_loop_cells
from clweave.hls.passes.loop_predicates import push_loop_predicates
from clweave.hls.passes.memory_order import order_memory
from clweave.hls.passes.merge_accesses import merge_accesses
from clweave.hls.passes.multipliers import choose_multipliers
from clweave.hls.passes.narrow import narrow_integers
from clweave.hls.passes.pipe_elements import select_pipe_elements
from clweave.hls.passes.pointers import lower_pointers
from clweave.hls.passes.private_arrays import promote_private_arrays
from clweave.hls.passes.recurrences import carry_stored_values
from clweave.hls.passes.register_arrays import expand_register_indices, unmet_register_requests
from clweave.hls.passes.reporters import name_reporters
from clweave.hls.passes.rings import count_round_rings
from clweave.hls.passes.running_sums import shorten_running_sums
from clweave.hls.passes.separate_stores import separate_stores
from clweave.hls.passes.settled_values import fold_settled_values
from clweave.hls.passes.shared_loads import share_loads
from clweave.hls.passes.shared_operators import share_operators
from clweave.hls.passes.shared_products import share_products
from clweave.hls.passes.shift_registers import make_circular_buffers
from clweave.hls.passes.sums import reorder_integer_sums
from clweave.hls.passes.tables import make_tables
from clweave.hls.passes.traps import drop_traps
from clweave.hls.passes.unroll import unmet_requests, unroll_loops
from clweave.hls.passes.watches import watch_stores
from clweave.hls.pipework import sharing_fence
from clweave.hls.replication import plan_replication

Pass = Callable[[Kernel], Kernel]
Observer = Callable[[str, Kernel], None]

_MOST_ROUNDS = 12
_UNCACHED = (
    "other kernels may see global memory at this fence, so this one is built without caches and "
    "makes one access at a time; to order only channels, use CLK_CHANNEL_MEM_FENCE alone"
)


def synthesize(kernel: Kernel, options: BuildOptions, observe: Observer | None = None) -> Network:
    """Raises `CompileError`. `observe` is given the name and result of each pass."""
    # Passes may remove what the limit was derived from.
    kernel = replace(kernel, max_work_group_size=max_group_size(kernel))
    warnings = []
    if (fence := sharing_fence(kernel)) and not options.target.lean:
        options = replace(options, target=replace(options.target, lean=True))
        warnings.append(Diagnostic("warning", fence.location, _UNCACHED))
    alias: dict[str, Any] = {"may_alias": options.may_alias}
    interval, lean, checked = options.ii or 1, options.target.lean, options.checked

    def run(*passes: Pass) -> None:
        nonlocal kernel
        for transform in passes:
            kernel = transform(kernel)
            if observe:
                observe(getattr(transform, "func", transform).__name__, kernel)

    def repeat(*passes: Pass) -> None:
        for _ in range(_MOST_ROUNDS):
            before = _progress(kernel)
            run(*passes)
            if _progress(kernel) == before:
                return

    run(partial(drop_traps, checked=checked), *[check_bounds] * checked, fold_settled_values)
    run(partial(name_reporters, checked=checked))
    unroll = partial(unroll_loops, interval=interval, lean=lean)
    repeat(make_circular_buffers, promote_private_arrays, unroll)
    warnings += unmet_requests(kernel) + unmet_register_requests(kernel)
    run(expand_register_indices, promote_private_arrays)
    refuse_crowded_arrays(kernel)
    refuse_many_accesses(kernel)
    run(lower_pointers, make_tables, reduce_float_precision, count_round_rings, reduce_divisions)
    run(fold_settled_values, select_pipe_elements)
    warnings += warn_of_lockstep(kernel)
    run(fence_locks)
    repeat(partial(forward_memory, **alias), partial(promote_loop_cells, **alias))
    run(share_products, partial(share_loads, **alias), partial(carry_stored_values, **alias))
    run(share_operators, flatten_choices, reorder_integer_sums)
    if not lean:
        run(partial(separate_stores, **alias, interval=interval))
    run(partial(merge_accesses, **alias, target=options.target))
    run(partial(order_memory, **alias, interlocks=not lean))
    strips, replication = walks_columns(kernel), plan_replication(kernel, options)
    kernel = replace(kernel, lanes=replication.lanes, compute_units=replication.compute_units)
    warnings += replication.warnings
    run(pack_lanes)
    copies = plan_copies(kernel, interval, lean=lean)
    run(
        reassociate_addresses,
        partial(address_copies, copies=copies),
        *[predict_counters, shorten_running_sums, compare_by_keys] * (interval == 1 and not lean),
        narrow_integers,
        look_ahead,
        partial(push_loop_predicates, **alias),
        narrow_integers,
        choose_multipliers,
        watch_stores,
    )
    warnings += warn_of_double_literals(kernel)
    return build_network(kernel, copies, strips, options, warnings)


def _progress(kernel: Kernel) -> list[tuple[int, int]]:
    """Changes whenever a loop or an access is added, removed or moved to another loop."""
    bodies = [kernel.body, *(op.body for op in walk(kernel.body) if isinstance(op, Loop))]
    return [(sum(op.opcode in ACCESSES for op in body), len(bodies)) for body in bodies]
