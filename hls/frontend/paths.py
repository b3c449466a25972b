"""Turns branches and jumps into predicates, selects and loops.

The current path has a guard and a value for each variable. A jump parks it at a target, where
it is merged with the others that arrive there. Variables, targets and loops are named by any
hashable key.
"""

from __future__ import annotations

import itertools
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from clweave.hls.diagnostics import LimitError
from clweave.hls.frontend import bindings, extent, guards
from clweave.hls.frontend.bindings import Bindings, Values
from clweave.hls.frontend.guards import Guard
from clweave.hls.ir.builder import Builder
from clweave.hls.ir.nodes import FALSE, NO_HINTS, TRUE, LoopHints, Op, Storage, Value, Var
from clweave.hls.ir.types import BOOL


class _Declared(NamedTuple):
    """Each declaration has a new `number`. Its `blanks` are read where it was jumped over."""

    number: int
    name: str
    blanks: Values


@dataclass(slots=True)
class Path:
    """`cargo` is what a jump takes to its target, such as a function's result."""

    guard: Guard
    variables: Bindings
    cargo: Values = ()


@dataclass
class LoopSummary:
    """The variables' leaves that a loop assigns, and the targets inside it.

    They are found while its function is checked, and needed before its body is lowered.
    """

    assigned: set[tuple[Hashable, int]] = field(default_factory=set)
    targets: set[Hashable] = field(default_factory=set)


class Paths:
    """`current` is None where no work-item can be. `stored` are the private variables in memory."""

    def __init__(
        self, builder: Builder, summaries: dict[Hashable, LoopSummary], current: Path | None
    ) -> None:
        self.builder = builder
        self.current = current
        self.stored: list[Storage] = []
        self._summaries = summaries
        self._summary = LoopSummary()
        self._loop_depth = 0
        self._parked: dict[Hashable, list[Path]] = {}
        self._declared: dict[Hashable, _Declared] = {}
        self._in_scope: dict[int, _Declared] = {}
        self._numbers = itertools.count()

    @property
    def predicate(self) -> Value:
        return guards.predicate(self.builder, self.current.guard) if self.current else FALSE

    def declare(self, variable: Hashable, name: str, blanks: Values) -> None:
        self.forget(variable)
        declared = _Declared(next(self._numbers), name, blanks)
        self._declared[variable] = self._in_scope[declared.number] = declared
        self.assign(variable, dict(enumerate(blanks)))

    def forget(self, variable: Hashable) -> None:
        if declared := self._declared.pop(variable, None):
            del self._in_scope[declared.number]

    def read(self, variable: Hashable) -> Values:
        assert self.current is not None
        number, _, blanks = self._declared[variable]
        return bindings.look_up(self.current.variables, number) or blanks

    def assign(self, variable: Hashable, leaves: dict[int, Value]) -> None:
        self._summary.assigned.update((variable, index) for index in leaves)
        if self.current:
            self._bind(self.current, variable, leaves)

    def split(self, conditions: Sequence[Value]) -> list[Path | None]:
        """Leave the current path for one per exclusive condition, and a last one for the rest."""
        path, self.current = self.current, None
        if path is None:
            return [None] * (len(conditions) + 1)
        arms = guards.split(path.guard, conditions)
        return [Path(arm, path.variables) if arm else None for arm in arms]

    def merge(self, paths: Sequence[Path | None]) -> Path | None:
        """Later paths are merged first, since they split off last."""
        merged = None
        for path in reversed(paths):
            merged = self._merge(path, merged) if path and merged else path or merged
        return merged

    def park(self, target: Hashable, path: Path | None) -> None:
        if path:
            self._parked.setdefault(target, []).append(path)

    def jump(self, target: Hashable, cargo: Values = ()) -> None:
        if self.current:
            self.current.cargo = cargo
        self.park(target, self.current)
        self.current = None

    def jump_unless(self, condition: Value, target: Hashable) -> None:
        self.current, leaving = self.split([condition])
        self.park(target, leaving)

    def arrive(self, target: Hashable) -> Values:
        """Take up the paths that jumped to `target`, and return their cargo."""
        self._summary.targets.add(target)
        self.current = self.merge([*self._parked.pop(target, ()), self.current])
        if self.current is None:
            return ()
        cargo, self.current.cargo = self.current.cargo, ()
        return cargo

    @contextmanager
    def unreachable(self) -> Iterator[None]:
        """For code that is typed but not run, such as the operand of `sizeof`."""
        path, self.current = self.current, None
        try:
            yield
        finally:
            self.current = path

    @contextmanager
    def loop(self, key: Hashable, hints: LoopHints = NO_HINTS) -> Iterator[None]:
        """The path that reaches the end of the block goes round again; jumps lead out.

        A jump from outside to a target inside enters with a flag, and follows it at the top.
        """
        summary = self._summaries.setdefault(key, LoopSummary())
        entrances = [target for target in self._parked if target in summary.targets]
        entry = self._enter(entrances)
        if entry is None:
            with self._summarising(summary):
                yield
            return

        location, older = self.builder.location, len(self.stored)
        predicate = guards.predicate(self.builder, entry.guard)
        outside, self._parked = self._parked, {}
        self.builder.begin_loop()
        carried = self._start_iteration(entry, summary)
        flags = [Var(BOOL) for _ in entrances]
        *entering, self.current = self.split(flags)
        for target, path in zip(entrances, entering, strict=True):
            self.park(target, path)
        with self._summarising(summary):
            yield

        self.builder.location = location
        recurrences: list[tuple[Var, Value, Value]] = [
            (var, first, self.read(variable)[index] if self.current else var)
            for variable, index, var, first in carried
        ]
        recurrences += [(flag, at, FALSE) for flag, at in zip(flags, entry.cargo, strict=True)]
        again = self.predicate
        leaving, self._parked = self._parked, outside
        targets, slots, exits = self._leave(leaving, summary)
        hints = replace(hints, declared=tuple(self.stored[older:]))
        results = self.builder.end_loop(predicate, recurrences, again, exits, hints)
        self._resume(entry, targets, slots, results)

    @contextmanager
    def aside(self) -> Iterator[list[Op]]:
        """Lower a block for all work-items, into a list and not into the kernel."""
        path, parked = self.current, self._parked
        self.current, self._parked = Path(Guard(), {}), {}
        self.builder.begin_loop()
        operations: list[Op] = []
        yield operations
        operations += self.builder.abandon_loop()
        self.current, self._parked = path, parked

    @contextmanager
    def rehearsal(self, key: Hashable) -> Iterator[tuple[set[Var], list[Op]]]:
        """Lower a block aside as if it were in the loop `key`. Gives the carried values too."""
        entry = self.current
        assert entry is not None
        with self.aside() as operations:
            carried = self._start_iteration(entry, self._summaries[key])
            yield {var for _, _, var, _ in carried}, operations

    @contextmanager
    def _summarising(self, summary: LoopSummary) -> Iterator[None]:
        if self._loop_depth == extent.MAX_LOOP_DEPTH:
            message = f"loops nest more than {extent.MAX_LOOP_DEPTH} deep"
            raise LimitError.at(self.builder.location, message)
        outer, self._summary = self._summary, summary
        self._loop_depth += 1
        try:
            yield
        finally:
            self._loop_depth -= 1
            outer.assigned |= summary.assigned
            outer.targets |= summary.targets
            self._summary = outer

    def _enter(self, entrances: list[Hashable]) -> Path | None:
        """Merge the paths into a loop. The cargo says which of `entrances` each is bound for."""
        paths = [*(self.merge(self._parked.pop(target)) for target in entrances), self.current]
        for position, path in enumerate(paths):
            if path:
                path.cargo = tuple(TRUE if i == position else FALSE for i in range(len(entrances)))
        return self.merge(paths)

    def _start_iteration(
        self, entry: Path, summary: LoopSummary
    ) -> list[tuple[Hashable, int, Var, Value]]:
        self.current = Path(Guard(), entry.variables)
        carried = []
        for variable, index in self._assigned_in(summary):
            first = self.read(variable)[index]
            var = Var(first.type, self._declared[variable].name)
            self._bind(self.current, variable, {index: var})
            carried.append((variable, index, var, first))
        return carried

    def _leave(
        self, leaving: dict[Hashable, list[Path]], summary: LoopSummary
    ) -> tuple[dict[Hashable, int], list[tuple[Hashable, int]], list[Value]]:
        """The size of each target's cargo, the assigned leaves, and the loop's exit values.

        Those are the leaves, then a flag for each target but the last, then the cargo.
        """
        paths = {target: self.merge(parked) for target, parked in leaving.items()}
        ways = [path for path in paths.values() if path]
        sizes = {target: len(path.cargo) for target, path in paths.items() if path}
        flags = [guards.predicate(self.builder, path.guard) for path in ways[:-1]]
        self.current = self.merge(ways)
        if self.current is None:
            return {}, [], []
        slots = self._assigned_in(summary)
        leaves = [self.read(variable)[index] for variable, index in slots]
        return sizes, slots, [*leaves, *flags, *self.current.cargo]

    def _resume(
        self,
        entry: Path,
        targets: dict[Hashable, int],
        slots: list[tuple[Hashable, int]],
        results: Values,
    ) -> None:
        self.current = Path(entry.guard, entry.variables) if targets else None
        for (variable, index), result in zip(slots, results, strict=False):
            self.assign(variable, {index: result})
        flags_end = len(slots) + len(targets) - 1
        arms = self.split(results[len(slots) : flags_end])
        for (target, cargo_size), self.current in zip(targets.items(), arms, strict=False):
            self.jump(target, results[flags_end : flags_end + cargo_size])

    def _assigned_in(self, summary: LoopSummary) -> list[tuple[Hashable, int]]:
        visible = (slot for slot in summary.assigned if slot[0] in self._declared)
        return sorted(visible, key=lambda slot: (self._declared[slot[0]].number, slot[1]))

    def _bind(self, path: Path, variable: Hashable, leaves: dict[int, Value]) -> None:
        number, name, blanks = self._declared[variable]
        old = bindings.look_up(path.variables, number) or blanks
        values = tuple(leaves.get(index, value) for index, value in enumerate(old))
        path.variables = bindings.bind(path.variables, number, _named(name, values))

    def _merge(self, first: Path, second: Path) -> Path:
        def choose(ours: Values, theirs: Values) -> Values:
            """A path that jumped past a declaration has no value, and takes the other's."""
            if not ours or not theirs or ours == theirs:
                return ours or theirs
            condition, is_first = guards.tell_apart(self.builder, first.guard, second.guard)
            pairs = zip(*((ours, theirs) if is_first else (theirs, ours)), strict=True)
            return tuple(self.builder.emit("select", condition, a, b) for a, b in pairs)

        def choose_variable(number: int, ours: Values, theirs: Values) -> Values:
            declared = self._in_scope.get(number)
            return _named(declared.name, choose(ours, theirs)) if declared else ()

        variables = bindings.join(first.variables, second.variables, choose_variable)
        cargo = choose(first.cargo, second.cargo)
        return Path(guards.union(first.guard, second.guard), variables, cargo)


def _named(name: str, values: Values) -> Values:
    for value in values:
        if isinstance(value, Var) and not value.name:
            value.name = name
    return values
