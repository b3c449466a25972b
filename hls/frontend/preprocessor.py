"""The C99 preprocessor: directives, and the tokens that they let through."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from clweave.hls.diagnostics import CompileError, Diagnostic, Location
from clweave.hls.frontend.condition import evaluate_condition
from clweave.hls.frontend.expansion import BUILT_IN, COMPUTED_MACROS, Expander
from clweave.hls.frontend.headers import Headers
from clweave.hls.frontend.macros import Macro, macro_name, parse_macro
from clweave.hls.frontend.predefined import predefined_macros
from clweave.hls.frontend.tokens import (
    DIGRAPHS,
    HASH,
    PASTE,
    Budget,
    Token,
    spell,
    spell_apart,
    stray_error,
    tokenize,
    tokenize_fragment,
)
from clweave.hls.options import BuildOptions

MAX_INCLUDE_DEPTH = 200

_OPENERS = ("if", "ifdef", "ifndef")
_CONDITIONALS = (*_OPENERS, "elif", "elifdef", "elifndef", "else", "endif")
_UNEXPANDED_PRAGMAS = ("OPENCL", "STDC")


class Preprocessed(NamedTuple):
    """`files` maps every path that an #include tried to its SHA-256, or None if it was absent."""

    tokens: list[Token]
    warnings: tuple[Diagnostic, ...]
    files: dict[str, str | None]


def preprocess(
    source: str | bytes,
    filename: str,
    options: BuildOptions,
    headers: Mapping[str, str | bytes] | None = None,
) -> Preprocessed:
    """Preprocess one program, or raise CompileError. Digraphs come out in their usual spelling."""
    return _Preprocessor(options, headers or {}).run(source, filename)


@dataclass
class _Conditional:
    """An open #if. Once it is `settled`, none of its later branches can be chosen."""

    opener: Token
    active: bool
    settled: bool
    has_else: bool = False


@dataclass
class _File:
    """A file being read. `shown_path` and `line_shift` are what #line has made of it."""

    path: str
    identity: str
    lines: list[list[Token]]
    position: int = 0
    conditionals: list[_Conditional] = field(default_factory=list)
    shown_path: str | None = None
    line_shift: int = 0

    @property
    def active(self) -> bool:
        return not self.conditionals or self.conditionals[-1].active

    @property
    def finished(self) -> bool:
        return self.position == len(self.lines)

    @property
    def at_directive(self) -> bool:
        return self.lines[self.position][0].text in HASH

    def take_line(self) -> list[Token]:
        line = self.lines[self.position]
        self.position += 1
        return line if self.shown_path is None else [self._relocate(token) for token in line]

    def _relocate(self, token: Token) -> Token:
        old = token.location
        new = Location(
            self.shown_path or old.file, old.line + self.line_shift, old.column, old.text
        )
        return Token(token.kind, token.text, new, token.spaced)


class _Preprocessor:
    def __init__(self, options: BuildOptions, headers: Mapping[str, str | bytes]) -> None:
        self._options = options
        self._budget = Budget()
        self._expander = Expander(predefined_macros(options), self._budget)
        self._macros = self._expander.macros
        self._headers = Headers(options.include_dirs, self._budget, headers)
        self._files: list[_File] = []
        self._included_once: set[str] = set()
        self._pushed_macros: dict[str, list[Macro | str | None]] = {}
        self._warnings: list[Diagnostic] = []
        self._directives: dict[str, Callable[[Token, list[Token]], None]] = {
            "define": self._define,
            "undef": self._undefine,
            "include": self._include,
            "line": self._renumber,
            "error": self._report,
            "warning": self._report,
        }

    def run(self, source: str | bytes, filename: str) -> Preprocessed:
        for name, text in self._options.defines:
            location = Location("<options>", 1, 1, f"-D{name}={text}")
            tokens = tokenize_fragment(f"define {name} {text}", location, self._budget)
            self._define(tokens[0], tokens[1:])
        lines = tokenize(source, filename, self._budget)
        self._files.append(_File(filename, os.path.realpath(filename), lines))
        output: list[Token] = []
        while self._files:
            while text_run := self._read_text():
                output += self._finish(self._expander.expand(text_run, more=self._read_text))
            if unclosed := self._files.pop().conditionals:
                opener = unclosed[-1].opener
                raise CompileError.at(opener.location, f"#{opener.text} has no #endif")
        warnings = self._options.filter_warnings(self._warnings)
        return Preprocessed(output, warnings, self._headers.digests)

    def _read_text(self) -> list[Token]:
        """Obey directives, then return the text up to the next one: none at the end of a file."""
        text: list[Token] = []
        while not (file := self._files[-1]).finished and not (text and file.at_directive):
            line = file.take_line()
            self._budget.spend_on_text(line, line[0].location)
            if line[0].text not in HASH:
                if file.active:
                    text += line
            elif len(line) > 1:
                text += self._obey(line[1], line[2:])
        return text

    def _obey(self, directive: Token, operands: list[Token]) -> list[Token]:
        if directive.text in _CONDITIONALS:
            self._branch(directive, operands)
        elif not self._files[-1].active:
            pass
        elif directive.text == "pragma":
            return self._pragma(directive.location, operands)
        elif directive.text in self._directives:
            self._directives[directive.text](directive, operands)
        elif directive.kind == "number":
            # `# 12 "file" flags`, as left by another preprocessor.
            self._renumber(directive, [directive, *operands[:1]])
        else:
            raise CompileError.at(directive.location, f"unknown directive '#{directive.text}'")
        return []

    def _branch(self, directive: Token, operands: list[Token]) -> None:
        file, name = self._files[-1], directive.text
        if name in _OPENERS:
            file.conditionals.append(_Conditional(directive, False, settled=not file.active))
        if not file.conditionals:
            raise CompileError.at(directive.location, f"#{name} has no #if")
        conditional = file.conditionals[-1]
        if name == "endif":
            file.conditionals.pop()
            return
        if conditional.has_else:
            raise CompileError.at(directive.location, f"#{name} comes after #else")
        conditional.has_else = name == "else"
        if conditional.has_else and (conditional.active or not conditional.settled):
            self._warn_of_extra(directive, operands)
        conditional.active = not conditional.settled and self._holds(directive, operands)
        conditional.settled |= conditional.active

    def _holds(self, directive: Token, operands: list[Token]) -> bool:
        if directive.text == "else":
            return True
        if directive.text.endswith("def"):
            is_defined = macro_name(directive, operands) in self._macros
            self._warn_of_extra(directive, operands[1:])
            return is_defined != directive.text.endswith("ndef")
        tokens = self._expander.expand(operands, condition=True)
        return evaluate_condition(directive, tokens, self._macros)

    def _define(self, directive: Token, operands: list[Token]) -> None:
        name = self._changeable_name(directive, operands)
        macro, old = parse_macro(operands), self._macros.get(name)
        # Portable kernels bring their own M_PI or INT_MAX, so a predefined macro yields quietly.
        if isinstance(old, Macro) and old.location != BUILT_IN and old != macro:
            self._warn(macro.location, f"macro '{name}' is redefined; it was set at {old.location}")
        self._macros[name] = macro

    def _undefine(self, directive: Token, operands: list[Token]) -> None:
        self._macros.pop(self._changeable_name(directive, operands), None)
        self._warn_of_extra(directive, operands[1:])

    def _changeable_name(self, directive: Token, operands: list[Token]) -> str:
        name = macro_name(directive, operands)
        if name in COMPUTED_MACROS:
            raise CompileError.at(operands[0].location, f"'{name}' cannot be changed")
        return name

    def _include(self, directive: Token, operands: list[Token]) -> None:
        if operands and operands[0].kind == "identifier":
            operands = self._expand_operands(operands)
        location = (operands[0] if operands else directive).location
        match = re.match(r'"([^"]+)"|<([^>]+)>', spell(operands))
        if match is None:
            if operands and operands[0].kind == "stray":
                raise stray_error(operands[0])
            raise CompileError.at(location, '#include needs "FILE" or <FILE>')
        if len(self._files) > MAX_INCLUDE_DEPTH:
            raise CompileError.at(
                location,
                f"#include nests more than {MAX_INCLUDE_DEPTH} deep; does a header lack its guard?",
            )
        if extra := match.string[match.end() :].strip():
            self._warn(location, f"'{extra}' after the header's name is ignored")
        quoted, angled = match.groups()
        beside = self._files[-1].path if quoted else None
        header = self._headers.find(quoted or angled, beside, location)
        if header.identity not in self._included_once:
            self._files.append(_File(*header))

    def _renumber(self, directive: Token, operands: list[Token]) -> None:
        file = self._files[-1]
        tokens = self._expand_operands(operands)
        match = re.fullmatch(r'([0-9]{1,10})(?: ?"(.*)")?', spell(tokens))
        if match is None:
            message = '#line needs a line number, which "FILE" may follow'
            raise CompileError.at(directive.location, message)
        file.line_shift += int(match[1]) - (operands[-1].location.line + 1)
        file.shown_path = _unescape(match[2]) if match[2] else file.shown_path or file.path

    def _report(self, directive: Token, operands: list[Token]) -> None:
        message = f"#{directive.text} {spell(operands)}".rstrip()
        if directive.text == "error":
            raise CompileError.at(directive.location, message)
        self._warn(directive.location, message)

    def _pragma(self, location: Location, operands: list[Token]) -> list[Token]:
        """Obey a pragma that is meant for the preprocessor, or make a token of any other."""
        if not operands:
            return []
        text = spell(operands)
        if text == "once":
            self._included_once.add(self._files[-1].identity)
        elif match := re.fullmatch(r'(push|pop)_macro ?\( ?"(\w+)" ?\)', text):
            self._save_or_restore(match[2], save=match[1] == "push")
        else:
            # The first word says which pragma this is, even if a macro has the same name.
            if operands[0].text not in _UNEXPANDED_PRAGMAS:
                text = spell_apart([operands[0], *self._expand_operands(operands[1:])])
            return [Token("pragma", text, location, spaced=True)]
        return []

    def _save_or_restore(self, name: str, *, save: bool) -> None:
        saved = self._pushed_macros.setdefault(name, [])
        if save:
            saved.append(self._macros.get(name))
        elif saved:
            self._macros.pop(name, None)
            if (macro := saved.pop()) is not None:
                self._macros[name] = macro

    def _finish(self, tokens: list[Token]) -> list[Token]:
        """Apply _Pragma, respell digraphs and refuse what is no token of the language."""
        output: list[Token] = []
        remaining = iter(tokens)
        for token in remaining:
            if token.kind == "pragma":
                output.append(token)
            elif token.kind == "stray" or token.text in HASH or token.text in PASTE:
                raise stray_error(token)
            elif token.text == "_Pragma":
                left, string, right = (next(remaining, token) for _ in range(3))
                if (left.text, string.kind, right.text) != ("(", "string", ")"):
                    raise CompileError.at(token.location, "_Pragma needs a string in parentheses")
                text = _unescape(string.text.removeprefix("L")[1:-1])
                operands = tokenize_fragment(text, token.location, self._budget)
                output += self._pragma(token.location, operands)
            elif token.text in DIGRAPHS:
                output.append(replace(token, text=DIGRAPHS[token.text]))
            else:
                output.append(token)
        return output

    def _expand_operands(self, operands: list[Token]) -> list[Token]:
        """Expand tokens that are about to be joined into text."""
        tokens = self._expander.expand(operands)
        if tokens:
            self._budget.spend_on_text(tokens, operands[0].location)
        return tokens

    def _warn(self, location: Location, message: str) -> None:
        self._warnings.append(Diagnostic("warning", location, message))

    def _warn_of_extra(self, directive: Token, extra: list[Token]) -> None:
        if extra:
            self._warn(extra[0].location, f"#{directive.text} ignores '{spell(extra)}'")


def _unescape(text: str) -> str:
    return re.sub(r'\\(["\\])', r"\1", text)
