"""Works out once what a loop does that only moves a private array's elements, as a shift does."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from clweave.hls.interpreter.formulas import as_function
from clweave.hls.ir.nodes import (
    Buffer,
    Const,
    Loop,
    Op,
    Storage,
    Value,
    payload,
    producer,
    walk,
)
from clweave.hls.ir.operations import ACCESSES, PURE, Signature
from clweave.hls.ir.types import Pointer, Space

# A shorter loop is as quick when it is run as it stands.
_LEAST_ITERATIONS = 16


@dataclass(frozen=True)
class Shuffle:
    """The bytes at `targets` take what was at `sources`. `results` are the loop's."""

    storage: Storage
    targets: Any
    sources: Any
    results: tuple[int, ...]


class _Irregular(Exception):
    """The loop depends on the launch, or makes an access that is to be reported."""


def find_shuffle(loop: Loop, reached: Mapping[Op, Sequence[Buffer]]) -> Shuffle | None:
    ops = list(walk([loop]))
    accesses = [op for op in ops if op.opcode in ACCESSES]
    buffers = {buffer for op in accesses for buffer in reached[op]}
    storage = buffers.pop() if len(buffers) == 1 else None
    if not isinstance(storage, Storage) or storage.space is not Space.PRIVATE:
        return None
    if not all(op.opcode in PURE or op.opcode in ("load", "store", "loop") for op in ops):
        return None
    if storage in loop.attr.declared or any(op.attr.buffers for op in accesses):
        return None
    trace = _Trace(storage)
    try:
        results = trace.loop(loop)
    except (_Irregular, RecursionError):
        return None
    sources = np.array(trace.sources)
    targets = np.flatnonzero(sources != np.arange(sources.size))
    if trace.iterations < _LEAST_ITERATIONS or not targets.size:
        return None
    return Shuffle(storage, _compact(targets), _compact(sources[targets]), tuple(results))


def _compact(indices: Any) -> Any:
    return slice(indices[0], indices[-1] + 1) if (np.diff(indices) == 1).all() else indices


class _Trace:
    """Runs a loop on an array whose bytes are their own first positions."""

    def __init__(self, storage: Storage) -> None:
        self.sources, self.iterations = list(range(storage.size)), 0
        self._storage = storage
        self._numbers: dict[Value, int] = {}
        self._loaded: dict[Value, list[int]] = {}
        self._functions: dict[Op, Any] = {}

    def number(self, value: Value) -> int:
        """The array lies at 0. What was computed before the loop is worked out when needed."""
        if isinstance(value, Const):
            return value.bits
        if value not in self._numbers:
            if value.op is not None and value.op.opcode in PURE:
                self._compute(value.op)
            elif (source := producer(value, "address")) and source.attr is self._storage:
                self._numbers[value] = 0
            else:
                raise _Irregular
        return self._numbers[value]

    def loop(self, loop: Loop) -> list[int]:
        for var, first in zip(loop.carried, loop.inits, strict=True):
            # The counter of an inner loop may come in with any value, if it is declared outside.
            self._numbers.pop(var, None)
            with suppress(_Irregular):
                self._numbers[var] = self.number(first)
        while self.iterations < len(self.sources):
            self.iterations += 1
            for op in loop.body:
                self._run(op)
            if not self.number(loop.again):
                if any(isinstance(value.type, Pointer) for value in loop.exits):
                    break
                return [self.number(value) for value in loop.exits]
            nexts = [self.number(value) for value in loop.nexts]
            self._numbers.update(zip(loop.carried, nexts, strict=True))
        raise _Irregular

    def _compute(self, op: Op) -> None:
        if op not in self._functions:
            if op.opcode == "bitcast" and not isinstance(op.result.type, Pointer):
                raise _Irregular
            self._functions[op] = as_function(Signature.of(op))
        self._numbers[op.result] = self._functions[op](*map(self.number, op.args))

    def _run(self, op: Op) -> None:
        if op.opcode in PURE:
            self._compute(op)
        elif not self.number(op.args[0]):
            self._loaded.update((result, []) for result in op.results)
            self._numbers.update((result, 0) for result in op.results if isinstance(op, Loop))
        elif isinstance(op, Loop):
            self._numbers.update(zip(op.results, self.loop(op), strict=True))
        else:
            self._move(op, self.number(op.args[1]))

    def _move(self, op: Op, start: int) -> None:
        if start % op.attr.align:
            raise _Irregular
        for value in payload(op):
            stop = start + value.type.width // 8
            if stop > len(self.sources):
                raise _Irregular
            if op.opcode == "load":
                self._loaded[value] = self.sources[start:stop]
            elif self._loaded.get(value):
                self.sources[start:stop] = self._loaded[value]
            else:
                raise _Irregular
            start = stop
