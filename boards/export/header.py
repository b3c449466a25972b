"""A C header of a kernel's registers, for bare-metal programs, UIO and XRT."""

from __future__ import annotations

import numpy as np

from clweave.boards.export.rendering import render
from clweave.hls.manifest import ABORTED, BUS_ERROR, ArgumentSlot, FaultSite, Manifest, Status

_FLOATS = {"float32": "float", "float64": "double"}


def c_header(manifest: Manifest) -> str:
    return render(
        "header.h",
        manifest=manifest,
        c_type=c_type,
        status_bits=Status,
        registers={register.name for register in manifest.registers},
        faults={
            **{code: _describe(site) for code, site in enumerate(manifest.faults, 1)},
            ABORTED: "the launch was aborted",
            BUS_ERROR: "memory answered with an AXI error",
        },
    )


def _describe(site: FaultSite) -> str:
    what = site.message if site.buffer is None else f"an access outside '{site.buffer}'"
    return f"{site.file}:{site.line}:{site.column}: {what}"


def c_type(slot: ArgumentSlot) -> str | None:
    """The type of what the argument's register holds. C has none for a vector, half or struct."""
    if slot.space is not None:
        return "uint64_t"
    if slot.dtype is None or np.dtype(slot.dtype).itemsize != slot.size:
        return None
    return f"{slot.dtype}_t" if np.dtype(slot.dtype).kind in "iu" else _FLOATS.get(slot.dtype)
