"""The device `twin:BOARD`: a board's whole design on Verilator, behind a pseudo-terminal."""

from __future__ import annotations

import contextlib
import functools
import importlib.util
import json
import os
import subprocess
import tty
import weakref
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from clweave.boards.attached import BoardKernel
from clweave.boards.connection import Connection
from clweave.boards.description import LEAST_CYCLES_PER_BIT, Board
from clweave.boards.link import Link, LinkError
from clweave.boards.memories import Sdram
from clweave.boards.records import Record
from clweave.hls.diagnostics import Diagnostic
from clweave.sim.cache import cached, digest, file_identity, source_digest
from clweave.sim.design import Progress, Request
from clweave.sim.errors import DeviceError, SettingsError
from clweave.sim.toolchain import Recipe, Toolchain
from clweave.sim.tools import find_tool, verilator_problem

if TYPE_CHECKING:
    from clweave.boards.design import BoardDesign

MODELS = Path(__file__).with_name("models")

# A large design on a busy machine is slow, and one that has stopped is noticed at once.
_PATIENCE_SECONDS = 60
_SDRAM_PINS = ("clk", "clk_en", "cs", "ras", "cas", "we", "ba", "a", "dqm")

_running: weakref.WeakValueDictionary[Twin, Connection] = weakref.WeakValueDictionary()


@dataclass(frozen=True)
class Twin:
    """A simulation `program`, and what surrounds the FPGA in it.

    A byte on the line is dropped or damaged with the chance `link_errors`, drawn from `seed`.
    """

    program: Path
    board: Board
    clock_mhz: float
    cycles_per_bit: float = LEAST_CYCLES_PER_BIT
    link_errors: float = 0.0
    seed: int = 0

    def connect(self) -> Connection:
        return Connection(self.board, lambda: TwinLink(Simulation(self)))


class Simulation:
    """A running twin, whose UART is the serial `port`. It ends with this object."""

    def __init__(self, twin: Twin) -> None:
        self.twin = twin
        numbers = [twin.clock_mhz, twin.cycles_per_bit, twin.link_errors, twin.seed]
        if isinstance(chip := twin.board.memory, Sdram):
            numbers += [chip.banks, chip.rows, chip.columns, chip.data_bits, chip.t_rp, chip.t_rcd]
            numbers += [chip.t_wr, chip.t_rfc, chip.t_ras, chip.t_rrd, chip.t_refi]
        board_end, host_end = os.openpty()
        try:
            tty.setraw(host_end)
            self.port = os.ttyname(host_end)
            # Ctrl-C must not reach it: the host still has to abort the kernel.
            self._process = subprocess.Popen(
                [twin.program, *map(str, numbers)],
                stdin=board_end,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                start_new_session=True,
            )
        except OSError as error:
            os.close(host_end)
            raise DeviceError(f"cannot start the twin of {twin.board.name}: {error}") from None
        finally:
            os.close(board_end)
        self.stop = weakref.finalize(self, _stop, self._process, host_end)

    def last_words(self) -> str:
        with contextlib.suppress(subprocess.TimeoutExpired):
            return self._process.communicate(timeout=5)[1].decode(errors="replace").strip()
        return ""


def _stop(process: subprocess.Popen[bytes], host_end: int) -> None:
    with process:
        process.kill()
    os.close(host_end)


class TwinLink(Link):
    """The same link as to a board. It only knows better why its port would vanish."""

    def __init__(self, simulation: Simulation) -> None:
        self._simulation = simulation
        try:
            super().__init__(simulation.port, simulation.twin.board.baud, _PATIENCE_SECONDS)
        except LinkError as error:
            # A model may object already to the power-up sequence.
            raise LinkError(self.explain_loss(error)) from None

    def close(self) -> None:
        super().close()
        self._simulation.stop()

    def explain_loss(self, error: Exception) -> str:
        name = self._simulation.twin.board.name
        return f"the twin of {name} has stopped: {self._simulation.last_words() or error}"


def load(board: Board, program: Sequence[Request], number: int) -> BoardKernel:
    """Kernel `number` of a design that holds the whole program. Its kernels share one twin."""
    request, link_errors = program[number], _link_errors()
    toolchain = find_toolchain(request.progress)
    key = [*(each.key for each in program), str(request.options), _board_digest(board)]
    folder = cached("twin", key, functools.partial(_generate, board, program))
    stored = json.loads((folder / "twin.json").read_bytes())
    model = compile_twin(toolchain, stored["files"], board)
    twin = Twin(model, board, stored["clock_mhz"], link_errors=link_errors)
    twin = replace(twin, seed=request.settings.seed)
    connection = _running.setdefault(twin, twin.connect())
    record = Record.from_plain(stored["kernels"][number])
    return BoardKernel(connection, record, lambda session: (number, record))


def find_toolchain(progress: Progress) -> Toolchain:
    verilator = find_tool("verilator")
    if (problem := verilator_problem(verilator)) or verilator is None:
        raise DeviceError(f"a twin runs on Verilator. {problem}")
    return Toolchain(verilator, progress)


def compile_twin(toolchain: Toolchain, files: Mapping[str, str], board: Board) -> Path:
    """`files` has the design, `bench_files`, and a model of every primitive in the design."""
    headers = {path.name: path.read_text() for path in sorted(MODELS.glob("*.h"))}
    recipe = Recipe({**files, **headers}, "twin", MODELS / "twin.cpp", (), trace=False)
    return toolchain.build(recipe, f"the twin of {board.name}")


def bench_files(design: BoardDesign) -> dict[str, str]:
    """What is on the board beside the FPGA, and the stand-in for its PLL."""
    from clweave.boards.design import TOP

    wiring = {design.oscillator: "oscillator", "uart_0__rx__io": "rx_pin", "uart_0__tx__io": "tx"}
    wiring |= {f"sdram_0__{name}__io": f"sdram_{name}" for name in (*_SDRAM_PINS, "dq")}
    fitted = {pin: net for pin, net in wiring.items() if pin in design.pins}
    tied = {"sdram_clk_en": 1, "sdram_cs": 0}
    lines = [f"assign {net} = {tied[net]};" for net in tied if net not in fitted.values()]
    lines += [f"{TOP} fpga({', '.join(f'.{pin}({net})' for pin, net in fitted.items())});"]
    chip = design.board.memory
    sizes = (chip.banks, chip.rows, chip.data_bits) if isinstance(chip, Sdram) else (4, 8192, 16)
    widths = {
        "BANK_BITS": sizes[0].bit_length() - 1,
        "ROW_BITS": sizes[1].bit_length() - 1,
        "DATA_BITS": sizes[2],
        "FPGA": " ".join(lines),
    }
    macros = "".join(f"`define {name} {text}\n" for name, text in widths.items())
    return {
        "twin.v": macros + (MODELS / "twin.v").read_text(),
        "plls.v": (MODELS / "plls.v").read_text(),
    }


def twin_files(design: BoardDesign) -> dict[str, str]:
    primitives = {"primitives.v": (MODELS / "primitives.v").read_text()}
    return bench_files(design) | primitives | design.verilog


def _generate(board: Board, program: Sequence[Request], folder: Path) -> None:
    from clweave.boards.design import assemble, first_clock, generate_kernels
    from clweave.boards.fit import estimate_fit

    progress = program[0].progress
    networks = [request.network for request in program]
    kernels, warnings = generate_kernels(networks, progress), []
    if shortage := estimate_fit(board, networks).shortage:
        message = f"the twin runs this program, but {board.name} could not hold it: {shortage}"
        warnings.append(Diagnostic("warning", program[0].kernel().location, message))
    clock = first_clock(board, [kernel.manifest for kernel in kernels])
    progress(f"generating the shell of {board.name}")
    # At the board's own baud rate, nearly all of the simulation would go on copying buffers.
    hasty = replace(board, baud=round(1e6 * clock.mhz / LEAST_CYCLES_PER_BIT))
    stored = {
        "files": twin_files(assemble(hasty, kernels, clock)),
        "clock_mhz": clock.mhz,
        "kernels": [Record(k.manifest, (*k.warnings, *warnings)).to_plain() for k in kernels],
    }
    (folder / "twin.json").write_text(json.dumps(stored))


def _board_digest(board: Board) -> str:
    """Changes with whatever shapes the shell."""
    own = Path(__file__).parent
    paths = sorted([*own.glob("*.py"), *own.glob("shell/*.py"), *MODELS.glob("*.v")])
    parts = [repr(board), source_digest(), digest(path.read_bytes() for path in paths)]
    place = board.platform.rpartition(":")[0]
    # If the platform cannot be found, generating the design will say so.
    with contextlib.suppress(ImportError, OSError, ValueError):
        spec = None if place.endswith(".py") else importlib.util.find_spec(place.partition(".")[0])
        parts.append(file_identity(spec.origin if spec and spec.origin else place))
    return digest(parts)


def _link_errors() -> float:
    text = os.environ.get("CLWEAVE_LINK_ERRORS", "").strip() or "0"
    with contextlib.suppress(ValueError):
        if 0 <= float(text) < 1:
            return float(text)
    raise SettingsError(f"CLWEAVE_LINK_ERRORS must be a probability, such as 0.001, not {text!r}")
