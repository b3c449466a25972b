"""What names stand for, and the scopes that hold them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, MutableMapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from clweave.hls.diagnostics import Location
from clweave.hls.frontend.c_types import CType, Operand, Qualifiers
from clweave.hls.ir.nodes import Storage

# A node of pycparser's tree. Its `coord` is a `Location`.
Node = Any

T = TypeVar("T")


class Attribute(NamedTuple):
    name: str
    arguments: tuple[Node, ...]
    coord: Location


class Qualified(NamedTuple):
    """A type with its qualifiers. In a scope it is a typedef."""

    type: CType
    qualifiers: Qualifiers = Qualifiers()


@dataclass(eq=False)
class Variable:
    """It lives in `storage`, or else in the path state under the key `node`.

    `constant` is the value of a `const` variable that has a constant one. An `external` variable
    is declared but not yet defined. A constant that holds addresses, which a table cannot, is
    initialised anew at each use, in the scope `deferred`.
    """

    name: str
    type: CType
    qualifiers: Qualifiers
    node: Node
    storage: Storage | None = None
    constant: Operand | None = None
    external: bool = False
    deferred: Scope | None = None
    attributes: dict[str, Attribute] = field(default_factory=dict)


class Parameter(NamedTuple):
    name: str | None
    type: CType
    qualifiers: Qualifiers
    node: Node


@dataclass(eq=False)
class Function:
    """`body` and `scope`, which holds the names that the body sees, come with the definition.

    If that is in another source of a linked program, it is `definition`. `linkage` has the
    words such as `static` and `inline` of all declarations. `nodes` is the size of its tree.
    """

    name: str
    result: CType
    parameters: tuple[Parameter, ...]
    location: Location
    attributes: dict[str, Attribute]
    is_kernel: bool = False
    in_library: bool = False
    body: Node = None
    scope: Scope | None = None
    checked: bool = False
    calls: list[tuple[Function, Location]] = field(default_factory=list)
    linkage: set[str] = field(default_factory=set)
    definition: Function | None = None
    nodes: int = 0

    @property
    def signature(self) -> tuple[CType, ...]:
        return tuple(parameter.type for parameter in self.parameters)


class Broken:
    """A name whose declaration had an error. Its uses report nothing more."""


# An `Operand` is an enumerator, and a list holds a function's overloads.
Symbol = Variable | Qualified | Operand | list[Function] | Broken


class Names(MutableMapping[str, T]):
    """A dictionary that remembers its past, so that `as_of_now` need not copy it."""

    def __init__(self) -> None:
        # Each name's values, with the number of assignments that came before each.
        self._history: dict[str, list[tuple[int, T]]] = {}
        self._now = 0

    def as_of_now(self) -> Names[T]:
        """A view for reading, which sees no later assignment."""
        view: Names[T] = Names()
        view._history, view._now = self._history, self._now
        return view

    def __setitem__(self, name: str, value: T) -> None:
        self._history.setdefault(name, []).append((self._now, value))
        self._now += 1

    def __delitem__(self, name: str) -> None:
        raise TypeError("a name cannot be taken back")

    def __contains__(self, name: object) -> bool:
        return name in self._history and self._history[name][0][0] < self._now

    def __getitem__(self, name: str) -> T:
        for time, value in reversed(self._history[name]):
            if time < self._now:
                return value
        raise KeyError(name)

    def __iter__(self) -> Iterator[str]:
        return (name for name in self._history if name in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __bool__(self) -> bool:
        return self._now > 0


@dataclass(eq=False)
class Scope:
    """`definitions` keeps the type of each struct or enum body, which declarators may share.

    `load` is given each name that is missed, and may declare it.
    """

    parent: Scope | None = None
    names: Names[Symbol] = field(default_factory=Names)
    tags: Names[CType] = field(default_factory=Names)
    definitions: dict[Node, CType] = field(default_factory=dict)
    load: Callable[[str], None] | None = None

    def inner(self) -> Scope:
        """Empty scopes are left out of the chain, which each `else if` would lengthen."""
        return Scope(self if self.names or self.tags or self.load else self.parent)

    def chain(self) -> list[Scope]:
        scopes = [self]
        while scopes[-1].parent:
            scopes.append(scopes[-1].parent)
        return scopes

    def find(self, name: str) -> Symbol | None:
        scope: Scope | None = self
        while scope:
            if scope.load and name not in scope.names:
                scope.load(name)
            if name in scope.names:
                return scope.names[name]
            scope = scope.parent
        return None

    def find_tag(self, name: str) -> CType | None:
        return next((scope.tags[name] for scope in self.chain() if name in scope.tags), None)

    def snapshot(self) -> Scope:
        return Scope(self.parent, self.names.as_of_now(), self.tags.as_of_now())
