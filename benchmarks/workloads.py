"""The workloads. Each checks its result against NumPy and returns its floor.

A floor is the cycles that one innermost iteration a cycle would take.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy import float32, int32, uint32
from numpy.testing import assert_allclose, assert_array_equal
from numpy.typing import NDArray

import clweave.host as cl
from benchmarks.session import Session

ROOT = Path(__file__).resolve().parent.parent
MIN_MHZ = 85.0

Run = Callable[[Session, int], int | None]


@dataclass(frozen=True)
class Cycles:
    taken: int
    floor: int | None


@dataclass(frozen=True)
class Workload:
    """At `size` it may take `slack` times its floor; `small` is a size for quick checks.

    One with `max_luts` must also route at `MIN_MHZ`.
    """

    name: str
    group: str
    run: Run
    size: int
    small: int
    slack: float | None = None
    max_luts: int | None = None

    @property
    def source(self) -> Path:
        example = ROOT / "examples" / self.name / f"{self.name}.cl"
        return example if example.exists() else ROOT / "benchmarks" / "kernels" / example.name

    def measure(
        self, device: str = "sim", size: int | None = None, options: Sequence[str] = ()
    ) -> Cycles:
        """Run it; a wrong result raises AssertionError."""
        session = Session(cl, cl.Device(device), self.source, options)
        floor = self.run(session, size or self.size)
        return Cycles(session.cycles, floor)


WORKLOADS: dict[str, Workload] = {}


def workload(group: str, **fields: Any) -> Callable[[Run], Run]:
    def register(run: Run) -> Run:
        WORKLOADS[run.__name__] = Workload(run.__name__, group, run, **fields)
        return run

    return register


def assert_close(got: NDArray[Any], want: NDArray[Any]) -> None:
    """Sums cancel, so the tolerance is relative to the largest result."""
    assert_allclose(got, want, rtol=0, atol=1e-5 * float(np.abs(want).max()))


@workload("pipeline", size=65536, small=512, slack=1.02, max_luts=7000)
def saxpy(session: Session, n: int) -> int:
    xs, ys = session.floats(n), session.floats(n)
    out = session.buffer(ys)
    session.launch((n,), None, xs, out, float32(2.5))
    assert_close(session.read(out), ys + float32(2.5) * xs)
    return n


@workload("pipeline", size=16384, small=512, slack=1.03)
def vecadd(session: Session, n: int) -> int:
    used = n - 3
    a, b, out = session.floats(used), session.floats(used), session.zeros(used)
    session.launch((n,), (64,), a, b, out, uint32(used))
    assert_array_equal(session.read(out), a + b)
    return n


@workload("pipeline", size=16384, small=512, slack=1.05)
def twice(session: Session, n: int) -> int:
    values = session.floats(n)
    out = session.buffer(values)
    session.launch((n,), (1,), out)
    assert_array_equal(session.read(out), 2 * values)
    return n


@workload("pipeline", size=512, small=32, slack=1.08, max_luts=9000)
def matvec(session: Session, n: int) -> int:
    matrix, vector, out = session.floats(n, n), session.floats(n), session.zeros(n)
    session.launch((n,), None, matrix, vector, uint32(n), out)
    assert_close(session.read(out), matrix.astype(float) @ vector)
    return n**2


def matrix_product(session: Session, n: int, group: tuple[int, int] | None) -> int:
    a, b, out = session.floats(n, n), session.floats(n, n), session.buffer(session.floats(n, n))
    session.launch((n, n), group, a, b, out, int32(n))
    assert_close(session.read(out), a.astype(float) @ b)
    return n**3


@workload("pipeline", size=128, small=16, slack=1.08)
def sgemm(session: Session, n: int) -> int:
    return matrix_product(session, n, None)


@workload("pipeline", size=64, small=16, slack=1.2)
def mandelbrot(session: Session, side: int) -> int:
    pitch, limit, out = float32(3 / side), 100, session.zeros(side, side, dtype=int32)
    session.launch((side, side), None, out, pitch, int32(limit))
    axis = np.arange(side, dtype=float32) * pitch
    cr, ci = np.meshgrid(axis - 2, axis - 1.5)
    zr, zi, steps = np.zeros_like(cr), np.zeros_like(ci), np.zeros(cr.shape, int32)
    for _ in range(limit):
        inside = zr * zr + zi * zi <= 4
        zr, zi = np.where(inside, [zr * zr - zi * zi + cr, 2 * zr * zi + ci], [zr, zi])
        steps += inside
    assert_array_equal(session.read(out), steps)
    return int(steps.sum())


@workload("pipeline", size=1024, small=64, slack=1.35)
def spmv(session: Session, n: int) -> int:
    lengths = session.rng.permutation(np.arange(n) % 32)
    starts, total = np.append(0, lengths.cumsum()).astype(int32), int(lengths.sum())
    columns, values, vector = session.ints(0, n, total), session.floats(total), session.floats(n)
    out = session.buffer(session.floats(n))
    session.launch((n,), None, starts, columns, values, vector, out)
    rows = np.repeat(np.arange(n), lengths)
    assert_close(session.read(out), np.bincount(rows, values * vector[columns], n))
    return total


@workload("pipeline", size=120, small=12, slack=1.15)
def blur(session: Session, height: int) -> int:
    width = 2 * height + 10
    image = session.ints(0, 256, height, width, dtype=np.uint8)
    out = session.zeros(height, width, dtype=np.uint8)
    session.launch((width, height), None, image, out, int32(width), int32(height))
    edged = np.pad(image.astype(int), 1, mode="edge")
    rows = edged[:-2] + 2 * edged[1:-1] + edged[2:]
    assert_array_equal(session.read(out), (rows[:, :-2] + 2 * rows[:, 1:-1] + rows[:, 2:] + 8) >> 4)
    return image.size


@workload("workgroup", size=64, small=32, slack=1.08, max_luts=14000)
def sgemm_tiled(session: Session, n: int) -> int:
    return matrix_product(session, n, (16, 16))


@workload("workgroup", size=256, small=32, slack=1.15)
def transpose(session: Session, n: int) -> int:
    matrix, out = session.floats(n, n), session.zeros(n, n)
    session.launch((n, n), (16, 16), matrix, out, int32(n))
    assert_array_equal(session.read(out), matrix.T)
    return n**2


@workload("workgroup", size=64, small=3, slack=1.25)
def reduce(session: Session, groups: int) -> int:
    values, out = session.floats(groups, 256), session.zeros(groups)
    session.launch((values.size,), (256,), values, out, session.cl.LocalMemory(256 * 4))
    assert_close(session.read(out), values.sum(axis=1, dtype=float))
    return values.size * 8


@workload("workgroup", size=64, small=3, slack=1.5)
def scan(session: Session, groups: int) -> int:
    values = session.ints(-1000, 1000, groups, 128)
    out = session.buffer(values)
    session.launch((values.size,), (128,), out, session.cl.LocalMemory(128 * 4))
    assert_array_equal(session.read(out), values.cumsum(axis=1))
    return values.size * 7


@workload("workgroup", size=65536, small=3000, slack=1.25)
def histogram(session: Session, n: int) -> int:
    data = session.rng.binomial(255, 0.02, n).astype(np.uint8)
    out = session.zeros(256, dtype=uint32)
    session.launch((1024,), (256,), data, uint32(n), out)
    assert_array_equal(session.read(out), np.bincount(data, minlength=256))
    return n


@workload("workgroup", size=2048, small=128)
def mark(session: Session, n: int) -> None:
    is_root = np.arange(n) < 8
    starts = np.append(0, session.ints(0, 5, n).clip(is_root).cumsum()).astype(int32)
    targets = session.ints(0, n, int(starts[-1]))
    marks = session.buffer(np.packbits(is_root, bitorder="little"))
    wave = seen = np.flatnonzero(is_root).astype(int32)
    while wave.size:
        found, count = session.zeros(n, dtype=int32), session.zeros(1, dtype=int32)
        session.launch(wave.shape, None, starts, targets, marks, wave, found, count)
        reached = np.concatenate([targets[starts[at] : starts[at + 1]] for at in wave])
        wave, seen = np.setdiff1d(reached, seen), np.union1d(reached, seen)
        assert_array_equal(np.sort(session.read(found)[: session.read(count)[0]]), wave)
    assert_array_equal(np.flatnonzero(np.unpackbits(session.read(marks), bitorder="little")), seen)
