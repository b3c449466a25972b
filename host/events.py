"""Events: how a program follows its commands, and holds them back."""

from __future__ import annotations

import operator
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from clweave.hls.profile import Profile
from clweave.host import constants
from clweave.host.commands import Command
from clweave.host.constants import command_execution_status as state
from clweave.host.constants import event_info, profiling_info, status_code
from clweave.host.context import Context
from clweave.host.errors import LogicError, RuntimeError
from clweave.host.info import Counted, Queryable

if TYPE_CHECKING:
    from clweave.host.queue import CommandQueue


@dataclass(frozen=True)
class Times(Queryable):
    """Nanoseconds on the context's clock, which runs only while a command does."""

    _queries = profiling_info

    queued: int
    submit: int
    start: int
    end: int


class Event(Counted):
    _queries = event_info

    def __init__(
        self, context: Context, queue: CommandQueue | None, kind: int, command: Command
    ) -> None:
        self.context, self.command_queue, self.command_type = context, queue, kind
        self.command = command

    def __repr__(self) -> str:
        status = state.to_string(self.command.status, "failed with %d").lower()
        kind = constants.command_type.to_string(self.command_type)
        return f"<clweave.host.Event {kind}, {status}>"

    @property
    def command_execution_status(self) -> int:
        """A `command_execution_status`, or a negative `status_code` if the command failed."""
        status, failure = self.context.scheduler.poll(self.command), self.command.failure
        if status < 0 and failure and failure.notice() and not self.context.prints_failures:
            # A loop that polls for COMPLETE would otherwise go on without a word.
            warnings.warn(f"a polled command failed: {failure.error}", RuntimeWarning, stacklevel=2)
        return status

    def wait(self) -> Self:
        """Return when the command has ended, or raise its error."""
        self.context.scheduler.wait([self.command])
        return self

    @property
    def cycles(self) -> int | None:
        """The hardware's own count from start to done, where hardware ran. It waits."""
        return self.wait().command.result.outcome.cycles

    @property
    def counters(self) -> Profile | None:
        """What the counters of a `--profile` build saw. It waits."""
        return self.wait().command.result.outcome.profile

    @property
    def profile(self) -> Times:
        if self.command_queue is None:
            code = status_code.PROFILING_INFO_NOT_AVAILABLE
            raise RuntimeError("get_profiling_info", code, "a user event is not timed")
        return Times(*self.wait().command.times)

    def get_profiling_info(self, param: int) -> int:
        return self.profile.get_info(param)

    def set_callback(self, type: int, cb: Callable[[int], object]) -> None:
        """Have another thread call `cb` with the status `type`, or with the code of a failure."""
        if type not in (state.SUBMITTED, state.RUNNING, state.COMPLETE):
            what = f"a callback is for the status SUBMITTED, RUNNING or COMPLETE, not {type!r}"
            raise LogicError("set_callback", status_code.INVALID_VALUE, what)
        if not callable(cb):
            raise TypeError(f"the callback must be callable, not {cb!r}")
        self.context.scheduler.call_back(self.command, type, cb)


class UserEvent(Event):
    """An event that the program itself ends."""

    def __init__(self, context: Context) -> None:
        Context.require("UserEvent", context)
        command = Command(None, status=state.SUBMITTED)
        super().__init__(context, None, constants.command_type.USER, command)

    def set_status(self, status: int) -> None:
        """`COMPLETE` lets the commands that wait for it run; a negative number drops them."""
        if operator.index(status) > state.COMPLETE:
            what = f"the status must be COMPLETE or negative, not {status}"
            raise LogicError("set_status", status_code.INVALID_VALUE, what)
        error = None
        if status != state.COMPLETE:
            code = status_code.EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
            error = RuntimeError("wait", code, f"a user event was given the status {status}")
        if not self.context.scheduler.resolve(self.command, int(status), error):
            raise LogicError(
                "set_status", status_code.INVALID_OPERATION, "the status is already set"
            )


WaitList = Iterable[Event] | None


def listed_events(routine: str, events: WaitList) -> list[Event]:
    listed = list(events) if isinstance(events, Iterable) else [] if events is None else [events]
    if isinstance(events, Event) or not all(isinstance(event, Event) for event in listed):
        what = f"expected a list of events, not {events!r}"
        raise LogicError(routine, status_code.INVALID_EVENT_WAIT_LIST, what)
    return listed


def wait_for_events(events: Iterable[Event]) -> None:
    """Return when all have ended, or raise the first error among them."""
    listed = listed_events("wait_for_events", events)
    for context in dict.fromkeys(event.context for event in listed):
        context.scheduler.wait([event.command for event in listed if event.context is context])
