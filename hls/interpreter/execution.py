"""Executes whole work-groups in lock step, one NumPy call for each operation.

In lock step a barrier has nothing to wait for, so it is only checked. A value that is the same
in every lane is an array of one element.
"""

from __future__ import annotations

import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import astuple

import numpy as np
from numpy.typing import NDArray

from clweave.hls.analysis.polling import polls
from clweave.hls.interpreter.memory import BadAccess, Lanes, Memory, Region
from clweave.hls.ir.floats import Bits
from clweave.hls.ir.layout import on_chip_bases
from clweave.hls.ir.nodes import (
    Const,
    Kernel,
    Loop,
    Op,
    Storage,
    Value,
    access_size,
    holds_barrier,
    payload,
    walk,
)
from clweave.hls.ir.operations import ACCESSES, ITEM_IDS, PURE, SLOTS, Signature, evaluate
from clweave.hls.ir.types import ORDER, Int, Space, mask
from clweave.hls.launch import BARRIER_DIVERGENCE, Geometry, KernelFault
from clweave.hls.network.ram import MAX_ACCESS

_BATCH_LANES = 16384
# A compare-and-swap loop takes time quadratic in the lanes that contend.
_BATCH_LANES_WITH_ATOMICS = 256
_BATCH_BYTES = 64 << 20


def interpret(
    kernel: Kernel,
    geometry: Geometry,
    values: Sequence[bytes],
    memory: Mapping[int, NDArray[np.uint8]],
    *,
    timeout: float | None = None,
) -> None:
    """Run one launch, changing `memory`, which maps each buffer's address to its bytes.

    `values` holds each argument's little-endian bytes: a global pointer's are its address, and
    a local pointer's its size. Raises `KernelFault`, or `TimeoutError` after `timeout` seconds.
    """
    ops = list(walk(kernel.body))
    atomics = any(op.opcode == "atomic" for op in ops)
    bytes_per_lane = 8 * len(ops) + sum(op.attr.size for op in ops if op.opcode == "address")
    lanes = _BATCH_LANES_WITH_ATOMICS if atomics else _BATCH_LANES
    step = max(min(lanes, _BATCH_BYTES // (bytes_per_lane + 1)) // geometry.group_size, 1)
    # In lock step, the holder of a lock would wait for those who wait for it.
    waits = bool(polls(kernel))
    singly = waits and not any(map(holds_barrier, kernel.body))
    step = 1 if waits else step
    deadline = math.inf if timeout is None else time.monotonic() + timeout
    total = math.prod(geometry.num_groups)
    with np.errstate(all="ignore"):
        for first in range(0, total, step):
            groups = range(first, min(first + step, total))
            _Batch(kernel, geometry, values, memory, groups, deadline).run(singly)


class _Frame(dict[Value, Bits]):
    """The values of some lanes of a batch."""

    def __init__(self, lanes: Lanes) -> None:
        super().__init__()
        self.lanes = lanes

    def __missing__(self, value: Value) -> Bits:
        assert isinstance(value, Const), f"{value} is not defined"
        return self.setdefault(value, np.array([value.bits], np.uint64))

    def where(self, predicate: Value, active: NDArray[np.bool_]) -> Lanes:
        """The positions of the active lanes in which `predicate` holds."""
        return np.flatnonzero(active & (self[predicate] != 0))

    def pick(self, value: Value, positions: Lanes) -> Bits:
        bits = self[value]
        return bits.repeat(positions.size) if bits.size == 1 else bits[positions]

    def subset(self, positions: Lanes, values: Sequence[Value]) -> _Frame:
        frame = _Frame(self.lanes[positions])
        frame.update((v, self[v] if self[v].size == 1 else self[v][positions]) for v in values)
        return frame


class _Batch:
    def __init__(
        self,
        kernel: Kernel,
        geometry: Geometry,
        values: Sequence[bytes],
        memory: Mapping[int, NDArray[np.uint8]],
        groups: range,
        deadline: float,
    ) -> None:
        self._kernel, self._geometry, self._deadline = kernel, geometry, deadline
        self._numbers = [int.from_bytes(value, "little") for value in values]
        self._bases = on_chip_bases(kernel)
        self._lanes = np.arange(len(groups) * geometry.group_size)
        self._signatures: dict[Op, Signature] = {}
        group, item = np.divmod(self._lanes, geometry.group_size)
        group_id = np.unravel_index(group + groups.start, geometry.num_groups, order="F")
        local_id = np.unravel_index(item, geometry.local_size, order="F")
        global_id = tuple(
            group_id[d] * geometry.local_size[d] + local_id[d] + geometry.global_offset[d]
            for d in range(3)
        )
        self._ids = {"global_id": global_id, "local_id": local_id, "group_id": group_id}
        self._live, self._tokens = self._pack()
        self._memory = Memory([*self._global_regions(memory), *self._on_chip_regions()])

    def run(self, singly: bool) -> None:
        """With `singly`, each token ends before the next starts."""
        turns = (self._lanes == lane for lane in np.flatnonzero(self._tokens))
        for active in turns if singly else [self._tokens]:
            self._run(self._kernel.body, _Frame(self._lanes), active)

    def _pack(self) -> tuple[Bits, NDArray[np.bool_]]:
        """The live lanes of each work-item's token, and the work-items that stand for a token."""
        geometry, (count, by_group) = self._geometry, astuple(self._kernel.packing)
        ids = self._ids["local_id" if by_group else "global_id"][0]
        start = 0 if by_group else geometry.global_offset[0]
        stop = start + (geometry.local_size if by_group else geometry.global_size)[0]
        first = ids - ids % count
        live = sum(((start <= first + k) & (first + k < stop)) << k for k in range(count))
        return np.asarray(live, np.uint64), ids == np.maximum(first, start)

    def _global_regions(self, memory: Mapping[int, NDArray[np.uint8]]) -> list[Region]:
        names = {
            number: argument.name
            for argument, number in zip(self._kernel.arguments, self._numbers, strict=True)
            if argument.space in (Space.GLOBAL, Space.CONSTANT)
        }
        return [
            Region(names.get(base, f"{base:#x}"), base, data.size, data)
            for base, data in memory.items()
        ]

    def _on_chip_regions(self) -> list[Region]:
        regions = []
        for buffer, base in self._bases.items():
            if isinstance(buffer, Storage):
                size, contents = buffer.size, buffer.contents or b""
            else:
                size, contents = self._numbers[self._kernel.arguments.index(buffer)], b""
            # The lanes of a token read whole words, even where only some of them are live.
            size += -size % MAX_ACCESS if self._kernel.packing.lanes > 1 else 0
            sharers = {Space.PRIVATE: 1, Space.LOCAL: self._geometry.group_size}.get(
                buffer.space or Space.CONSTANT, 0
            )
            data = np.zeros((self._lanes.size // sharers if sharers else 1, size), np.uint8)
            data[:, : len(contents)] = np.frombuffer(contents, np.uint8)
            regions.append(Region(buffer.name, base, size, data.reshape(-1), sharers))
        return regions

    def _run(self, body: Sequence[Op], frame: _Frame, active: NDArray[np.bool_]) -> None:
        if time.monotonic() > self._deadline:
            raise TimeoutError(f"kernel '{self._kernel.name}' did not finish in time")
        for op in body:
            if op.opcode in PURE:
                if op not in self._signatures:
                    self._signatures[op] = Signature.of(op)
                frame[op.result] = evaluate(self._signatures[op], *(frame[a] for a in op.args))
            elif not op.args:
                frame[op.result] = self._source(op)
            else:
                frame.update((result, _ZERO) for result in op.results)
                if not (positions := frame.where(op.args[0], active)).size:
                    continue
                if isinstance(op, Loop):
                    self._loop(op, frame, positions)
                elif op.opcode in ACCESSES:
                    self._access(op, frame, positions)
                elif op.opcode != "fence":
                    self._meet(op, frame, positions)

    def _source(self, op: Op) -> Bits:
        if op.opcode in ITEM_IDS:
            return self._ids[op.opcode][op.attr].astype(np.uint64)
        if op.opcode == "live_lanes":
            return self._live
        if op.opcode == "address":
            number = self._bases[op.attr]
        elif op.opcode == "argument":
            index, offset = op.attr
            number = self._bases.get(self._kernel.arguments[index], self._numbers[index])
            number >>= 8 * offset
        elif op.opcode == "local_bytes":
            number = self._numbers[op.attr]
        elif op.opcode in SLOTS:
            # Every group and work-item has its own memory here, so all may use the first copy.
            number = 0
        elif op.opcode == "work_dim":
            number = self._geometry.work_dim
        else:
            number = getattr(self._geometry, op.opcode)[op.attr]
        return np.array([number & mask(op.result.type.width)], np.uint64)

    def _loop(self, loop: Loop, outer: _Frame, positions: Lanes) -> None:
        live = [*loop.captures, *loop.carried]
        outer.update(zip(loop.carried, [outer[v] for v in loop.inits], strict=True))
        outer.update((result, np.zeros(outer.lanes.size, np.uint64)) for result in loop.results)
        frame, active = outer.subset(positions, live), np.ones(positions.size, bool)
        while True:
            self._run(loop.body, frame, active)
            again = frame[loop.again] != 0
            if not again.all():
                leaving = np.flatnonzero(active & ~again)
                for result, value in zip(loop.results, loop.exits, strict=True):
                    outer[result][positions[leaving]] = frame.pick(value, leaving)
                active = active & again
            frame.update(zip(loop.carried, [frame[v] for v in loop.nexts], strict=True))
            remaining = np.count_nonzero(active)
            if remaining == 0:
                return
            if 2 * remaining <= active.size:
                staying = np.flatnonzero(active)
                frame, positions = frame.subset(staying, live), positions[staying]
                active = active[staying]

    def _access(self, op: Op, frame: _Frame, positions: Lanes) -> None:
        if op.attr.parts == 1:
            self._transfer(op, frame, positions, payload(op), op.args[2:], 0)
            return
        elements = payload(op)
        count, size = len(elements) // op.attr.parts, access_size(op) // op.attr.parts
        for part in range(op.attr.parts):
            enabled = positions[frame.pick(op.args[2], positions) >> np.uint64(part) & 1 != 0]
            own = elements[part * count : (part + 1) * count]
            if enabled.size:
                self._transfer(op, frame, enabled, own, own, part * size)

    def _transfer(
        self,
        op: Op,
        frame: _Frame,
        positions: Lanes,
        elements: Sequence[Value],
        given: Sequence[Value],
        offset: int,
    ) -> None:
        """Access `elements`, `offset` bytes after the address. `given` are the data operands."""
        lanes, addresses = frame.lanes[positions], frame.pick(op.args[1], positions)
        if isinstance(type := op.args[1].type, Int):
            addresses = addresses + np.uint64(offset) & np.uint64(mask(type.width))
            addresses += np.uint64(self._bases.get(op.attr.buffers[0], 0))
        sizes = [value.type.width // 8 for value in elements]
        data = [frame.pick(value, positions) for value in given if value.type != ORDER]
        align = math.gcd(op.attr.align, offset)
        results: Sequence[Bits] = ()
        try:
            if op.opcode == "load":
                results = self._memory.load(lanes, addresses, sizes, align)
            elif op.opcode == "store":
                self._memory.store(lanes, addresses, sizes, align, data)
            else:
                results = [self._memory.atomic(lanes, addresses, sizes[0], op.attr.atomic, data)]
        except BadAccess as bad:
            verb = "reads" if op.opcode == "load" else "writes"
            raise self._fault(op, bad.lane, f"{verb} {bad.reason}") from None
        for result, bits in zip(elements, results, strict=False):
            frame[result] = np.zeros(frame.lanes.size, np.uint64)
            frame[result][positions] = bits

    def _meet(self, op: Op, frame: _Frame, positions: Lanes) -> None:
        size = self._geometry.group_size
        groups = frame.lanes // size
        mixed = op.opcode == "barrier" and any(
            frame.pick(flag, positions).any() for flag in op.args[1:] if flag.type != ORDER
        )
        if mixed or (np.bincount(groups[positions]) % self._tokens[:size].sum()).any():
            raise KernelFault(BARRIER_DIVERGENCE, op.location)
        if op.opcode == "vote":
            ayes = groups[positions][frame.pick(op.args[1], positions) != 0]
            frame[op.result] = np.isin(groups, ayes).astype(np.uint64)

    def _fault(self, op: Op, lane: int, what: str) -> KernelFault:
        ids = self._ids["global_id"][: self._geometry.work_dim]
        item = ", ".join(str(axis[lane]) for axis in ids)
        return KernelFault(f"work-item ({item}) {what}", op.location)


_ZERO = np.zeros(1, np.uint64)
