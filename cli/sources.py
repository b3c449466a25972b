"""From a file on the command line to its kernels and their token networks."""

from __future__ import annotations

import itertools
import sys
from collections.abc import Collection, Iterable, Mapping
from typing import TYPE_CHECKING

from clweave.cli.errors import Failure, UsageError
from clweave.hls.diagnostics import CompileError, Diagnostic
from clweave.hls.frontend.source import MAX_SOURCE_BYTES
from clweave.hls.joint import Joint, join_networks
from clweave.hls.options import BuildOptions
from clweave.hls.pipework import is_joined, partners
from clweave.host.progress import Spinner

if TYPE_CHECKING:
    from clweave.hls.ir.nodes import Kernel
    from clweave.hls.network.model import Network


def read_source(file: str) -> bytes:
    try:
        with open(file, "rb") as stream:
            # The front end refuses what is longer, so an endless file need not be read to its end.
            return stream.read(MAX_SOURCE_BYTES + 1)
    except OSError as error:
        raise UsageError(f"cannot read the file: {error.strerror}", file) from None


def select_kernels(file: str, names: Collection[str], wanted: str | None) -> list[str]:
    """The kernel that --kernel names, or else all, of which there must be some."""
    if not names:
        raise Failure("there is no kernel in this file; one is declared `kernel void f(...)`", file)
    if wanted is not None and wanted not in names:
        raise UsageError(f"there is no kernel '{wanted}'; the file has {', '.join(names)}", file)
    return list(names) if wanted is None else [wanted]


def select_kernel(file: str, names: Collection[str], wanted: str | None) -> str:
    chosen = select_kernels(file, names, wanted)
    if len(chosen) > 1:
        raise UsageError(f"choose a kernel with --kernel; the file has {', '.join(names)}", file)
    return chosen[0]


def translate_file(file: str, options: BuildOptions) -> dict[str, Kernel]:
    """Run the front end, and print its warnings."""
    from clweave.hls.frontend import translate

    source = read_source(file)
    with Spinner(file) as spinner:
        spinner.show_if_slow("compiling")
        translation = translate(source, file, options)
    _print_all(options.filter_warnings(translation.warnings))
    return translation.kernels


def synthesize_kernels(kernels: Iterable[Kernel], options: BuildOptions) -> list[Network]:
    """Run the back end, and print its warnings. The error covers every kernel that has one."""
    from clweave.hls.pipeline import synthesize

    networks = []
    warnings: list[Diagnostic] = []
    errors: list[Diagnostic] = []
    for kernel in kernels:
        try:
            with Spinner(kernel.name) as spinner:
                spinner.show_if_slow("scheduling")
                network = synthesize(kernel, options)
            warnings += options.filter_warnings(network.warnings)
            networks.append(network)
        except CompileError as error:
            errors += error.diagnostics
    # Kernels that share a helper function share what is said about it.
    _print_all(dict.fromkeys(warnings))
    if errors:
        raise CompileError(*dict.fromkeys(errors))
    return networks


def synthesize_designs(
    kernels: Mapping[str, Kernel], names: Iterable[str], options: BuildOptions
) -> list[tuple[Joint | None, list[Network]]]:
    """The networks of each design that holds one of `names`, and how pipes join them, if any do."""
    groups = {group[0].name: group for name in names for group in [partners(kernels, name)]}
    made = iter(synthesize_kernels(itertools.chain(*groups.values()), options))
    designs = []
    for group in groups.values():
        networks = [next(made) for _ in group]
        designs.append((join_networks(networks) if is_joined(group[0]) else None, networks))
    return designs


def _print_all(diagnostics: Iterable[Diagnostic]) -> None:
    for diagnostic in diagnostics:
        print(diagnostic, file=sys.stderr)
