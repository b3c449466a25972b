"""A board's shell and an exported core have no place for the FIFOs between kernels."""

from __future__ import annotations

from collections.abc import Iterable

from clweave.hls.diagnostics import CompileError, Diagnostic
from clweave.hls.ir.nodes import Kernel
from clweave.hls.pipework import transfers


def refuse_pipes(kernels: Iterable[Kernel], refuser: str) -> None:
    """Raise `CompileError` at each kernel's first use of a pipe or channel, if any has one."""
    errors = []
    for kernel in kernels:
        for op in transfers(kernel.body)[:1]:
            pipe = op.attr.pipe
            message = (
                f"kernel '{kernel.name}' uses the {pipe.noun} '{pipe.name}', and {refuser} does "
                "not support pipes or channels; pass the data through a buffer, or get the "
                "Verilog of the joined kernels from `clweave synth`"
            )
            errors.append(Diagnostic("error", op.location, message))
    if errors:
        raise CompileError(*errors)
