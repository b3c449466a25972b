"""Our cycles beside those of other open compilers. Only Veriloggen's are measured here."""

from __future__ import annotations

import os
from collections.abc import Iterator
from unittest import mock

import numpy as np
from numpy.testing import assert_array_equal

from benchmarks.session import Session
from benchmarks.workloads import WORKLOADS, Workload

LATENCIES = (40, 10)
DOT_LENGTH = 1000

# Our workload and its size, then who published what for the same computation.
_PUBLISHED = (
    ("vecadd", 16384, "Vortex RTL", 75_335),
    ("matvec", 512, "Vortex RTL, sgemv", 285_869),
    ("sgemm", 128, "Vortex RTL, 32 threads", 479_787),
    ("sgemm_64_wide", 128, "Vortex RTL, 32 threads", 479_787),
    ("task_fir", 1000, "jlm, 10-cycle memory", 1_013),
    ("task_matmul", 30, "jlm, 10-cycle memory", 27_952),
)


def compare() -> Iterator[str]:
    from benchmarks.veriloggen_dot import dot_product

    yield _line("workload", [f"latency {latency}" for latency in LATENCIES], "peer", "")
    for name, size, who, cycles in _PUBLISHED:
        yield _line(
            f"{name} {size}", _ours(WORKLOADS[name], size), f"{cycles:,}", f"{who}; published"
        )
    dot = Workload("dot", "peers", _dot, DOT_LENGTH, DOT_LENGTH, kernel="dot_product", file="dot")
    ours, (a, b) = _ours(dot, DOT_LENGTH), _dot_operands(DOT_LENGTH)
    for stream, style in (False, "plain loop"), (True, "stream API"):
        product, cycles = dot_product(a, b, stream=stream)
        assert_array_equal(product, a @ b)
        who = f"Veriloggen, {style}; data already in on-chip RAM"
        yield _line(f"dot {DOT_LENGTH}", ours, f"{cycles:,}", who)


def _dot_operands(n: int) -> np.ndarray:
    return np.random.default_rng(1).integers(-999, 999, (2, n), np.int32)


def _dot(session: Session, n: int) -> int:
    (a, b), out = _dot_operands(n), session.zeros(1, dtype=np.int32)
    session.launch((1,), None, a, b, np.int32(n), out)
    assert_array_equal(session.read(out), [a @ b])
    return n


def _ours(workload: Workload, size: int) -> list[str]:
    found = []
    for latency in LATENCIES:
        with mock.patch.dict(os.environ, CLWEAVE_MEMORY_LATENCY=str(latency)):
            found.append(f"{workload.measure(size=size).taken:,}")
    return found


def _line(name: str, ours: list[str], theirs: str, who: str) -> str:
    return f"{name:19}" + "".join(cell.rjust(12) for cell in (*ours, theirs)) + f"  {who}"
