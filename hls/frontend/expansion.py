"""Macro expansion (C99 6.10.3.1 to 6.10.3.4).

The hide set is the set of macros whose replacement is still being read. An identifier that is read
while its macro is in that set stays hidden for good. Where the standard leaves rescanning open,
this gives the answers of GCC and Clang, which macro libraries rely on.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable
from dataclasses import dataclass, replace

from clweave.hls.diagnostics import CompileError, Diagnostic, Location
from clweave.hls.frontend.macros import Macro, parse_macro
from clweave.hls.frontend.tokens import (
    HASH,
    PASTE,
    Budget,
    Token,
    classify,
    spell,
    tokenize_fragment,
)

MAX_NESTING = 128
COMPUTED_MACROS = ("__LINE__", "__FILE__", "__COUNTER__")
BUILT_IN = Location("<built-in>", 1, 1)

# Stands for an empty argument (C99's placemarker), or only carries white space to the next token.
_PLACEMARKER = "placemarker"


@dataclass
class _Input:
    """The tokens still to be read, last first. A Macro marks where its replacement ends."""

    stack: list[Token | Macro]
    more: Callable[[], list[Token]] | None
    spaced: bool = False


class Expander:
    """The table of macros, and their expansion.

    A token from a macro's body takes the location of the macro's use; an argument keeps its own.
    """

    def __init__(self, predefined: dict[str, str], budget: Budget) -> None:
        # A predefined macro stays text until its first use.
        self.macros: dict[str, Macro | str] = {**predefined, **dict.fromkeys(COMPUTED_MACROS, "")}
        self._budget = budget
        self._hide_set: set[str] = set()
        self._counter = itertools.count()
        self._nesting = 0

    def expand(
        self,
        tokens: list[Token],
        *,
        more: Callable[[], list[Token]] | None = None,
        condition: bool = False,
    ) -> list[Token]:
        """Expand every macro in `tokens`.

        `more` supplies further tokens when a macro's arguments run past the last one. In a
        `condition`, the operand of `defined` is left alone.
        """
        source = _Input(list(reversed(tokens)), more)
        output: list[Token] = []
        while token := self._read(source):
            if (
                token.text not in self.macros
                or token.hidden
                or token.kind != "identifier"
                or (condition and _awaits_macro_name(output))
            ):
                output.append(token)
            elif token.text in COMPUTED_MACROS:
                output.append(self._compute(token))
            else:
                macro = self._look_up(token.text)
                if macro.parameters is not None and not self._starts_call(source):
                    output.append(token)
                    continue
                arguments = [] if macro.parameters is None else self._collect(macro, token, source)
                replacement = self._substitute(macro, token, arguments)
                self._hide_set.add(macro.name)
                source.stack.append(macro)
                source.stack.extend(reversed(replacement))
                source.spaced = token.spaced
        if source.spaced and self._nesting:
            output.append(Token(_PLACEMARKER, "", BUILT_IN, spaced=True))
        return output

    def _read(self, source: _Input) -> Token | None:
        while source.stack:
            item = source.stack.pop()
            if isinstance(item, Macro):
                self._hide_set.discard(item.name)
            elif item.kind == _PLACEMARKER:
                source.spaced |= item.spaced
            else:
                spaced, source.spaced = item.spaced or source.spaced, False
                hidden = item.hidden or item.text in self._hide_set
                if spaced == item.spaced and hidden == item.hidden:
                    return item
                return Token(item.kind, item.text, item.location, spaced, hidden)
        return None

    def _look_up(self, name: str) -> Macro:
        macro = self.macros[name]
        if isinstance(macro, str):
            macro = parse_macro(tokenize_fragment(macro, BUILT_IN, self._budget))
            self.macros[name] = macro
        return macro

    def _compute(self, use: Token) -> Token:
        if use.text == "__FILE__":
            name = Token("string", f'"{_escape(use.location.file)}"', use.location, use.spaced)
            self._budget.spend_on_text([name], use.location)
            return name
        value = use.location.line if use.text == "__LINE__" else next(self._counter)
        return Token("number", str(value), use.location, use.spaced)

    def _starts_call(self, source: _Input) -> bool:
        """Take the opening parenthesis, if one comes next."""
        token = self._read(source)
        if token is not None and token.text != "(":
            source.stack.append(token)
        return token is not None and token.text == "("

    def _collect(self, macro: Macro, use: Token, source: _Input) -> list[list[Token]]:
        """Read a call's arguments. Variable arguments that were left out have no entry."""
        assert macro.parameters is not None
        count = len(macro.parameters)
        arguments: list[list[Token]] = [[]]
        depth = 0
        while True:
            token = self._read(source)
            if token is None:
                source.stack.extend(reversed(source.more() if source.more else []))
                if source.stack:
                    continue
                raise _misuse(macro, use, f"the arguments of macro '{macro.name}' lack a ')'")
            if depth == 0 and token.text == ")":
                break
            if (
                depth == 0
                and token.text == ","
                and not (macro.variadic and len(arguments) == count)
            ):
                arguments.append([])
            else:
                depth += (token.text == "(") - (token.text == ")")
                arguments[-1].append(token)
        self._budget.spend(len(arguments) + sum(map(len, arguments)), use.location)
        if arguments == [[]] and count == macro.variadic:
            return []
        required = count - macro.variadic
        if not required <= len(arguments) <= count:
            wanted = f"{'at least ' * macro.variadic}{required} argument{'s' * (required != 1)}"
            raise _misuse(macro, use, f"macro '{macro.name}' takes {wanted}, not {len(arguments)}")
        return arguments

    def _substitute(self, macro: Macro, use: Token, arguments: list[list[Token]]) -> list[Token]:
        """The macro's body with its parameters replaced, and # and ## applied."""
        parameters, body, here = macro.parameters or {}, macro.body, use.location
        omitted = len(arguments) < len(parameters)
        arguments = [*arguments, []]
        expanded: dict[int, list[Token]] = {}
        output: list[Token] = []
        pasting = False
        items = enumerate(body)
        self._budget.spend(len(body) + 2, here)
        for index, token in items:
            if token.text in PASTE:
                pasting = True
                continue
            spaced = token.spaced and index > 0
            position = parameters.get(token.text)
            if token.text in HASH and macro.parameters is not None:
                argument = arguments[parameters[next(items)[1].text]]
                piece = [self._stringize(argument, here, spaced)]
            elif position is None:
                piece = [Token(token.kind, token.text, here, spaced)]
            else:
                piece = arguments[position]
                is_rest = macro.variadic and position == len(parameters) - 1
                if pasting and is_rest and output[-1].text == ",":
                    # GNU C's `, ## __VA_ARGS__` drops the comma along with omitted arguments.
                    pasting, spaced = False, bool(piece) and piece[0].spaced
                    if omitted:
                        output.pop()
                elif not pasting and not (index + 1 < len(body) and body[index + 1].text in PASTE):
                    if position not in expanded:
                        expanded[position] = self._expand_argument(piece, use)
                    piece = expanded[position]
                    spaced |= bool(piece) and piece[0].spaced
                self._budget.spend(len(piece), here)
                piece = _respace(piece or [Token(_PLACEMARKER, "", here)], spaced)
            if pasting:
                piece[0] = self._paste(output.pop(), piece[0], macro, use)
                pasting = False
            output += piece
        return output

    def _expand_argument(self, tokens: list[Token], use: Token) -> list[Token]:
        if self._nesting == MAX_NESTING:
            raise CompileError.at(use.location, f"macro calls nest more than {MAX_NESTING} deep")
        self._nesting += 1
        result = self.expand(_respace(tokens, False)) if tokens else []
        self._nesting -= 1
        return result

    def _stringize(self, tokens: list[Token], location: Location, spaced: bool) -> Token:
        self._budget.spend_on_text(tokens, location)
        escaped = [
            replace(each, text=_escape(each.text)) if each.kind in ("string", "character") else each
            for each in tokens
        ]
        text = f'"{spell(escaped)}"'
        if classify(text) != "string":
            raise CompileError.at(location, f"'#' gives {text}, which is not a valid string")
        return Token("string", text, location, spaced)

    def _paste(self, left: Token, right: Token, macro: Macro, use: Token) -> Token:
        if right.kind == _PLACEMARKER:
            return left
        if left.kind == _PLACEMARKER:
            return replace(right, spaced=left.spaced)
        self._budget.spend_on_text([left, right], use.location)
        text = left.text + right.text
        kind = classify(text)
        if kind is None:
            message = f"pasting '{left.text}' and '{right.text}' does not give a single token"
            raise _misuse(macro, use, message)
        return Token(kind, text, use.location, left.spaced)


def _respace(tokens: list[Token], spaced: bool) -> list[Token]:
    """A copy of the tokens with or without white space before the first."""
    first = tokens[0]
    return [Token(first.kind, first.text, first.location, spaced, first.hidden), *tokens[1:]]


def _awaits_macro_name(output: list[Token]) -> bool:
    last = [token.text for token in output[-2:]]
    return last[-1:] == ["defined"] or last == ["defined", "("]


def _escape(text: str) -> str:
    return text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")


def _misuse(macro: Macro, use: Token, message: str) -> CompileError:
    return CompileError(
        Diagnostic("error", use.location, message),
        Diagnostic("note", macro.location, f"'{macro.name}' is defined here"),
    )
