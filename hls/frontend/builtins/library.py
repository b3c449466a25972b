"""Loads the built-ins that are written in OpenCL C, a name at a time.

Each definition in `clweave/hls/library` starts at column 0, and its other lines are indented
or start with a brace. That is enough to index the files without parsing them. A function that
names `gentype` is defined for each type of the last `#pragma gentype` above it; `igentype` and
`ugentype` are the signed and unsigned integers of that shape, and `sgentype` is its element.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace
from functools import cache, partial
from importlib import resources
from importlib.resources.abc import Traversable

from pycparser import c_ast

from clweave.hls.diagnostics import CompileError
from clweave.hls.frontend import c_types, conversions, declarations, functions, places
from clweave.hls.frontend.builtins.overloads import Overload
from clweave.hls.frontend.c_types import FLOAT, HALF, Arithmetic, CType, Operand, PointerTo
from clweave.hls.frontend.context import Context, Unit
from clweave.hls.frontend.parser import VECTOR, parse
from clweave.hls.frontend.prelude import type_names
from clweave.hls.frontend.preprocessor import preprocess
from clweave.hls.frontend.symbols import Function, Node, Qualified, Scope
from clweave.hls.options import BuildOptions

_GROUPS = {
    "integers": c_types.INTEGERS,
    "floats": c_types.FLOATS,
    "all": tuple(c_types.NUMERIC_TYPES.values()),
}
_PLACEHOLDERS = dict.fromkeys(("gentype", "igentype", "ugentype", "sgentype"), VECTOR)
_COMMENT = re.compile(r"//.*|/\*(?s:.*?)\*/")
_DEFINITION = re.compile(r"^[A-Za-z_].*(?:\n+(?:[ \t{}].*|#.*(?=(?:\n#.*)*\n+[ \t{}])))*", re.M)
_DIRECTIVE = re.compile(r"^#(?:.*\\\n)*.*", re.M)
_NAME = re.compile(r"typedef(?s:.*?)(\w+)\s*;\s*\Z|[^(=\[]*?(\w+)\s*[(=\[]")


@dataclass(frozen=True)
class _Definition:
    """`directives` are all those between the file's definitions, each with its line."""

    file: str
    line: int
    text: str
    directives: tuple[tuple[int, str], ...] = field(repr=False)
    gentypes: tuple[Arithmetic, ...]

    @property
    def is_function(self) -> bool:
        return not self.text.rstrip().endswith(";")

    @property
    def source(self) -> str:
        """The file without its other definitions. Lines keep their numbers."""
        source, row = [], 1
        for line, text in sorted((*self.directives, (self.line, self.text))):
            source += ["\n" * (line - row), text]
            row = line + text.count("\n")
        return "".join(source)


@cache
def index() -> dict[str, list[_Definition]]:
    definitions: dict[str, list[_Definition]] = {}
    folder = resources.files("clweave.hls") / "library"
    for path, file in _files(folder, "<library>"):
        for name, definition in _scan(file.read_text("utf-8"), path):
            definitions.setdefault(name, []).append(definition)
    return definitions


def overloads(unit: Unit, name: str) -> list[Overload]:
    """A function with a `float` overload and none for `half` gets one that goes through it."""
    _load(unit, name)
    found = unit.library.names.get(name)
    if not isinstance(found, list):
        return []
    result = [Overload(f.signature, partial(functions.call, function=f)) for f in found]
    for function in found if not name.startswith("__") else ():
        narrow = tuple(map(_as_half, function.signature))
        if all(narrow != overload.parameters for overload in result):
            result.append(Overload(narrow, partial(_call_through_float, function)))
    return result


def _files(folder: Traversable, path: str) -> list[tuple[str, Traversable]]:
    found = []
    for entry in sorted(folder.iterdir(), key=lambda entry: entry.name):
        if entry.is_dir():
            found += _files(entry, f"{path}/{entry.name}")
        elif entry.name.endswith(".cl"):
            found.append((f"{path}/{entry.name}", entry))
    return found


def _scan(text: str, path: str) -> list[tuple[str, _Definition]]:
    text = _COMMENT.sub(lambda match: "\n" * match[0].count("\n"), text)
    directives, definitions = [], []
    gentypes: tuple[Arithmetic, ...] = ()
    line, position = 1, 0
    for match in re.finditer(f"{_DIRECTIVE.pattern}|{_DEFINITION.pattern}", text, re.M):
        line, position = line + text.count("\n", position, match.start()), match.start()
        if match[0].startswith("#pragma gentype"):
            words = match[0].split()[2:]
            gentypes = tuple(t for w in words for t in _GROUPS.get(w) or [c_types.NUMERIC_TYPES[w]])
        elif match[0].startswith("#"):
            directives.append((line, match[0]))
        else:
            definitions.append((line, match[0], gentypes if "gentype" in match[0] else ()))
    found = []
    for line, text, gentypes in definitions:
        named = _NAME.match(text)
        assert named, f"{path}:{line}: this definition has no name"
        definition = _Definition(path, line, text, tuple(directives), gentypes)
        found.append((named[1] or named[2], definition))
    return found


def _load(unit: Unit, name: str) -> None:
    if name in unit.loaded:
        return
    unit.loaded.add(name)
    for definition in index().get(name, ()):
        for node in _parse(unit, definition):
            cx = Context(unit, unit.library, in_library=True)
            if not isinstance(node, c_ast.FuncDef):
                declarations.declare(cx, node)
                continue
            found = unit.library.names.setdefault(name, [])
            assert isinstance(found, list)
            found += [_instantiate(cx, node, type) for type in definition.gentypes or [None]]


def _parse(unit: Unit, definition: _Definition) -> list[Node]:
    """Types and tables are declared before what uses them; functions wait until they are called."""
    options = BuildOptions(standard=200, fast_relaxed_math=unit.options.fast_relaxed_math)
    tokens = preprocess(definition.source, definition.file, options).tokens
    for name in dict.fromkeys(token.text for token in tokens if token.text.startswith("__")):
        if any(not other.is_function for other in index().get(name, ())):
            _load(unit, name)
    nodes, diagnostics = parse(tokens, type_names(unit.library) | _PLACEHOLDERS, options.standard)
    if errors := [each for each in diagnostics if each.severity == "error"]:
        raise CompileError(*errors)
    return nodes


def _instantiate(cx: Context, node: Node, gentype: Arithmetic | None) -> Function:
    cx.scope = Scope(cx.unit.library)
    if gentype is not None:
        # What a check finds is filed under nodes, so each instance needs its own.
        node = _copy(node)
        signed, unsigned = (c_types.integer_like(gentype, signed) for signed in (True, False))
        types = map(Qualified, (gentype, signed, unsigned, gentype.element))
        cx.scope.names.update(zip(_PLACEHOLDERS, types, strict=True))
    function = functions.describe(cx, node.decl)
    function.body, function.scope = node.body, cx.scope
    return function


def _copy(node: Node) -> Node:
    if isinstance(node, list):
        return [_copy(each) for each in node]
    if not isinstance(node, c_ast.Node):
        return node
    copy = object.__new__(type(node))
    for name in node.__slots__[:-1]:
        setattr(copy, name, _copy(getattr(node, name)))
    return copy


def _as_half(type: CType) -> CType:
    if isinstance(type, PointerTo):
        return replace(type, target=_as_half(type.target))
    return HALF if type is FLOAT else type


def _call_through_float(function: Function, cx: Context, arguments: list[Operand]) -> Operand:
    wide, outputs = [], []
    for argument, type in zip(arguments, function.signature, strict=True):
        if isinstance(type, PointerTo) and type.target is FLOAT:
            outputs.append((places.behind(argument), places.temporary(cx, FLOAT)))
            argument = places.address(cx, outputs[-1][1], FLOAT)
        wide.append(conversions.implicit(cx, argument, type))
    result = functions.call(cx, wide, function)
    for output, temporary in outputs:
        places.store(cx, output, conversions.implicit(cx, places.load(cx, temporary), HALF))
    return conversions.implicit(cx, result, _as_half(result.type))
