"""How deep and how large a program may be. docs/limits.md states these limits.

The front end recurses over the syntax tree and copies each function wherever it is called, so
without them a short file could overflow the stack or take for ever.
"""

from __future__ import annotations

from collections.abc import Iterable

from pycparser import c_ast

from clweave.hls.diagnostics import LimitError, Location
from clweave.hls.frontend.symbols import Node
from clweave.hls.frontend.tokens import Token

MAX_BRACKETS = 1024
MAX_TREE_DEPTH = 5000
MAX_TYPE_DEPTH = 128
MAX_CALL_DEPTH = 256
MAX_LOOP_DEPTH = 64
MAX_INLINED_CALLS = 50_000
MAX_INLINED_NODES = 250_000
MAX_OPERATIONS = 100_000
MAX_TABLE_BYTES = 64 << 20
MAX_ERRORS = 20

_BRACKETS = {**dict.fromkeys("([{", 1), **dict.fromkeys(")]}", -1)}


def check_brackets(tokens: Iterable[Token]) -> None:
    depth = 0
    for token in tokens:
        if step := _BRACKETS.get(token.text):
            depth = max(depth + step, 0)
            if depth > MAX_BRACKETS:
                message = f"brackets are nested too deeply: more than {MAX_BRACKETS:,} are open"
                raise LimitError.at(token.location, message)


def measure(root: Node) -> int:
    """The number of nodes in a tree, which must not be too deep."""
    level, count, location = [root], 0, root.coord
    for _ in range(MAX_TREE_DEPTH):
        count += len(level)
        location = getattr(level[0], "coord", None) or location
        # A vector literal has its operands in a list, and a loop its attributes.
        level = [child for node in level if isinstance(node, c_ast.Node | list) for child in node]
        if not level:
            return count
    raise too_deep(location)


def too_deep(location: Location) -> LimitError:
    return LimitError.at(
        location,
        f"statements or expressions are nested too deeply: more than {MAX_TREE_DEPTH:,} levels, "
        "of which each operator or 'else if' in a chain is one; split the chain",
    )
