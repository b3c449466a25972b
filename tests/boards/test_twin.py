import re
import runpy
from dataclasses import replace

import numpy as np
import pytest

import clweave.host as cl
from clweave.boards import twin
from clweave.boards.link import LinkError
from tests.boards.rigs import PAIR, ROOT, SAXPY, Rig

# Boards refuse the channels of `streaming`.
EXAMPLES = sorted({path.parent.name for path in ROOT.glob("examples/*/host.py")} - {"streaming"})


@pytest.fixture(scope="module")
def ulx3s():
    rig = Rig("twin:ulx3s-85f", SAXPY)
    before = set(twin._running)
    rig.check_saxpy(1)
    (rig.twin,) = set(twin._running) - before
    return rig


def test_saxpy_uses_most_of_the_sdram_bandwidth(ulx3s):
    count = 2048
    peak_bytes = ulx3s.check_saxpy(count).cycles * ulx3s.twin.board.memory.data_bits / 8
    assert 3 * 4 * count / peak_bytes > 0.8


def exercise_memory(chosen):
    """Words all over the SDRAM, so that nearly every access needs another row."""
    rng = np.random.default_rng(0)
    places = {4 * int(word) for word in rng.integers(0, chosen.board.memory.size // 4, 60)}
    places |= {0, *(1 << bit for bit in range(2, chosen.board.memory.size.bit_length() - 1))}
    written = {address: rng.bytes(4) for address in places}
    found = {address: bytearray(4) for address in places}
    connection = chosen.connect()
    with connection.claim() as session:
        session.link.write_memory((a, memoryview(data)) for a, data in written.items())
        session.link.read_memory((a, memoryview(data)) for a, data in found.items())
    connection.close()
    assert found == written


def test_every_address_bit_reaches_the_sdram(ulx3s):
    exercise_memory(ulx3s.twin)


def crowd_the_banks(rig, chip):
    """Saxpy on two rows that share a bank, and on two that do not.

    Either way the second row follows the first within 700 ns. A refresh would close a row early
    too, but only by chance: a twin runs on while the host thinks.
    """
    row = np.zeros(chip.columns * chip.data_bits // 32, np.float32)
    xs, *others = (rig.buffer(row) for _ in range(2 * chip.banks))
    for ys in others:
        for count in (1, row.size):
            rig.program.saxpy(rig.queue, (count,), None, xs, ys, 2.5).wait()


@pytest.mark.parametrize(
    ("change", "rule"),
    [
        ({"t_rp": 31}, "tRP"),
        ({"t_rcd": 31}, "tRCD"),
        ({"t_rfc": 71}, "tRFC"),
        ({"t_ras": 700}, "tRAS"),
        ({"t_wr": 21}, "tWR"),
        ({"t_rrd": 700}, "tRRD"),
        ({"t_refi": 6000}, "tREFI"),
    ],
)
@pytest.mark.sampled
def test_the_model_objects_if_the_chip_is_slower_than_described(ulx3s, change, rule):
    board = ulx3s.twin.board
    slower = replace(board, memory=replace(board.memory, **change))
    simulation = twin.Simulation(replace(ulx3s.twin, board=slower))
    with pytest.raises(cl.Error, match="lost the serial port"):
        crowd_the_banks(Rig(f"ulx3s-85f:{simulation.port}", SAXPY), board.memory)
    assert re.match(f"SDRAM at cycle .*{rule}", simulation.last_words())


def test_a_twin_says_why_it_stopped(ulx3s):
    board = ulx3s.twin.board
    slower = replace(board, memory=replace(board.memory, t_rcd=31))
    with pytest.raises(LinkError, match=r"twin of ulx3s-85f has stopped: SDRAM at cycle .*tRCD"):
        exercise_memory(replace(ulx3s.twin, board=slower))


def test_link_errors_come_from_the_environment(ulx3s, monkeypatch):
    monkeypatch.setenv("CLWEAVE_LINK_ERRORS", "0.003")
    rig = Rig("twin:ulx3s-85f", SAXPY)
    rig.check_saxpy(300)
    (connection,) = (each for chosen, each in twin._running.items() if chosen.link_errors == 0.003)
    assert connection.link.repeats > 5

    monkeypatch.setenv("CLWEAVE_LINK_ERRORS", "often")
    with pytest.raises(cl.Error, match="CLWEAVE_LINK_ERRORS must be a probability"):
        Rig("twin:ulx3s-85f", SAXPY).check_saxpy(1)


def test_a_twin_needs_verilator(monkeypatch):
    monkeypatch.setattr(twin, "find_tool", lambda name: None)
    with pytest.raises(cl.Error, match=r"a twin runs on Verilator\. .* get it with"):
        Rig("twin:icebreaker", SAXPY).check_saxpy(1)


@pytest.mark.conformance
@pytest.mark.parametrize(
    ("board", "options"),
    [
        ("arty-a7-100", ""),
        ("ulx3s-85f", "--bus-width=32 --clock=33 --lean"),
        ("ulx3s-85f", "--bus-width=128 --clock=125"),
        ("icebreaker", "--clock=12"),
    ],
)
def test_two_kernels_at_other_widths_and_clocks(board, options):
    Rig(f"twin:{board}", PAIR, f"--board={board} {options}").check_pair(1001)


@pytest.mark.conformance
def test_the_board_that_the_manual_adds(tmp_path):
    description = (ROOT / "docs/boards.md").read_text().split("```toml")[1].split("```")[0]
    (tmp_path / "mine.toml").write_text(description)
    Rig(f"twin:{tmp_path}/mine.toml", PAIR).check_pair(8)


@pytest.mark.conformance
@pytest.mark.parametrize("board", ["ulx3s-85f", "icebreaker"])
def test_printf_checks_and_abort_work(board, capfd):
    source = """kernel void hello(global int *a, int n) {
        int v = a[n + get_global_id(0)];
        while (v != 8) v += 2;
        printf("%d\\n", v + (int)get_global_id(0));
    }"""
    rig = Rig(f"twin:{board}", source, "--checked")
    kernel, values = rig.program.hello, rig.buffer(np.int32([1, 2, 4, 6]))
    kernel.set_args(values, 0)
    with pytest.raises(cl.Error, match=r"(?s):3:.*still running after 0\.1 s"):
        cl.enqueue_nd_range_kernel(rig.queue, kernel, (1,), None, timeout=0.1).wait()
    with pytest.raises(cl.Error, match=r":2:\d+: error: .*a\[4\]"):
        kernel(rig.queue, (1,), None, values, 4).wait()
    capfd.readouterr()
    kernel(rig.queue, (3,), None, values, 1).wait()
    assert capfd.readouterr().out == "8\n9\n10\n"


@pytest.mark.conformance
def test_a_twin_warns_of_what_its_chip_could_not_hold(tmp_path):
    text = (ROOT / "boards/descriptions/icebreaker.toml").read_text()
    (tmp_path / "tiny.toml").write_text(text.replace("luts = 5_280", "luts = 1_000"))
    with pytest.warns(cl.CompilerWarning, match="could not hold it: it needs about .* of 1,000"):
        Rig(f"twin:{tmp_path}/tiny.toml", PAIR).check_pair(8)


@pytest.mark.conformance
@pytest.mark.filterwarnings("ignore:(?s).*could not hold it")
@pytest.mark.parametrize(
    ("name", "board"),
    [(name, "ulx3s-85f") for name in EXAMPLES]
    + [(name, "icebreaker") for name in EXAMPLES if name != "png_blur"],
)
@pytest.mark.parametrize("link_errors", ["0", "0.001"])
def test_example(link_errors, name, board, tmp_path, monkeypatch, capsys):
    """A twin runs even what its chip could not hold, but not what exceeds its memory."""
    monkeypatch.setenv("CLWEAVE_DEVICE", f"twin:{board}")
    monkeypatch.setenv("CLWEAVE_LINK_ERRORS", link_errors)
    monkeypatch.setattr("sys.argv", ["host.py"])
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(ROOT / "examples" / name / "host.py"), run_name="__main__")
    assert f"{name} on twin:{board}: " in capsys.readouterr().out
