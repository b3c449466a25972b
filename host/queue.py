"""Command queues, markers and barriers."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Self

from clweave.host.claims import Claim
from clweave.host.commands import Command, Order, Result
from clweave.host.constants import (
    command_queue_info,
    command_queue_properties,
    command_type,
    status_code,
)
from clweave.host.context import Context
from clweave.host.errors import LogicError
from clweave.host.events import Event, WaitList, listed_events
from clweave.host.info import Counted
from clweave.host.platform import Device


class CommandQueue(Counted):
    """Its commands start as soon as they may, so there is never anything to flush."""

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
        unordered = self.properties & command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE
        self._order = Order(in_order=not unordered)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *exception: object) -> None:
        # Waiting would hold up an exception, perhaps behind a kernel that never ends.
        if kind is None:
            self.finish()

    def flush(self) -> None:
        pass

    def finish(self) -> None:
        """Return when all commands have ended, or raise an error that has not been raised yet."""
        self.context.scheduler.finish(self._order)

    @staticmethod
    def require(routine: str, queue: object) -> None:
        if not isinstance(queue, CommandQueue):
            what = f"the first argument must be a CommandQueue, not {type(queue).__name__}"
            raise LogicError(routine, status_code.INVALID_COMMAND_QUEUE, what)

    def submit(
        self,
        routine: str,
        kind: int,
        action: Callable[[Command], Result | None],
        wait_for: WaitList,
        claims: Sequence[Claim] = (),
        design: Hashable = None,
    ) -> Event:
        """Enqueue a command. One that gives no result of its own is timed on the host."""
        awaited = listed_events(routine, wait_for)
        if any(event.context is not self.context for event in awaited):
            what = "an event to wait for belongs to another context than the queue"
            raise LogicError(routine, status_code.INVALID_CONTEXT, what)
        command = Command(action, [event.command for event in awaited], claims, design)
        self.context.scheduler.submit(
            command,
            self._order,
            after_all=kind in (command_type.MARKER, command_type.BARRIER) and not awaited,
            before_all=kind == command_type.BARRIER,
        )
        return Event(self.context, self, kind, command)


def do_nothing(command: Command) -> Result:
    return Result()


def enqueue_marker(queue: CommandQueue, wait_for: WaitList = None) -> Event:
    """An event that ends after `wait_for`, or without that after all earlier commands."""
    CommandQueue.require("enqueue_marker", queue)
    return queue.submit("enqueue_marker", command_type.MARKER, do_nothing, wait_for)


def enqueue_barrier(queue: CommandQueue, wait_for: WaitList = None) -> Event:
    """A marker that all later commands wait for."""
    CommandQueue.require("enqueue_barrier", queue)
    return queue.submit("enqueue_barrier", command_type.BARRIER, do_nothing, wait_for)
