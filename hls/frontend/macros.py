"""Macro definitions (C99 6.10.3)."""

from __future__ import annotations

from dataclasses import dataclass, field

from clweave.hls.diagnostics import CompileError, Location
from clweave.hls.frontend.tokens import HASH, PASTE, Token, spell


@dataclass(frozen=True)
class Macro:
    """`parameters` gives each one's position, and is None for an object-like macro.

    The last parameter of a `variadic` macro takes the remaining arguments. Two macros are equal
    when one may redefine the other.
    """

    name: str
    parameters: dict[str, int] | None
    variadic: bool
    spelling: str
    body: list[Token] = field(compare=False)
    location: Location = field(compare=False)


def macro_name(directive: Token, tokens: list[Token]) -> str:
    """The name that `tokens`, the operands of a directive, must start with."""
    if not tokens:
        raise CompileError.at(directive.location, f"#{directive.text} needs a macro name")
    if tokens[0].kind != "identifier" or tokens[0].text == "defined":
        raise CompileError.at(tokens[0].location, f"'{tokens[0].text}' cannot be a macro name")
    return tokens[0].text


def parse_macro(tokens: list[Token]) -> Macro:
    """Read a definition, from its name to the end of its line."""
    name, *body = tokens
    parameters, variadic = None, False
    if body and body[0].text == "(" and not body[0].spaced:
        end = next((index for index, token in enumerate(body) if token.text == ")"), None)
        if end is None:
            raise CompileError.at(body[0].location, f"the parameters of '{name.text}' lack a ')'")
        parameters, variadic = _parse_parameters(body[1 : end + 1])
        body = body[end + 1 :]
    _check_operators(body, parameters)
    return Macro(name.text, parameters, variadic, spell(body), body, name.location)


def _parse_parameters(tokens: list[Token]) -> tuple[dict[str, int], bool]:
    """`tokens` runs from after the opening parenthesis up to and including the closing one."""
    parameters: dict[str, int] = {}
    if len(tokens) == 1:
        return parameters, False
    remaining = iter(tokens)
    while True:
        token = next(remaining)
        variadic = token.text == "..."
        if token.kind != "identifier" and not variadic:
            raise CompileError.at(token.location, f"expected a parameter name, not '{token.text}'")
        name = "__VA_ARGS__" if variadic else token.text
        if name in parameters:
            raise CompileError.at(token.location, f"the macro has two parameters named '{name}'")
        parameters[name] = len(parameters)
        token = next(remaining)
        if token.text == "..." and not variadic:
            variadic, token = True, next(remaining)
        if token.text == ")":
            return parameters, variadic
        if variadic or token.text != ",":
            expected = "')' after '...'" if variadic else "',' or ')' after a macro parameter"
            raise CompileError.at(token.location, f"expected {expected}, not '{token.text}'")


def _check_operators(body: list[Token], parameters: dict[str, int] | None) -> None:
    for token in body[:1] + body[-1:]:
        if token.text in PASTE:
            raise CompileError.at(token.location, "'##' needs a token on each side")
    if parameters is None:
        return
    for index, token in enumerate(body, 1):
        if token.text in HASH and (index == len(body) or body[index].text not in parameters):
            raise CompileError.at(
                token.location,
                "'#' must be followed by a macro parameter; "
                'for a pragma inside a macro, write _Pragma("...")',
            )
