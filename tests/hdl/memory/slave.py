"""An AXI4 memory that checks the rules which the master promises to keep."""

from collections import deque

LATENCY = 40
OUTSTANDING = 16
PAYLOADS = {
    "ar": ("araddr", "arlen", "arsize", "arburst", "arid", "arlock"),
    "aw": ("awaddr", "awlen", "awsize", "awburst", "awid", "awlock"),
    "w": ("wdata", "wstrb", "wlast"),
}


class Slave:
    """With its defaults it has the timing of the reference memory.

    It takes every freedom that AXI gives: a read sees memory as it was when the address came, a
    write lands only with its response, and with `stalls` no ready comes before its valid.
    """

    def __init__(self, memory, base, beat, rng, *, latency=LATENCY, stalls=0.0, failing=()):
        self.memory, self.base, self.beat, self.rng = memory, base, beat, rng
        self.latency, self.stalls, self.failing = latency, stalls, failing
        self.now = self.open_reads = self.open_writes = 0
        self.answers, self.addresses, self.beats, self.writes = deque(), deque(), deque(), deque()
        self.waiting = dict.fromkeys(PAYLOADS)
        self.pins = {"rvalid": 0, "bvalid": 0}
        self.read_bursts, self.write_bursts, self.written = [], [], set()
        self.mid_burst = False

    @property
    def drained(self):
        return not (self.open_reads or self.open_writes or self.beats or any(self.waiting.values()))

    def moves(self):
        return not self.stalls or self.rng.random() >= self.stalls

    def drive(self):
        pins = self.pins
        limits = {"ar": self.open_reads, "aw": self.open_writes, "w": 0}
        for channel, count in limits.items():
            asked = not self.stalls or self.waiting[channel] is not None or self.now & 64
            pins[channel + "ready"] = bool(count < OUTSTANDING and asked and self.moves())
        pins["rvalid"] = bool(self.answers and self.answers[0][0] <= self.now and self.moves())
        if pins["rvalid"]:
            _, pins["rdata"], pins["rlast"] = self.answers.popleft()
            pins["rresp"] = 2 * ("r" in self.failing)
        pins["bvalid"] = bool(self.writes and self.writes[0][0] <= self.now and self.moves())
        if pins["bvalid"]:
            self.commit(*self.writes.popleft()[1:])
            pins["bresp"] = 3 * ("b" in self.failing)
        return pins

    def observe(self, master):
        assert master["rready"] and master["bready"]
        if burst := self.transfer("ar", master):
            start, count = self.check(*burst)
            self.read_bursts.append((start, count))
            self.open_reads += 1
            for index in range(count):
                data = self.memory[start + index * self.beat :][: self.beat]
                beat = int.from_bytes(data, "little"), index == count - 1
                self.answers.append((self.now + self.latency, *beat))
        if burst := self.transfer("aw", master):
            self.addresses.append(self.check(*burst))
            self.write_bursts.append(self.addresses[-1])
            self.open_writes += 1
        assert master["wvalid"] or not self.mid_burst, "a burst's data was not at hand"
        if beat := self.transfer("w", master):
            self.beats.append(beat)
            self.mid_burst = not beat[2]
        while self.addresses and len(self.beats) >= self.addresses[0][1]:
            start, count = self.addresses.popleft()
            beats = [self.beats.popleft() for _ in range(count)]
            assert [last for _, _, last in beats] == [0] * (count - 1) + [1]
            self.writes.append((self.now + self.latency, start, beats))
        self.open_reads -= self.pins["rvalid"] and self.pins["rlast"]
        self.open_writes -= self.pins["bvalid"]
        self.now += 1

    def transfer(self, channel, master):
        payload = master[channel + "valid"] and tuple(master[name] for name in PAYLOADS[channel])
        assert self.waiting[channel] in (None, payload), f"{channel} changed while it was waiting"
        ready = self.pins[channel + "ready"]
        self.waiting[channel] = payload if payload and not ready else None
        return ready and payload

    def check(self, address, length, size, kind, identity, lock):
        count = length + 1
        assert (1 << size, kind, identity, lock, address % self.beat) == (self.beat, 1, 0, 0, 0)
        assert address % 4096 + count * self.beat <= 4096
        start = address - self.base
        assert 0 <= start <= len(self.memory) - count * self.beat, f"{address:#x} is not mapped"
        return start, count

    def commit(self, start, beats):
        for index, (data, strobe, _) in enumerate(beats):
            for lane, byte in enumerate(data.to_bytes(self.beat, "little")):
                if strobe >> lane & 1:
                    self.memory[start + index * self.beat + lane] = byte
                    self.written.add(start + index * self.beat + lane)
