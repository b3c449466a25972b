"""Turns the preprocessor's tokens into the parser's.

Attributes and pragmas may stand almost anywhere, so they are taken out of the stream here and
filed under the position of the token that follows them.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from pycparser import c_lexer

from clweave.hls.diagnostics import CompileError, Diagnostic, Location
from clweave.hls.frontend.predefined import EXTENSIONS
from clweave.hls.frontend.tokens import Budget, Token, stray_error, tokenize_fragment
from clweave.hls.frontend.vendors import (
    ON_KERNELS,
    ON_LOOPS,
    ON_PIPES,
    ON_VARIABLES,
    UNROLL,
    WHY_IDLE,
    misplaced,
)

# Kernels from before OpenCL 1.2 ask for printf with these.
_PRINTF_EXTENSIONS = ("cl_amd_printf", "cl_intel_printf")


@dataclass(slots=True)
class Lexeme:
    """A token as pycparser wants it: `type` is one of its names."""

    type: str
    value: str
    location: Location


class Annotation(NamedTuple):
    """An attribute, or a pragma that means one, with its arguments not yet parsed."""

    name: str
    arguments: Sequence[Token]
    location: Location


ACCESS_QUALIFIERS = ("read_only", "write_only", "read_write")
PIPE_NOUNS = ("pipe", "channel")

_C99_KEYWORDS = (
    "auto break case char const continue default do double else enum extern float for goto if "
    "inline int long register restrict return short signed sizeof static struct switch typedef "
    "union unsigned void volatile while"
)
# pycparser takes our qualifiers for `const` and `kernel` for `inline`, and keeps the spelling.
_KEYWORDS = {
    **{word: (word.upper(), word) for word in _C99_KEYWORDS.split()},
    **{
        f"__{word}{ending}": (word.upper(), word)
        for word in ("const", "inline", "restrict", "signed", "volatile")
        for ending in ("", "__")
    },
    **{
        prefix + word: ("CONST", word)
        for word in ("global", "local", "constant", "private", *ACCESS_QUALIFIERS)
        for prefix in ("", "__")
    },
    **dict.fromkeys(("kernel", "__kernel"), ("INLINE", "kernel")),
    **dict.fromkeys(("_Alignof", "__alignof", "__alignof__"), ("SIZEOF", "alignof")),
    **dict.fromkeys(("__typeof", "__typeof__"), ("TYPEOF", "typeof")),
    "vec_step": ("SIZEOF", "vec_step"),
    "_Bool": ("_BOOL", "bool"),
    "_Static_assert": ("_STATIC_ASSERT", "_Static_assert"),
    "__generic": ("CONST", "generic"),
}
_KEYWORDS_2 = {**_KEYWORDS, "generic": ("CONST", "generic")}
_TYPE_WORDS = frozenset(("CHAR", "SHORT", "INT", "LONG", "FLOAT", "DOUBLE", "VOID", "_BOOL")).union(
    ("SIGNED", "UNSIGNED", "STRUCT", "UNION", "ENUM", "TYPEOF")
)
_PUNCTUATORS = {token.literal: token.tok_type for token in c_lexer._fixed_tokens}
# Literals are read later, so pycparser only needs to know that these are constants.
_LITERALS = {"number": "INT_CONST_DEC", "character": "CHAR_CONST", "string": "STRING_LITERAL"}

_MEANINGFUL = frozenset(("aligned", "packed", "overloadable", "ext_vector_type")) | {
    "reqd_work_group_size",
    "max_work_group_size",
    "local_mem_size",
}
_HARMLESS = frozenset(
    ("always_inline", "const", "deprecated", "fallthrough", "may_alias", "noinline", "nosvm")
) | {"nothrow", "pure", "unused", "used", "vec_type_hint", "work_group_size_hint"}
# Ignoring these would change what the program computes.
_REFUSED = frozenset(("address_space", "cleanup", "mode", "vector_size"))


@dataclass
class Lexicon:
    lexemes: list[Lexeme] = field(default_factory=list)
    annotations: dict[int, list[Annotation]] = field(default_factory=dict)
    diagnostics: list[Diagnostic] = field(default_factory=list)

    @classmethod
    def read(cls, tokens: Sequence[Token], standard: int) -> Lexicon:
        lexicon, position = cls(), 0
        keywords = _KEYWORDS_2 if standard >= 200 else _KEYWORDS
        while position < len(tokens):
            token = tokens[position]
            position += 1
            if token.kind == "pragma":
                lexicon._add_pragma(token)
            elif token.text in ("__attribute__", "__attribute"):
                position = lexicon._add_attributes(tokens, position)
            elif token.kind == "identifier":
                type, value = keywords.get(token.text) or ("ID", token.text)
                lexicon.lexemes.append(Lexeme(type, value, token.location))
            elif type := _LITERALS.get(token.kind) or _PUNCTUATORS.get(token.text, ""):
                lexicon.lexemes.append(Lexeme(type, token.text, token.location))
            else:
                # The operands of a pragma have not been through the preprocessor's check.
                raise stray_error(token)
        lexicon._mark_pipes()
        return lexicon

    def _mark_pipes(self) -> None:
        """`pipe` and `channel` are qualifiers only before a type, where no name could stand."""
        lexemes = self.lexemes
        for position, lexeme in enumerate(lexemes):
            if lexeme.type == "ID" and lexeme.value in PIPE_NOUNS:
                after = (each.type for each in lexemes[position + 1 : position + 8])
                first, second, *_ = *(t for t in after if t not in ("CONST", "VOLATILE")), "", ""
                has_access = position > 0 and lexemes[position - 1].value in ACCESS_QUALIFIERS
                if first in _TYPE_WORDS or (first == "ID" and (second == "ID" or has_access)):
                    lexeme.type = "CONST"

    def warn(self, location: Location, message: str) -> None:
        self.diagnostics.append(Diagnostic("warning", location, message))

    def _annotate(self, name: str, arguments: Sequence[Token], location: Location) -> None:
        filed = self.annotations.setdefault(len(self.lexemes), [])
        filed.append(Annotation(name, arguments, location))

    def _note_idle(self, name: str, location: Location) -> None:
        message = f"'{name}' has no effect: {WHY_IDLE[name]}"
        self.diagnostics.append(Diagnostic("note", location, message))

    def _add_pragma(self, token: Token) -> None:
        text, location = token.text.strip(), token.location
        word = re.split(r"\W", text)[0]
        if word in ("unroll", "nounroll"):
            factor = text.removeprefix(word) if word == "unroll" else "1"
            self._annotate(UNROLL, tokenize_fragment(factor, location, Budget()), location)
        elif word.lower() in ("ii", "ivdep"):
            # Commas make a list of expressions of the clauses.
            rest = re.sub(r"\)\s*(?=(array|safelen)\b)", "), ", text.removeprefix(word))
            self._annotate(word.lower(), tokenize_fragment(rest, location, Budget()), location)
        elif word in WHY_IDLE:
            self._note_idle(word, location)
        elif word == "pack":
            raise CompileError.at(
                location, "#pragma pack is not supported; use __attribute__((packed))"
            )
        elif enabled := re.fullmatch(r"OPENCL\s+EXTENSION\s+(\w+)\s*:\s*enable", text):
            if enabled[1] not in (*EXTENSIONS, *_PRINTF_EXTENSIONS, "all"):
                self.warn(location, f"the extension '{enabled[1]}' is not supported")
        elif text and word not in ("OPENCL", "STDC"):
            self.warn(location, f"unknown pragma '{word or text}' is ignored")

    def _add_attributes(self, tokens: Sequence[Token], start: int) -> int:
        """Read `((name, name(arguments), ...))` and return the position after it."""
        malformed = CompileError.at(
            tokens[start - 1].location, "an attribute is written __attribute__((name))"
        )
        end = _after_parentheses(tokens, start)
        if end is None or _after_parentheses(tokens, start + 1) != end - 1:
            raise malformed
        position = start + 2
        while position < end - 2:
            name, first = tokens[position], position + 1
            position = _after_parentheses(tokens, first) or first
            if name.kind == "identifier":
                self._add_attribute(name, tokens[first + 1 : position - 1])
            elif name.text != ",":
                raise malformed
        return end

    def _add_attribute(self, token: Token, arguments: Sequence[Token]) -> None:
        name = token.text.strip("_")
        if name in _MEANINGFUL or name in ON_LOOPS:
            self._annotate(name, arguments, token.location)
        elif name in ON_VARIABLES or name in ON_KERNELS or name in ON_PIPES:
            self._annotate(name, arguments, token.location)
            # Whatever heeds the attribute withdraws this.
            self.diagnostics.append(misplaced(name, token.location))
        elif name in WHY_IDLE:
            self._note_idle(name, token.location)
        elif name in _REFUSED:
            raise CompileError.at(token.location, f"the attribute '{name}' is not supported")
        # Hosts and this device are both little-endian, so `endian` changes nothing either.
        elif name not in _HARMLESS and name != "endian":
            self.warn(token.location, f"unknown attribute '{name}' is ignored")


def _after_parentheses(tokens: Sequence[Token], start: int) -> int | None:
    depth = 0
    for position in range(start, len(tokens)):
        depth += {"(": 1, ")": -1}.get(tokens[position].text, 0)
        if depth <= 0:
            return position + 1 if position > start else None
    return None
