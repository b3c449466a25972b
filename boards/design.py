"""A program's kernels and a board's shell as the files that FPGA tools read."""

from __future__ import annotations

import contextlib
import importlib
import importlib.util
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from amaranth.build import Platform, ResourceError

from clweave.boards.clocks import Clock, fastest_clock
from clweave.boards.description import Board, BoardError
from clweave.boards.memories import Sdram
from clweave.boards.protocol import MOST_KERNELS, WINDOW_BITS
from clweave.boards.shell.top import BoardTop
from clweave.hdl.verilog import generate_verilog, write_verilog
from clweave.hdl.yosys import Yosys, YosysError
from clweave.hls.manifest import WORD_BYTES, Manifest, identifier
from clweave.hls.network.model import Network
from clweave.sim.design import Design, Progress
from clweave.sim.errors import DeviceError

TOP = "board"

# The files that are taken from Amaranth's platform of each family.
_PLATFORM_FILES = {"ecp5": ("lpf",), "ice40": ("pcf",), "xc7": ("xdc", "tcl")}
_VIVADO_TIMING_CHECK = """\
phys_opt_design
foreach kind {-setup -hold} {
    if {[get_property SLACK [get_timing_paths $kind]] < 0} {
        error "The design misses timing, so no bitstream is written. Build with a lower --clock."
    }
}"""
# Amaranth spells out the zeros in every RAM, but the shell reads only what was written.
_RAM_CONTENTS = re.compile(r"^  cell \$meminit_v2 .*?^  end\n", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class BoardDesign:
    """`files` are by name. `pins` names the ports of `TOP`, of which one is the `oscillator`."""

    board: Board
    clock: Clock
    files: dict[str, str]
    pins: frozenset[str]
    oscillator: str
    platform: Any

    @property
    def verilog(self) -> dict[str, str]:
        return {name: text for name, text in self.files.items() if name.endswith(".v")}


def generate_kernels(networks: Sequence[Network], progress: Progress) -> list[Design]:
    """Their modules are renamed, since a kernel may be called like a primitive of the chip."""
    if len(networks) > MOST_KERNELS:
        raise DeviceError(f"a board holds at most {MOST_KERNELS} kernels, not {len(networks)}")
    designs = []
    for index, network in enumerate(networks):
        name = network.manifest.kernel
        if 1 << network.manifest.ports.control_address > WORD_BYTES << WINDOW_BITS:
            raise DeviceError(f"the arguments of kernel '{name}' are too large for a board")
        progress(f"generating Verilog for {name}")
        manifest = replace(network.manifest, module=f"kernel{index}_{identifier(name)[:40]}")
        with _reported():
            verilog = generate_verilog(replace(network, manifest=manifest), progress)
        designs.append(Design(manifest, verilog, tuple(network.warnings)))
    return designs


def choose_clock(board: Board, most_mhz: float) -> Clock | None:
    """The fastest that the board can make and its link can work with."""
    if isinstance(board.memory, Sdram):
        most_mhz = min(most_mhz, board.memory.fastest_mhz)
    oscillator = _create_platform(board).default_clk_frequency / 1e6
    clock = fastest_clock(board.target.family, oscillator, most_mhz)
    return clock if clock and clock.mhz >= board.slowest_mhz else None


def first_clock(board: Board, kernels: Sequence[Manifest]) -> Clock:
    """The nearest to that which the kernels were scheduled for."""
    wanted = kernels[0].clock_mhz
    if clock := choose_clock(board, wanted):
        return clock
    raise BoardError(f"{board.name} cannot make a clock of {wanted:g} MHz or a little less")


def assemble(board: Board, kernels: Sequence[Design], clock: Clock) -> BoardDesign:
    platform = _create_platform(board)
    for kernel in kernels:
        platform.add_file(f"{kernel.manifest.module}.v", kernel.verilog)
    top = BoardTop(board, [kernel.manifest for kernel in kernels], clock)
    checks = {"script_after_route": _VIVADO_TIMING_CHECK} if board.target.family == "xc7" else {}
    with _reported(), Yosys() as yosys:
        try:
            files = dict(platform.prepare(top, TOP, emit_src=False, **checks).files)
        except (ResourceError, BoardError) as error:
            raise BoardError(f"the platform of {board.name} does not match it: {error}") from None
        files[f"{TOP}.v"] = write_verilog(yosys, _RAM_CONTENTS.sub("", files.pop(f"{TOP}.il")))
    pins = frozenset(name.partition("[")[0] for name, *_ in platform.iter_port_constraints_bits())
    files = {name: text.rstrip("\n") + "\n" for name, text in files.items()}
    (oscillator,) = pins & {f"{platform.default_clk}_0__{end}" for end in ("io", "p")}
    return BoardDesign(board, clock, files, pins, oscillator, platform)


def _create_platform(board: Board) -> Any:
    """Amaranth's platform, made to write only the shell's netlist and its own constraints."""
    place, _, name = board.platform.rpartition(":")
    try:
        if spec := place.endswith(".py") and importlib.util.spec_from_file_location(name, place):
            module = importlib.util.module_from_spec(spec)
            assert spec.loader
            spec.loader.exec_module(module)
        else:
            module = importlib.import_module(place)
        base: Any = getattr(module, name)
        plain = base()
        if not isinstance(plain, Platform) or plain.default_clk_frequency <= 0:
            raise TypeError("it is not an Amaranth platform with a default clock")
    except Exception as error:
        raise BoardError(f"cannot load the platform {board.platform}: {error}") from None
    family = board.target.family
    wanted = [f"{{{{name}}}}.{suffix}" for suffix in _PLATFORM_FILES[family]]
    if not all(name in plain.file_templates for name in wanted):
        raise BoardError(f"the platform {board.platform} has no chip of the family {family}")

    class Constraints(base):
        @property
        def file_templates(self) -> dict[str, str]:
            own = {name: plain.file_templates[name] for name in wanted}
            return own | {"{{name}}.il": "{{emit_rtlil()}}"}

    return Constraints()


@contextlib.contextmanager
def _reported() -> Iterator[None]:
    try:
        yield
    except YosysError as error:
        raise DeviceError(str(error)) from None
