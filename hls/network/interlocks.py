"""The size of the interlock that stands before a load which watches stores."""

from __future__ import annotations

from clweave.hls.ir.nodes import Op
from clweave.hls.network.costs import Cost

# Addresses that agree in these low bits of their word's number count as the same.
KEY_BITS = 12


def interlock_depth(load: Op) -> int:
    """The tokens that may be between the load and a store."""
    return 32 if load.attr.route is None else 64


def interlock_cost(load: Op) -> Cost:
    entries = interlock_depth(load) * len(load.attr.watch)
    return Cost(0, luts=10 * entries, ffs=(KEY_BITS + 3) * entries)
