"""Runs a tool so that neither it nor what it starts outlives the need for it."""

from __future__ import annotations

import contextlib
import os
import re
import signal
import subprocess
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from clweave.sim.errors import DeviceError

# Its input ends when this process does, however that comes about.
_GUARD = ("/bin/sh", "-c", "read -r never; kill -s KILL 0")


def run_tool(
    name: str,
    command: Sequence[str],
    folder: Path,
    environment: Mapping[str, str],
    *,
    watch: Callable[[str], object] = lambda line: None,
    timeout: float | None = None,
) -> str:
    """Return its output, of which `watch` is given each line as it comes.

    If interrupted, also by `watch`, the timeout or the death of this process, end it and every
    process that it started.
    """
    lines, killed = [], threading.Event()
    with contextlib.ExitStack() as stack:
        try:
            group = stack.enter_context(_guarded_group())
            process = subprocess.Popen(
                command,
                cwd=folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                errors="replace",
                process_group=group,
            )
        except OSError as error:
            raise DeviceError(f"cannot run {name}: {error.strerror}") from None

        def kill() -> None:
            killed.set()
            with contextlib.suppress(ProcessLookupError):
                os.killpg(group, signal.SIGKILL)

        stack.enter_context(process)
        timer = threading.Timer(timeout or 0, kill)
        timer.daemon = True
        stack.callback(timer.cancel)
        try:
            if timeout:
                timer.start()
            for line in process.stdout or ():
                lines.append(line)
                watch(line)
            process.wait()
        except BaseException:
            kill()
            raise
    if killed.is_set():
        raise DeviceError(f"{name} did not finish in {timeout:g} s")
    if process.returncode:
        errors = [line for line in lines if re.search("(?i)error|undefined|ld:", line)]
        detail = "".join((errors or lines[-10:])[:10]).strip()
        raise DeviceError(f"{name} failed (status {process.returncode}):\n{detail}")
    return "".join(lines)


@contextlib.contextmanager
def _guarded_group() -> Iterator[int]:
    """A new process group, which is killed if this process dies within the block."""
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        _GUARD, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, process_group=0
    ) as guard:
        try:
            yield guard.pid
        finally:
            guard.kill()
