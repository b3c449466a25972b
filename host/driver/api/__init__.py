"""OpenCL's functions, under their own names. Each takes a `Call` and the C arguments as integers.

They check what only C can get wrong, such as a null pointer, and leave the rest to `clweave.host`.
"""

from __future__ import annotations

from collections.abc import Callable

from clweave.host.driver.api import (
    buffers,
    contexts,
    events,
    images,
    kernels,
    pipes,
    programs,
    transfers,
)

CALLS: dict[str, Callable[..., int | None]] = {
    name: function
    for module in (buffers, contexts, events, images, kernels, pipes, programs, transfers)
    for name, function in vars(module).items()
    if name.startswith("cl") and name[2:3].isupper()
}
