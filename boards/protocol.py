"""What the host and a board's shell say to each other over the serial link.

1. A frame is a header, any data and a CRC-32, followed by `FLAG`. Within it, `FLAG` and `ESCAPE`
   are sent as `ESCAPE` and the byte xor `FLIP`. A frame whose CRC is wrong is ignored.
2. The host sends requests. The board answers each in turn, with the same header and any data read.
3. A request covers `count` 32-bit words from a word's `address`, within one page. Memory's
   addresses start at 0 here, though the kernels see it at the address that equals its size.
4. The board buffers `Identity.buffer_bits` worth of requests, and drops any that do not fit.
5. Requests for memory can be repeated without harm. Those for registers cannot: each has the other
   `TURN` than the one before, and is sent only when that has been answered. One with the same
   `TURN` is not carried out, and gets the word that was read last.
"""

from __future__ import annotations

import struct
import zlib
from enum import IntEnum, IntFlag
from typing import NamedTuple

VERSION = 1

FLAG, ESCAPE, FLIP = 0x7E, 0x7D, 0x20
# The CRCs start from these, so that neither an echo nor a run of zeros passes for a frame.
REQUEST_SEED, ANSWER_SEED = 0x636C7765, 0x61766521
CHECK_BYTES = 4

# The sequence number, `Flags`, count and address.
HEADER = struct.Struct("<BBBI")
PAGE_WORDS = 256
# A register's address has the number of its kernel above these bits.
WINDOW_BITS = 16
MOST_KERNELS = 255


class Flags(IntFlag):
    """A request is for memory unless it is for the registers of a `KERNEL` or of the `SHELL`.

    `RESET` resets every kernel, and leaves memory as it is.
    """

    WRITE = 1
    KERNEL = 2
    SHELL = 4
    TURN = 8
    RESET = 16


class ShellWord(IntEnum):
    """The shell's registers, which can only be read."""

    IDENTITY = 0
    CLOCK_KHZ = 1
    STATUS = 2


class ShellStatus(IntFlag):
    """`CLAIMED` says that a `RESET` has come since the board was configured."""

    CLAIMED = 1
    INTERRUPT = 2


class Identity(NamedTuple):
    """A byte each. The sizes in bytes are given as their logarithms."""

    version: int
    kernels: int
    memory_bits: int
    buffer_bits: int


def encode(body: bytes, seed: int) -> bytes:
    """The flag in front ends whatever noise came before."""
    frame = body + zlib.crc32(body, seed).to_bytes(CHECK_BYTES, "little")
    for special in (ESCAPE, FLAG):
        frame = frame.replace(bytes([special]), bytes([ESCAPE, special ^ FLIP]))
    return bytes([FLAG, *frame, FLAG])


def decode(frame: bytes, seed: int) -> bytes | None:
    """The body of what lay between two flags, or None if it is damaged."""
    for special in (FLAG, ESCAPE):
        frame = frame.replace(bytes([ESCAPE, special ^ FLIP]), bytes([special]))
    body, check = frame[:-CHECK_BYTES], frame[-CHECK_BYTES:]
    return body if zlib.crc32(body, seed).to_bytes(CHECK_BYTES, "little") == check else None
