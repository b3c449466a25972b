"""Runs the IR, at any point of compilation, on many work-items at once."""

from clweave.hls.interpreter.execution import interpret

__all__ = ["interpret"]
