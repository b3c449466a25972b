"""The buffer that a kernel's `printf` fills, and the text that its records stand for."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from clweave.hls.launch import Launch, Memory
from clweave.hls.manifest import AXES, WORD_BYTES, Manifest
from clweave.sim.errors import DeviceError, SettingsError

PRINTF_BYTES = 4 << 20
_VARIABLE = "CLWEAVE_PRINTF_BYTES"
_MOST_BYTES = 1 << 30
# The buffer keeps this far from the others, so that an overrun of theirs is still noticed.
_GAP = 1 << 20


class PrintfOverflow(UserWarning):
    """Some of what a kernel printed was lost."""


def printf_capacity(default: int) -> int:
    text = os.environ.get(_VARIABLE, "").strip()
    if not text:
        return default
    if not (text.isascii() and text.isdigit() and len(text) < 12 and 0 < int(text) <= _MOST_BYTES):
        raise SettingsError(f"{_VARIABLE} must be from 1 to {_MOST_BYTES} bytes, not {text!r}")
    return int(text)


def place_log(manifest: Manifest, memory: Memory, capacity: int) -> tuple[int, NDArray[np.uint8]]:
    """A free address, as high as there is one, and the buffer to put there."""
    end = 1 << manifest.ports.memory_address
    for base, size in [*sorted(((b, a.size) for b, a in memory.items()), reverse=True), (0, 0)]:
        address = (end - _GAP - capacity) & -_GAP
        if address >= base + size + _GAP:
            return address, np.zeros(capacity, np.uint8)
        end = base
    raise DeviceError(f"the buffers leave no room for printf's {capacity:,} bytes; set {_VARIABLE}")


def deliver(
    manifest: Manifest, launch: Launch, log: NDArray[np.uint8], used: int, lost: int
) -> None:
    """Give the text to the launch's output, each work-item's together."""
    records = sorted(_records(manifest, log[:used].tobytes()), key=lambda record: record[0])
    if text := b"".join(text for _, text in records):
        launch.output(text)
    if lost:
        warnings.warn(
            f"kernel '{manifest.kernel}' filled its printf buffer of {log.size:,} bytes, and "
            f"{lost:,} call{'s' * (lost > 1)} printed nothing; set {_VARIABLE} to more",
            PrintfOverflow,
            stacklevel=1,
        )


def _records(manifest: Manifest, data: bytes) -> Iterator[tuple[list[int], bytes]]:
    position = 0

    def take(width: int = 8 * WORD_BYTES) -> int:
        nonlocal position
        start, position = position, position + max(width // 8, WORD_BYTES)
        return int.from_bytes(data[start:position], "little")

    while position < len(data):
        number, ids = take(), [take() for _ in AXES]
        try:
            format = manifest.formats[number]
            yield ids[::-1], format.render(list(map(take, format.widths)))
        except (IndexError, OverflowError):
            raise DeviceError(f"kernel '{manifest.kernel}' overwrote its printf buffer") from None
