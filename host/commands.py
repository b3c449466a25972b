"""What the scheduler knows of a command, and of a queue's order."""

from __future__ import annotations

import copy
import itertools
import math
import threading
import time
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field

from clweave.hls.launch import Outcome
from clweave.host.claims import Claim
from clweave.host.constants import command_execution_status, status_code
from clweave.host.errors import Error

# A launch that is stalled says so every few milliseconds.
_STALLED_SECONDS = 1.0

# Moments order the enqueueing of commands and the raising of errors, across all threads.
now = itertools.count().__next__

# The failures that the program has not heard of, oldest first.
unnoticed: dict[Failure, None] = {}


@dataclass(eq=False)
class Failure:
    """An error, shared by the command that met it and those that were dropped because of it."""

    error: BaseException
    raised_at: int | None = None

    def notice(self) -> bool:
        """Returns whether the program had not heard of it."""
        return unnoticed.pop(self, False) is None

    def is_news_at(self, moment: int) -> bool:
        return self.raised_at is None or self.raised_at > moment

    def deliver(self) -> BaseException:
        """The error to raise. A copy, since a traceback would keep buffers alive with the event."""
        self.notice()
        if self.raised_at is None:
            self.raised_at = now()
        return copy.copy(self.error) if isinstance(self.error, Error) else self.error

    @property
    def code(self) -> int:
        return self.error.code if isinstance(self.error, Error) else status_code.OUT_OF_RESOURCES


@dataclass(frozen=True)
class Result:
    """How long a command took on the context's clock, and what a launch gave."""

    nanoseconds: int = 0
    outcome: Outcome = field(default_factory=Outcome)


@dataclass(eq=False)
class Command:
    """It runs `action` once all that it `awaits` or `follows` has ended. A user event has none.

    A failure among `awaits` always drops it. One among `follows` does so only if the program
    could not know of it when it enqueued the command. `times` has the context's clock at each
    status so far. An action that is `preparing` does work that ends by itself, such as a build.

    A launch of a kernel with pipes names their `design`. `stalled_at` is when it last said that it
    can only go on once another launch is made.
    """

    action: Callable[[Command], Result | None] | None
    awaits: list[Command] = field(default_factory=list)
    claims: Sequence[Claim] = ()
    design: Hashable = None
    follows: list[Command] = field(default_factory=list)
    order: Order | None = None
    moment: int = field(default_factory=now)
    status: int = command_execution_status.QUEUED
    failure: Failure | None = None
    result: Result = field(default_factory=Result)
    times: list[int] = field(default_factory=list)
    stop: threading.Event = field(default_factory=threading.Event)
    preparing: bool = False
    stalled_at: float = -math.inf
    blockers: int = 0
    dependents: list[Command] = field(default_factory=list)
    callbacks: list[tuple[int, Callable[[int], object]]] = field(default_factory=list)

    @property
    def ended(self) -> bool:
        return self.status <= command_execution_status.COMPLETE

    @property
    def is_stalled(self) -> bool:
        return time.monotonic() - self.stalled_at < _STALLED_SECONDS

    def inherited_failure(self) -> Failure | None:
        for each in (*self.awaits, *self.follows):
            if each.failure and each.failure.is_news_at(self.moment):
                return each.failure
        for each in self.awaits:
            if each.failure:
                # The program knows that error, but not yet that this command is lost with it.
                failure = Failure(each.failure.error)
                unnoticed[failure] = None
                return failure
        return None


class Order:
    """One queue's commands: those that have not ended, and one for each failure among the rest."""

    def __init__(self, in_order: bool) -> None:
        self._in_order = in_order
        self.unended: dict[Command, None] = {}
        self._failed: dict[Failure, Command] = {}
        self._barrier: Command | None = None

    def outstanding(self) -> list[Command]:
        """The commands that have not ended, or whose errors have not been raised."""
        self._failed = {f: each for f, each in self._failed.items() if f.raised_at is None}
        return [*self._failed.values(), *self.unended]

    def append(self, command: Command, *, after_all: bool, before_all: bool) -> None:
        if after_all:
            command.follows = self.outstanding()
        elif self._barrier is not None:
            command.follows = [self._barrier]
        if self._in_order or before_all:
            self._barrier = command
        command.order = self
        self.unended[command] = None

    def remove(self, command: Command) -> None:
        del self.unended[command]
        if command.failure:
            self._failed.setdefault(command.failure, command)
