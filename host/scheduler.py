"""Runs a context's commands on a thread of its own, one at a time, each when it is ready."""

from __future__ import annotations

import contextlib
import functools
import os
import sys
import threading
import time
import weakref
from collections import deque
from collections.abc import Callable, Sequence

from clweave.host.commands import Command, Failure, Order, Result, now, unnoticed
from clweave.host.constants import command_execution_status as state
from clweave.host.constants import status_code
from clweave.host.errors import Error, RuntimeError

# A wait lets due callbacks run first, but one of them may need a lock that the waiter holds.
CALLBACK_PATIENCE_SECONDS = 0.5

schedulers: weakref.WeakSet[Scheduler] = weakref.WeakSet()
# A forked child has none of the threads, and is not to report what its parent will.
os.register_at_fork(after_in_child=schedulers.clear)
os.register_at_fork(after_in_child=unnoticed.clear)


class Worker:
    """Does jobs in order, on a thread that lasts while there are any. `changed` guards it."""

    def __init__(self, name: str, changed: threading.Condition) -> None:
        self._name, self._changed = name, changed
        self._jobs: deque[Callable[[], object]] = deque()
        self.thread: threading.Thread | None = None
        self.posted = self.done = 0

    def post(self, job: Callable[[], object]) -> None:
        self._jobs.append(job)
        self.posted += 1
        if self.thread is None or not self.thread.is_alive():
            self.thread = threading.Thread(target=self._work, name=self._name, daemon=True)
            self.thread.start()

    def _work(self) -> None:
        while True:
            try:
                self._jobs.popleft()()
            except BaseException:
                sys.excepthook(*sys.exc_info())
            with self._changed:
                self.done += 1
                self._changed.notify_all()
                if not self._jobs:
                    self.thread = None
                    return


class Scheduler:
    """`clock` counts nanoseconds, and runs only while a command does.

    `on_failure` is told of a command's error before any wait is.
    """

    def __init__(self) -> None:
        self.clock = self.waiters = 0
        self.on_failure: Callable[[BaseException], object] = lambda error: None
        self.running: Command | None = None
        self._changed = threading.Condition()
        self._commands = Worker("clweave commands", self._changed)
        self._callbacks = Worker("clweave callbacks", self._changed)
        self._callbacks_awaited = 0
        self._unended: dict[Command, None] = {}
        schedulers.add(self)

    def submit(
        self, command: Command, order: Order, *, after_all: bool = False, before_all: bool = False
    ) -> None:
        with self._changed:
            order.append(command, after_all=after_all, before_all=before_all)
            self._unended[command] = None
            command.times.append(self.clock)
            for earlier in (*command.awaits, *command.follows):
                if not earlier.ended:
                    earlier.dependents.append(command)
                    command.blockers += 1
            if not command.blockers:
                self._release(command)

    def resolve(self, command: Command, status: int, error: Error | None) -> bool:
        """End a user event. Returns whether it had not ended before."""
        with self._changed:
            if command.ended:
                return False
            # The program has caused this failure, so it is no news.
            self._end(command, Failure(error, raised_at=now()) if error else None, status)
            return True

    def call_back(self, command: Command, status: int, callback: Callable[[int], object]) -> None:
        with self._changed:
            command.callbacks.append((status, callback))
            self._post_callbacks(command)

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
        """Stop the running command and drop those that wait. Returns how many there were."""
        error = RuntimeError("wait", status_code.OUT_OF_RESOURCES, f"the command was ended: {why}")
        failure = Failure(error, raised_at=now())
        with self._changed:
            for command in self._unended:
                command.failure = failure
                command.stop.set()
                # Each ends in its turn, behind the running one, whatever it was waiting for.
                if command.blockers:
                    command.blockers = 0
                    self._release(command)
            return len(self._unended)

    def await_idle(self, seconds: float) -> bool:
        """Whether, within that time, all that can run has run."""
        workers = self._commands, self._callbacks
        with self._changed:
            return self._changed.wait_for(lambda: all(w.done == w.posted for w in workers), seconds)

    def _await(self, commands: Sequence[Command]) -> None:
        with self._changed:
            self.waiters += 1
            try:
                for command in commands:
                    while not command.ended:
                        self._changed.wait()
                self._await_callbacks()
            except KeyboardInterrupt:
                self.cancel("a wait was interrupted")
                raise
            finally:
                self.waiters -= 1

    def _await_callbacks(self) -> None:
        callbacks, due = self._callbacks, self._callbacks.posted
        if due > self._callbacks_awaited and threading.current_thread() is not callbacks.thread:
            self._callbacks_awaited = due
            self._changed.wait_for(lambda: callbacks.done >= due, CALLBACK_PATIENCE_SECONDS)

    def _release(self, command: Command) -> None:
        self._advance(command, state.SUBMITTED)
        self._commands.post(functools.partial(self._run, command))

    def _run(self, command: Command) -> None:
        with self._changed:
            if lost := command.failure or command.inherited_failure():
                self._end(command, lost, status_code.EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)
                return
            self.running = command
            self._advance(command, state.RUNNING)
        failure = _perform(command)
        if failure and not command.stop.is_set():
            with contextlib.suppress(OSError):
                self.on_failure(failure.error)
        with self._changed:
            self.running = None
            self.clock += command.result.nanoseconds
            if failure and command.failure:
                failure.raised_at = command.failure.raised_at
            elif failure:
                unnoticed[failure] = None
            self._end(command, failure, failure.code if failure else state.COMPLETE)

    def _end(self, command: Command, failure: Failure | None, status: int) -> None:
        # An event that the program keeps must not keep buffers or earlier events.
        command.action, command.awaits, command.follows = None, [], []
        command.failure = failure
        if command.order is not None:
            command.order.remove(command)
            del self._unended[command]
        self._advance(command, status)
        dependents, command.dependents = command.dependents, []
        for dependent in dependents:
            if dependent.blockers:
                dependent.blockers -= 1
                if not dependent.blockers:
                    self._release(dependent)
        self._changed.notify_all()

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
