"""The size of the interlock that stands before a load which watches stores."""

from __future__ import annotations

from clweave.hls.ir.nodes import Op, access_size
from clweave.hls.network.costs import Cost

# Addresses that agree in these low bits of their word's number count as the same.
KEY_BITS = 12


def interlock_depth(load: Op) -> int:
    """The tokens that may be between the load and a store."""
    return 32 if load.attr.route is None else 64


def key_shift(load: Op, store: Op) -> int:
    """The size of the words that are compared, as a power of two."""
    sizes = access_size(load), access_size(store)
    span = sum(sizes) - 1 if _is_ragged(load, store) else max(sizes)
    return (span - 1).bit_length()


def watched_offsets(load: Op, store: Op) -> tuple[int, ...]:
    """If the two meet, the load starts in the word of the store's address plus one of these."""
    return (1 - access_size(load), access_size(store) - 1) if _is_ragged(load, store) else (0,)


def _is_ragged(*accesses: Op) -> bool:
    return any(op.attr.align % access_size(op) for op in accesses)


def interlock_cost(load: Op) -> Cost:
    entries = interlock_depth(load) * len(load.attr.watch)
    return Cost(0, luts=10 * entries, ffs=(KEY_BITS + 3) * entries)
