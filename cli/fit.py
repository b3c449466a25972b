"""`clweave fit`: a file's estimated area and clock against a board."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterator, Sequence
from dataclasses import astuple
from typing import TYPE_CHECKING

from clweave.boards.description import board_names, find_board
from clweave.cli.commandline import Parser, add_source
from clweave.cli.errors import Failure, UsageError
from clweave.cli.sources import read_source, select_kernels, synthesize_kernels, translate_file
from clweave.hls.manifest import Area
from clweave.hls.options import BuildOptions
from clweave.host.progress import Spinner

if TYPE_CHECKING:
    from clweave.boards.fit import Fit
    from clweave.hls.network.model import Network

_MOST_LINES = 5
_MOST_SOURCE_COLUMNS = 60
# Beyond this load, the estimate's usual error decides.
_TIGHT = 0.9


def declare(parser: Parser) -> None:
    add_source(parser)


def execute(arguments: Namespace) -> None:
    from clweave.boards.fit import estimate_fit

    networks = compile_for_board(arguments, "clweave fit")
    fit = estimate_fit(find_board(arguments.options.board), networks)
    # The search for remedies takes longer, and need not be waited for.
    print(*_summary(fit), sep="\n", flush=True)
    if not fit.fits:
        print(*_advice(arguments, fit, networks), sep="\n")
        raise Failure(f"this does not fit {fit.board.name}: {fit.shortage}", arguments.file)
    print(
        "It fits" + (", but so narrowly that only a build can tell." if fit.load > _TIGHT else ".")
    )


def compile_for_board(arguments: Namespace, command: str) -> list[Network]:
    """The kernel that --kernel names, or else all."""
    from clweave.boards.pipes import refuse_pipes

    file, options = arguments.file, arguments.options
    if not options.board:
        raise UsageError(f"--board is needed: one of {', '.join(board_names())}", command)
    kernels = translate_file(file, options)
    chosen = [kernels[name] for name in select_kernels(file, kernels, arguments.kernel)]
    refuse_pipes(chosen, f"`{command}`")
    return synthesize_kernels(chosen, options)


def refuse_if_hopeless(arguments: Namespace, networks: Sequence[Network]) -> None:
    """Raise `Failure` if synthesis is sure to find `networks` too large for their board."""
    from clweave.boards.fit import estimate_fit

    fit = estimate_fit(find_board(arguments.options.board), networks)
    if fit.hopeless:
        heading = f"this does not fit {fit.board.name}: {fit.shortage}"
        raise Failure("\n".join([heading, *_advice(arguments, fit, networks)]), arguments.file)


def _summary(fit: Fit) -> Iterator[str]:
    shares = fit.shares(fit.area).values()
    yield f"Estimated for {fit.board.name} ({fit.board.title}):"
    yield from _table(
        [
            *((name, _counts(area)) for name, area in fit.kernels.items()),
            ("board shell", _counts(fit.shell)),
            ("total", _counts(fit.area)),
            ("on the chip", _counts(fit.board.chip)),
            ("used", [f"{share:.0%}" for share in shares]),
        ]
    )
    asked = fit.target.clock_mhz
    if fit.fits and fit.clock_mhz < asked:
        yield f"Clock: about {fit.clock_mhz:g} MHz, less than the {asked:g} MHz asked for."
    elif fit.fits:
        yield f"Clock: {asked:g} MHz."


def _advice(arguments: Namespace, fit: Fit, networks: Sequence[Network]) -> Iterator[str]:
    from clweave.boards.fit import costliest_lines
    from clweave.boards.remedies import find_remedies
    from clweave.hls.frontend import translate
    from clweave.hls.pipeline import synthesize

    lines = costliest_lines(fit, networks)[:_MOST_LINES]
    if lines:
        yield "\nThe costliest lines:"
        texts = [_shorten(place.text) for place, _ in lines]
        rows = _table([(f"{place.file}:{place.line}", _counts(area)) for place, area in lines])
        yield from (f"{row}  {text}".rstrip() for row, text in zip(rows, ["", *texts], strict=True))

    source = read_source(arguments.file)

    def compile(options: BuildOptions) -> list[Network]:
        kernels = translate(source, arguments.file, options).kernels
        return [synthesize(kernels[name], options) for name in fit.kernels]

    with Spinner(arguments.file) as spinner:
        spinner.show_if_slow("trying other options")
        remedies = find_remedies(fit.board, arguments.options, networks, compile)
    if fitting := [remedy for remedy in remedies if remedy.fit.fits]:
        yield "\nIt would fit with" + (" any of these:" if len(fitting) > 1 else ":")
    else:
        yield "\nNo option makes it fit." + (" This comes nearest:" if remedies else "")
    if remedies:
        yield from _table([(each.text, _counts(each.fit.area)) for each in fitting or remedies])


def _counts(area: Area) -> list[str]:
    return [f"{count:,}" for count in astuple(area)]


def _table(rows: Sequence[tuple[str, Sequence[str]]]) -> list[str]:
    from clweave.boards.fit import RESOURCES

    rows = [("", list(RESOURCES.values())), *rows]
    first = max(len(label) for label, _ in rows)
    widths = [max(map(len, column)) for column in zip(*(cells for _, cells in rows), strict=True)]
    return [
        "  ".join(["", label.ljust(first), *map(str.rjust, cells, widths)]) for label, cells in rows
    ]


def _shorten(text: str) -> str:
    text = " ".join("".join(c if c.isprintable() else " " for c in text).split())
    return text if len(text) <= _MOST_SOURCE_COLUMNS else f"{text[: _MOST_SOURCE_COLUMNS - 3]}..."
