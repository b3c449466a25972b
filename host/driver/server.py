"""The process that serves one program's OpenCL calls, with a thread for each of its lines."""

from __future__ import annotations

import os
import signal
import socket
import sys
import threading
import warnings

import clweave.host as cl
from clweave.hls.diagnostics import show_warning
from clweave.host import shutdown
from clweave.host.commands import unnoticed
from clweave.host.driver.api import CALLS
from clweave.host.driver.api.contexts import ClientContext, ClientDevice, describe_error
from clweave.host.driver.call import Call
from clweave.host.driver.client import Client, ProgramEnding
from clweave.host.driver.handles import Handles
from clweave.host.driver.library import MOST_DEVICES, fingerprint
from clweave.host.driver.line import WORD_BYTES, Line, LineClosed
from clweave.host.platform import chosen_devices
from clweave.host.scheduler import schedulers
from clweave.sim.cache import cache_folder

# These refuse what other devices allow, and most programs would show no more than the code.
_EXPLAINED = (
    "clSetKernelArg",
    "clEnqueueNDRangeKernel",
    "clEnqueueTask",
    "clCreateImage",
    "clCreateImage2D",
    "clCreateImage3D",
)


class Server:
    def __init__(self, handles: Handles) -> None:
        self._handles, self._client = handles, Client()

    def serve(self, control: socket.socket) -> None:
        """Take new lines until the program is gone."""
        while descriptors := _receive_lines(control):
            for descriptor in descriptors:
                line = Line(socket.socket(fileno=descriptor))
                threading.Thread(target=self._converse, args=[line], daemon=True).start()
        self._client.leaving = True
        shutdown.settle(graceful=False)
        unnoticed.clear()

    def _converse(self, line: Line) -> None:
        try:
            while True:
                match line.next_call():
                    case "lend_memory", _:
                        return self._client.lend_memory(line)
                    case "lend_callbacks", _:
                        return self._client.lend_callbacks(line)
                    case "leave", _:
                        line.answer(self._leave(), cl.status_code.SUCCESS)
                    case name, words:
                        call = Call(name, line, self._client, self._handles)
                        line.answer(*_perform(call, words))
        except LineClosed:
            line.close()

    def _leave(self) -> int:
        """Returns the number of failures that the program has not heard of."""
        self._client.leaving = True
        ended = shutdown.settle(graceful=True)
        errors = [failure.error for failure in list(unnoticed)]
        dropped = sum(isinstance(error, ProgramEnding) for error in errors)
        shutdown.warn_of_ended(ended + dropped)
        return len(errors) - dropped


def main(control: int, shim_fingerprint: str, handles: str) -> int:
    if shim_fingerprint != fingerprint():
        _complain("the OpenCL driver is of another release; run `clweave icd install` again")
        return 1
    try:
        devices = [ClientDevice(each.name) for each in chosen_devices()]
    except cl.Error as error:
        _complain(error.what)
        return 1
    dispatch, platform, first_device, count = (int(word, 16) for word in handles.split(","))
    if count != len(devices):
        _complain(
            f"CLWEAVE_DEVICE must list up to {MOST_DEVICES} different devices, and not change"
        )
        return 1
    permanent: dict[int, object] = {platform: cl.Platform()}
    permanent |= {first_device + WORD_BYTES * n: device for n, device in enumerate(devices)}

    # Builds follow the program into other folders.
    os.environ["CLWEAVE_CACHE"] = str(cache_folder())
    warnings.showwarning = show_warning
    # The front end's warnings are in the build log.
    warnings.filterwarnings("ignore", category=cl.CompilerWarning, module=__package__ or "")
    if signal.getsignal(signal.SIGINT) is not signal.SIG_IGN:
        signal.signal(signal.SIGINT, _interrupt)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
    # A program that ignores its children would leave no tool's exit status to be read.
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)

    os.set_inheritable(control, False)
    Server(Handles(dispatch, permanent)).serve(socket.socket(fileno=control))
    return 0


def _receive_lines(control: socket.socket) -> list[int]:
    try:
        _, descriptors, _, _ = socket.recv_fds(control, 1, 1)
    except OSError:
        return []
    for descriptor in descriptors:
        os.set_inheritable(descriptor, False)
    return descriptors


def _perform(call: Call, words: list[int]) -> tuple[int, int]:
    """The call's result and status."""
    if call.name not in CALLS:
        return 0, cl.status_code.INVALID_OPERATION
    try:
        return CALLS[call.name](call, *words) or 0, cl.status_code.SUCCESS
    except cl.Error as error:
        message = f"{call.name}: {error.what}"
        if isinstance(call.context, ClientContext):
            if call.name in _EXPLAINED:
                _complain(message)
            call.context.notify(call.line, message)
        return call.result, error.code
    except MemoryError:
        return 0, cl.status_code.OUT_OF_HOST_MEMORY
    except LineClosed:
        raise
    except Exception as error:
        print(describe_error(error), file=sys.stderr)
        return 0, cl.status_code.OUT_OF_RESOURCES


def _interrupt(*signal_and_frame: object) -> None:
    """A program that survives Ctrl-C, as Python does, gets to act on it only when its wait ends."""
    for scheduler in list(schedulers):
        if scheduler.waiters:
            scheduler.cancel("a wait was interrupted")


def _complain(message: str) -> None:
    print(f"clweave: error: {message}", file=sys.stderr)
