"""`clweave synth`: Verilog and a manifest for each kernel."""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path

from clweave.cli.commandline import Parser, add_output_folder, add_source
from clweave.cli.outputs import check_folder, write_files
from clweave.cli.sources import select_kernels, synthesize_kernels, translate_file
from clweave.hls.manifest import Manifest
from clweave.hls.options import BuildOptions
from clweave.host.progress import Spinner


def declare(parser: Parser) -> None:
    add_source(parser)
    add_output_folder(parser)


def execute(arguments: Namespace) -> None:
    check_folder(arguments.output)
    designs = generate(arguments.file, arguments.kernel, arguments.options)
    files: dict[str, str] = {}
    for manifest, verilog in designs:
        files |= design_files(manifest, verilog)
    write_files(arguments.output, files)
    print("\n".join(summary(manifest, arguments.output) for manifest, _ in designs))


def generate(file: str, kernel: str | None, options: BuildOptions) -> list[tuple[Manifest, str]]:
    """The manifest and the Verilog of one kernel, or of all."""
    kernels = translate_file(file, options)
    chosen = [kernels[name] for name in select_kernels(file, kernels, kernel)]
    networks = synthesize_kernels(chosen, options)

    from clweave.hdl.verilog import generate_verilog

    designs = []
    with Spinner(file) as spinner:
        for network in networks:
            spinner.show(f"generating Verilog for {network.manifest.kernel}")
            designs.append((network.manifest, generate_verilog(network, spinner.show)))
    return designs


def design_files(manifest: Manifest, verilog: str) -> dict[str, str]:
    return {f"{manifest.kernel}.v": verilog, f"{manifest.kernel}.json": manifest.to_json()}


def summary(manifest: Manifest, folder: Path) -> str:
    stem, area = folder / manifest.kernel, manifest.area
    lines = [f"{manifest.kernel}: wrote {stem}.v and {stem}.json"]
    counts = {"lane": manifest.lanes, "compute unit": manifest.compute_units}
    if max(counts.values()) > 1:
        lines.append("  " + ", ".join(f"{n} {what}{'s' * (n > 1)}" for what, n in counts.items()))
    for loop in manifest.loops:
        lines.append(f"  loop at {loop.file}:{loop.line}: II {loop.ii}; {loop.reason}")
    if not manifest.loops:
        lines.append("  no loops")
    lines.append(
        f"  estimated area: {area.luts:,} LUT4, {area.ffs:,} flip-flops, "
        f"{area.brams:,} block RAM, {area.dsps:,} DSP; scheduled for {manifest.clock_mhz:g} MHz"
    )
    return "\n".join(lines)
