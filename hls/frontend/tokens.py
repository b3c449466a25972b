"""Preprocessing tokens, and the lexer that finds them (C99 5.1.1.2, phases 1 to 3)."""

from __future__ import annotations

import itertools
import re
import sys
import unicodedata
from dataclasses import dataclass, field

from clweave.hls.diagnostics import CompileError, Location
from clweave.hls.frontend.source import read_lines


@dataclass(slots=True)
class Token:
    """A token. It is shared and never changed; it is not frozen only because that is slow.

    `kind` is "identifier", "number", "character", "string", "punctuator" or "pragma". Inside the
    preprocessor there is also "stray", for text that is an error only if it reaches the output.
    `spaced` says that white space came before it. A `hidden` identifier was met inside the
    expansion of the macro that it names, and is never expanded.
    """

    kind: str
    text: str
    location: Location
    spaced: bool = field(default=False, compare=False, repr=False)
    hidden: bool = field(default=False, compare=False, repr=False)


class Budget:
    """Bounds the work on one program, so that runaway macros and includes end in an error."""

    TOKENS = 2_000_000
    CHARACTERS_PER_TOKEN = 16

    def __init__(self) -> None:
        self._left = self.TOKENS

    def spend(self, tokens: int, location: Location) -> None:
        self._left -= tokens
        if self._left < 0:
            raise CompileError.at(
                location,
                "the program is too large: with its headers and macro expansions "
                f"it takes more than {self.TOKENS:,} tokens",
            )

    def spend_on_text(self, tokens: list[Token], location: Location) -> None:
        """Pay for work that copies the tokens' text, which may be of any length."""
        length = sum(len(token.text) for token in tokens)
        self.spend(len(tokens) + length // self.CHARACTERS_PER_TOKEN, location)


DIGRAPHS = {"<:": "[", ":>": "]", "<%": "{", "%>": "}", "%:": "#", "%:%:": "##"}
HASH = ("#", "%:")
PASTE = ("##", "%:%:")

_TRIGRAPHS = dict(zip("=/'()!<>-", "#\\^[]|{}~", strict=True))
_TRIGRAPH = re.compile(r"\?\?([=/'()!<>-])")
_TOKEN = re.compile(
    r"""
      (?P<space>      (?:[^\S\n]|\ufeff)++ | //[^\n]*+ | /\*(?s:.*?)\*/ )
    | (?P<newline>    \n\s*+ )
    | (?P<character>  L?'(?:[^'\\\n]|\\.)*+' )
    | (?P<string>     L?"(?:[^"\\\n]|\\.)*+" )
    | (?P<identifier> [A-Za-z_][A-Za-z_0-9]*+ )
    | (?P<number>     \.?[0-9](?:[eEpP][+-]|[A-Za-z_0-9.])*+ )
    | (?P<unclosed>   /\* )
    | (?P<punctuator> %:%: | \.\.\. | <<= | >>= | -> | \+\+ | -- | << | >> | && | \|\| | \#\#
                      | [-+*/%&|^<>=!]= | <: | :> | <% | %> | %: | [-+*/%&|^<>=!~?:;,.\#(){}\[\]] )
    | (?P<stray>      ['"][^\n]*+ | . )
    """,
    re.VERBOSE,
)
_LOOKALIKES = {
    **dict.fromkeys("\u2018\u2019\u2032\u00b4", "'"),
    **dict.fromkeys("\u201c\u201d\u201e\u2033", '"'),
    **dict.fromkeys("\u2010\u2011\u2013\u2014\u2212", "-"),
    **dict.fromkeys("\u00d7\u2217", "*"),
}


def tokenize(source: str | bytes, filename: str, budget: Budget) -> list[list[Token]]:
    """The tokens of each logical line that has any."""
    physical = read_lines(source, filename)
    budget.spend(
        len(physical) + len(source) // budget.CHARACTERS_PER_TOKEN, Location(filename, 1, 1)
    )
    text, starts = _splice(physical)
    lines: list[list[Token]] = [[]]
    row, spaced = 0, True
    for match in _TOKEN.finditer(text):
        kind = match.lastgroup
        assert kind is not None
        if kind in ("space", "newline"):
            spaced = True
            if kind == "newline" and lines[-1]:
                lines.append([])
            continue
        offset = match.start()
        while starts[row + 1] <= offset:
            row += 1
        location = Location(filename, row + 1, offset - starts[row] + 1, physical[row])
        if kind == "unclosed":
            raise CompileError.at(location, "unterminated comment: '/*' has no '*/'")
        budget.spend(2, location)
        lines[-1].append(Token(kind, match[0], location, spaced))
        spaced = False
    return lines if lines[-1] else lines[:-1]


def tokenize_fragment(text: str, location: Location, budget: Budget) -> list[Token]:
    """The tokens of text that has no place in a file, all put at `location`."""
    try:
        lines = tokenize(text, location.file, budget)
    except CompileError as error:
        raise CompileError.at(location, error.diagnostics[0].message) from None
    return [Token(each.kind, each.text, location, each.spaced) for line in lines for each in line]


def classify(text: str) -> str | None:
    """The kind of the token that `text` spells, or None unless it is exactly one token."""
    match = _TOKEN.match(text)
    if match is None or match.end() < len(text):
        return None
    return None if match.lastgroup in ("space", "newline", "unclosed", "stray") else match.lastgroup


def spell(tokens: list[Token]) -> str:
    """The tokens' text, with one space wherever there was white space between them."""
    return "".join(" " + each.text if each.spaced else each.text for each in tokens).lstrip(" ")


def spell_apart(tokens: list[Token]) -> str:
    """Like `spell`, with a space also between neighbours that would read back as one token."""
    words = [each.text for each in tokens[:1]]
    for before, token in itertools.pairwise(tokens):
        first = _TOKEN.match(before.text + token.text)
        merges = first is not None and first.end() > len(before.text)
        words.append(" " + token.text if token.spaced or merges else token.text)
    return "".join(words)


def stray_error(token: Token) -> CompileError:
    """The error for a token that has no place in a program."""
    character = token.text[0]
    if character in "'\"":
        what = "string" if character == '"' else "character constant"
        message = f"unterminated {what}: the closing {character} is missing from this line"
    elif token.text in HASH + PASTE:
        message = f"stray '{token.text}': a directive must be the first thing on its line"
    elif character.isascii() and character.isprintable():
        message = f"stray '{token.text}' in the program"
    else:
        name = unicodedata.name(character, "a control character").lower()
        message = f"stray U+{ord(character):04X} ({name}) in the program"
        plain = _LOOKALIKES.get(character) or unicodedata.normalize("NFKC", character)
        if plain != character and plain.isascii():
            message += f"; write {plain} instead"
        elif character.isalpha():
            message += "; names must be written in ASCII"
        elif character == "\0":
            message += "; this does not look like a text file"
    return CompileError.at(token.location, message)


def _splice(physical: list[str]) -> tuple[str, list[int]]:
    """Join continued lines. Returns the text, and where in it each physical line starts."""
    pieces, starts = [], [0]
    for line in physical:
        if "??" in line:
            line = _TRIGRAPH.sub(lambda match: _TRIGRAPHS[match[1]], line)
        # As in GCC and Clang, blanks that nobody can see do not spoil a continuation.
        trimmed = line.rstrip()
        piece = trimmed[:-1] if trimmed.endswith("\\") else line + "\n"
        pieces.append(piece)
        starts.append(starts[-1] + len(piece))
    starts[-1] = sys.maxsize
    return "".join(pieces), starts
