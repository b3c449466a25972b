"""Build options whose `--board` is resolved."""

from __future__ import annotations

from collections.abc import Sequence

from clweave.hls.options import BuildOptions, OptionError


def parse_options(options: str | Sequence[str] = "") -> BuildOptions:
    """Like `BuildOptions.parse`. A board gives the target whatever other options leave open.

    Raises `OptionError`, also if there is no such board or the target does not suit it.
    """
    parsed = BuildOptions.parse(options)
    if not parsed.board:
        return parsed
    # It loads NumPy, which would slow the start of every command.
    from clweave.boards.description import BoardError, find_board

    try:
        board = find_board(parsed.board)
        parsed = BuildOptions.parse(options, board.target)
        board.check_target(parsed.target)
    except BoardError as error:
        raise OptionError(str(error)) from None
    return parsed
