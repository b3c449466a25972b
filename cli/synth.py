"""`clweave synth`: Verilog and a manifest for each kernel. Joined kernels share one module."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from clweave.boards.pipes import refuse_pipes
from clweave.cli.commandline import Parser, add_output_folder, add_source
from clweave.cli.errors import Failure
from clweave.cli.outputs import check_folder, write_files
from clweave.cli.sources import (
    select_kernels,
    synthesize_designs,
    synthesize_kernels,
    translate_file,
)
from clweave.hls.joint import Joint
from clweave.hls.manifest import Manifest
from clweave.host.progress import Spinner

if TYPE_CHECKING:
    from clweave.hls.ir.nodes import Kernel
    from clweave.hls.network.model import Network


def declare(parser: Parser) -> None:
    add_source(parser)
    add_output_folder(parser)


def execute(arguments: Namespace) -> None:
    check_folder(arguments.output)
    file, options = arguments.file, arguments.options
    kernels = translate_file(file, options)
    designs = synthesize_designs(kernels, select_kernels(file, kernels, arguments.kernel), options)
    files: dict[str, str] = {}
    lines: list[str] = []
    for joint, networks in designs:
        if joint:
            own = _joint_files(file, joint, networks)
            lines += _joint_summary(joint, arguments.output)
        else:
            manifest = networks[0].manifest
            own = design_files(manifest, _verilog(file, networks[0]))
            stem = arguments.output / manifest.kernel
            lines += [f"{manifest.kernel}: wrote {stem}.v and {stem}.json", *_details(manifest)]
        for name in own.keys() & files.keys():
            raise Failure(f"two designs would be written to {name}; rename a kernel", file)
        files |= own
    write_files(arguments.output, files)
    print("\n".join(lines))


def generate(
    kernels: Mapping[str, Kernel], arguments: Namespace, command: str
) -> list[tuple[Manifest, str]]:
    """The manifest and the Verilog of one kernel, or of all, for a `command` that has no pipes."""
    file, options = arguments.file, arguments.options
    chosen = [kernels[name] for name in select_kernels(file, kernels, arguments.kernel)]
    refuse_pipes(chosen, f"`clweave {command}`")
    return [(each.manifest, _verilog(file, each)) for each in synthesize_kernels(chosen, options)]


def _verilog(file: str, network: Network) -> str:
    from clweave.hdl.verilog import generate_verilog

    with Spinner(file) as spinner:
        spinner.show(f"generating Verilog for {network.manifest.kernel}")
        return generate_verilog(network, spinner.show)


def _joint_files(file: str, joint: Joint, networks: list[Network]) -> dict[str, str]:
    from clweave.hdl.verilog import generate_joint_verilog

    with Spinner(file) as spinner:
        spinner.show(f"generating Verilog for {joint.module}")
        verilog = generate_joint_verilog(joint, networks, spinner.show)
    files = {f"{joint.module}.v": verilog, f"{joint.module}.design.json": joint.to_json()}
    return files | {f"{name}.json": each.to_json() for name, each in joint.placed().items()}


def design_files(manifest: Manifest, verilog: str) -> dict[str, str]:
    return {f"{manifest.kernel}.v": verilog, f"{manifest.kernel}.json": manifest.to_json()}


def _joint_summary(joint: Joint, folder: Path) -> Iterator[str]:
    stem = folder / joint.module
    yield f"{joint.module}: wrote {stem}.v and {stem}.design.json"
    for link in joint.links:
        ends = [
            at and joint.members[at.member].manifest.kernel for at in (link.writer, link.reader)
        ]
        writer, reader = (end or link.port or "nothing" for end in ends)
        yield f"  {link.name}: {link.depth:,} x {link.size} bytes, from {writer} to {reader}"
    for member in joint.members:
        name = member.manifest.kernel
        yield f"{name}: autorun" if member.base is None else f"{name}: wrote {folder / name}.json"
        yield from _details(member.manifest)


def _details(manifest: Manifest) -> list[str]:
    area, lines = manifest.area, []
    counts = {"lane": manifest.lanes, "compute unit": manifest.compute_units}
    if max(counts.values()) > 1:
        lines.append("  " + ", ".join(f"{n} {what}{'s' * (n > 1)}" for what, n in counts.items()))
    for slot in (each for each in manifest.arguments if each.built_for):
        option = "--image-format" if slot.is_buffer else "--sampler"
        lines.append(f"  built for {option}={slot.name}={slot.built_for}")
    for loop in manifest.loops:
        lines.append(f"  loop at {loop.file}:{loop.line}: II {loop.ii}; {loop.reason}")
    if not manifest.loops:
        lines.append("  no loops")
    lines.append(
        f"  estimated area: {area.luts:,} LUT4, {area.ffs:,} flip-flops, "
        f"{area.brams:,} block RAM, {area.dsps:,} DSP; scheduled for {manifest.clock_mhz:g} MHz"
    )
    return lines
