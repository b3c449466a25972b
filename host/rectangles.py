"""Boxes of bytes within linear memory, as the rectangular copies describe them."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from clweave.host.constants import status_code
from clweave.host.errors import LogicError
from clweave.host.memory import Bytes


@dataclass(frozen=True)
class Rectangle:
    """`depth` slices of `height` rows of `width` bytes, from byte `offset` on."""

    offset: int
    width: int
    height: int
    depth: int
    row_pitch: int
    slice_pitch: int

    @classmethod
    def of(
        cls,
        routine: str,
        origin: Sequence[int],
        region: Sequence[int],
        pitches: Sequence[int] | None,
    ) -> Rectangle:
        """Dimension 0 counts bytes. A pitch that is 0 or missing means tightly packed."""

        def numbers(name: str, given: Sequence[int], count: int, fill: int) -> list[int]:
            values = list(map(operator.index, given))
            if len(values) > count or min(values, default=fill) < fill:
                what = f"the {name} {tuple(values)} must be up to {count} numbers from {fill} on"
                raise LogicError(routine, status_code.INVALID_VALUE, what)
            return values + [fill] * (count - len(values))

        x, y, z = numbers("origin", origin, 3, 0)
        width, height, depth = numbers("region", region, 3, 1)
        row, slice = numbers("pitches", () if pitches is None else pitches, 2, 0)
        row = row or width
        slice = slice or row * height
        if row < width or slice < row * height:
            what = f"the pitches {row, slice} are too small for the region {width, height, depth}"
            raise LogicError(routine, status_code.INVALID_VALUE, what)
        return cls(x + y * row + z * slice, width, height, depth, row, slice)

    @property
    def size(self) -> int:
        """The bytes from its first to its last."""
        return (self.depth - 1) * self.slice_pitch + (self.height - 1) * self.row_pitch + self.width

    def view(self, data: Bytes) -> Bytes:
        """The box within `data`, which starts at its first byte."""
        shape = self.depth, self.height, self.width
        # A pitch that is never used may be too large for NumPy.
        strides = min(self.slice_pitch, self.size), min(self.row_pitch, self.size), 1
        return np.ndarray(shape, np.uint8, data, 0, strides)
