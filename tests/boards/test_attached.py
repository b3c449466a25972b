"""`BOARD:PORT`, where the port leads to the design that `clweave build` would synthesize."""

import contextlib
import os
import threading
from dataclasses import replace

import numpy as np
import pytest

import clweave.host as cl
from clweave.boards import attached, link, protocol
from clweave.boards.twin import Simulation
from clweave.hls.limits import POINTER_ALIGNMENT
from tests.boards.rigs import PAIR, Rig, design_for, twin_of


@pytest.fixture(scope="module")
def twin():
    return twin_of(design_for("icebreaker", PAIR))


@pytest.fixture
def plug(twin, tmp_path):
    """Each call plugs a new board into the same port."""
    boards = []

    def plug(**changes):
        for board in boards:
            board.stop()
        boards.append(Simulation(replace(twin, **changes)))
        plug.port.unlink(missing_ok=True)
        plug.port.symlink_to(boards[-1].port)
        return boards[-1]

    plug.port = tmp_path / "ttyUSB0"
    plug.device = f"icebreaker:{plug.port}"
    yield plug
    for board in boards:
        board.stop()


@pytest.fixture(autouse=True)
def forget_ports():
    yield
    while attached._connections:
        attached._connections.popitem()[1].close()


@pytest.fixture
def sent(monkeypatch):
    """The words of memory that were written, however the link split and repeated its requests."""
    words, encode = set(), protocol.encode

    def encoding(body, seed):
        _, flags, count, first = protocol.HEADER.unpack_from(body)
        if flags == protocol.Flags.WRITE:
            words.update(range(first, first + count))
        return encode(body, seed)

    monkeypatch.setattr(protocol, "encode", encoding)
    return words


def failure(action):
    with pytest.raises(cl.Error) as caught:
        action()
    return str(caught.value)


@pytest.mark.parametrize("cycles_per_bit", [8 * 0.975, 8 * 1.025])
@pytest.mark.sampled
def test_every_kernel_runs_even_if_the_adapter_is_off_the_baud_rate(plug, cycles_per_bit):
    plug(cycles_per_bit=cycles_per_bit)
    event = Rig(plug.device, PAIR).check_pair(301)
    assert event.profile.end - event.profile.start == round(event.cycles * 1000 / 24)


def test_a_bad_line_costs_only_time(plug):
    plug(link_errors=0.01, seed=5)
    Rig(plug.device, PAIR).check_pair(500)
    (connection,) = attached._connections.values()
    assert connection.link.repeats > 20


def test_only_changes_to_a_buffer_are_sent_again(plug, sent):
    plug()
    rig, data = Rig(plug.device, PAIR), np.arange(4000).astype(np.uint8)
    source, result = rig.buffer(data), rig.buffer(np.zeros(4, np.uint8))

    def launch():
        sent.clear()
        rig.program.board(rig.queue, (4,), None, result, source, 1000).wait()
        np.testing.assert_array_equal(rig.read(result, np.uint8), data[::1000] + 1)
        return 4 * len(sent)

    assert launch() == data.size + result.size
    data[3000] = 7
    cl.enqueue_copy(rig.queue, source, data)
    assert launch() == POINTER_ALIGNMENT
    # A board that was plugged in again has lost its memory.
    plug()
    assert launch() == data.size + result.size


def test_another_kernels_bitstream_is_refused(plug):
    plug()
    rig = Rig(plug.device, PAIR, "--ii=2")
    message = failure(lambda: rig.check_pair(8))
    assert "does not hold this build of kernel 'board'" in message
    assert "`clweave build FILE.cl --board icebreaker --ii=2 -o DIR`" in message
    other = Rig(plug.device, PAIR.replace("+ 1", "+ 2"))
    assert "does not hold this build" in failure(lambda: other.check_pair(8))
    Rig(plug.device, "// Comments and file names do not matter.\n" + PAIR).check_pair(8)


def test_overlapping_buffers_need_their_own_bitstream(plug):
    plug()
    rig = Rig(plug.device, PAIR)
    both = rig.buffer(np.zeros(8, np.uint8))
    message = failure(lambda: rig.program.board(rig.queue, (8,), None, both, both, 1).wait())
    assert "built without --may-alias" in message and "icebreaker --may-alias -o DIR" in message


@pytest.mark.conformance
def test_a_bitstream_for_overlapping_buffers_serves_all_launches():
    board = Simulation(twin_of(design_for("icebreaker", PAIR, "--may-alias")))
    rig = Rig(f"icebreaker:{board.port}", PAIR)
    rig.check_pair(40)
    both = rig.buffer(np.arange(8, dtype=np.uint8))
    rig.program.board(rig.queue, (8,), None, both, both, 1).wait()
    np.testing.assert_array_equal(rig.read(both, np.uint8), np.arange(1, 9))


@pytest.mark.conformance
def test_the_ulx3s_at_its_own_baud_rate():
    board = Simulation(twin_of(design_for("ulx3s-85f", PAIR)))
    Rig(f"ulx3s-85f:{board.port}", PAIR).check_pair(700)


def test_another_board_is_refused(plug):
    plug()
    rig = Rig(f"arty-a7-100:{plug.port}", PAIR)
    assert "is not for the board arty-a7-100" in failure(lambda: rig.check_pair(8))


def test_buffers_must_fit_together(plug):
    plug()
    rig = Rig(plug.device, PAIR)
    first, second = (rig.buffer(np.zeros(70_000, np.uint8)) for _ in range(2))
    message = failure(lambda: rig.program.board(rig.queue, (8,), None, first, second, 1).wait())
    assert "need 140,032 bytes, but icebreaker has 131,072; launch it on smaller" in message


def test_the_board_works_on_after_a_timeout_and_a_wild_pointer(plug):
    plug()
    rig = Rig(plug.device, PAIR)
    odd, kernel = rig.buffer(np.ones(4, np.int32)), rig.program.BUFG
    kernel.set_args(odd, 0)
    endless = lambda: cl.enqueue_nd_range_kernel(rig.queue, kernel, (4,), None, timeout=0.1).wait()  # noqa: E731
    assert "still running after 0.1 s" in failure(endless)
    assert "AXI error" in failure(lambda: kernel(rig.queue, (4,), None, None, 0).wait())
    rig.check_pair(8)


def test_a_board_is_unplugged_during_a_launch_and_plugged_in_again(plug):
    board = plug()
    rig = Rig(plug.device, PAIR)
    rig.check_pair(8)
    threading.Timer(0.3, board.stop).start()
    odd = rig.buffer(np.ones(4, np.int32))
    message = failure(lambda: rig.program.BUFG(rig.queue, (4,), None, odd, 0).wait())
    assert "plug the board in" in message
    plug()
    rig.check_pair(8)


def test_a_port_that_cannot_be_used(plug, tmp_path):
    def refusal(port):
        return failure(lambda: Rig(f"icebreaker:{port}", PAIR).check_pair(8))

    assert "does not exist; plug the board in" in refusal(tmp_path / "absent")
    (tmp_path / "file").write_text("kept")
    assert "give the board's port" in refusal(tmp_path / "file")
    assert (tmp_path / "file").read_text() == "kept"
    with contextlib.closing(link.Link(plug().port, 3_000_000)):
        assert "another program is using it" in refusal(plug.port)


@pytest.mark.parametrize("reply", [lambda data: b"", lambda data: data, lambda data: b"login: "])
def test_a_port_without_a_clweave_design(monkeypatch, reply):
    monkeypatch.setattr(attached, "Link", lambda port, baud: link.Link(port, baud, patience=0.3))
    far, near = os.openpty()

    def serve():
        with contextlib.suppress(OSError):
            while data := os.read(far, 4096):
                os.write(far, reply(data))

    server = threading.Thread(target=serve)
    server.start()
    try:
        message = failure(lambda: Rig(f"icebreaker:{os.ttyname(near)}", PAIR).check_pair(8))
    finally:
        os.close(near)
        server.join()
        os.close(far)
    assert "no clweave design answers" in message and "clweave flash" in message
