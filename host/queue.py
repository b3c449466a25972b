"""Command queues and events."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Self

from clweave.host.constants import (
    command_execution_status,
    command_queue_info,
    command_type,
    event_info,
    profiling_info,
    status_code,
)
from clweave.host.context import Context
from clweave.host.errors import LogicError
from clweave.host.info import Queryable
from clweave.host.platform import Device


@dataclass(frozen=True)
class Timing:
    """How long a command took. `cycles` is the hardware's count, where hardware ran."""

    nanoseconds: int
    cycles: int | None = None


@dataclass(frozen=True)
class Profile(Queryable):
    """Nanoseconds on the context's clock, which runs only while a command does."""

    _queries = profiling_info

    queued: int
    submit: int
    start: int
    end: int


@dataclass(frozen=True, eq=False)
class Event(Queryable):
    _queries = event_info

    command_queue: CommandQueue
    command_type: int
    profile: Profile
    cycles: int | None

    command_execution_status = command_execution_status.COMPLETE

    @property
    def context(self) -> Context:
        return self.command_queue.context

    def get_profiling_info(self, param: int) -> int:
        return self.profile.get_info(param)

    def wait(self) -> Self:
        return self


WaitList = Iterable[Event] | None


class CommandQueue(Queryable):
    """Each command runs as it is enqueued, which is a valid order for any kind of queue."""

    _queries = command_queue_info

    def __init__(
        self, context: Context, device: Device | None = None, properties: int | None = 0
    ) -> None:
        Context.require("CommandQueue", context)
        self.context = context
        self.device = context.devices[0] if device is None else device
        self.properties = properties or 0
        if self.device not in context.devices:
            what = f"{device!r} is not one of the context's devices"
            raise LogicError("CommandQueue", status_code.INVALID_DEVICE, what)
        if not isinstance(self.properties, int) or self.properties & ~Device.queue_properties:
            what = f"{properties!r} is not a combination of command_queue_properties"
            raise LogicError("CommandQueue", status_code.INVALID_QUEUE_PROPERTIES, what)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.finish()

    def flush(self) -> None:
        """Start the commands that wait; there are never any."""

    def finish(self) -> None:
        """Return when the commands of all threads have run."""
        with self.context.lock:
            pass

    @staticmethod
    def require(routine: str, queue: object) -> None:
        if not isinstance(queue, CommandQueue):
            what = f"the first argument must be a CommandQueue, not {type(queue).__name__}"
            raise LogicError(routine, status_code.INVALID_COMMAND_QUEUE, what)

    def submit(self, kind: int, command: Callable[[], Timing | None], wait_for: WaitList) -> Event:
        """Run a command. One that gives no timing of its own is timed on the host."""
        wait_for_events(wait_for or ())
        with self.context.lock:
            began = time.perf_counter_ns()
            timing = command() or Timing(time.perf_counter_ns() - began)
            start = self.context.clock
            self.context.clock = end = start + timing.nanoseconds
        return Event(self, kind, Profile(start, start, start, end), timing.cycles)


def wait_for_events(events: Iterable[Event]) -> None:
    for event in events if isinstance(events, Iterable) else [None]:
        if not isinstance(event, Event):
            what = f"expected a list of events, not {events!r}"
            raise LogicError("wait_for_events", status_code.INVALID_EVENT_WAIT_LIST, what)
        event.wait()


def enqueue_marker(queue: CommandQueue, wait_for: WaitList = None) -> Event:
    CommandQueue.require("enqueue_marker", queue)
    return queue.submit(command_type.MARKER, lambda: Timing(0), wait_for)


def enqueue_barrier(queue: CommandQueue, wait_for: WaitList = None) -> Event:
    CommandQueue.require("enqueue_barrier", queue)
    return queue.submit(command_type.BARRIER, lambda: Timing(0), wait_for)
