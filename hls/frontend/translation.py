"""The order of work in the front end: preprocess, parse, check, lower, relax."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from pycparser import c_ast

from clweave.hls.diagnostics import CompileError, Diagnostic
from clweave.hls.frontend import declarations, extent, functions, images, kernels, linking
from clweave.hls.frontend.builtins import library
from clweave.hls.frontend.context import Context, Unit
from clweave.hls.frontend.parser import parse
from clweave.hls.frontend.prelude import prelude, type_names
from clweave.hls.frontend.preprocessor import preprocess
from clweave.hls.frontend.symbols import Function, Node, Scope, Variable
from clweave.hls.frontend.tokens import Token
from clweave.hls.ir.nodes import Kernel
from clweave.hls.options import BuildOptions
from clweave.hls.passes.relaxed_math import relax_math
from clweave.hls.passes.sums import reorder_sums
from clweave.hls.pipework import check_ends
from clweave.hls.recursion import deep_recursion


@dataclass(frozen=True)
class Translation:
    """`files` maps each path that an #include tried to its SHA-256, or None if it was absent.

    `tokens` are the preprocessed source.
    """

    kernels: dict[str, Kernel]
    warnings: tuple[Diagnostic, ...]
    files: Mapping[str, str | None] = field(default_factory=dict)
    tokens: Sequence[Token] = ()


def translate(
    source: str | bytes, filename: str = "<source>", options: BuildOptions | None = None
) -> Translation:
    """Compile OpenCL C to the IR. A `CompileError` holds all the errors that one run can find."""
    options = options or BuildOptions()
    preprocessed = preprocess(source, filename, options)
    module = linking.Module(preprocessed.tokens, options.standard)
    linked = link([module], options, preprocessed.warnings)
    return replace(linked, files=preprocessed.files, tokens=preprocessed.tokens)


def link(
    modules: Sequence[linking.Module],
    options: BuildOptions,
    warnings: Sequence[Diagnostic] = (),
    *,
    complete: bool = True,
    only: str | None = None,
) -> Translation:
    """Compile preprocessed sources as one program, or `only` one of its kernels.

    A program that is not `complete` is checked, and no more.
    """
    unit = Unit(options, list(warnings))
    unit.library = library.open_scope(unit)
    with deep_recursion():
        signatures = _check_all(unit, modules)
        functions.check_calls(unit, complete=complete)
        _stop_on_errors(unit)
        if not complete:
            # Lowering withdraws some warnings, so those of the check wait for the link.
            return Translation({}, options.filter_warnings(warnings))
        unit.diagnostics += images.unheeded_options(signatures.values(), options)
        wanted = ((f, kernel) for f, kernel in signatures.items() if only in (None, f.name))
        lowered = {each.name: each for pair in wanted for each in kernels.lower(unit, *pair)}
    check_ends(lowered.values())
    if options.unsafe_math_optimizations:
        lowered = {name: reorder_sums(kernel) for name, kernel in lowered.items()}
    lowered = {name: relax_math(kernel, options) for name, kernel in lowered.items()}
    standing = [each for each in unit.diagnostics if each not in unit.withdrawn]
    return Translation(lowered, options.filter_warnings(_in_order(standing)))


def _check_all(unit: Unit, modules: Sequence[linking.Module]) -> dict[Function, Kernel]:
    options, sources = unit.options, []
    signatures: dict[Function, Kernel] = {}
    for tokens, standard in modules:
        unit.options, unit.functions = replace(options, standard=standard), []
        unit.overloads = {}
        scope = Scope(prelude(standard))
        nodes, diagnostics = parse(tokens, type_names(scope), standard)
        unit.diagnostics += diagnostics
        _stop_on_errors(unit)
        signatures |= _check(Context(unit, scope), nodes)
        variables = [each for each in scope.names.values() if isinstance(each, Variable)]
        sources.append(linking.Names(unit.functions, variables))
    unit.options, unit.functions = options, [f for names in sources for f in names.functions]
    if len(sources) > 1:
        unit.diagnostics += linking.resolve(sources)
    return signatures


def _check(cx: Context, nodes: Sequence[Node]) -> dict[Function, Kernel]:
    signatures = {}
    for node in nodes:
        with cx.recovering():
            if not isinstance(node, c_ast.FuncDef):
                extent.measure(node)
                declarations.declare(cx, node)
            elif (function := functions.define(cx, node)).is_kernel:
                signatures[function] = kernels.describe(cx, function)
    return signatures


def _stop_on_errors(unit: Unit) -> None:
    errors = [each for each in _in_order(unit.diagnostics) if each.severity == "error"]
    if errors:
        raise CompileError(*errors[: extent.MAX_ERRORS])


def _in_order(diagnostics: Sequence[Diagnostic]) -> list[Diagnostic]:
    """Each once, by line within each file."""
    files = list(dict.fromkeys(each.location.file for each in diagnostics))
    return sorted(
        dict.fromkeys(diagnostics), key=lambda d: (files.index(d.location.file), d.location.line)
    )
