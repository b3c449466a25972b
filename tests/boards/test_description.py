import pytest

from clweave.boards.description import BoardError, board_names, find_board
from clweave.boards.design import assemble, first_clock
from clweave.boards.devices import device_board, options_on
from clweave.boards.options import parse_options
from clweave.hls.target import Target
from clweave.sim.errors import SettingsError
from tests.boards.rigs import ROOT, design_for, kernels_for

ULX3S = (ROOT / "boards/descriptions/ulx3s-85f.toml").read_text()
COPY = "kernel void copy(global int *a) { a[0] = 1; }"
PLATFORM = """
from amaranth.build import Clock, Pins, Resource
from amaranth.vendor import LatticeICE40Platform
from amaranth_boards.resources import UARTResource

class Mine(LatticeICE40Platform):
    device, package, default_clk, connectors = "iCE40HX8K", "CT256", "clock", []
    resources = [
        Resource("clock", 0, Pins("J3", dir="i"), Clock(12e6)),
        UARTResource(0, rx="B10", tx="B12"),
    ]
"""
MINE = """
format_version = 1
platform = "mine.py:Mine"
programmer = "ice40_generic"
family = "ice40"
clock_mhz = 36
bus_width = 32
lean = true
baud = 1_000_000
chip = { luts = 7680, ffs = 7680, brams = 32, dsps = 0 }
memory = { kind = "bram", size = 8192 }
"""


def test_the_boards_that_come_with_clweave():
    sizes = {name: find_board(name).memory.size for name in board_names()}
    wanted = {"ulx3s-85f": 32 << 20, "icebreaker": 128 << 10, "arty-a7-100": 256 << 10}
    assert sizes.items() >= wanted.items()


def test_a_board_of_ones_own_is_found_by_path_or_by_name(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(PLATFORM)
    (tmp_path / "mine.toml").write_text(MINE)
    assert find_board(f"{tmp_path}/mine.toml").target == Target(36, 32, "ice40", lean=True)
    monkeypatch.setenv("CLWEAVE_BOARDS", f"{tmp_path}/absent:{tmp_path}")
    assert "mine" in board_names()
    files = design_for("mine", COPY).files
    assert "set_io uart_0__rx__io B10" in files["board.pcf"]
    assert "SB_PLL40_CORE" in files["board.v"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("format_version = 1", "format_version = 2", "format_version is 2"),
        ("baud = 3_000_000", "", "baud is missing"),
        ("baud = 3_000_000", "baud = 0", "baud must be a whole number of at least 1"),
        ("baud = 3_000_000", "baud = true", "baud must be a whole number"),
        ("baud = 3_000_000", "baud = 30_000_000", "needs a clock of at least 120 MHz"),
        ("clock_mhz = 100", "clock_mhz = nan", "clock_mhz must be a number"),
        ("bus_width = 64", "bus_width = 256", "32 or 64 or 128 bits, not 256"),
        ('"ecp5"', '"stratix"', "family must be one of ecp5, ice40, xc7"),
        ('"ecp5"', '"xc7"', "SDRAM is supported on the family ecp5 only"),
        ("rows = 8192", "rows = 8000", "memory.rows must be a power of two"),
        ("t_refi = 7812", "t_refi = 64", "memory.t_refi is in nanoseconds"),
        ("t_rp = 21", "t_rp = 21\ntrp = 21", "memory.trp is not a known key"),
        (":ULX3S_85F_Platform", "", "MODULE:CLASS"),
        ("title =", "title", "line 2"),
    ],
)
def test_a_faulty_description_is_explained(tmp_path, old, new, message):
    (path := tmp_path / "b.toml").write_text(ULX3S.replace(old, new))
    with pytest.raises(BoardError, match=f"b.toml: .*{message}"):
        find_board(str(path))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("ulx3s:", "absent:", "cannot load the platform"),
        ("ulx3s:ULX3S_85F_Platform", "icebreaker:ICEBreakerPlatform", "no chip of the family ecp5"),
        ("ulx3s:ULX3S_85F_Platform", "versa_ecp5:VersaECP5Platform", "sdram#0 does not exist"),
        ("esp32.gpio0", "esp32.gpio99", "has no output esp32.gpio99"),
        ("data_bits = 16", "data_bits = 32", "needs 32 pins for dq"),
    ],
)
def test_a_platform_that_does_not_match_is_explained(tmp_path, old, new, message):
    (path := tmp_path / "b.toml").write_text(ULX3S.replace(old, new))
    board, kernels = find_board(str(path)), kernels_for("ulx3s-85f", COPY)
    with pytest.raises(BoardError, match=message):
        assemble(board, kernels, first_clock(board, [kernels[0].manifest]))


@pytest.mark.parametrize(
    ("device", "message"),
    [
        ("ulx3s:/dev/ttyUSB0", "did you mean ulx3s-85f"),
        ("twin:nothing", "there is no board 'nothing'"),
        ("icebreaker", "icebreaker:/dev/ttyUSB0, or use twin:icebreaker"),
        ("twin:", "choose from sim, cocotb, emu, BOARD:PORT, twin:BOARD"),
        ("absent.toml:COM3", "cannot read the board description"),
    ],
)
def test_a_wrong_device_name(device, message):
    with pytest.raises(SettingsError, match=message):
        device_board(device)


def test_a_device_implies_its_board():
    for options in ("", "--clock=18 --may-alias"):
        wanted = parse_options(f"--board=icebreaker {options}")
        assert options_on("icebreaker:COM3", parse_options(options)) == wanted
        assert options_on("twin:icebreaker", wanted) == options_on("sim", wanted) == wanted
    with pytest.raises(BoardError, match="built with --board=ulx3s-85f"):
        options_on("twin:icebreaker", parse_options("--board=ulx3s-85f"))
    with pytest.raises(BoardError, match="bus of 32 bits, not 64"):
        options_on("twin:icebreaker", parse_options("--bus-width=64"))
