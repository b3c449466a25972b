"""The link's rules, against the shell's hardware."""

import contextlib
import itertools
import random
from dataclasses import replace

import pytest

from clweave.boards import protocol
from clweave.boards.protocol import HEADER, Flags, ShellStatus, ShellWord
from clweave.boards.twin import Simulation, TwinLink
from tests.boards.rigs import PAIR, design_for, twin_of

INTERRUPT_STATUS = 3


@pytest.fixture(scope="module")
def twin():
    return twin_of(design_for("icebreaker", PAIR))


@contextlib.contextmanager
def linked(twin, **changes):
    with contextlib.closing(TwinLink(Simulation(replace(twin, **changes)))) as link:
        link.synchronize()
        yield link


def read(link, address, size):
    data = bytearray(size)
    link.read_memory([(address, memoryview(data))])
    return data


def test_a_damaged_frame_is_never_taken():
    rng = random.Random(1)
    for _ in range(300):
        body = bytes(rng.choices([0, 0x5D, 0x5E, 0x7D, 0x7E, 0xFF], k=rng.randrange(1, 20)))
        frame = protocol.encode(body, protocol.ANSWER_SEED)[1:-1]
        assert protocol.FLAG not in frame
        assert protocol.decode(frame, protocol.ANSWER_SEED) == body
        assert protocol.decode(frame, protocol.REQUEST_SEED) is None
        at = rng.randrange(len(frame))
        damaged = frame[:at] + bytes([frame[at] ^ rng.randrange(1, 256)]) + frame[at + 1 :]
        assert protocol.decode(damaged, protocol.ANSWER_SEED) is None


@pytest.mark.parametrize("link_errors", [0, 0.004])
def test_memory_keeps_any_bytes_at_any_place(twin, link_errors):
    rng = random.Random(2)
    special = bytes(rng.choices([0x5D, 0x5E, 0x7D, 0x7E], k=600))
    spans = {0: rng.randbytes(4), 1020: special, 65536 - 12: rng.randbytes(900), 131068: b"last"}
    with linked(twin, link_errors=link_errors) as link:
        link.write_memory((address, memoryview(data)) for address, data in spans.items())
        assert {address: read(link, address, len(data)) for address, data in spans.items()} == spans


def test_registers_are_written_exactly_once_on_a_bad_line(twin):
    with linked(twin, link_errors=0.02, seed=3) as link:
        for expected in [1, 0] * 10:
            link.write_registers(INTERRUPT_STATUS, (1).to_bytes(4, "little"))
            assert link.read_register(Flags.KERNEL, INTERRUPT_STATUS) == expected
        assert link.repeats > 10


@pytest.mark.parametrize("when", ["_send", "_receive"])
def test_an_interrupted_link_goes_on(twin, monkeypatch, when):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    with linked(twin) as link:
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(link, when, interrupt)
            link.read_register(Flags.SHELL, ShellWord.IDENTITY)
        assert link.read_register(Flags.SHELL, ShellWord.CLOCK_KHZ) == 24_000


def test_the_host_never_sends_more_than_the_board_can_hold(twin, monkeypatch):
    with linked(twin) as link:
        unanswered, most, send, receive = {}, [], link._send, link._receive

        def sending(body):
            unanswered[body[: HEADER.size]] = len(body) + protocol.CHECK_BYTES
            most.append(sum(unanswered.values()))
            send(body)

        def receiving():
            # On a busy machine the link may give up on requests that are only slow.
            link._silence = 60
            answer = receive()
            unanswered.pop(answer[: HEADER.size], None)
            return answer

        monkeypatch.setattr(link, "_send", sending)
        monkeypatch.setattr(link, "_receive", receiving)
        link.write_memory([(0, memoryview(bytes(3000)))])
        link.read_memory((8 * word, memoryview(bytearray(4))) for word in range(100))
    assert twin.board.request_bytes / 2 < max(most) < twin.board.request_bytes


def test_the_board_survives_a_host_that_breaks_the_rules(twin):
    rng = random.Random(4)
    with linked(twin) as link:
        link.write_memory([(0, memoryview(b"kept"))])
        for sequence in range(12):
            # The long answers hold the board up until its buffer overflows.
            link._send(HEADER.pack(sequence, 0, 20, 0))
            link._send(HEADER.pack(sequence, Flags.WRITE, 30, 1024) + rng.randbytes(120))
        link.synchronize()
        link._send(b"\0")
        for _, flags in itertools.product(range(2), (Flags.KERNEL, Flags.SHELL)):
            link.read_register(flags, 200 << protocol.WINDOW_BITS)
        assert read(link, 0, 4) == b"kept"


def test_a_reset_marks_the_board_and_clears_kernels_but_not_memory(twin):
    with linked(twin) as link:
        link.write_memory([(64, memoryview(b"kept"))])
        link.write_registers(INTERRUPT_STATUS, (1).to_bytes(4, "little"))
        assert link.read_register(Flags.SHELL, ShellWord.STATUS) == 0
        link.reset()
        assert link.read_register(Flags.SHELL, ShellWord.STATUS) == ShellStatus.CLAIMED
        assert link.read_register(Flags.KERNEL, INTERRUPT_STATUS) == 0
        assert read(link, 64, 4) == b"kept"
