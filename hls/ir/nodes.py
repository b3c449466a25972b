"""Values, operations, loops and kernels.

There are no branches. Every operation with an effect takes a predicate as its first operand,
and values from different paths meet in `select`. Only loops nest.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, Flag
from functools import cached_property
from os.path import basename
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from clweave.hls.diagnostics import NOWHERE, Location
from clweave.hls.images import ImageUse, Sampling
from clweave.hls.ir.types import BOOL, ORDER, Space, Type, to_signed


@dataclass(frozen=True, slots=True)
class Const:
    """A constant of any type, as its bit pattern."""

    type: Type
    bits: int

    @property
    def signed(self) -> int:
        return to_signed(self.bits, self.type.width)


@dataclass(eq=False, slots=True)
class Var:
    """The result of `op`, or a loop's carried value if that is None. `name` is the source's."""

    type: Type
    name: str = ""
    op: Op | None = field(default=None, repr=False)


Value = Const | Var

TRUE, FALSE = Const(BOOL, 1), Const(BOOL, 0)
UNORDERED = Const(ORDER, 0)


class Rounding(Enum):
    NEAREST_EVEN = "rte"
    ZERO = "rtz"
    UP = "rtp"
    DOWN = "rtn"


class Fence(Flag):
    """A barrier with `COPIES` waits for the group's asynchronous copies."""

    NONE = 0
    LOCAL = 1
    GLOBAL = 2
    COPIES = 4
    CHANNEL = 8


AtomicKind = Literal[
    "add", "sub", "xchg", "cmpxchg", "smin", "smax", "umin", "umax", "and", "or", "xor"
]


@dataclass(frozen=True)
class ArrayHints:
    """What the source asks of an array: registers or RAM, and banks of `bank_width` bytes."""

    in_registers: bool | None = None
    banks: int | None = None
    bank_width: int | None = None


@dataclass(frozen=True, eq=False)
class Storage:
    """A variable that lives in memory: a private or local array, or a constant table.

    `shape` has the length of each dimension, as the source declares it.
    """

    name: str
    space: Space
    size: int
    align: int
    contents: bytes | None = None
    location: Location = NOWHERE
    hints: ArrayHints = ArrayHints()
    shape: tuple[int, ...] = ()


@dataclass(frozen=True)
class Argument:
    """A kernel argument.

    `space` is None for one passed by value. `type_name` is its OpenCL C spelling without
    qualifiers, such as `uint` or `float*`. `size` counts the bytes of the value, or of one
    element behind a pointer. `dtype` is the NumPy name of its scalars (`float32` for `float4*`
    too), or None for structs and `void*`. A `pipe` has no space, and its `size` is a packet's.

    An `image` is a pointer to pixels. The arguments that give its `measures`, by its index and
    their name, follow all that the source declares. The body does not read a `sampler`, since it
    is built for that one state.
    """

    name: str
    type_name: str
    space: Space | None
    size: int
    dtype: str | None
    const: bool = False
    restrict: bool = False
    volatile: bool = False
    local_mem_size: int | None = None
    pipe: Literal["read", "write"] | None = None
    image: ImageUse | None = None
    sampler: Sampling | None = None
    measures: tuple[int, str] | None = None
    location: Location = field(default=NOWHERE, compare=False)


Buffer = Argument | Storage


@dataclass(frozen=True)
class Table:
    """The attribute of `lookup`: the contents of a ROM."""

    name: str = field(compare=False)
    entries: tuple[int, ...]

    @cached_property
    def array(self) -> NDArray[np.uint64]:
        return np.array(self.entries, np.uint64)


Route = Literal["sequential", "scattered", "coherent"]


@dataclass(frozen=True)
class Access:
    """The attribute of `load`, `store` and `atomic`.

    The address is a multiple of `align`. `buffers` are those it may point into; they are known
    once pointers are lowered to integers. `route` says, once memory is ordered, what a global
    access needs of its memory unit. With several `parts`, each has a bit in a mask operand.
    `watch` has a store's own number, or those of the stores that a load waits for if they meet.
    Stores with the same number in `apart`, other than 0, never write the same bytes together.
    Those of one body and buffer that have a `turn`, other than 0, share a port in that order.

    Only the emulator's checks read the rest: whether the access is part of an `asynchronous` copy,
    and the positions of a store's elements that are `padding`, or as free to be uninitialised.
    """

    align: int
    volatile: bool = False
    atomic: AtomicKind | None = None
    buffers: tuple[Buffer, ...] = ()
    route: Route | None = None
    parts: int = 1
    watch: tuple[int, ...] = ()
    apart: int = 0
    turn: int = 0
    asynchronous: bool = field(default=False, compare=False)
    padding: tuple[int, ...] = field(default=(), compare=False)


@dataclass(frozen=True)
class Trap:
    """The attribute of `trap`. `message` follows the name of the work-item: "divides by zero".

    Only a `--checked` build has hardware for one that is not `always`. One about an access
    outside `buffer` has the access's offset as an operand, and just a verb for a message.
    """

    message: str
    always: bool = False
    buffer: Buffer | None = None


@dataclass(frozen=True)
class Pipe:
    """A FIFO of packets of `size` bytes, or an array of them. `noun` is the source's word for it.

    It is declared at program scope, or else is the kernel's `argument` of that index. `depth` is
    what the source asks for. With `io`, its other end is a port of that name.
    """

    name: str
    size: int
    noun: str = "channel"
    shape: tuple[int, ...] = ()
    depth: int = 0
    io: str | None = None
    argument: int | None = None
    location: Location = field(default=NOWHERE, compare=False)


@dataclass(frozen=True)
class Transfer:
    """The attribute of `push` and `pop`. `offsets` has the byte of the packet for each value."""

    pipe: Pipe
    blocking: bool
    offsets: tuple[int, ...]


@dataclass(eq=False, slots=True)
class Op:
    """One operation. `clweave.hls.ir.operations` says what each opcode takes and means."""

    opcode: str
    args: tuple[Value, ...]
    results: tuple[Var, ...]
    attr: Any = None
    location: Location = NOWHERE

    @property
    def result(self) -> Var:
        return self.results[0]


@dataclass(frozen=True)
class LoopHints:
    """The attribute of `loop`: what the source asks of it.

    `unroll` is a factor, or 0 for "completely". `ii` is the initiation interval to build for.
    `ivdep` names the buffers through which no iteration depends on another; `*` stands for all.
    Each iteration has its own instance of the private variables that are `declared` in the body.
    """

    unroll: int | None = None
    ii: int | None = None
    ivdep: tuple[str, ...] = ()
    declared: tuple[Storage, ...] = field(default=(), compare=False)


NO_HINTS = LoopHints()


@dataclass(eq=False, slots=True)
class Loop(Op):
    """A loop that tests at the bottom.

    `args` are a predicate and the first value of each of `carried`. The body runs; if `again`
    holds, it runs anew with `nexts` in `carried`, else `results` take the values of `exits`.
    Where the predicate is false the body has no effect and the results are unspecified. The
    body may use any value defined before the loop.
    """

    carried: tuple[Var, ...] = ()
    body: tuple[Op, ...] = ()
    again: Value = FALSE
    nexts: tuple[Value, ...] = ()
    exits: tuple[Value, ...] = ()
    _captures: tuple[Var, ...] | None = field(default=None, init=False, repr=False)

    @property
    def predicate(self) -> Value:
        return self.args[0]

    @property
    def inits(self) -> tuple[Value, ...]:
        return self.args[1:]

    @property
    def yields(self) -> tuple[Value, ...]:
        """Every value that the end of the body uses."""
        return (self.again, *self.nexts, *self.exits)

    @property
    def captures(self) -> tuple[Var, ...]:
        """The values from outside that the body uses, in order of first use."""
        if self._captures is None:
            inside = set(self.carried).union(*(op.results for op in self.body))
            used = [*(v for op in self.body for v in operands(op)), *self.yields]
            outside = (v for v in used if isinstance(v, Var) and v not in inside)
            self._captures = tuple(dict.fromkeys(outside))
        return self._captures


@dataclass(frozen=True)
class Packing:
    """A token holds up to `lanes` work-items that are neighbours in dimension 0.

    Its ids are those of its first lane, where the local id, or without `by_group` the global id,
    is a multiple of `lanes`. `live_lanes` has a bit for each lane that holds a work-item.
    """

    lanes: int = 1
    by_group: bool = False


@dataclass(frozen=True, eq=False)
class Kernel:
    """`lanes` and `compute_units` are what the source asks for; `packing` is what the body does."""

    name: str
    arguments: tuple[Argument, ...]
    body: tuple[Op, ...]
    location: Location = NOWHERE
    reqd_work_group_size: tuple[int, int, int] | None = None
    max_work_group_size: int | None = None
    lanes: int = 1
    compute_units: int = 1
    packing: Packing = Packing()
    # From this dimension on, a launch has one work-item and no offset.
    max_global_work_dim: int = 3
    # The operators and calls that are in `double` only because a constant is.
    double_literals: frozenset[Location] = frozenset()
    # It has no arguments, and is never launched: it starts with its design, and again if it ends.
    autorun: bool = False

    @property
    def parameters(self) -> tuple[Argument, ...]:
        """The arguments that the source declares."""
        return tuple(argument for argument in self.arguments if argument.measures is None)


def walk(body: Sequence[Op]) -> Iterator[Op]:
    """Every operation in program order, each loop before its body."""
    for op in body:
        yield op
        if isinstance(op, Loop):
            yield from walk(op.body)


def producer(value: Value, *opcodes: str) -> Op | None:
    """The operation that defines `value`, if it is one of `opcodes`."""
    if isinstance(value, Var) and value.op is not None and value.op.opcode in opcodes:
        return value.op
    return None


def operands(op: Op) -> list[Var]:
    """The variables that must be ready before `op`, with a loop's captures."""
    direct = [value for value in op.args if isinstance(value, Var)]
    return [*direct, *op.captures] if isinstance(op, Loop) else direct


def payload(op: Op) -> list[Value]:
    """The consecutive elements that an access reads or writes."""
    values = op.args[2 + (op.attr.parts > 1) :] if op.opcode == "store" else op.results
    return [value for value in values if value.type != ORDER]


def access_size(op: Op) -> int:
    return sum(value.type.width for value in payload(op)) // 8


def holds_barrier(op: Op) -> bool:
    """Whether `op` is, or contains, something that a whole work-group does together."""
    return any(inner.opcode in ("barrier", "vote") for inner in walk([op]))


def with_source_line(kernel: Kernel, location: Location) -> Location:
    """A place that a manifest names, with the whole path and the text that the kernel has."""
    for known in (kernel.location, *(op.location for op in walk(kernel.body))):
        if known.line == location.line and location.file in (known.file, basename(known.file)):
            return replace(known, column=location.column)
    return location
