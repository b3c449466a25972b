"""The types and constants that every program starts with."""

from __future__ import annotations

from functools import cache

from clweave.hls.frontend.c_types import (
    BOOL,
    DOUBLE,
    EVENT,
    FLOAT,
    INT,
    LONG,
    NUMERIC_TYPES,
    SAMPLER,
    UINT,
    ULONG,
    ImageOf,
    Qualifiers,
    Vector,
    number,
)
from clweave.hls.frontend.parser import VECTOR
from clweave.hls.frontend.symbols import Qualified, Scope
from clweave.hls.images import KINDS

_TYPES = {
    **NUMERIC_TYPES,
    **dict.fromkeys(("size_t", "uintptr_t"), ULONG),
    **dict.fromkeys(("ptrdiff_t", "intptr_t"), LONG),
    "bool": BOOL,
    "event_t": EVENT,
    "sampler_t": SAMPLER,
    **{kind: ImageOf(kind) for kind in KINDS},
    "cl_mem_fence_flags": UINT,
}
_ATOMIC_TYPES = {
    **{str(type): type for type in (INT, UINT, LONG, ULONG, FLOAT, DOUBLE)},
    **{name: _TYPES[name] for name in ("size_t", "uintptr_t", "ptrdiff_t", "intptr_t")},
    "flag": INT,
}
MEMORY_ORDERS = ("relaxed", "consume", "acquire", "release", "acq_rel", "seq_cst")
_ENUMS = {
    "memory_order": MEMORY_ORDERS,
    "memory_scope": ("work_item", "work_group", "device", "all_svm_devices", "all_devices"),
}


@cache
def prelude(standard: int) -> Scope:
    """A scope that is shared, and never changed."""
    scope = Scope()
    scope.names.update({name: Qualified(type) for name, type in _TYPES.items()})
    scope.names.update({"false": number(INT, 0), "true": number(INT, 1)})
    if standard >= 200:
        for name, type in _ATOMIC_TYPES.items():
            scope.names[f"atomic_{name}"] = Qualified(type, Qualifiers(volatile=True))
        for enum, endings in _ENUMS.items():
            scope.names[enum] = Qualified(UINT)
            scope.names.update({f"{enum}_{end}": number(INT, i) for i, end in enumerate(endings)})
    return scope


def type_names(scope: Scope) -> dict[str, object]:
    """The typedefs of a scope and those around it, as the parser takes them."""
    return {
        name: VECTOR if isinstance(symbol.type, Vector) else True
        for each in reversed(scope.chain())
        for name, symbol in each.names.items()
        if isinstance(symbol, Qualified)
    }
