"""Names a place in a buffer as the source does, for the faults of every device."""

from __future__ import annotations

import math
from typing import NamedTuple


class Elements(NamedTuple):
    """A buffer of `size` bytes. An array has a `shape`, and a pointer's an `element_size`."""

    name: str
    size: int
    shape: tuple[int, ...] = ()
    element_size: int = 0

    def at(self, offset: int, *, exactly: bool = False) -> str:
        """The element that holds a byte, and if `exactly` which of its bytes that is."""
        if not self._stride:
            return f"byte {offset} of '{self.name}'" if offset else f"'{self.name}'"
        (index, rest), inner = divmod(offset, self._stride), ""
        for length in reversed(self.shape[1:]):
            index, inner = index // length, f"[{index % length}]{inner}"
        return f"byte {rest} of " * (exactly and rest > 0) + f"{self.name}[{index}]{inner}"

    def overrun(self, offset: int) -> str:
        """What follows the verb for an access that starts at `offset` and is not all inside."""
        if self._stride and self.size % self._stride == 0:
            count, unit = " x ".join(map(str, self.shape or [self.size // self._stride])), "element"
        else:
            count, unit = str(self.size), "byte"
        place = self.at(offset if offset < 0 else max(offset, self.size))
        return f"{place}, out of bounds: '{self.name}' has {count} {unit}{'s' * (count != '1')}"

    @property
    def _stride(self) -> int:
        return self.size // math.prod(self.shape) if self.shape else self.element_size
