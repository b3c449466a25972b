"""All that a driver needs to know about a kernel's hardware. See docs/hardware-interface.md."""

from __future__ import annotations

import hashlib
import json
import math
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from enum import IntFlag
from pathlib import PurePath

from clweave.hls.ir.nodes import Kernel
from clweave.hls.ir.types import Space
from clweave.hls.limits import POINTER_ALIGNMENT
from clweave.hls.printing import Format
from clweave.hls.profile import Site
from clweave.hls.records import DAMAGE, read_record
from clweave.hls.target import ADDRESS_BITS, Target

FORMAT_VERSION = 1

WORD_BYTES = 4
POINTER_BYTES = 8
ARGUMENTS_OFFSET = 0x10
GEOMETRY = ("global_size", "local_size", "num_groups", "global_offset")
AXES = "xyz"

# The fault record after an AXI error response, and after an abort. Else it is 1 + a site's index.
BUS_ERROR, ABORTED = 0xFFFF, 0xFFFE

# Verilator refuses a top module with the name of one of its ports, or of one of its own scopes.
_UNFIT_MODULE = re.compile(r"ap_clk|ap_rst_n|interrupt|s_axi_control_.*|m_axi_gmem_.*|std|TOP")


class ManifestError(ValueError):
    """The text is not a manifest that this version of clweave reads."""


class Status(IntFlag):
    """The bits of the `control` register."""

    START = 1 << 0
    DONE = 1 << 1
    IDLE = 1 << 2
    READY = 1 << 3
    AUTO_RESTART = 1 << 7


@dataclass(frozen=True)
class Register:
    """`size` bytes, little-endian, in consecutive 32-bit words. `access` is r, w or rw."""

    name: str
    offset: int
    size: int
    access: str


@dataclass(frozen=True)
class ArgumentSlot:
    """A kernel argument, and the `size` bytes of registers at `offset` that hold it.

    `space` is None for one passed by value. A local pointer's register holds its size, of up
    to `capacity` bytes. `element_size` counts the bytes of the value, or of one element behind a
    pointer, and `dtype` is the NumPy name of its scalars. `written` is false if the kernel
    cannot store through it. `built_for` is the one format of an image, or state of a sampler,
    that the hardware takes.
    """

    name: str
    type: str
    space: Space | None
    offset: int
    size: int
    element_size: int
    dtype: str | None
    const: bool
    written: bool
    capacity: int | None
    built_for: str | None = None

    @property
    def is_buffer(self) -> bool:
        return self.space not in (None, Space.LOCAL)


@dataclass(frozen=True)
class Ports:
    """Widths in bits."""

    control_address: int
    control_data: int
    memory_address: int
    memory_data: int


@dataclass(frozen=True)
class LoopSummary:
    """A loop starts an iteration every `ii` cycles, from up to `threads` work-items in turn."""

    file: str
    line: int
    ii: int
    reason: str
    threads: int


@dataclass(frozen=True)
class Area:
    luts: int = 0
    ffs: int = 0
    brams: int = 0
    dsps: int = 0


@dataclass(frozen=True)
class FaultSite:
    """Unless `axes` is None, the fault record has that many of the work-item's global ids; in the
    other dimensions, the first work-item is meant.

    For an access outside `buffer` it has the offset too, and `message` is a verb. Unless it is an
    argument, the buffer has `size` bytes and the declared `shape`.
    """

    file: str
    line: int
    column: int
    message: str
    axes: int | None = None
    buffer: str | None = None
    size: int | None = None
    shape: tuple[int, ...] = ()


@dataclass(frozen=True)
class PipeEnd:
    """The kernel `writes` to a FIFO of `depth` packets of `size` bytes, or reads from it.

    `noun` is the source's word for it. It is the `argument` of that index, or else is declared at
    program scope, and may have a port called `io` for its other end.
    """

    name: str
    noun: str
    writes: bool
    size: int
    depth: int
    io: str | None
    argument: int | None


@dataclass(frozen=True)
class Manifest:
    """`module` names the top module in Verilog.

    Unless `may_alias`, no written buffer may overlap another buffer argument.
    """

    kernel: str
    module: str
    file: str
    line: int
    build_id: str
    clock_mhz: float
    ports: Ports
    arguments: tuple[ArgumentSlot, ...]
    registers: tuple[Register, ...]
    pointer_alignment: int
    may_alias: bool
    max_work_group_size: int
    reqd_work_group_size: tuple[int, int, int] | None
    lanes: int
    compute_units: int
    loops: tuple[LoopSummary, ...]
    area: Area
    faults: tuple[FaultSite, ...]
    sites: tuple[Site, ...] = ()
    formats: tuple[Format, ...] = ()
    pipes: tuple[PipeEnd, ...] = ()

    @classmethod
    def create(
        cls,
        kernel: Kernel,
        target: Target,
        *,
        may_alias: bool,
        written: Collection[str],
        max_work_group_size: int,
        local_capacities: Mapping[str, int],
        loops: Sequence[LoopSummary],
        area: Area,
        faults: Sequence[FaultSite],
        build_id: str | int,
        lanes: int = 1,
        compute_units: int = 1,
        sites: Sequence[Site] = (),
        formats: Sequence[Format] = (),
        pipes: Sequence[PipeEnd] = (),
        extra_registers: Sequence[tuple[str, int, str]] = (),
    ) -> Manifest:
        """Lay out the registers. `build_id` is whatever tells builds apart; a hash is kept."""
        assert len(faults) < ABORTED
        arguments, end = _lay_out_arguments(kernel, written, local_capacities)
        registers = _lay_out_registers(end, sum(s.kind == "loop" for s in sites), extra_registers)
        last = registers[-1]

        def portable(file: str) -> str:
            path = PurePath(file)
            return path.name if path.is_absolute() and file != kernel.location.file else file

        return cls(
            kernel=kernel.name,
            module=kernel.name + ("_kernel" if _UNFIT_MODULE.fullmatch(kernel.name) else ""),
            file=kernel.location.file,
            line=kernel.location.line,
            build_id=hashlib.sha256(ascii(build_id).encode()).hexdigest()[:16],
            clock_mhz=target.clock_mhz,
            ports=Ports(
                control_address=max(12, (last.offset + last.size - 1).bit_length()),
                control_data=8 * WORD_BYTES,
                memory_address=ADDRESS_BITS,
                memory_data=target.bus_width,
            ),
            arguments=arguments,
            registers=registers,
            pointer_alignment=POINTER_ALIGNMENT,
            may_alias=may_alias,
            max_work_group_size=max_work_group_size,
            reqd_work_group_size=kernel.reqd_work_group_size,
            lanes=lanes,
            compute_units=compute_units,
            loops=tuple(replace(loop, file=portable(loop.file)) for loop in loops),
            area=area,
            faults=tuple(replace(site, file=portable(site.file)) for site in faults),
            sites=tuple(replace(site, file=portable(site.file)) for site in sites),
            formats=tuple(formats),
            pipes=tuple(pipes),
        )

    def register(self, name: str) -> Register:
        return {register.name: register for register in self.registers}[name]

    @property
    def datapath_registers(self) -> tuple[Register, ...]:
        """Those that only some kernels have, each of which is a port of the datapath."""
        common = {register.name for register in _lay_out_registers(0, 1, ())}
        return tuple(register for register in self.registers if register.name not in common)

    @property
    def waits(self) -> list[Site]:
        """The places where the kernel may wait for a pipe."""
        return [site for site in self.sites if site.kind in ("read", "write")]

    def to_json(self) -> str:
        fields = {"format_version": FORMAT_VERSION, **asdict(self)}
        return json.dumps(fields, indent=2, default=lambda space: space.value) + "\n"

    @classmethod
    def from_json(cls, text: str | bytes) -> Manifest:
        try:
            fields = json.loads(text)
            version = fields.pop("format_version")
            if version == FORMAT_VERSION:
                return read_record(cls, fields)
        except DAMAGE as error:
            raise ManifestError(f"not a clweave manifest: {error}") from None
        raise ManifestError(
            f"the manifest has format version {version}, but this clweave reads version "
            f"{FORMAT_VERSION}; run `clweave synth` again"
        )


def identifier(text: str) -> str:
    """`text` with whatever some tool might refuse in a name replaced."""
    return re.sub(r"[^0-9A-Za-z]+", "_", text).strip("_")


def _lay_out_arguments(
    kernel: Kernel, written: Collection[str], local_capacities: Mapping[str, int]
) -> tuple[tuple[ArgumentSlot, ...], int]:
    """The slots, and the first free offset after them."""
    slots, offset = [], ARGUMENTS_OFFSET
    for argument in kernel.arguments:
        local = argument.space is Space.LOCAL
        size = POINTER_BYTES if argument.space or argument.pipe else argument.size
        built_for = argument.image.format if argument.image else argument.sampler
        slots.append(
            ArgumentSlot(
                name=argument.name,
                type=argument.type_name,
                space=argument.space,
                offset=offset,
                size=size,
                element_size=argument.size,
                dtype=argument.dtype,
                const=argument.const,
                written=argument.name in written,
                capacity=local_capacities.get(argument.name) if local else None,
                built_for=str(built_for) if built_for else None,
            )
        )
        offset += size + -size % WORD_BYTES
    return tuple(slots), offset


def _lay_out_registers(
    offset: int, loops: int, extra: Sequence[tuple[str, int, str]]
) -> tuple[Register, ...]:
    fixed = ("control", "global_interrupt_enable", "interrupt_enable", "interrupt_status")
    registers = [Register(name, WORD_BYTES * i, WORD_BYTES, "rw") for i, name in enumerate(fixed)]
    following = [
        ("work_dim", 4, "w"),
        *((f"{name}_{axis}", 4, "w") for name in GEOMETRY for axis in AXES),
        # All that a launch writes stands together, as XRT wants of a kernel's arguments.
        *(each for each in extra if each[2] == "w"),
        ("cycles", 8, "r"),
        ("fault", 4, "r"),
        ("build_id", 8, "r"),
        ("abort", 4, "rw"),
        *[("activity", WORD_BYTES * math.ceil(2 * loops / 32), "r")] * (loops > 0),
        *(each for each in extra if each[2] != "w"),
    ]
    for name, size, access in following:
        registers.append(Register(name, offset, size, access))
        offset += size
    return tuple(registers)
