"""Finds the build options with which a program would fit its board, by compiling it with them."""

from __future__ import annotations

import bisect
import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from clweave.boards.description import Board
from clweave.boards.fit import Fit, estimate_fit
from clweave.hls.diagnostics import CompileError
from clweave.hls.ir.nodes import walk
from clweave.hls.ir.types import Float
from clweave.hls.network.model import Network
from clweave.hls.options import BuildOptions

Compiler = Callable[[BuildOptions], Sequence[Network]]

# A change is not worth making for less than this share of the chip.
_LEAST_GAIN = 0.01
_INTERVALS = (2, 4, 8, 16, 32, 64)


class Change(NamedTuple):
    """`text` is for the user. `fields` are those of `BuildOptions` that it sets."""

    text: str
    fields: tuple[tuple[str, Any], ...]


class Remedy(NamedTuple):
    text: str
    fit: Fit


def find_remedies(
    board: Board, options: BuildOptions, networks: Sequence[Network], compile: Compiler
) -> list[Remedy]:
    """What would make `networks`, which `compile(options)` gave, fit `board`.

    Each kind of option that is enough by itself is given in its mildest form, and so is each
    kernel that fits alone. If no option is enough, several are combined. If even that fails, the
    last remedy is the one that comes nearest, and does not fit.
    """
    search = _Search(board, options, networks, compile)
    ladders = list(_ladders(options, networks))
    singles = [search.climb((), ladder) for ladder in ladders]
    chosen = [changes for changes in singles if search.fit(changes).fits]
    chosen = chosen or [search.combine(ladders)]
    remedies = [Remedy(_describe(each), search.fit(each)) for each in chosen if each]
    for network in networks if len(networks) > 1 else ():
        if (alone := estimate_fit(board, [network])).fits:
            remedies.append(Remedy(f"--kernel {network.manifest.kernel}", alone))
    return sorted(remedies, key=lambda remedy: not remedy.fit.fits)


def _describe(changes: Sequence[Change]) -> str:
    added = " ".join(change.text for change in changes if change.text.startswith("-"))
    dropped = [change.text for change in changes if not change.text.startswith("-")]
    return ", ".join(filter(None, [added, *dropped]))


def _ladders(options: BuildOptions, networks: Sequence[Network]) -> Iterator[list[Change]]:
    """Each kind of change that could help, in ever stronger forms. The most harmless come first."""

    def change(text: str, **fields: object) -> Change:
        return Change(text, tuple(fields.items()))

    for switch in ("profile", "checked"):
        if getattr(options, switch):
            yield [change(f"no --{switch}", **{switch: False})]
    units = max(network.manifest.compute_units for network in networks)
    yield [change(f"--compute-units={n}", compute_units=n) for n in _halvings(units)]
    lanes = max(network.manifest.lanes for network in networks)
    yield [change(f"--lanes={n}", lanes=n) for n in _halvings(lanes)]
    yield [change(f"--ii={n}", ii=n) for n in _INTERVALS if n > (options.ii or 1)]
    kernels = [network.design.kernel for network in networks]
    if any(kernel.double_literals for kernel in kernels):
        yield [change("-cl-single-precision-constant", single_precision_constant=True)]
    values = (value for kernel in kernels for op in walk(kernel.body) for value in op.results)
    if not options.fast_relaxed_math and any(isinstance(value.type, Float) for value in values):
        yield [change("-cl-fast-relaxed-math", fast_relaxed_math=True)]
    if not options.target.lean:
        yield [change("--lean", target=replace(options.target, lean=True))]


def _halvings(count: int) -> list[int]:
    return [count >> n for n in range(1, count.bit_length())]


class _Search:
    def __init__(
        self, board: Board, options: BuildOptions, networks: Sequence[Network], compile: Compiler
    ) -> None:
        # What a change would warn of is no reason to withhold it.
        self._board, self._options = board, replace(options, no_warnings=True)
        self._compile = compile
        self._fits: dict[frozenset[Change], Fit] = {frozenset(): estimate_fit(board, networks)}

    def fit(self, changes: Sequence[Change]) -> Fit:
        """Changes that cannot be compiled count as changing nothing."""
        key = frozenset(changes)
        if key not in self._fits:
            self._fits[key] = self._fits[frozenset()]
            fields = {name: value for change in changes for name, value in change.fields}
            with contextlib.suppress(CompileError):
                networks = self._compile(replace(self._options, **fields))
                self._fits[key] = estimate_fit(self._board, networks)
        return self._fits[key]

    def climb(self, given: tuple[Change, ...], ladder: list[Change]) -> tuple[Change, ...]:
        """`given` with the first rung that fits, or else with the one that helps most, if any."""
        tried = [given]

        def fits(rung: Change) -> bool:
            tried.append((*given, rung))
            return self.fit(tried[-1]).fits

        if self.fit(given).fits:
            return given
        if (first := bisect.bisect_left(ladder, True, key=fits)) < len(ladder):
            return (*given, ladder[first])
        best = min(tried, key=lambda changes: _excess(self.fit(changes)))
        return best if _excess(self.fit(best)) < _excess(self.fit(given)) - _LEAST_GAIN else given

    def combine(self, ladders: list[list[Change]]) -> tuple[Change, ...]:
        """One change after another until it fits; then each is made as mild as the rest allow."""
        changes: tuple[Change, ...] = ()
        for ladder in ladders:
            changes = self.climb(changes, ladder)
        for ladder in reversed(ladders) if self.fit(changes).fits else ():
            others = tuple(change for change in changes if change not in ladder)
            milder = self.climb(others, ladder)
            changes = milder if self.fit(milder).fits else changes
        return tuple(change for ladder in ladders for change in ladder if change in changes)


def _excess(fit: Fit) -> float:
    """Falls whenever any resource that is over the chip's does."""
    return sum(max(share, 1) for share in fit.shares(fit.area).values())
