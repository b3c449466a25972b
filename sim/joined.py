"""Launches the kernels of one design from several threads, on one simulation.

Each launch goes through the ordinary driver, which is given a backend of its own. Simulated time
stands still while all kernels wait for one that has not been launched.
"""

from __future__ import annotations

import contextlib
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial

import numpy as np

from clweave.hls.diagnostics import Diagnostic
from clweave.hls.joint import Joint
from clweave.hls.launch import KernelFault, Launch, Memory, Outcome
from clweave.hls.manifest import BUS_ERROR, Manifest, Status
from clweave.sim.backend import Backend, StrayAccess, Stuck
from clweave.sim.driver import run_launch
from clweave.sim.errors import DeviceError
from clweave.sim.faults import place_of
from clweave.sim.printed import place_log
from clweave.sim.registers import Registers
from clweave.sim.routing import Routing
from clweave.sim.stalls import Patience, Wait, autorun_fault, deadlock, ended_with

_SLICE_SECONDS = 0.004
# Kernels that are launched within this of each other start together, so their cycles repeat.
_GATHER_SECONDS = 0.25


class _State(Enum):
    PREPARING = auto()
    READY = auto()
    RUNNING = auto()
    ABORTING = auto()
    DONE = auto()


@dataclass
class JoinedKernel:
    manifest: Manifest
    warnings: tuple[Diagnostic, ...]
    design: JoinedDesign

    def launch(self, launch: Launch) -> Outcome:
        return self.design.launch(self.manifest, launch)


def joined_kernels(
    joint: Joint, warnings: tuple[Diagnostic, ...], open_backend: Callable[[], Backend]
) -> dict[str, JoinedKernel]:
    design = JoinedDesign(joint, open_backend)
    return {name: JoinedKernel(each, warnings, design) for name, each in joint.placed().items()}


class JoinedDesign:
    """The FIFOs and autorun kernels keep their state between launches, until one fails."""

    def __init__(self, joint: Joint, open_backend: Callable[[], Backend]) -> None:
        self._joint, self._open_backend = joint, open_backend
        self._one_launch = {name: threading.Lock() for name in joint.placed()}
        self._session: _Session | None = None
        self._changed = threading.Condition()

    def launch(self, manifest: Manifest, launch: Launch) -> Outcome:
        if launch.wave is not None:
            raise DeviceError("a waveform cannot be recorded of kernels that share a design")
        with self._one_launch[manifest.kernel]:
            with self._changed:
                self._changed.wait_for(lambda: not (self._session and self._session.culprit))
                session = self._session = self._session or _Session(
                    self._joint, self._open_backend()
                )
                member = session.admit(manifest, launch)
            try:
                return run_launch(member, manifest, launch)
            except BaseException:
                session.fail(manifest.kernel)
                raise
            finally:
                with self._changed:
                    if session.dismiss(member):
                        self._session = None
                    self._changed.notify_all()


class _Turns:
    """A lock that is given in the order of asking, or the thread that simulates would keep it."""

    def __init__(self) -> None:
        self._changed, self._asked, self._served = threading.Condition(), 0, 0

    @contextlib.contextmanager
    def take(self) -> Iterator[None]:
        with self._changed:
            ticket, self._asked = self._asked, self._asked + 1
            self._changed.wait_for(lambda: self._served == ticket)
        try:
            yield
        finally:
            with self._changed:
                self._served += 1
                self._changed.notify_all()


class _Session:
    """One simulation, from its reset until the launches that see a failure have ended."""

    def __init__(self, joint: Joint, backend: Backend) -> None:
        self.joint, self.backend, self.turns = joint, backend, _Turns()
        self.culprit: str | None = None
        self.stray: StrayAccess | None = None
        self._registers = Registers(backend, joint)
        self._routing = Routing(joint, self._registers)
        self._members: dict[str, _Member] = {}
        self._kernels = list(joint.placed())
        self._arrival, self._stalled = 0.0, False

    def admit(self, manifest: Manifest, launch: Launch) -> _Member:
        with self.turns.take():
            self._routing.connect(manifest.kernel, launch)
            self._members[manifest.kernel] = member = _Member(self, manifest, launch)
            self._arrival = time.monotonic()
            return member

    def fail(self, kernel: str) -> None:
        with self.turns.take():
            self.culprit = self.culprit or kernel

    def dismiss(self, member: _Member) -> bool:
        """Return whether that has ended the session."""
        with self.turns.take():
            del self._members[member.manifest.kernel]
            if not self.culprit:
                self._routing.disconnect(member.manifest.kernel)
            elif not self._members:
                self.backend.close()
                return True
            return False

    def memory(self) -> dict[int, np.ndarray]:
        """Of the arrays at one address, the one that allows most."""
        arrays = (pair for member in self._members.values() for pair in member.memory.items())
        return dict(sorted(arrays, key=lambda pair: (pair[1].flags.writeable, pair[1].size)))

    def attach(self, member: _Member, memory: Memory) -> None:
        try:
            self.backend.detach()
        except StrayAccess as access:
            self.stray = self.stray or access
        member.memory = memory
        self.backend.attach(self.memory())

    def advance(self, asker: _Member) -> bool:
        """Simulate for a moment, and return whether there was anything to simulate."""
        states = [member.state for member in self._members.values()]
        if _State.READY in states and self._may_start(states):
            for member in self._in_state(_State.READY):
                member.registers["control"], member.state = Status.START, _State.RUNNING
            self._stalled = False
        if self._in_state(_State.ABORTING) or (
            self._in_state(_State.RUNNING) and not self._stalled
        ):
            # All may have ended early in the slice.
            with contextlib.suppress(Stuck):
                self.backend.wait(_SLICE_SECONDS)
            self._observe()
            return True
        if self._stalled and not self._in_state(_State.PREPARING, _State.READY):
            running = [member.manifest.kernel for member in self._in_state(_State.RUNNING)]
            absent = [kernel for kernel in self._kernels if kernel not in running]
            if not absent or asker.patience.is_over():
                waits = self._waits()
                self._condemn(lambda each: deadlock(each.kernel, place_of(each), waits, absent))
        return False

    def _in_state(self, *states: _State) -> list[_Member]:
        members = filter(None, map(self._members.get, self._kernels))
        return [member for member in members if member.state in states]

    def _may_start(self, states: list[_State]) -> bool:
        if _State.RUNNING in states and not self._stalled:
            return True
        # Kernels without pipes have nobody to wait for.
        gathered = len(states) == len(self._kernels) or not self.joint.links
        return _State.PREPARING not in states and (
            gathered or time.monotonic() - self._arrival > _GATHER_SECONDS
        )

    def _observe(self) -> None:
        for member in self._in_state(_State.RUNNING, _State.ABORTING):
            member.patience.renew()
            if member.registers["interrupt_status"]:
                member.state = _State.DONE
        self._stalled = bool(self._registers["stalled"])
        for number, each in enumerate(self.joint.members):
            if f"fault_{number}" in self._registers and (
                code := self._registers[f"fault_{number}"]
            ):
                self._condemn(partial(_blame_autorun, each.manifest, code))

    def _condemn(self, verdict: Callable[[Manifest], KernelFault]) -> None:
        for member in self._members.values():
            member.verdict = member.verdict or verdict(member.manifest)

    def _waits(self) -> list[Wait]:
        sites = [
            (member.manifest, site)
            for member in self.joint.members
            for site in member.manifest.waits
        ]
        bits = self._registers["waiting"]
        return [
            Wait(
                manifest.kernel,
                f"{nouns[site.name]} '{site.name}'",
                site.kind == "write",
                place_of(site),
            )
            for index, (manifest, site) in enumerate(sites)
            if bits >> index & 1 and (nouns := {end.name: end.noun for end in manifest.pipes})
        ]


def _blame_autorun(autorun: Manifest, code: int, _: Manifest) -> KernelFault:
    site = autorun.faults[code - 1]
    message = f"{site.message} outside '{site.buffer}'" if site.buffer else site.message
    if site.axes is None:
        return KernelFault(message, place_of(site))
    return autorun_fault(autorun.kernel, message, place_of(site))


class _Member:
    """The backend of one launch. It is polled, since the interrupt is the whole design's."""

    def __init__(self, session: _Session, manifest: Manifest, launch: Launch) -> None:
        self.manifest, self.registers = manifest, Registers(session.backend, manifest)
        self.state, self.patience = _State.PREPARING, Patience(launch)
        self.memory: Memory = {}
        self.verdict: KernelFault | None = None
        self._session, self._is_told = session, False
        self._names = {register.offset: register.name for register in manifest.registers}

    def write_register(self, offset: int, value: int) -> None:
        with self._session.turns.take():
            name = self._names.get(offset)
            if name == "control":
                self.state = _State.READY
            elif name == "abort" and self.state is not _State.DONE:
                if self.state is _State.READY:
                    self.registers["control"] = Status.START
                self.registers["abort"], self.state = value, _State.ABORTING
            elif name != "global_interrupt_enable":
                self._session.backend.write_register(offset, value)

    def read_register(self, offset: int) -> int:
        with self._session.turns.take():
            return self._session.backend.read_register(offset)

    def attach(self, memory: Memory) -> Mapping[int, int]:
        with self._session.turns.take():
            others, moved = self._session.memory(), {}
            for base, array in memory.items():
                # Each launch has put its printf buffer at the same address.
                if any(
                    -array.size < base - start < other.size
                    and not np.may_share_memory(array, other)
                    for start, other in others.items()
                ):
                    moved[base] = place_log(self.manifest, {**others, **memory}, array.size)[0]
            self._session.attach(self, {moved.get(b, b): array for b, array in memory.items()})
            return moved

    def detach(self) -> None:
        with self._session.turns.take():
            self._session.attach(self, {})
            if self._session.stray and self.registers["fault"] == BUS_ERROR:
                raise self._session.stray

    def wait(self, seconds: float) -> bool:
        session = self._session
        with session.turns.take():
            moved = self.state is _State.DONE or session.advance(self)
            if session.culprit and session.joint.links and self.state is not _State.DONE:
                kernel, place = self.manifest.kernel, place_of(self.manifest)
                self.verdict = self.verdict or ended_with(kernel, place, session.culprit)
            if self.verdict and not self._is_told:
                self._is_told = True
                raise Stuck(self.verdict)
        if not moved:
            time.sleep(_SLICE_SECONDS)
        return self.state is _State.DONE

    def close(self) -> None:
        pass
