"""The workloads. Each checks its result against NumPy and returns its floor.

A floor is the cycles that one innermost iteration a cycle and lane would take, or the bus's limit.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy import float32, int32, uint32
from numpy.testing import assert_allclose, assert_array_equal
from numpy.typing import NDArray

import clweave.host as cl
from benchmarks.session import Session

ROOT = Path(__file__).resolve().parent.parent
MIN_MHZ = 100.0
ROUTED_GROUPS = ("pipeline", "workgroup")

Run = Callable[[Session, int], int | None]


@dataclass(frozen=True)
class Cycles:
    taken: int
    floor: int | None


@dataclass(frozen=True)
class Workload:
    """At `size` it may take `slack` times its floor; `small` is a size for quick checks.

    One of `ROUTED_GROUPS` must also route at `MIN_MHZ`; others are routed only by name.
    The `kernel` and its `file` are named
    after the workload, unless they are given. `options` are clweave's build options.
    """

    name: str
    group: str
    run: Run
    size: int
    small: int
    slack: float | None = None
    max_luts: int | None = None
    kernel: str = ""
    file: str = ""
    options: tuple[str, ...] = ()

    @property
    def kernel_name(self) -> str:
        return self.kernel or self.name

    @property
    def source(self) -> Path:
        stem = self.file or self.kernel_name
        example = ROOT / "examples" / stem / f"{stem}.cl"
        return example if example.exists() else ROOT / "benchmarks" / "kernels" / example.name

    def measure(
        self, device: str = "sim", size: int | None = None, options: Sequence[str] = ()
    ) -> Cycles:
        """Run it; a wrong result raises AssertionError."""
        chosen = [*self.options, *options]
        session = Session(cl, cl.Device(device), self.source, chosen, self.kernel_name)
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


@workload("task", size=1000, small=50, slack=1.2, kernel="fir", file="tasks")
def task_fir(session: Session, n: int) -> int:
    samples, taps = session.ints(-999, 999, 2, n)
    out = session.zeros(1, dtype=int32)
    session.launch((1,), None, samples, taps, int32(n), out)
    assert_array_equal(session.read(out), [taps @ samples[::-1]])
    return n


@workload("task", size=128, small=9, slack=1.15, kernel="matvec", file="tasks")
def task_matvec(session: Session, n: int) -> int:
    matrix, vector, out = session.floats(n, n), session.floats(n), session.zeros(n)
    session.launch((1,), None, matrix, vector, int32(n), out)
    assert_close(session.read(out), matrix.astype(float) @ vector)
    return n**2


@workload("task", size=30, small=4, slack=1.03, kernel="matmul", file="tasks")
def task_matmul(session: Session, n: int) -> int:
    (a, b), out = session.ints(-99, 99, 2, n, n), session.zeros(n, n, dtype=int32)
    session.launch((1,), None, a, b, out, int32(n))
    assert_array_equal(session.read(out), a @ b)
    return n**3


_RELAXED = ("-cl-fast-relaxed-math",)


@workload("task", size=16384, small=70, slack=1.1, kernel="inner", file="tasks", options=_RELAXED)
def task_inner(session: Session, n: int) -> int:
    (a, b), out = abs(session.floats(2, n)), session.zeros(1)
    session.launch((1,), None, a, b, int32(n), out)
    assert_close(session.read(out), np.array([a.astype(float) @ b]))
    return n


@workload("task", size=16384, small=99, slack=1.35, kernel="tally", file="tasks")
def task_tally(session: Session, n: int) -> int:
    keys, weights = session.ints(0, 512, n, dtype=np.uint16), session.floats(n)
    out = session.zeros(512)
    session.launch((1,), None, keys, weights, int32(n), out)
    assert_close(session.read(out), np.bincount(keys, weights, 512))
    return n + 2 * 512


@workload("task", size=16384, small=40, slack=1.05, kernel="window", file="tasks")
def task_window(session: Session, n: int) -> int:
    samples, out = session.ints(-30000, 30000, n, dtype=np.int16), session.zeros(n, dtype=int32)
    session.launch((1,), None, samples, out, int32(n))
    assert_array_equal(session.read(out), np.convolve(samples.astype(int), np.arange(1, 17))[:n])
    return n


@workload("task", size=128, small=7, slack=1.05, kernel="raster", file="tasks")
def task_raster(session: Session, n: int) -> int:
    pixels, out = session.ints(-999, 999, n, n), session.zeros(n, n, dtype=int32)
    session.launch((1,), None, pixels, out, int32(n), int32(n))
    assert_array_equal(session.read(out), np.cumsum(pixels - np.arange(n)[:, None] % 3, axis=1))
    return n**2


@workload("math", size=256, small=8, slack=1.1, file="science")
def nbody(session: Session, n: int) -> int:
    bodies, out = session.floats(n, 4), session.zeros(n, 4)
    session.launch((n,), None, bodies, out, int32(n), float32(0.01))
    away = bodies[None, :, :3].astype(float) - bodies[:, None, :3]
    weight = bodies[:, 3] * ((away**2).sum(axis=2) + 0.01) ** -1.5
    assert_close(session.read(out)[:, :3], (away * weight[..., None]).sum(axis=1))
    return n**2


@workload("math", size=16384, small=64, slack=1.1, file="science")
def call_price(session: Session, n: int) -> int:
    options = session.floats(n, 3) * float32([30, 30, 1]) + float32([60, 60, 1.2])
    out = session.zeros(n)
    session.launch((n,), None, options, out, float32(0.03), float32(0.25))
    spot, strike, years = options.astype(float).T
    cdf = np.vectorize(lambda z: 0.5 * math.erfc(-z / math.sqrt(2)))
    spread = 0.25 * np.sqrt(years)
    upper = (np.log(spot / strike) + 0.03 * years) / spread + spread / 2
    price = spot * cdf(upper) - strike * np.exp(-0.03 * years) * cdf(upper - spread)
    assert_close(session.read(out), price)
    return n


def scaled(name: str, base: str, gain: int, slack: float, size: int, options: str) -> None:
    """Register `base` with options that divide its floor by `gain`."""
    plain = WORKLOADS[base]
    WORKLOADS[name] = replace(
        plain,
        name=name,
        group="scale",
        run=lambda session, n: (plain.run(session, n) or 0) // gain,
        size=size,
        slack=slack,
        max_luts=None,
        kernel=base,
        options=tuple(options.split()),
    )


scaled("saxpy_4_lanes", "saxpy", 4, 1.1, 65536, "--lanes=4")
scaled("matvec_4_units", "matvec", 4, 1.3, 512, "--compute-units=4")
scaled("sgemm_64_wide", "sgemm_tiled", 64, 1.5, 128, "--lanes=4 -DUNROLL=16")
scaled("mandelbrot_4_units", "mandelbrot", 4, 1.5, 128, "--compute-units=4")


@workload("scale", size=16, small=1, slack=1.5, kernel="fft1024", options=("--ii=32",))
def fft(session: Session, batch: int) -> int:
    signal = session.floats(batch, 1024, 2).view(np.complex64)[..., 0]
    out = session.zeros(batch, 1024, dtype=np.complex64)
    planes = (session.cl.LocalMemory(4 * 1040) for _ in range(2))
    session.launch((64 * batch,), (64,), signal, out, *planes)
    assert_close(session.read(out), np.fft.fft(signal.astype(complex)))
    return batch * 64 * 32
