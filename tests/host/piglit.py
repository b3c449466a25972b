"""Runs the OpenCL tests of an installed piglit through clweave's driver.

    python -m tests.host.piglit --on emu [--again] [NAME...]

Each result is saved as it comes, so a run that was interrupted goes on where it stopped.
"""

import argparse
import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
import threading
from collections import Counter
from dataclasses import asdict, dataclass
from pathlib import Path

from clweave.cli.exec import program_environment

GROUPS = ("api", "execute", "generated", "other")
RESULTS = Path(__file__).parents[2] / "build/piglit"
TIMEOUT_SECONDS = 1800
_PLACES = ("/usr/lib/*/piglit", "/usr/lib*/piglit", "/usr/local/lib*/piglit")
_VERDICT = re.compile(r'(?m)^PIGLIT: \{"result": "(\w+)" ?\}')


@dataclass(frozen=True)
class Result:
    """`verdict` is piglit's own pass, fail, warn or skip, or else crash or timeout."""

    verdict: str
    cpu_seconds: float
    output: str

    @property
    def overran(self):
        """Whether it passed only because the driver lets a kernel run past a buffer's end."""
        return self.verdict == "pass" and "with --checked this is an error" in self.output


def installation():
    named = os.environ.get("PIGLIT_BUILD_DIR")
    folders = [Path(named)] if named else [p for at in _PLACES for p in Path("/").glob(at[1:])]
    for folder in folders:
        if (folder / "bin/cl-program-tester").is_file():
            return folder
    raise SystemExit("piglit is missing: apt-get install piglit, or set PIGLIT_BUILD_DIR")


def commands():
    """Each test's command, by its name, which starts with its group."""
    root, found = installation(), {}
    tester = root / "bin/cl-program-tester"
    for group, pattern in ("api", "cl-api-*"), ("other", "cl-custom-*"), ("other", "cl-program-*"):
        for path in sorted(set((root / "bin").glob(pattern)) - {tester}):
            found[f"{group}/{path.name.removeprefix('cl-').removeprefix('api-')}"] = [path]
    for prefix, folder in (
        ("execute", root / "tests/cl/program/execute"),
        ("generated", root / "generated_tests/cl"),
        ("other/build", root / "tests/cl/program/build"),
    ):
        for path in sorted(folder.rglob("*")):
            if path.suffix in (".cl", ".program_test"):
                found[f"{prefix}/{path.relative_to(folder).with_suffix('')}"] = [tester, path]
    return found


def run(command, environment, seconds):
    with tempfile.TemporaryFile() as log:
        streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
        process = subprocess.Popen(command, env=environment, process_group=0, **streams)

        def kill():
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)

        timer = threading.Timer(seconds, kill)
        timer.start()
        try:
            _, status, usage = os.wait4(process.pid, 0)
        except BaseException:
            kill()
            raise
        finally:
            late = timer.finished.is_set()
            timer.cancel()
        process.returncode = os.waitstatus_to_exitcode(status)
        log.seek(0)
        output = log.read().decode(errors="replace")
    verdicts = _VERDICT.findall(output)
    verdict = "timeout" if late else verdicts[-1] if verdicts else "crash"
    # The driver fails a program that never asked about a command's error.
    if verdict == "pass" and process.returncode:
        verdict = "crash"
    return Result(verdict, round(usage.ru_utime + usage.ru_stime, 2), output)


class Record:
    """A folder with a file for each test that has run."""

    def __init__(self, folder):
        self.folder = folder

    def get(self, name):
        with contextlib.suppress(OSError, ValueError, TypeError):
            return Result(**json.loads((self.folder / f"{name}.json").read_bytes()))
        return None

    def put(self, name, result):
        path = self.folder / f"{name}.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(".partial")
        partial.write_text(json.dumps(asdict(result)))
        shutil.move(partial, path)


def select(tests, parts):
    found = (
        [part] if part in tests else [name for name in tests if part in name] for part in parts
    )
    return list(dict.fromkeys(name for names in found for name in names))


def summarise(names, record):
    verdicts = {name: getattr(record.get(name), "verdict", "not run") for name in names}
    overran = [name for name in names if getattr(record.get(name), "overran", False)]
    for name, verdict in verdicts.items():
        if verdict not in ("pass", "not run") or name in overran:
            print(f"{verdict:8}{name}" + ", with a warning of an overrun" * (name in overran))
    for group in GROUPS:
        counts = Counter(verdict for name, verdict in verdicts.items() if name.startswith(group))
        if total := counts.total():
            passed = counts.pop("pass", 0)
            rest = "".join(f", {count} {verdict}" for verdict, count in sorted(counts.items()))
            warned = sum(name.startswith(group) for name in overran)
            print(f"{group}: {passed} of {total} pass ({warned} with an overrun){rest}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="a test's name, or a part of several names")
    add("--on", default="emu", metavar="DEVICE")
    add("--again", action="store_true", help="also repeat the saved tests that did not pass")
    add("--fresh", action="store_true", help="also repeat the saved tests that passed")
    add("--timeout", type=float, default=TIMEOUT_SECONDS, metavar="SECONDS", help="for each test")
    add("--results", type=Path, default=RESULTS, metavar="DIR")
    arguments = parser.parse_args()
    environment = program_environment(arguments.on)
    record, tests = Record(arguments.results / arguments.on), commands()
    chosen = select(tests, arguments.names or [""])
    for name in chosen:
        saved = None if arguments.fresh else record.get(name)
        if saved is None or (arguments.again and saved.verdict != "pass"):
            record.put(name, result := run(tests[name], environment, arguments.timeout))
            print(f"{result.verdict:8}{result.cpu_seconds:7.1f} s  {name}", flush=True)
    summarise(chosen, record)


if __name__ == "__main__":
    main()
