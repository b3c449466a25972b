"""The `clweave` command. See docs/cli.md."""

from clweave.cli.entry import main

__all__ = ["main"]
