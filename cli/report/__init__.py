"""`clweave report`: the design as one page.

`model` is all that the page says, and `collect` works it out. `render` knows only the model.
"""

from clweave.cli.report.command import declare, execute

__all__ = ["declare", "execute"]
