"""The reference memory. harness/memory.h is the same model, cycle for cycle."""

from __future__ import annotations

import contextlib
from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple

from clweave.hls.ir.types import mask
from clweave.sim.address_space import AddressSpace
from clweave.sim.backend import StrayAccess
from clweave.sim.errors import ProtocolError
from clweave.sim.settings import Settings

CHANNELS = ("ar", "r", "aw", "w", "b")

_MAX_BEATS = 256
_PAGE_BYTES = 4096
_INCR = 1
_MASK = mask(64)
_OKAY, _DECERR = 0b00, 0b11
_PAYLOAD_NAMES = {"ar": "a read address", "aw": "a write address", "w": "a write beat"}


class Burst(NamedTuple):
    addr: int
    id: int
    len: int
    size: int
    burst: int


class WriteBeat(NamedTuple):
    data: int
    strb: int
    last: int


class Requests(NamedTuple):
    """What the master drives in one cycle. A channel that is not valid is None."""

    ar: Burst | None
    aw: Burst | None
    w: WriteBeat | None
    rready: int
    bready: int


@dataclass
class _Write:
    burst: Burst
    beats: list[WriteBeat] = field(default_factory=list)
    due: int = 0


def stalls(settings: Settings, cycle: int, channel: str) -> bool:
    """SplitMix64, indexed by cycle and channel."""
    if not settings.stalls:
        return False
    index = cycle * len(CHANNELS) + CHANNELS.index(channel) + 1
    x = settings.seed + index * 0x9E3779B97F4A7C15 & _MASK
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 & _MASK
    x = (x ^ x >> 27) * 0x94D049BB133111EB & _MASK
    return x >> 32 < settings.stall_threshold


class ReferenceMemory:
    """In each cycle, call `drive` and then `observe`."""

    def __init__(self, space: AddressSpace, beat_bytes: int, settings: Settings) -> None:
        self.space, self._beat_bytes, self._settings = space, beat_bytes, settings
        self._now = self._path_free = 0
        self._pins = {"rvalid": 0, "bvalid": 0}
        self._waiting: dict[str, Burst | WriteBeat | None] = {}
        self._answers: deque[tuple[int, dict[str, int]]] = deque()
        self._reads = 0
        # The first `_filled` writes have all their beats.
        self._writes: deque[_Write] = deque()
        self._filled = 0
        self._early_beats: deque[WriteBeat] = deque()

    @property
    def drained(self) -> bool:
        return not (self._answers or self._writes or self._early_beats)

    @property
    def in_use(self) -> bool:
        return not self.drained or any(self._waiting.values())

    def drive(self) -> dict[str, int]:
        """The slave's signals in this cycle, by name."""
        pins, limit = self._pins, self._settings.outstanding
        pins["arready"] = self._reads < limit and self._moves("ar")
        pins["awready"] = len(self._writes) < limit and self._moves("aw")
        if not pins["rvalid"] and self._answers:
            due, beat = self._answers[0]
            if due <= self._now and self._carries("r"):
                pins.update(beat, rvalid=1)
                self._path_free = self._now + self._settings.beat_cycles
        pins["wready"] = len(self._early_beats) < _MAX_BEATS and self._carries("w")
        if not pins["bvalid"] and self._filled:
            write = self._writes[0]
            if write.due <= self._now and self._moves("b"):
                pins.update(bid=write.burst.id, bresp=self._commit(write), bvalid=1)
        return pins

    def observe(self, master: Requests) -> None:
        pins = self._pins
        if self._transfers("ar", master.ar) and master.ar:
            self._accept_read(master.ar)
        if self._transfers("aw", master.aw) and master.aw:
            self._check(master.aw)
            self._writes.append(_Write(master.aw))
        if self._transfers("w", master.w) and master.w:
            self._early_beats.append(master.w)
            self._path_free = self._now + self._settings.beat_cycles
        while self._early_beats and self._filled < len(self._writes):
            self._assign_beat()
        if pins["rvalid"] and master.rready:
            self._answers.popleft()
            self._reads -= pins["rlast"]
            pins["rvalid"] = 0
        if pins["bvalid"] and master.bready:
            self._writes.popleft()
            self._filled -= 1
            pins["bvalid"] = 0
        if self._now or master.ar or master.aw or master.w:
            self._now += 1

    def _moves(self, channel: str) -> bool:
        return not stalls(self._settings, self._now, channel)

    def _carries(self, channel: str) -> bool:
        return self._path_free <= self._now and self._moves(channel)

    def _transfers(self, channel: str, payload: Burst | WriteBeat | None) -> bool:
        if self._waiting.get(channel) not in (None, payload):
            raise ProtocolError(f"{_PAYLOAD_NAMES[channel]} changed before it was accepted")
        ready = self._pins[f"{channel}ready"]
        self._waiting[channel] = None if ready else payload
        return bool(ready)

    def _check(self, burst: Burst) -> None:
        step = 1 << burst.size
        if burst.burst != _INCR:
            raise ProtocolError("a burst is not of type INCR")
        if step > self._beat_bytes:
            raise ProtocolError("a burst is wider than the bus")
        if (burst.addr & -step) % _PAGE_BYTES + step * (burst.len + 1) > _PAGE_BYTES:
            raise ProtocolError("a burst crosses a 4 KiB boundary")

    def _beat_address(self, burst: Burst, index: int) -> int:
        return burst.addr + (index << burst.size) & -self._beat_bytes

    def _accept_read(self, burst: Burst) -> None:
        self._check(burst)
        for index in range(burst.len + 1):
            beat = {"rdata": 0, "rresp": _DECERR, "rid": burst.id, "rlast": index == burst.len}
            with contextlib.suppress(StrayAccess):
                data = self.space.read(self._beat_address(burst, index), self._beat_bytes)
                beat.update(rdata=int.from_bytes(data, "little"), rresp=_OKAY)
            self._answers.append((self._now + self._settings.memory_latency, beat))
        self._reads += 1

    def _assign_beat(self) -> None:
        write = self._writes[self._filled]
        write.beats.append(self._early_beats.popleft())
        last = len(write.beats) > write.burst.len
        if write.beats[-1].last != last:
            raise ProtocolError("WLAST does not match the burst's length")
        if last:
            write.due = self._now + self._settings.memory_latency
            self._filled += 1

    def _commit(self, write: _Write) -> int:
        response = _OKAY
        for index, beat in enumerate(write.beats):
            address = self._beat_address(write.burst, index)
            data = beat.data.to_bytes(self._beat_bytes, "little")
            try:
                for lane in range(self._beat_bytes):
                    if beat.strb >> lane & 1:
                        self.space.write(address + lane, data[lane : lane + 1])
            except StrayAccess:
                response = _DECERR
        return response
