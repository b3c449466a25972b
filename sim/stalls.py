"""What every device does when joined kernels all wait on their pipes."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import NamedTuple

from clweave.hls.diagnostics import Diagnostic, Location
from clweave.hls.launch import KernelFault, Launch

# Another thread of the host may be about to launch the kernel that is waited for.
GRACE_SECONDS = 1.0
_MOST_NOTES = 40


class Wait(NamedTuple):
    """`pipe` is a phrase such as "channel 'rows[2]'"."""

    kernel: str
    pipe: str
    writes: bool
    location: Location

    def __str__(self) -> str:
        how = "write to the full" if self.writes else "read from the empty"
        return f"kernel '{self.kernel}' waits to {how} {self.pipe}"


class Patience:
    """Tells when a launch has waited long enough for kernels that have not been launched."""

    def __init__(self, launch: Launch) -> None:
        self._launch = launch
        self.renew()

    def renew(self) -> None:
        """Something has moved."""
        self._asked, self._waited = time.monotonic(), 0.0

    def is_over(self) -> bool:
        """Ask this every few milliseconds for as long as nothing moves."""
        if not self._launch.forsaken():
            self.renew()
        before, self._asked = self._asked, time.monotonic()
        # While the process was paused, no other thread could launch anything either.
        self._waited += min(self._asked - before, GRACE_SECONDS / 10)
        return self._waited > GRACE_SECONDS


def deadlock(
    kernel: str, place: Location, waits: Sequence[Wait], absent: Sequence[str]
) -> KernelFault:
    """The error of a launch of `kernel`. `absent` are its partners that are not running."""
    ordered = sorted(waits, key=lambda wait: wait.kernel != kernel)
    message = f"deadlock: {ordered[0] if ordered else f'kernel {kernel!r} waits in vain'}"
    if absent:
        names = ", ".join(f"'{name}'" for name in absent)
        message += (
            f", and {names} {'is' if len(absent) == 1 else 'are'} not running; "
            "launch joined kernels on a queue each before waiting for any"
        )
    notes = [Diagnostic("note", wait.location, str(wait)) for wait in ordered[1 : 1 + _MOST_NOTES]]
    return KernelFault(message, ordered[0].location if ordered else place, notes=notes)


def ended_with(kernel: str, place: Location, culprit: str) -> KernelFault:
    return KernelFault(f"kernel '{kernel}' was ended, since its partner '{culprit}' failed", place)


def autorun_fault(kernel: str, message: str, place: Location) -> KernelFault:
    return KernelFault(f"the autorun kernel '{kernel}' {message}", place)
