"""Whatever comes down the serial line, the link gives the right data or says that it cannot."""

import random
from types import SimpleNamespace

import pytest

from clweave.boards import link as link_module
from clweave.boards import protocol
from clweave.boards.link import Link, LinkError
from clweave.boards.protocol import ANSWER_SEED, HEADER, REQUEST_SEED, Flags
from tests.robustness.mutation import damage_bytes, seeds, trying

BAUD = 3_000_000


class Port:
    """A board in Python that spoils a `share` of its answers. Time passes only while it is read."""

    def __init__(self, rng, share):
        self.rng, self.share, self.now = rng, share, 0.0
        self.memory, self.waiting, self.last = bytearray(rng.randbytes(2048)), b"", b""

    @property
    def in_waiting(self):
        return min(len(self.waiting), self.rng.choice((1, 50, 4096)))

    def read(self, size):
        came, self.waiting = self.waiting[:size], self.waiting[size:]
        self.now += len(came) * 10 / BAUD or 0.01
        return came

    def write(self, frame):
        request = protocol.decode(frame[1:-1], REQUEST_SEED)
        _, flags, count, word = HEADER.unpack_from(request)
        answer, place = request[: HEADER.size], slice(4 * word, 4 * (word + count))
        if flags & Flags.WRITE:
            self.memory[place] = request[HEADER.size :]
        else:
            answer += self.memory[place]
        sound = protocol.encode(answer, ANSWER_SEED)
        self.waiting += (
            self.spoil(answer, sound, frame) if self.rng.random() < self.share else sound
        )
        self.last = sound

    def spoil(self, answer, sound, request):
        rng = self.rng
        misfit = rng.choice((answer[: rng.randrange(len(answer))], answer + rng.randbytes(3)))
        damaged = damage_bytes(rng, sound)
        return rng.choice(
            (damaged, damaged, protocol.encode(misfit, ANSWER_SEED), request, self.last, b"")
        )


@pytest.fixture
def connect(monkeypatch):
    def connect(port):
        monkeypatch.setattr(link_module, "_open_port", lambda *_: port)
        monkeypatch.setattr(link_module, "time", SimpleNamespace(monotonic=lambda: port.now))
        return Link("mock", BAUD, patience=20)

    return connect


def exchange(rng, link, port):
    link.synchronize()
    data, start = rng.randbytes(4 * rng.randrange(1, 200)), 4 * rng.randrange(256)
    link.write_memory([(start, memoryview(data))])
    assert port.memory[start:].startswith(data)
    link.read_memory([(0, memoryview(copy := bytearray(len(port.memory))))])
    assert copy == port.memory
    assert link.read_register(Flags.KERNEL, 3).to_bytes(4, "little") == port.memory[12:16]


@seeds(1, 20)
def test_the_right_data_gets_through_damaged_answers(connect, seed):
    rng = random.Random(seed)
    for attempt in range(10):
        link = connect(port := Port(rng, 0.3))
        with trying((seed, attempt)):
            exchange(rng, link, port)
    assert link.repeats


@seeds(1, 5)
@pytest.mark.parametrize("babble", ["noise", "frames"])
def test_a_line_that_only_babbles_is_given_up(connect, babble, seed):
    rng = random.Random(seed)
    port = Port(rng, 0)

    def read(size):
        port.now += 0.05
        noise = rng.randbytes(rng.randrange(1, 40))
        return noise if babble == "noise" else protocol.encode(noise, ANSWER_SEED)

    port.read = read
    with trying(seed), pytest.raises(LinkError, match="no clweave design answers on mock"):
        exchange(rng, connect(port), port)


@seeds(1, 20)
def test_a_damaged_frame_gives_its_body_or_nothing(seed):
    rng = random.Random(seed)
    for _ in range(300):
        body = bytes(rng.choices(b"\0\x5d\x5e\x7d\x7e\xff", k=rng.randrange(1, 30)))
        line = damage_bytes(rng, protocol.encode(body, ANSWER_SEED))
        frames = line.split(bytes([protocol.FLAG]))
        assert {protocol.decode(frame, ANSWER_SEED) for frame in frames} <= {body, None}
