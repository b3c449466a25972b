"""How values differ between work-items that are neighbours in dimension 0."""

from __future__ import annotations

from collections import defaultdict

from clweave.hls.analysis.affine import Sums, wrap
from clweave.hls.analysis.known_bits import KnownBits, trailing_zeros
from clweave.hls.analysis.ranges import Ranges, induction_step
from clweave.hls.analysis.uniformity import reachable
from clweave.hls.ir.layout import is_private
from clweave.hls.ir.nodes import Kernel, Loop, Op, Packing, Value, Var, walk


def is_lane_id(op: Op) -> bool:
    return op.opcode in ("global_id", "local_id") and op.attr == 0


class Neighbours:
    """`varying` are the values that the lanes of a token cannot share. Pointers must be lowered."""

    def __init__(self, kernel: Kernel, packing: Packing) -> None:
        self.varying = _find_varying(kernel)
        self._known = KnownBits(kernel, Ranges(kernel))
        self._sums = Sums(kernel, self._known)
        aligned = "local_id" if packing.by_group else "global_id"
        # For each varying value that rises evenly: its step, and the low zeros of its first lane.
        self._ramps: dict[Var, tuple[int, int]] = {
            op.result: (1, trailing_zeros(packing.lanes) if op.opcode == aligned else 0)
            for op in kernel.body
            if is_lane_id(op)
        }
        for loop in (op for op in walk(kernel.body) if isinstance(op, Loop)):
            for var, init in zip(loop.carried, loop.inits, strict=True):
                gain, step = induction_step(loop, var), self.step(init)
                if gain and gain not in self.varying and step:
                    self._ramps[var] = step, min(self.zeros(init), self._known[gain].low_zeros)

    def step(self, address: Value) -> int | None:
        """What each lane's address adds to the one before, if that is a constant."""
        terms = {v: c for v, c in self._sums[address].terms.items() if v in self.varying}
        if not terms.keys() <= self._ramps.keys():
            return None
        return wrap(sum(self._ramps[var][0] * c for var, c in terms.items()))

    def zeros(self, address: Value, offset: int = 0) -> int:
        """The low bits that are 0 in the first lane's address plus `offset`."""
        total = self._sums[address]
        found = trailing_zeros(total.constant + offset)
        for var, c in total.terms.items():
            own = self._ramps[var][1] if var in self._ramps else self._known[var].low_zeros
            found = min(found, trailing_zeros(c) + own)
        return found


def _find_varying(kernel: Kernel) -> set[Value]:
    """A predicate makes no result vary: what a lane gets while switched off is unspecified."""
    users: dict[Value, list[Var]] = defaultdict(list)
    seeds: list[Var] = []
    for op in walk(kernel.body):
        results = [result for result in op.results if result.type.width]
        if isinstance(op, Loop):
            for var, init, following in zip(op.carried, op.inits, op.nexts, strict=True):
                users[init].append(var)
                users[following].append(var)
            for result, value in zip(op.results, op.exits, strict=True):
                users[value].append(result)
            users[op.again] += results
        elif is_lane_id(op) or op.opcode == "atomic" or (op.opcode == "load" and is_private(op)):
            seeds += results
        else:
            for arg in op.args[op.opcode == "load" :]:
                users[arg] += results
    return reachable(users, seeds)
