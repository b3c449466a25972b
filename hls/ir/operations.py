"""The table of operations: the type rule of each, and its meaning over many work-items at once.

Constant folding and the emulator both use these meanings. Every value is an array of uint64
bit patterns with the bits above its width clear.

Beside the pure operations of `PURE` there are

- `SOURCES`, without operands: `argument` (attribute: its index and a byte offset into it),
  `address` (a `Storage`), the work-item functions, which give i32 (the dimension),
  `local_bytes` and `extent`, the size of a local or a global argument's buffer (its index),
  `group_slot` and `item_slot`, which number the groups and work-items that are in the hardware
  at once (how many those may be), and
  `live_lanes`, with a bit for each lane that holds a work-item. `undefined` (a serial number) is
  the 0 in a variable without an initialiser, which only the emulator tells from the constant;
- `load predicate, address` and `store predicate, address, elements...`, of consecutive whole
  bytes. A load that is switched off gives unspecified values. A load or store of several parts
  has their mask after its address;
- `atomic predicate, address, operand[, expected]`, which gives the old value;
- `barrier predicate` and `fence predicate` (a `Fence`; both act on all shared memory). A
  barrier may have a second operand: whether only some of its lanes are there;
- `vote predicate, flag`, a barrier that tells whether the flag is set in any of the group;
- `trap predicate`, which ends the launch with a fault (a `Trap`);
- `printf predicate, values...`, which gives 0, or -1 if the text is lost (a `Format`);
- `push predicate, element, values...`, which gives whether the packet was taken, and
  `pop predicate, element`, which gives whether there was one and then its values, or zeros if not
  (a `Transfer`). `element` is an i32 that counts through an array of pipes, and values are whole
  bytes. Those that block wait until they can give 1. Work-items come to them one after another.
  No pass may change their order within a body, since order values do not say all of it;
- `loop`, described at `Loop`.

For hardware, `printf`, `trap` and a checked `barrier` also take the work-item's global id, as an
i32 for each of its first dimensions.

Once memory is ordered, those with an effect also take and give values of type `order`, last.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from clweave.hls.ir import floats, relaxed
from clweave.hls.ir.floats import Bits
from clweave.hls.ir.nodes import Op
from clweave.hls.ir.relaxed import Relaxed
from clweave.hls.ir.types import BOOL, I64, ORDER, Float, Int, Pointer, Type, mask

ITEM_IDS = ("global_id", "local_id", "group_id")
LAUNCH_VALUES = ("global_size", "local_size", "num_groups", "global_offset", "work_dim")
SLOTS = ("group_slot", "item_slot")
SOURCES = frozenset(("argument", "address", "live_lanes", "undefined")).union(
    ("local_bytes", "extent"), ITEM_IDS, LAUNCH_VALUES, SLOTS
)
ACCESSES = frozenset(("load", "store", "atomic"))
TRANSFERS = frozenset(("push", "pop"))
EFFECTS = ACCESSES | TRANSFERS | {"barrier", "fence", "vote", "trap", "printf"}


class Signature(NamedTuple):
    """An operation without its values: all that its meaning, cost and hardware depend on."""

    opcode: str
    operands: tuple[Any, ...]
    result: Any
    attr: Any = None

    @classmethod
    def of(cls, op: Op) -> Signature:
        return cls(op.opcode, tuple(arg.type for arg in op.args), op.result.type, op.attr)


Rule = Callable[[Sequence[Type], Type], bool]


@dataclass(frozen=True)
class Operation:
    """`rule(operand types, result type)` accepts a use; `meaning(signature, *bits)` computes it.

    `result` gives the result type from the operand types, and is None if the user names it.
    """

    rule: Rule
    meaning: Callable[..., NDArray[Any]]
    result: Callable[[Sequence[Type]], Type] | None = operator.itemgetter(0)
    commutative: bool = False


def evaluate(signature: Signature, *operands: Bits) -> Bits:
    """Apply a pure operation to arrays of at least one dimension. NumPy's warnings are the
    caller's to silence."""
    opcode, types, type, attr = signature
    if isinstance(attr, Relaxed):
        return relaxed.compute(opcode, attr, types[0], type, *operands)
    result = PURE[opcode].meaning(signature, *operands).astype(np.uint64, copy=False)
    width = signature.result.width
    return result if width == 64 else result & np.uint64(mask(width))


def signed(bits: Bits, width: int) -> NDArray[np.int64]:
    return (bits << np.uint64(64 - width)).view(np.int64) >> np.int64(64 - width)


def _uniform(kind: type, count: int) -> Rule:
    return lambda args, result: isinstance(result, kind) and list(args) == [result] * count


def _comparing(*kinds: type) -> Rule:
    return lambda args, result: (
        len(args) == 2 and isinstance(args[0], kinds) and args[0] == args[1] and result == BOOL
    )


def _between(*kinds: type, widths: Callable[[int, int], bool] = lambda a, b: True) -> Rule:
    """Operands and result are of the given kinds; `widths` relates first operand and result."""
    return lambda args, result: (
        len(args) + 1 == len(kinds)
        and all(isinstance(t, kind) for t, kind in zip((*args, result), kinds, strict=True))
        and widths(args[0].width, result.width)
    )


def _on_bits(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda s, *args: function(*args)


def _on_signed(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda s, *args: function(
        *(signed(bits, type.width) for bits, type in zip(args, s.operands, strict=True))
    )


def _on_floats(function: Callable[..., Any]) -> Callable[..., Any]:
    def meaning(s: Signature, *args: Bits) -> Any:
        result = function(*(floats.decode(bits, s.operands[0]) for bits in args))
        return result if s.result == BOOL else floats.encode(result, s.result)

    return meaning


def _integer(meaning: Callable[..., Any], commutative: bool = False) -> Operation:
    return Operation(_uniform(Int, 2), meaning, commutative=commutative)


def _shift(meaning: Callable[..., Any]) -> Operation:
    return Operation(_between(Int, Int, Int, widths=operator.eq), meaning)


def _float(function: Callable[..., Any], count: int, commutative: bool = False) -> Operation:
    return Operation(_uniform(Float, count), _on_floats(function), commutative=commutative)


def _test(rule: Rule, meaning: Callable[..., Any], commutative: bool = False) -> Operation:
    return Operation(rule, meaning, lambda args: BOOL, commutative)


def _magnitude(x: NDArray[np.int64]) -> Bits:
    return np.abs(x).view(np.uint64)


def _quotient(a: NDArray[np.int64], b: NDArray[np.int64]) -> Bits:
    size = _magnitude(a) // _magnitude(b)
    return np.where((a < 0) != (b < 0), -size, size)


def _remainder(a: NDArray[np.int64], b: NDArray[np.int64]) -> Bits:
    size = _magnitude(a) % _magnitude(b)
    return np.where(a < 0, -size, size)


def _high_product(s: Signature, a: Bits, b: Bits) -> Bits:
    width, half, low = s.result.width, np.uint64(32), np.uint64(mask(32))
    if width <= 32:
        return a * b >> np.uint64(width)
    middle = (a >> half) * (b & low) + ((a & low) * (b & low) >> half)
    carry = (a & low) * (b >> half) + (middle & low) >> half
    top = (a >> half) * (b >> half) + (middle >> half) + carry
    return top << np.uint64(64 - width) | a * b >> np.uint64(width)


def _signed_high_product(s: Signature, a: Bits, b: Bits) -> Bits:
    sign = np.uint64(s.result.width - 1)
    return _high_product(s, a, b) - (a >> sign) * b - (b >> sign) * a


def _leading_zeros(s: Signature, a: Bits) -> Bits:
    for step in (1, 2, 4, 8, 16, 32):
        a = a | a >> np.uint64(step)
    return np.uint64(s.result.width) - np.bitwise_count(a)


def _sign_bit(s: Signature) -> np.uint64:
    return np.uint64(1 << s.result.width - 1)


def _to_integer(is_signed: bool) -> Operation:
    return Operation(
        _between(Float, Int),
        lambda s, a: floats.to_integer(a, s.operands[0], s.result.width, is_signed, s.attr),
        None,
    )


PURE: dict[str, Operation] = {
    "add": _integer(_on_bits(np.add), True),
    "sub": _integer(_on_bits(np.subtract)),
    "mul": _integer(_on_bits(np.multiply), True),
    "umulh": _integer(_high_product, True),
    "smulh": _integer(_signed_high_product, True),
    # Products of operands of any widths, each first extended to the result's.
    "umul": Operation(_between(Int, Int, Int), _on_bits(np.multiply), None),
    "smul": Operation(_between(Int, Int, Int), _on_signed(np.multiply), None),
    # Quotient and remainder by zero are both 0. An unsigned divisor may have its own width.
    "udiv": _shift(_on_bits(np.floor_divide)),
    "urem": _shift(_on_bits(np.remainder)),
    "sdiv": _integer(_on_signed(_quotient)),
    "srem": _integer(_on_signed(_remainder)),
    "and": _integer(_on_bits(np.bitwise_and), True),
    "or": _integer(_on_bits(np.bitwise_or), True),
    "xor": _integer(_on_bits(np.bitwise_xor), True),
    "umin": _integer(_on_bits(np.minimum), True),
    "umax": _integer(_on_bits(np.maximum), True),
    "smin": _integer(_on_signed(np.minimum), True),
    "smax": _integer(_on_signed(np.maximum), True),
    # The count is unsigned and has its own width. It is not taken modulo anything.
    "shl": _shift(_on_bits(np.left_shift)),
    "lshr": _shift(_on_bits(np.right_shift)),
    "ashr": _shift(lambda s, a, n: signed(a, s.result.width) >> np.minimum(n, 63).astype(np.int64)),
    "clz": Operation(_uniform(Int, 1), _leading_zeros),
    "popcount": Operation(_uniform(Int, 1), _on_bits(np.bitwise_count)),
    "eq": _test(_comparing(Int), _on_bits(np.equal), True),
    "ne": _test(_comparing(Int), _on_bits(np.not_equal), True),
    "ult": _test(_comparing(Int), _on_bits(np.less)),
    "ule": _test(_comparing(Int), _on_bits(np.less_equal)),
    "slt": _test(_comparing(Int), _on_signed(np.less)),
    "sle": _test(_comparing(Int), _on_signed(np.less_equal)),
    "select": Operation(
        lambda args, result: list(args) == [BOOL, result, result],
        _on_bits(np.where),
        operator.itemgetter(1),
    ),
    "zext": Operation(_between(Int, Int, widths=operator.lt), lambda s, a: a, None),
    "sext": Operation(_between(Int, Int, widths=operator.lt), _on_signed(lambda a: a), None),
    "trunc": Operation(_between(Int, Int, widths=operator.gt), lambda s, a: a, None),
    # Between any two types of one width: floats, integers, and pointers of any space.
    "bitcast": Operation(_between(object, object, widths=operator.eq), lambda s, a: a, None),
    # A pointer moved by a number of bytes. It stays in the same buffer.
    "offset": Operation(
        lambda args, result: isinstance(result, Pointer) and list(args) == [result, I64],
        _on_bits(np.add),
    ),
    # The entry of a `Table`, whose length is the power of two that the index can reach.
    "lookup": Operation(_between(Int, Int), lambda s, index: s.attr.array[index], None),
    "join": Operation(
        lambda args, result: {*args, result} == {ORDER}, lambda s, first, *rest: first
    ),
    # These five and `fconvert` mean something else if their attribute is a `Relaxed`.
    "fadd": _float(np.add, 2, True),
    "fsub": _float(np.subtract, 2),
    "fmul": _float(np.multiply, 2, True),
    "fdiv": _float(np.divide, 2),
    "fsqrt": _float(np.sqrt, 1),
    # a * b + c, rounded once.
    "fma": Operation(
        _uniform(Float, 3), lambda s, a, b, c: floats.fused_multiply_add(a, b, c, s.result)
    ),
    # These two touch only the sign bit, of a NaN too.
    "fneg": Operation(_uniform(Float, 1), lambda s, a: a ^ _sign_bit(s)),
    "fabs": Operation(_uniform(Float, 1), lambda s, a: a & ~_sign_bit(s)),
    # False if either operand is NaN.
    "feq": _test(_comparing(Float), _on_floats(np.equal), True),
    "flt": _test(_comparing(Float), _on_floats(np.less)),
    "fle": _test(_comparing(Float), _on_floats(np.less_equal)),
    # The attribute of a conversion is its `Rounding`.
    "fconvert": Operation(
        _between(Float, Float, widths=operator.ne),
        lambda s, a: floats.convert(a, s.operands[0], s.result, s.attr),
        None,
    ),
    "uitofp": Operation(
        _between(Int, Float), lambda s, a: floats.from_integer(a, s.result, s.attr), None
    ),
    "sitofp": Operation(
        _between(Int, Float),
        lambda s, a: floats.from_integer(signed(a, s.operands[0].width), s.result, s.attr),
        None,
    ),
    "fptoui": _to_integer(False),
    "fptosi": _to_integer(True),
}
