"""Says in the source's terms why a launch on hardware ended badly."""

from __future__ import annotations

from typing import NamedTuple

from clweave.hls.diagnostics import Diagnostic, Location
from clweave.hls.elements import Elements
from clweave.hls.ir.types import to_signed
from clweave.hls.launch import BARRIER_DIVERGENCE, KernelFault, Launch, name_work_item
from clweave.hls.manifest import AXES, BUS_ERROR, FaultSite, Manifest
from clweave.hls.profile import Site
from clweave.sim.backend import StrayAccess
from clweave.sim.errors import DeviceError
from clweave.sim.registers import Registers

_MOST_NOTES = 4


class Activity(NamedTuple):
    """The bits of the register of that name, gathered over some `cycles`."""

    bits: int
    cycles: int


def place_of(site: Manifest | Site | FaultSite) -> Location:
    return Location(site.file, site.line, 1 if isinstance(site, Manifest) else site.column)


def find_running_loop(manifest: Manifest, activity: Activity) -> tuple[Location, str]:
    """The innermost loop that ran and let nobody out, or else one that ran; and which it is."""
    loops = [site for site in manifest.sites if site.kind == "loop"]
    states = [(site, activity.bits >> 2 * index & 0b11) for index, site in enumerate(loops)]
    if held := [site for site, state in states if state == 0b01]:
        where = f", in this loop, which nothing had left for at least {activity.cycles:,} cycles"
        return place_of(held[-1]), where
    if running := [site for site, state in states if state & 0b01]:
        return place_of(running[-1]), ", in this loop, and was making progress"
    return place_of(manifest), ""


def recorded_fault(
    manifest: Manifest, launch: Launch, registers: Registers, code: int
) -> Exception:
    if code == BUS_ERROR:
        message = f"memory answered kernel '{manifest.kernel}' with an AXI error"
        return KernelFault(message, place_of(manifest))
    if code > len(manifest.faults):
        return DeviceError(f"kernel '{manifest.kernel}' recorded the unknown fault {code}")
    site, geometry = manifest.faults[code - 1], launch.geometry
    if site.axes is None:
        return KernelFault(site.message, place_of(site))
    known = [registers[f"fault_id_{axis}"] for axis in AXES[: site.axes]]
    ids = (*known, *geometry.global_offset[site.axes :])[: geometry.work_dim]
    if site.message == BARRIER_DIVERGENCE:
        message = f"{site.message}, in the group of {name_work_item(ids)}"
    elif site.buffer:
        place = _elements(manifest, launch, site).overrun(to_signed(registers["fault_offset"], 64))
        message = f"{name_work_item(ids)} {site.message} {place}"
    else:
        message = f"{name_work_item(ids)} {site.message}"
    return KernelFault(message, place_of(site), ids)


def _elements(manifest: Manifest, launch: Launch, site: FaultSite) -> Elements:
    assert site.buffer
    if site.size is not None:
        return Elements(site.buffer, site.size, site.shape)
    index = [slot.name for slot in manifest.arguments].index(site.buffer)
    slot = manifest.arguments[index]
    size = launch.extent(index) if slot.is_buffer else launch.address(index)
    return Elements(site.buffer, size, element_size=slot.element_size)


def stray_fault(manifest: Manifest, launch: Launch, access: StrayAccess) -> KernelFault:
    """Say where the access went, measured from the nearest buffer argument."""
    verb = "wrote to" if access.write else "read from"
    text = f"kernel '{manifest.kernel}' {verb} address {access.address:#x}"
    advice = "build with --checked, or run on emu, to learn the work-item and the index"
    candidates = [
        (max(-offset, offset - size + 1), slot.name, offset, size)
        for index, slot in enumerate(manifest.arguments)
        if slot.is_buffer and (size := launch.extent(index))
        for offset in [access.address - launch.address(index)]
    ]
    if not candidates:
        return KernelFault(f"{text}, outside every buffer; {advice}", place_of(manifest))
    distance, name, offset, size = min(candidates)
    if distance <= 0:
        text += f", in argument '{name}', which is read-only"
    else:
        text += (
            f", outside every buffer: that is byte {offset:,} counted from the start of "
            f"argument '{name}', which has {size:,} bytes"
        )
    suspects = [
        place_of(site)
        for site in manifest.sites
        if name in site.name.split(", ") and site.kind != ("load" if access.write else "store")
    ]
    first, *others = dict.fromkeys(suspects or [place_of(manifest)])
    notes = [Diagnostic("note", place, "or it was this access") for place in others[:_MOST_NOTES]]
    return KernelFault(f"{text}; {advice}", first, notes=notes)
