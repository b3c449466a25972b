"""From the files on the command line to a `Report`."""

from __future__ import annotations

import shlex
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache
from typing import Any

from clweave.cli.errors import UsageError
from clweave.cli.report.lines import line_costs
from clweave.cli.report.listings import Listings
from clweave.cli.report.memory import describe_memory
from clweave.cli.report.model import KernelReport, Place, Remark, Report
from clweave.cli.report.paces import explain_paces
from clweave.cli.report.profiles import Reading, line_activity, match_profile, measure, read_profile
from clweave.cli.report.structure import Structure
from clweave.cli.report.trials import Trials
from clweave.cli.sources import read_source, select_kernels, synthesize_kernels
from clweave.hls.diagnostics import NOWHERE, Diagnostic
from clweave.hls.frontend import translate
from clweave.hls.frontend.translation import Translation
from clweave.hls.network.model import LoopUnit, Network
from clweave.hls.options import BuildOptions, OptionError
from clweave.hls.profile import Profile
from clweave.host.progress import Spinner

_NOT_IN_PROFILES = ("defines", "include_dirs", "no_warnings", "warnings_as_errors")


def collect(
    file: str, wanted: str | None, options: BuildOptions, profile_file: str | None = None
) -> Report:
    """Compiles the kernel `wanted`, or all, and prints their warnings."""
    profile = read_profile(profile_file) if profile_file is not None else None
    if profile:
        options = _options_of(profile, options, profile_file)
    source = read_source(file)

    @cache
    def front_end(options: BuildOptions) -> Translation:
        return translate(source, file, options)

    with Spinner(file) as spinner:
        spinner.show_if_slow("compiling")
        translation = front_end(options)
    for warning in translation.warnings:
        print(warning, file=sys.stderr)
    names = select_kernels(file, translation.kernels, wanted)
    if profile and profile.kernel not in names:
        problem = f"the profile is of the kernel '{profile.kernel}', not of {', '.join(names)}"
        raise UsageError(problem, profile_file)
    networks = synthesize_kernels([translation.kernels[name] for name in names], options)

    headers = {path: read_source(path) for path, digest in translation.files.items() if digest}
    listings, kernels = Listings({file: source} | headers), []
    for name, network in zip(names, networks, strict=True):
        measured = None
        if profile and profile.kernel == name:
            measured = profile, match_profile(profile, str(profile_file), network, listings)
        with Spinner(name) as spinner:
            spinner.show_if_slow("trying what would lower each II")
            kernels.append(_kernel(network, options, listings, front_end, measured))
    warnings = [*translation.warnings, *(each for n in networks for each in n.warnings)]
    remarks = _remarks(warnings, listings)
    return Report(_unusual(options), listings.finish(), remarks, tuple(kernels))


def _options_of(profile: Profile, given: BuildOptions, file: str | None) -> BuildOptions:
    """A profile has the options of its build, except for macros and folders. Others that are
    given take their place."""
    own: dict[str, Any] = {name: getattr(given, name) for name in _NOT_IN_PROFILES}
    if given != BuildOptions(**own):
        return replace(given, profile=True)
    try:
        return replace(BuildOptions.parse(profile.options), **own)
    except OptionError as error:
        raise UsageError(f"the profile's options are damaged: {error}", file) from None


def _unusual(options: BuildOptions) -> str:
    usual = shlex.split(str(BuildOptions()))
    return shlex.join(word for word in shlex.split(str(options)) if word not in usual)


def _remarks(warnings: Iterable[Diagnostic], listings: Listings) -> dict[Place, tuple[Remark, ...]]:
    found: dict[Place, dict[Remark, None]] = defaultdict(dict)
    for each in (each for each in warnings if each.location != NOWHERE):
        found[listings.place(each.location)][Remark(each.severity, each.message)] = None
    return {place: tuple(remarks) for place, remarks in found.items()}


def _kernel(
    network: Network,
    options: BuildOptions,
    listings: Listings,
    front_end: Callable[[BuildOptions], Translation],
    measured: tuple[Profile, list[Reading]] | None,
) -> KernelReport:
    design, manifest = network.design, network.manifest
    trials = Trials(network, lambda other: front_end(other).kernels[manifest.kernel])
    paces = explain_paces(design, options, listings, trials)
    measurements = measure(*measured, paces.values()) if measured else None
    intervals: dict[LoopUnit | None, int | None] = {None: None}
    intervals.update((loop, None if pace.brief else pace.ii) for loop, pace in paces.items())
    activity = line_activity(measurements.spots if measurements else ())
    lines, unowned = line_costs(design, listings, intervals, activity)
    return KernelReport(
        name=manifest.kernel,
        place=listings.place(design.kernel.location),
        clock_mhz=manifest.clock_mhz,
        lanes=manifest.lanes,
        compute_units=manifest.compute_units,
        latency=network.latency,
        area=manifest.area,
        unowned=unowned,
        lines=lines,
        paces=tuple(Counter(paces.values()).items()),
        pipeline=Structure(design, listings, paces).pipeline(design.region),
        memory=describe_memory(network, listings),
        measurements=measurements,
    )
