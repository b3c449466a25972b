"""Emulates kernels that are joined by pipes, for launches that come from several threads.

The kernels take turns on the thread of one launch, while the threads of the others wait. When that
launch ends, another's thread carries on.
"""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable

import numpy as np

from clweave.hls.diagnostics import Diagnostic
from clweave.hls.interpreter import Check, Interpreter
from clweave.hls.interpreter.pipes import Pipes, Stall, Turns
from clweave.hls.ir.nodes import Kernel
from clweave.hls.launch import Geometry, KernelFault, Launch
from clweave.sim.stalls import Patience, Wait, deadlock, ended_with

_POLL_SECONDS = 0.004
# The rounds in which autorun kernels may finish what the last launch has sent them.
_SETTLING_ROUNDS = 256


class _Player:
    """A kernel's run. `stall` is what it said at the end of its last turn."""

    turns: Turns[None]

    def __init__(self, kernel: Kernel, launch: Launch, checks: Check) -> None:
        self.kernel, self.launch, self.checks = kernel, launch, checks
        self.patience, self.released = Patience(launch), threading.Event()
        self.stall: Stall | None = None
        self.error: BaseException | None = None
        self.is_done = False


class Ensemble:
    """The FIFOs and autorun kernels keep their state between launches, until one fails."""

    def __init__(self, kernels: Iterable[Kernel]) -> None:
        self._kernels = {kernel.name: kernel for kernel in kernels}
        self._interpreters = {name: Interpreter(kernel) for name, kernel in self._kernels.items()}
        self._one_launch = {name: threading.Lock() for name in self._kernels}
        self._arrivals: deque[_Player] = deque()
        # It guards all that follows.
        self._baton = threading.Lock()
        self._pipes = Pipes()
        self._autoruns: list[_Player] = []
        self._launched: list[_Player] = []

    def launch(self, name: str, launch: Launch, checks: Check) -> None:
        with self._one_launch[name]:
            player = _Player(self._kernels[name], launch, checks)
            try:
                self._arrivals.append(player)
                self._attend(player)
            except KeyboardInterrupt:
                # Another thread must not go on with memory that the caller has taken back.
                launch.stop.set()
                self._attend(player)
                raise
        if player.error:
            raise player.error

    def _attend(self, player: _Player) -> None:
        while not player.released.is_set():
            if not self._baton.acquire(blocking=False):
                player.released.wait(_POLL_SECONDS)
                continue
            try:
                with np.errstate(all="ignore"):
                    while not player.released.is_set():
                        self._advance()
            except BaseException as error:
                self._blame(player, error)
                raise
            finally:
                self._baton.release()

    def _advance(self) -> None:
        while self._arrivals:
            self._admit(self._arrivals.popleft())
        changes = self._pipes.changes
        is_stalled = self._play([*self._autoruns, *self._launched])
        if done := [player for player in self._launched if player.is_done]:
            if len(done) == len(self._launched):
                self._settle()
            self._launched = [player for player in self._launched if not player.is_done]
            for player in done:
                player.released.set()
        elif is_stalled and changes == self._pipes.changes:
            self._wait_for_partners()

    def _admit(self, player: _Player) -> None:
        self._launched.append(player)
        starting = [player]
        if not self._autoruns:
            for kernel in (each for each in self._kernels.values() if each.autorun):
                size = kernel.reqd_work_group_size or (1, 1, 1)
                geometry = Geometry(size, size, work_dim=3 if size[1:] != (1, 1) else 1)
                launch = Launch(geometry, (), {}, output=self._print)
                self._autoruns.append(_Player(kernel, launch, player.checks))
            starting += self._autoruns
        for each in starting:
            interpreter = self._interpreters[each.kernel.name]
            each.turns = interpreter.start(each.launch, each.checks, self._pipes)

    def _print(self, text: bytes) -> None:
        """What an autorun kernel prints goes to the oldest launch."""
        for player in self._launched[:1]:
            player.launch.output(text)

    def _play(self, players: Iterable[_Player]) -> bool:
        """Give each a turn. Returns whether all are stalled."""
        is_stalled = True
        for player in players:
            try:
                player.stall = next(player.turns)
            except StopIteration:
                player.stall, player.is_done = None, True
            except Exception as error:
                self._blame(player, error)
                return False
            is_stalled = is_stalled and player.stall is not None
        return is_stalled

    def _settle(self) -> None:
        for _ in range(_SETTLING_ROUNDS):
            changes = self._pipes.changes
            self._play(self._autoruns)
            if changes == self._pipes.changes:
                break

    def _wait_for_partners(self) -> None:
        """Nothing can move. Returns once another kernel is launched, or one is to be ended."""
        running = {player.kernel.name for player in (*self._autoruns, *self._launched)}
        absent = [name for name in self._kernels if name not in running]
        for player in self._launched:
            player.patience.renew()
        # Each launch must be asked, since that is how the host learns that it waits.
        while absent and not any([player.patience.is_over() for player in self._launched]):  # noqa: C419
            time.sleep(_POLL_SECONDS)
            if self._arrivals or not self._play(self._launched):
                return
        self._end_all(lambda player: self._deadlock(player, absent))

    def _deadlock(self, victim: _Player, absent: list[str]) -> KernelFault:
        waits: list[Wait] = []
        loops = []
        for player in (*self._launched, *self._autoruns):
            name, stall = player.kernel.name, player.stall
            assert stall is not None
            waits += (Wait(name, at.pipe, at.writes, at.op.location) for at in stall.attempts)
            if not stall.attempts:
                if player is victim:
                    return stall.fault()
                text = f"kernel '{name}' repeats this loop without end"
                loops.append(Diagnostic("note", stall.location, text))
        fault = deadlock(victim.kernel.name, victim.kernel.location, waits, absent)
        return KernelFault(fault.message, fault.location, notes=[*fault.notes, *loops])

    def _blame(self, culprit: _Player, error: BaseException) -> None:
        name = culprit.kernel.name

        def verdict(player: _Player) -> BaseException | None:
            if culprit.kernel.autorun and isinstance(error, KernelFault):
                message = f"in the autorun kernel '{name}', {error.message}"
                return KernelFault(message, error.location, error.work_item, error.notes)
            if player is culprit or culprit.kernel.autorun:
                return error
            if player.is_done:
                return None
            return ended_with(player.kernel.name, player.kernel.location, name)

        self._end_all(verdict)

    def _end_all(self, verdict: Callable[[_Player], BaseException | None]) -> None:
        """The design starts afresh, as hardware does after a reset."""
        for player in self._launched:
            player.error = verdict(player)
        for player in (*self._autoruns, *self._launched):
            try:
                player.turns.close()
            except Exception as error:
                # Accesses that had not been checked yet may hold a race.
                player.error = error
        ended, self._launched, self._autoruns, self._pipes = self._launched, [], [], Pipes()
        for player in ended:
            player.released.set()
