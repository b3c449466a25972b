"""`clweave explore`: the trade-offs of time and area on a board. See docs/explore.md."""

from clweave.cli.explore.command import declare, execute

__all__ = ["declare", "execute"]
