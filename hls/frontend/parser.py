"""pycparser, taught OpenCL C and fed from our own tokens.

Every node's `coord` is a `Location`. Attributes reach the tree as `Attribute` values: among the
qualifiers of a declaration, and in the `attributes` of a declarator, a struct or a loop's
`AttributedStatement`.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NoReturn

from pycparser import c_ast, c_parser

from clweave.hls.diagnostics import NOWHERE, CompileError, Diagnostic, LimitError, Location
from clweave.hls.frontend import extent
from clweave.hls.frontend.context import suggestion
from clweave.hls.frontend.lexicon import Lexeme, Lexicon
from clweave.hls.frontend.symbols import Attribute, Node
from clweave.hls.frontend.tokens import Token
from clweave.hls.frontend.unsupported import explain_unsupported
from clweave.hls.frontend.vendors import ON_LOOPS, misplaced

# In the parser's scopes, marks a typedef name that can start a vector literal.
VECTOR = "vector"

_SPELLINGS = {
    **{"SEMI": "';'", "COMMA": "','", "COLON": "':'", "EQUALS": "'='", "WHILE": "'while'"},
    **{"LPAREN": "'('", "RPAREN": "')'", "LBRACE": "'{'", "RBRACE": "'}'", "RBRACKET": "']'"},
}
_REWORDED = {
    "At end of input": "unexpected end of file",
    "Invalid declaration": "this declaration has no name",
    "Invalid multiple types specified": "this declaration names two types; is a ';' missing?",
    "Invalid struct reference": "expected the name of a member",
    "Invalid struct/union declaration": "expected a tag or '{' after this",
    "Ellipsis-only parameter lists require C23": "expected a parameter's type before '...'",
    "Invalid typedef": "a typedef cannot have a body",
}
_NEW_DECLARATION = ("INLINE", "VOID", "INT", "FLOAT", "STRUCT", "UNION", "ENUM")


class VectorLiteral(c_ast.Cast):
    """`(type)(a, b)`, with the operands as a list in `expr`."""


def parse(
    tokens: Sequence[Token], type_names: Mapping[str, Any], standard: int
) -> tuple[list[Node], list[Diagnostic]]:
    """The top-level declarations, and any errors and warnings.

    `type_names` maps each predeclared type to `VECTOR` or True.
    """
    extent.check_brackets(tokens)
    lexicon = Lexicon.read(tokens, standard)
    return _Parser(lexicon, type_names, standard).parse_all(), lexicon.diagnostics


class _Parser(c_parser.CParser):
    def __init__(self, lexicon: Lexicon, type_names: Mapping[str, Any], standard: int) -> None:
        super().__init__()
        self._lexicon, self._standard = lexicon, standard
        self._scope_stack: list[Any] = [type_names, {}]
        self._errors: list[Diagnostic] = []
        self._type_names_at: dict[int, tuple[Any, int]] = {}
        self._feed(lexicon.lexemes)

    def parse_all(self) -> list[Node]:
        nodes = []
        try:
            while self._peek() is not None:
                nodes += self._recovering(self._parse_external_declaration)
        except RecursionError:
            raise extent.too_deep((self._previous() or self._peek()).location) from None
        self._lexicon.diagnostics += self._errors
        if not self._errors:
            for unclaimed in self._lexicon.annotations.values():
                self._lexicon.diagnostics += (misplaced(a.name, a.location) for a in unclaimed)
        return nodes

    def _feed(self, lexemes: list[Lexeme]) -> None:
        self._lexemes = lexemes
        # pycparser's stream stops filling at the first None, and then cannot look further.
        self._tokens = c_parser._TokenStream(lambda: None)
        self._tokens._buffer = [*lexemes, None, None, None]

    def _tok_coord(self, tok: Lexeme) -> Location:
        return tok.location

    # Errors

    def _parse_error(self, msg: str, coord: object) -> NoReturn:
        if not isinstance(coord, Location):
            token = self._peek() or self._previous()
            coord = token.location if token else NOWHERE
        raise CompileError.at(coord, _REWORDED.get(msg) or msg[0].lower() + msg[1:])

    def _previous(self) -> Lexeme | None:
        position = min(self._mark(), len(self._lexemes))
        return self._lexemes[position - 1] if position else None

    def _expected(self, what: str, hint: str = "") -> NoReturn:
        token, previous = self._peek(), self._previous()
        if token is None:
            self._parse_error(f"expected {what} before the end of the file", None)
        if previous and what == "';'" and previous.location.line != token.location.line:
            self._parse_error(f"expected ';' after '{previous.value}'", previous.location)
        if token.value == "^" and previous and previous.type in ("LPAREN", "EQUALS"):
            hint = ": blocks are not supported"
        self._parse_error(f"expected {what} before '{token.value}'{hint}", token.location)

    def _expect(self, token_type: str) -> Lexeme:
        if self._peek_type() != token_type:
            self._expected(_SPELLINGS.get(token_type, "a name"))
        return self._advance()

    def _refuse_unknown_type(self, *followers: str) -> None:
        """A plain name before one of `followers` can only be meant as a type."""
        token = self._peek()
        if token and token.type == "ID" and self._peek_type(2) in followers:
            known = [name for scope in self._scope_stack for name, kind in scope.items() if kind]
            message = f"unknown type '{token.value}'"
            message += suggestion(token.value, [*known, "float", "double", "global", "kernel"])
            self._parse_error(explain_unsupported(token.value) or message, token.location)

    def _recovering(self, rule: Callable[[], Any]) -> Any:
        """After an error in a statement or declaration, go on with the next one."""
        start, depth = self._mark(), len(self._scope_stack)
        try:
            return rule()
        except CompileError as error:
            if isinstance(error, LimitError):
                raise
            self._errors += error.diagnostics
        if len(self._errors) >= extent.MAX_ERRORS:
            raise LimitError(*self._errors)
        del self._scope_stack[depth:]
        failed, nesting = self._mark(), 0
        self._reset(start)
        while (token := self._peek()) is not None:
            if token.type == "RBRACE" and nesting == 0 and self._mark() > start:
                break
            self._advance()
            nesting = max(nesting + {"LBRACE": 1, "RBRACE": -1}.get(token.type, 0), 0)
            ended = token.type in ("SEMI", "RBRACE") and nesting == 0 and self._mark() > failed
            if ended and self._peek_type() != "ELSE" and not self._in_for_header(start):
                break
        return []

    def _in_for_header(self, start: int) -> bool:
        types = [lexeme.type for lexeme in self._lexemes[start : self._mark()]]
        unclosed = types.count("LPAREN") > types.count("RPAREN")
        return unclosed and "FOR" in types and types[-1] == "SEMI" and types.count("SEMI") < 3

    # Attributes

    def _claim(self, start: int, end: int, *, for_loop: bool = False) -> list[Attribute]:
        """Take the attributes that stand before the tokens from `start` to `end`."""
        claimed, filed = [], self._lexicon.annotations
        for position in range(start, end + 1) if filed else ():
            for annotation in list(filed.get(position, ())):
                if (annotation.name in ON_LOOPS) == for_loop:
                    filed[position].remove(annotation)
                    arguments = self._parse_attribute_arguments(annotation.arguments)
                    claimed.append(Attribute(annotation.name, arguments, annotation.location))
        return claimed

    def _parse_attribute_arguments(self, tokens: Sequence[Token]) -> tuple[Node, ...]:
        if not tokens:
            return ()
        inner = _Parser(Lexicon.read(tokens, self._standard), {}, self._standard)
        inner._scope_stack = self._scope_stack
        arguments = inner._parse_argument_expression_list().exprs
        if inner._peek() is not None:
            inner._expected("','")
        return tuple(arguments)

    # Declarations

    def _parse_external_declaration(self) -> list[Node]:
        if not self._starts_declaration() and self._peek_type() not in ("SEMI", "_STATIC_ASSERT"):
            self._refuse_unknown_type("ID", "TIMES", "TYPEID", "VOID")
            self._expected("a declaration that starts with a type")
        return super()._parse_external_declaration()

    def _parse_specifiers(self, *, allow_storage_and_function: bool) -> Any:
        start = self._mark()
        spec, saw_type, coord = super()._parse_specifiers(
            allow_storage_and_function=allow_storage_and_function
        )
        if not saw_type:
            self._refuse_unknown_type("ID", "TIMES", "TYPEID", "CONST", "INT", "FLOAT")
            self._expected("a type")
        spec["qual"] += self._claim(start, self._mark())
        return spec, saw_type, coord

    def _parse_struct_or_union_specifier(self) -> Node:
        start = self._mark()
        node = super()._parse_struct_or_union_specifier()
        if node.decls is not None:
            end = self._mark()
            node.attributes = self._claim(start + 1, start + 2) + self._claim(end, end)
            if self._peek_type() in _NEW_DECLARATION:
                self._expected("';'")
        return node

    def _parse_enum_specifier(self) -> Node:
        start = self._mark()
        node = super()._parse_enum_specifier()
        if node.values is not None:
            node.attributes = self._claim(start + 1, self._mark())
        return node

    def _parse_any_declarator(self, allow_abstract: bool = False, **options: bool) -> Any:
        if not allow_abstract and self._peek_declarator_name_info()[0] is None:
            while self._accept("TIMES"):
                pass
            self._expected("a name")
        return super()._parse_any_declarator(allow_abstract, **options)

    def _parse_declarator_kind(self, kind: str, allow_paren: bool) -> Node:
        start = self._mark()
        node = named = super()._parse_declarator_kind(kind, allow_paren)
        while not isinstance(named, c_ast.TypeDecl):
            named = named.type
        named.attributes = [*named.attributes, *self._claim(start, self._mark())]
        return node

    def _parse_decl_body_with_spec(self, spec: Any, saw_type: bool) -> list[Node]:
        tagged = isinstance(spec["type"][0], c_ast.Struct | c_ast.Union | c_ast.Enum)
        if not tagged and not self._starts_declarator():
            last = self._previous()
            if last and last.type in ("CONST", "INLINE"):
                self._parse_error(f"'{last.value}' is a keyword, not a name", last.location)
            self._expected("a name")
        return super()._parse_decl_body_with_spec(spec, saw_type)

    def _parse_declaration_list(self) -> NoReturn:
        self._expected("';'")

    def _parse_identifier_list(self) -> NoReturn:
        self._refuse_unknown_type("ID", "TIMES", "TYPEID", "CONST", "INT", "FLOAT")
        self._expected("a parameter's type")

    def _build_declarations(self, spec: Any, decls: Any, typedef_namespace: bool = False) -> Any:
        declarations = super()._build_declarations(spec, decls, typedef_namespace)
        for node in declarations:
            if isinstance(node, c_ast.Typedef) and isinstance(node.type, c_ast.TypeDecl):
                attributes = [*node.type.quals, *(node.type.attributes or ())]
                extended = any(getattr(a, "name", "") == "ext_vector_type" for a in attributes)
                if extended or self._names_vector(node.type):
                    self._scope_stack[-1][node.name] = VECTOR
        return declarations

    def _names_vector(self, declarator: Node) -> bool:
        if not isinstance(declarator.type, c_ast.IdentifierType):
            return False
        name = declarator.type.names[0]
        kinds = (scope[name] for scope in reversed(self._scope_stack) if name in scope)
        return next(kinds, None) == VECTOR

    def _parse_initializer(self) -> Node:
        token = self._peek()
        node = super()._parse_initializer()
        if isinstance(node, c_ast.InitList):
            node.coord = token.location
        return node

    # Statements

    def _parse_block_item(self) -> Any:
        return self._recovering(self._parse_declaration_or_statement)

    def _parse_declaration_or_statement(self) -> Any:
        self._refuse_unknown_type("ID")
        return super()._parse_block_item()

    def _parse_iteration_statement(self) -> Node:
        start = self._mark()
        while [each.type for each in self._lexemes[max(start - 2, 0) : start]] == ["ID", "COLON"]:
            start -= 2
        attributes = self._claim(start, self._mark(), for_loop=True)
        loop = super()._parse_iteration_statement()
        return c_ast.AttributedStatement(attributes, loop, loop.coord) if attributes else loop

    def _parse_expression_statement(self) -> Node:
        if self._peek_type() != "SEMI" and not self._starts_expression():
            self._expected("a statement")
        return super()._parse_expression_statement()

    # Expressions. An operator's node is placed at the operator.

    def _parse_assignment_expression(self) -> Node:
        target = self._parse_conditional_expression()
        if not self._is_assignment_op():
            return target
        token = self._advance()
        value = self._parse_assignment_expression()
        return c_ast.Assignment(token.value, target, value, token.location)

    def _parse_binary_expression(self, min_prec: int = 0, lhs: Node = None) -> Node:
        left = self._parse_cast_expression()
        while (precedence := c_parser._BINARY_PRECEDENCE.get(self._peek_type(), -1)) >= min_prec:
            token = self._advance()
            right = self._parse_binary_expression(precedence + 1)
            left = c_ast.BinaryOp(token.value, left, right, token.location)
        return left

    def _parse_unary_expression(self) -> Node:
        token = self._peek()
        node = super()._parse_unary_expression()
        if isinstance(node, c_ast.UnaryOp) and node.op == token.value:
            node.coord = token.location
        return node

    def _try_parse_paren_type_name(self) -> Any:
        """A vector literal is a primary expression, so that a swizzle applies to all of it."""
        found = self._type_name_in_parentheses()
        if found and self._peek_type() == "LPAREN" and not self._starts_declaration(self._peek(2)):
            declarator = found[0].type
            if isinstance(declarator, c_ast.TypeDecl) and self._names_vector(declarator):
                self._reset(found[1])
                return None
        return found

    def _type_name_in_parentheses(self) -> Any:
        """It is tried several times at one place, and may hold others, so it is parsed once."""
        if self._peek_type() != "LPAREN":
            return None
        start = self._mark()
        if start not in self._type_names_at:
            if not (found := super()._try_parse_paren_type_name()):
                return None
            self._type_names_at[start] = found, self._mark()
        found, end = self._type_names_at[start]
        self._reset(end)
        return found

    def _parse_primary_expression(self) -> Node:
        token, previous = self._peek(), self._previous()
        if not self._starts_expression():
            joined = previous and token and token.value == "=" and previous.value + "="
            spaced = previous and previous.type in c_parser._BINARY_PRECEDENCE and joined
            self._expected("an expression", f"; write '{joined}' without a space" if spaced else "")
        if token.type != "LPAREN" or not self._starts_declaration(self._peek(2)):
            return super()._parse_primary_expression()
        if not (found := self._type_name_in_parentheses()):
            self._advance()
            self._parse_type_name()
            self._expected("')'")
        type_name = found[0]
        self._expect("LPAREN")
        operands = self._parse_argument_expression_list().exprs
        self._expect("RPAREN")
        return VectorLiteral(type_name, operands, token.location)

    def _parse_constant(self) -> Node:
        token = self._advance()
        kind = "character" if token.type == "CHAR_CONST" else "number"
        return c_ast.Constant(kind, token.value, token.location)

    def _parse_unified_string_literal(self) -> Node:
        """The node's value is the list of the adjacent literals."""
        location = self._peek().location
        pieces = [token.value for token in iter(partial(self._accept, "STRING_LITERAL"), None)]
        return c_ast.Constant("string", pieces, location)
