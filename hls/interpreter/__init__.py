"""Runs the IR, at any point of compilation, on many work-items at once. See docs/checks.md."""

from collections.abc import Sequence

from clweave.hls.interpreter.scheduling import Interpreter
from clweave.hls.interpreter.state import Check
from clweave.hls.ir.nodes import Kernel
from clweave.hls.launch import Geometry, Launch, Memory

__all__ = ["Check", "Interpreter", "interpret"]


def interpret(
    kernel: Kernel,
    geometry: Geometry,
    values: Sequence[bytes],
    memory: Memory,
    *,
    timeout: float | None = None,
) -> None:
    """One launch, without the checks that only hold for the front end's IR."""
    Interpreter(kernel).run(Launch(geometry, values, memory, timeout=timeout))
