"""Runs each of a context's commands on a thread of its own, as soon as it is ready.

Of two whose claims conflict, the one that was ready first ends before the other starts.
"""

from __future__ import annotations

import builtins
import contextlib
import functools
import os
import threading
import time
import weakref
from collections import deque
from collections.abc import Callable, Sequence

from clweave.host.callbacks import Callbacks
from clweave.host.claims import Claims
from clweave.host.commands import Command, Failure, Order, Result, now, unnoticed
from clweave.host.constants import command_execution_status as state
from clweave.host.constants import status_code
from clweave.host.errors import Error, RuntimeError
from clweave.host.polling import Polling

# Launches with pipes do not count, since each may need all the others.
MOST_RUNNING = 16

schedulers: weakref.WeakSet[Scheduler] = weakref.WeakSet()
# A forked child has none of the threads, and is not to report what its parent will.
os.register_at_fork(after_in_child=schedulers.clear)
os.register_at_fork(after_in_child=unnoticed.clear)


class Scheduler:
    """`clock` has the nanoseconds at which the latest command ended; the next ones start there.

    `on_failure` is told of a command's error before any wait is.
    """

    def __init__(self) -> None:
        self.clock = self.waiters = 0
        self.on_failure: Callable[[BaseException], object] = lambda error: None
        self._changed = threading.Condition()
        self._callbacks, self._claims = Callbacks(self._changed), Claims[Command]()
        self._ready: deque[Command] = deque()
        self._crowded_out: deque[Command] = deque()
        self._running: dict[Command, None] = {}
        self._unended: dict[Command, None] = {}
        # The user events that hold commands back.
        self._gates: set[Command] = set()
        self._callback_waits = False
        self._polling = Polling()
        schedulers.add(self)

    @property
    def preparing(self) -> bool:
        with self._changed:
            return any(command.preparing for command in self._running)

    @property
    def winding_down(self) -> bool:
        """Whether commands run, and all of them have been told to stop."""
        with self._changed:
            return bool(self._running) and all(each.stop.is_set() for each in self._running)

    def submit(
        self, command: Command, order: Order, *, after_all: bool = False, before_all: bool = False
    ) -> None:
        with self._changed:
            order.append(command, after_all=after_all, before_all=before_all)
            self._unended[command] = None
            self._polling.forget()
            command.times.append(self.clock)
            earlier = [each for each in (*command.awaits, *command.follows) if not each.ended]
            self._gates.update(each for each in earlier if each.order is None)
            self._put_behind(command, earlier)
            self._dispatch()

    def resolve(self, command: Command, status: int, error: Error | None) -> bool:
        """End a user event. Returns whether it had not ended before."""
        with self._changed:
            if command.ended:
                return False
            # The program has caused this failure, so it is no news.
            self._end(command, Failure(error, raised_at=now()) if error else None, status)
            self._dispatch()
            return True

    def call_back(self, command: Command, status: int, callback: Callable[[int], object]) -> None:
        with self._changed:
            command.callbacks.append((status, callback))
            self._post_callbacks(command)

    def poll(self, command: Command) -> int:
        """Its status. A program that keeps asking while a launch is stalled counts as waiting."""
        with self._changed:
            if not command.ended:
                if any(each.is_stalled for each in self._running):
                    self._polling.note(command)
                else:
                    self._polling.forget()
            return command.status

    def wait(self, commands: Sequence[Command]) -> None:
        """Wait for all, then raise the first error among them."""
        self._await(commands)
        if errors := [each.failure.deliver() for each in commands if each.failure]:
            raise _first_of(errors)

    def finish(self, order: Order) -> None:
        """Wait for a queue's commands, then raise the first error that nobody has been given."""
        with self._changed:
            moment, commands = now(), order.outstanding()
        self._await(commands)
        for each in commands:
            if each.failure and each.failure.is_news_at(moment):
                raise each.failure.deliver()

    def cancel(self, why: str) -> int:
        """Stop the running commands and drop those that wait. Returns how many that newly ends."""
        error = RuntimeError("wait", status_code.OUT_OF_RESOURCES, f"the command was ended: {why}")
        failure = Failure(error, raised_at=now())
        with self._changed:
            count = sum(not command.stop.is_set() for command in self._unended)
            for command in self._unended:
                command.failure = failure
                command.stop.set()
            for gate in list(self._gates):
                self._release_dependents(gate)
            self._dispatch()
            return count

    def await_idle(self, seconds: float) -> bool:
        """Whether, within that time, all that can run has run."""
        with self._changed:
            return self._changed.wait_for(
                lambda: self._callbacks.idle and not self._running, seconds
            )

    def is_forsaken(self, command: Command) -> bool:
        """Whether the program waits, and nothing is under way that could free a stalled launch.

        The launches of its own design are left to the device, which sees whether they move.
        """
        with self._changed:
            command.stalled_at = time.monotonic()
            blocked = self.waiters and (self._callbacks.idle or self._callback_waits)
            return bool((blocked or self._polling.is_waiting) and not self._gates) and all(
                (other.design == command.design and not other.preparing) or other.is_stalled
                for other in self._running
            )

    def _await(self, commands: Sequence[Command]) -> None:
        with self._changed:
            self.waiters += 1
            self._callback_waits |= (in_callback := self._callbacks.is_current_thread)
            try:
                for command in commands:
                    while not command.ended:
                        self._changed.wait()
                self._callbacks.await_due()
            except KeyboardInterrupt:
                self.cancel("a wait was interrupted")
                raise
            finally:
                self.waiters -= 1
                self._callback_waits &= not in_callback

    def _put_behind(self, command: Command, earlier: Sequence[Command]) -> None:
        command.blockers = len(earlier)
        for each in earlier:
            each.dependents.append(command)
        if not earlier:
            self._ready.append(command)

    def _dispatch(self) -> None:
        """A command is ready twice: to take its claims, and when those ahead of it have ended."""
        while self._ready or (self._crowded_out and self._has_room()):
            command = (self._ready or self._crowded_out).popleft()
            if command.status == state.QUEUED:
                self._advance(command, state.SUBMITTED)
                self._put_behind(command, self._claims.take(command, command.claims))
            elif lost := command.failure or command.inherited_failure():
                self._end(command, lost, status_code.EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)
            elif command.design is None and not self._has_room():
                self._crowded_out.append(command)
            else:
                self._start(command)

    def _start(self, command: Command) -> None:
        self._running[command] = None
        self._advance(command, state.RUNNING)
        try:
            threading.Thread(None, self._run, "clweave command", [command], daemon=True).start()
        except builtins.RuntimeError as error:
            del self._running[command]
            failure = Failure(RuntimeError("wait", status_code.OUT_OF_RESOURCES, str(error)))
            unnoticed[failure] = None
            self._end(command, failure, failure.code)

    def _has_room(self) -> bool:
        return sum(command.design is None for command in self._running) < MOST_RUNNING

    def _run(self, command: Command) -> None:
        failure = _perform(command)
        if failure and not command.stop.is_set():
            with contextlib.suppress(OSError):
                self.on_failure(failure.error)
        with self._changed:
            del self._running[command]
            end = command.times[-1] + command.result.nanoseconds
            self.clock = max(self.clock, end)
            if failure and command.failure:
                failure.raised_at = command.failure.raised_at
            elif failure:
                unnoticed[failure] = None
            self._end(command, failure, failure.code if failure else state.COMPLETE)
            command.times[-1] = end
            self._dispatch()

    def _end(self, command: Command, failure: Failure | None, status: int) -> None:
        self._claims.give_up(command, command.claims)
        # An event that the program keeps must not keep buffers, hardware or earlier events.
        command.action, command.awaits, command.follows = None, [], []
        command.claims, command.design, command.failure = (), None, failure
        if command.order is not None:
            command.order.remove(command)
            del self._unended[command]
        self._advance(command, status)
        self._release_dependents(command)
        self._changed.notify_all()

    def _release_dependents(self, command: Command) -> None:
        self._gates.discard(command)
        dependents, command.dependents = command.dependents, []
        for dependent in dependents:
            dependent.blockers -= 1
            if not dependent.blockers:
                self._ready.append(dependent)

    def _advance(self, command: Command, status: int) -> None:
        command.times.append(self.clock)
        command.status = status
        self._post_callbacks(command)

    def _post_callbacks(self, command: Command) -> None:
        due = [each for each in command.callbacks if each[0] >= command.status]
        command.callbacks = [each for each in command.callbacks if each[0] < command.status]
        for status, callback in due:
            self._callbacks.post(
                functools.partial(callback, command.status if command.status < 0 else status)
            )


def _perform(command: Command) -> Failure | None:
    """A command that gives no result of its own is timed on the host."""
    assert command.action is not None
    began = time.perf_counter_ns()
    try:
        command.result = command.action(command) or Result(time.perf_counter_ns() - began)
    except Error as error:
        error.__traceback__ = error.__context__ = None
        return Failure(error)
    except BaseException as error:
        return Failure(error)
    return None


def _first_of(errors: Sequence[BaseException]) -> BaseException:
    first, *others = {str(error): error for error in errors}.values()
    for other in others:
        first.add_note(f"Another command failed too: {other}")
    return first
