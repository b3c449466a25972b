"""Lets a launch stray a little past the end of its buffers, with a warning.

Other devices round their allocations up, so many existing programs do that unawares.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace

import numpy as np

from clweave.hls.launch import KernelFault, Launch, Outcome, Unfinished
from clweave.host.memory import Span
from clweave.sim.devices import LoadedKernel

# The rest of the empty page after a buffer still keeps it from its neighbour.
SLACK_BYTES = 1024


def launch_forgivingly(
    loaded: LoadedKernel,
    launch: Launch,
    spans: Mapping[int, Span],
    written: Collection[int],
    warn: Callable[[KernelFault], object],
) -> Outcome:
    """A launch that faults is undone and repeated with slack. If that helps, it was an overrun."""
    before = {span: span.data.copy() for index, span in spans.items() if index in written}
    printed: list[bytes] = []
    try:
        return loaded.launch(replace(launch, output=printed.append))
    except Unfinished:
        raise
    except KernelFault as fault:
        for span, data in before.items():
            np.copyto(span.data, data)
        again: list[bytes] = []
        roomy = _with_slack(replace(launch, output=again.append), spans)
        try:
            outcome = loaded.launch(roomy)
        except KernelFault:
            raise fault from None
        printed = again
        for span in before:
            base = max(each for each in roomy.memory if each <= span.address)
            np.copyto(span.data, roomy.memory[base][span.address - base :][: span.size])
        warn(fault)
        return outcome
    finally:
        for text in printed:
            launch.output(text)


def _with_slack(launch: Launch, spans: Mapping[int, Span]) -> Launch:
    """What follows a sub-buffer within its parent is in use, so there it gets none."""
    last = {index: span for index, span in spans.items() if span.end == span.allocation.data.size}
    ends = {span.address + span.size for span in last.values()}
    memory = {
        base: np.pad(array, (0, SLACK_BYTES * (base + array.size in ends)))
        for base, array in launch.memory.items()
    }
    extents = {
        index: size + SLACK_BYTES * (index in last) for index, size in launch.extents.items()
    }
    return replace(launch, memory=memory, extents=extents)
