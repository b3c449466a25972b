"""The fuzzer's command. See docs/testing.md."""

import argparse
import gc
import itertools
import json
import os
import sys
import time
from collections import Counter
from pathlib import Path

from clweave.sim import toolchain
from tests.fuzz.cases import Case
from tests.fuzz.compare import compare
from tests.fuzz.generator.kernels import generate
from tests.fuzz.reducer import reduce_case

FORMAT_VERSION = 1
# One large design takes as long to build as ten small ones.
MOST_LUTS = 10_000
STAGES = {"emu": ("oracle", "passes"), "sim": ("oracle", "passes", "sim")}


def main(arguments=None):
    parser = argparse.ArgumentParser("python -m tests.fuzz", description=__doc__)
    commands = parser.add_subparsers(required=True)
    for command in run, count, show, check:
        sub = commands.add_parser(command.__name__, help=command.__doc__)
        sub.set_defaults(command=command)
        if command in (run, count):
            sub.add_argument("--folder", type=Path, default=Path("build/fuzz"))
        if command in (run, check):
            sub.add_argument("--on", choices=STAGES, default="emu")
        if command is run:
            sub.add_argument("--kernels", type=int, default=100, help="how many seeds to try")
            sub.add_argument("--first", type=int, default=0, help="the lowest seed")
            sub.add_argument(
                "--luts", type=int, default=MOST_LUTS, help="the most to build for sim"
            )
            sub.add_argument("--again", action="store_true", help="try the failed seeds instead")
        if command is show:
            sub.add_argument("seed", type=int)
        if command is check:
            sub.add_argument("file", type=Path)
            sub.add_argument("--reduce", type=float, metavar="SECONDS", help="to FILE.small.cl")
    options = vars(parser.parse_args(arguments))
    return options.pop("command")(**options)


def run(folder, on, kernels, first, luts, again):
    """Try seeds that the log does not hold yet, and keep each kernel that fails."""
    folder.mkdir(parents=True, exist_ok=True)
    log = _read_log(folder)
    fresh = (seed for seed in itertools.count(first) if seed not in log)
    failed = [seed for seed, entry in log.items() if entry["stage"] and entry["on"] == on]
    for seed in failed if again else itertools.islice(fresh, kernels):
        case, started = generate(seed), time.monotonic()
        verdict, device = compare(case, STAGES["emu"]), "emu"
        if on == "sim" and not verdict.stage and (again or verdict.luts <= luts):
            verdict = compare(case, ("sim",))._replace(oracle=verdict.oracle, luts=verdict.luts)
            device = "sim"
        if verdict.stage:
            (folder / f"{seed}.cl").write_text(str(case))
            print(f"{folder}/{seed}.cl: {verdict.stage}: {verdict.problem}\n", flush=True)
        entry = {"format": FORMAT_VERSION, "seed": seed, "on": device, **verdict._asdict()}
        entry["seconds"] = round(time.monotonic() - started, 2)
        with (folder / "log.jsonl").open("a") as file:
            # An entry starts its own line, even after one that a kill cut short.
            file.write("\n" + json.dumps(entry))
    return count(folder)


def count(folder):
    """Add up the log. A seed's last verdict counts."""
    log = _read_log(folder)
    passed = [entry for entry in log.values() if not entry["stage"]]
    oracles = Counter(entry["oracle"] for entry in passed)
    print(f"{len(passed)} kernels agree on emu, before and after the passes")
    print(f"{sum(entry['on'] == 'sim' for entry in passed)} of them also on sim")
    print(f"Oclgrind confirms {oracles['Oclgrind']}, only PoCL {oracles['PoCL']}")
    print(f"{oracles['']} have no oracle")
    failed = sorted(seed for seed, entry in log.items() if entry["stage"])
    print(f"{len(failed)} fail", *failed)
    return int(bool(failed))


def show(seed):
    """Print a seed's kernel, options and launches."""
    print(generate(seed), end="")


def check(file, on, reduce):
    """Compare the case in a file, and perhaps reduce it."""
    case = Case.parse(file.read_text())
    verdict = compare(case, STAGES[on])
    print(f"{verdict.stage}: {verdict.problem}" if verdict.stage else "all agree", flush=True)
    if verdict.stage and reduce:
        small = reduce_case(case, verdict, reduce)
        file.with_suffix(".small.cl").write_text(str(small))
        print(small, end="")
    return int(bool(verdict.stage))


def _read_log(folder):
    path, log = folder / "log.jsonl", {}
    for line in path.read_text().splitlines() if path.exists() else ():
        if line.endswith("}"):
            entry = json.loads(line)
            if entry["format"] != FORMAT_VERSION:
                sys.exit(f"{path} has format {entry['format']}; choose another --folder")
            log[entry["seed"]] = entry
    return log


if __name__ == "__main__":
    # These models run for milliseconds and only once: keep them unoptimised and out of the cache.
    toolchain._COMPILER_FLAGS += ("-O0",)
    os.environ["CLWEAVE_CACHE"] = "build/fuzz-cache"
    gc.set_threshold(200_000)
    sys.exit(main())
