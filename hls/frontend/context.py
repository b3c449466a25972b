"""The state that lowering shares.

Each function is walked twice by the same code. First it is checked: no path is reachable, so
calls are not inlined and every variable is unknown. That finds the errors, the variables whose
address is taken and what each loop assigns. Then it is lowered, wherever a kernel calls it.
"""

from __future__ import annotations

import difflib
import itertools
from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, NoReturn

from clweave.hls.diagnostics import NOWHERE, CompileError, Diagnostic, LimitError, Location
from clweave.hls.frontend import extent
from clweave.hls.frontend.c_types import CType, Operand, ValueTooLarge, zero
from clweave.hls.frontend.guards import Guard
from clweave.hls.frontend.labels import Labels
from clweave.hls.frontend.paths import LoopSummary, Path, Paths
from clweave.hls.frontend.symbols import Attribute, Broken, Function, Node, Scope, Symbol, Variable
from clweave.hls.frontend.vendors import misplaced
from clweave.hls.ir.builder import Builder
from clweave.hls.ir.nodes import Buffer, Kernel, Pipe, Storage, Var
from clweave.hls.ir.types import Space
from clweave.hls.options import BuildOptions

# Comparing two names takes the product of their lengths.
_LONGEST_MISSPELT = 100


class DeclaredPipe(NamedTuple):
    """`read_pipe` and `write_pipe` wait on one that is `blocking`."""

    pipe: Pipe
    blocking: bool


@dataclass
class Unit:
    """What lasts for a whole translation.

    Checks fill `addressed` with the declarations of variables that must be in memory, and
    `vector_logic` with each `&&` or `||` that has a vector on its right and so does not branch,
    and `double_literals` with the places where only a constant asks for `double`.
    """

    options: BuildOptions
    diagnostics: list[Diagnostic] = field(default_factory=list)
    withdrawn: set[Diagnostic] = field(default_factory=set)
    library: Scope = field(default_factory=Scope)
    functions: list[Function] = field(default_factory=list)
    overloads: dict[str, list[Function]] = field(default_factory=dict)
    addressed: set[Node] = field(default_factory=set)
    vector_logic: set[Node] = field(default_factory=set)
    double_literals: set[Location] = field(default_factory=set)
    global_tables: list[Storage] = field(default_factory=list)
    loops: dict[Hashable, LoopSummary] = field(default_factory=dict)
    pipes: list[DeclaredPipe] = field(default_factory=list)
    table_bytes: int = 0
    errors: int = 0


@dataclass
class Frame:
    """A function being walked, and where its `break`, `continue` and backward `goto` may lead."""

    function: Function
    labels: Labels
    breaks: list[Hashable] = field(default_factory=list)
    continues: list[Hashable] = field(default_factory=list)
    open_labels: list[str] = field(default_factory=list)
    switches: int = 0


@dataclass
class Inlined:
    """The calls that a kernel has made so far, their functions' nodes, and how many are open."""

    calls: int = 0
    nodes: int = 0
    depth: int = 0


class Promise(NamedTuple):
    """An `ivdep` about one buffer, for the loop whose hints hold this very tuple of `names`."""

    names: tuple[str, ...]
    buffer: Buffer
    location: Location


class Context:
    """Lowers `kernel`, or only checks if that is None."""

    def __init__(
        self, unit: Unit, scope: Scope, kernel: Kernel | None = None, in_library: bool = False
    ) -> None:
        self.unit, self.scope, self.kernel, self.in_library = unit, scope, kernel, in_library
        self.builder = Builder()
        self.paths = Paths(self.builder, unit.loops, Path(Guard(), {}) if kernel else None)
        self.frame: Frame | None = None
        self.location = NOWHERE
        self.inlined = Inlined()
        # Which copy of an autorun kernel this is.
        self.compute_id: tuple[int, ...] = ()
        # By an image argument's position, the suffix of the first function to read or write it.
        self.image_uses: dict[int, str] = {}
        self.undefined = itertools.count()
        self.local_arrays: list[Storage] = []
        self.private_copies: dict[Variable, Storage] = {}
        self.promises: list[Promise] = []
        # Inside an `xcl_pipeline_loop`, which asks for the loops within it to be unrolled.
        self.in_pipeline = False
        self.templates: dict[Hashable, Any] = {}

    @property
    def checking(self) -> bool:
        return self.kernel is None

    @property
    def reachable(self) -> bool:
        return self.paths.current is not None

    @property
    def has_opencl_2(self) -> bool:
        return self.in_library or self.unit.options.standard >= 200

    @property
    def unrolls_loops(self) -> bool:
        return self.in_pipeline and not self.in_library

    @property
    def builtin_name(self) -> str:
        """The name of the library's function that is being walked, if one is."""
        return self.frame.function.name if self.frame and self.in_library else ""

    @property
    def default_space(self) -> Space:
        """Where a pointer points if its type does not say."""
        return Space.GENERIC if self.has_opencl_2 else Space.PRIVATE

    def locate(self, location: Location) -> Location:
        """Move to `location` and return the last. Library code is charged to the user's call."""
        previous, self.location = self.location, location
        if not self.in_library:
            self.builder.location = location
        if self.builder.created > extent.MAX_OPERATIONS:
            self.refuse(f"it has more than {extent.MAX_OPERATIONS:,} operations")
        return previous

    def refuse(self, excess: str) -> NoReturn:
        """The kernel, or the function that is being checked, has passed a limit on its size."""
        whole = self.kernel or (self.frame and self.frame.function)
        if not whole:
            raise LimitError.at(self.location, f"the program is too large: {excess}")
        raise LimitError(
            Diagnostic("error", whole.location, f"'{whole.name}' is too large: {excess}"),
            Diagnostic("note", self.builder.location, "it passes the limit here"),
        )

    def unknown(self, type: CType) -> Operand:
        """The value of something on an unreachable path. A check must not take it as constant."""
        if self.checking:
            return Operand(type, tuple(Var(leaf.type) for leaf in type.leaves))
        return zero(type)

    def fail(self, message: str, node: Node = None) -> NoReturn:
        raise CompileError.at(self.location if node is None else node.coord, message)

    def warn(self, message: str) -> None:
        if self.checking and not self.in_library:
            self.unit.diagnostics.append(Diagnostic("warning", self.location, message))

    def remark(self, severity: Literal["warning", "note"], message: str, node: Node) -> None:
        self.unit.diagnostics.append(Diagnostic(severity, node.coord, message))

    def heed(self, attributes: Mapping[str, Attribute], name: str) -> Attribute | None:
        """A vendor's attribute, if it is there. One that nothing heeds gets a warning."""
        if attribute := attributes.get(name):
            self.unit.withdrawn.add(misplaced(name, attribute.coord))
        return attribute

    @contextmanager
    def recovering(self) -> Iterator[None]:
        """While checking the user's code, note an error in the block and go on after it."""
        try:
            yield
        except RecursionError:
            raise extent.too_deep(self.builder.location) from None
        except ValueTooLarge as error:
            raise LimitError.at(self.builder.location, str(error)) from None
        except CompileError as error:
            if self.in_library or not self.checking or isinstance(error, LimitError):
                raise
            self.unit.diagnostics += error.diagnostics
            self.unit.errors += len(error.diagnostics)
            if self.unit.errors >= extent.MAX_ERRORS:
                errors = (each for each in self.unit.diagnostics if each.severity == "error")
                raise LimitError(*dict.fromkeys(errors)) from None

    @contextmanager
    def declaring(self, name: str | None) -> Iterator[None]:
        """If the block fails, later uses of `name` report nothing more."""
        try:
            yield
        except CompileError:
            known = self.scope.names.get(name) if name else None
            if name and (
                known is None or (isinstance(known, Variable) and not known.type.complete)
            ):
                self.scope.names[name] = Broken()
            raise

    def find(self, name: str) -> Symbol | None:
        symbol = self.scope.find(name)
        if isinstance(symbol, Broken):
            # The error at its declaration is reported already.
            raise CompileError()
        return symbol

    def define(self, name: str, symbol: Symbol, node: Node = None) -> None:
        if name in self.scope.names:
            self.fail(f"'{name}' is already declared in this scope", node)
        self.scope.names[name] = symbol

    @contextmanager
    def block_scope(self, parent: Scope | None = None) -> Iterator[None]:
        outer, self.scope = self.scope, (parent or self.scope).inner()
        try:
            yield
        finally:
            for symbol in self.scope.names.values():
                if isinstance(symbol, Variable):
                    self.paths.forget(symbol.node)
            self.scope = outer


def suggestion(name: str, known: Iterable[str]) -> str:
    """The end of a message about a misspelt name."""
    if len(name) > _LONGEST_MISSPELT:
        return ""
    close = difflib.get_close_matches(name, list(known), n=1, cutoff=0.75)
    return f"; did you mean '{close[0]}'?" if close and close[0] != name else ""
