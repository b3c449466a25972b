"""Divides the lines of a listing into pieces to colour."""

from __future__ import annotations

import itertools
import re
from collections.abc import Sequence

from pygments.lexers.c_cpp import CLexer
from pygments.token import Comment, Keyword, Literal, Name

# The text, and its style or "".
Piece = tuple[str, str]

# Colouring takes some seconds a megabyte.
_MOST_CHARACTERS = 300_000
_STYLES = (
    (Comment.Preproc, "directive"),
    (Comment, "comment"),
    (Keyword, "keyword"),
    (Literal, "literal"),
)
_OPENCL_WORD = re.compile(
    r"(__)?(kernel|global|local|constant|private)|__attribute__"
    r"|(u?(char|short|int|long)|half|float|double)(2|3|4|8|16)?"
)
# Browsers drop or hide control characters, so each is shown as its symbol.
_VISIBLE = {code: 0x2400 + code for code in range(32) if chr(code) not in "\t\n"}


def highlight(lines: Sequence[str]) -> list[list[Piece]]:
    text = "".join(f"{line}\n" for line in lines).translate(_VISIBLE)
    if len(text) > _MOST_CHARACTERS:
        return [[(line, "")] for line in text.split("\n")[:-1]]
    rows: list[list[Piece]] = [[]]
    tokens = CLexer().get_tokens_unprocessed(text)
    for style, run in itertools.groupby(tokens, lambda token: _style(*token[1:])):
        first, *others = "".join(token[2] for token in run).split("\n")
        rows[-1].append((first, style))
        rows += ([(other, style)] for other in others)
    return [[piece for piece in row if piece[0]] for row in rows[:-1]]


def _style(kind: tuple[str, ...], text: str) -> str:
    if kind in Name and _OPENCL_WORD.fullmatch(text):
        return "keyword"
    return next((style for family, style in _STYLES if kind in family), "")
