"""Prints the table of docs/math.md: `python -m benchmarks.math_table [FUNCTION ...]`.

Errors are measured on the emulator against mpmath. Latency and area are the compiler's estimates
for a kernel that calls the function, less those for one that only moves the same data.
"""

from __future__ import annotations

import argparse
from collections.abc import Sequence

import numpy as np

from tests.hls.library import math_reference as reference
from tests.hls.library.math_kernels import C_TYPES, apply, kernel_source, network

COLUMNS = ("error", "cycles", "LUT4", "DSP", "BRAM")
INEXACT = reference.FUNCTIONS | {
    name: reference.HALF_FUNCTIONS[name] for name in ("half_divide", "half_recip", "half_sqrt")
}
# Inputs and outputs: x is the floating-point type, and n is int.
EXACT = {
    **dict.fromkeys(("ceil", "floor", "logb", "rint", "round", "trunc"), ("x", "x")),
    **dict.fromkeys(("copysign", "fdim", "fmax", "fmin", "fmod"), ("xx", "x")),
    **dict.fromkeys(("maxmag", "minmag", "nextafter", "remainder"), ("xx", "x")),
    **dict.fromkeys(("fract", "modf"), ("x", "xx")),
    "frexp": ("x", "xn"),
    "ilogb": ("x", "n"),
    "ldexp": ("xn", "x"),
    "remquo": ("xx", "xn"),
}
NAMES = sorted([*INEXACT, *EXACT])


def estimate(source: str) -> tuple[int, ...]:
    area = network(source).manifest.area
    return network(source).latency, area.luts, area.dsps, area.brams


def mover(inputs: Sequence[str], outputs: Sequence[str]) -> str:
    """A function `move` that uses every bit of its inputs and sets all its outputs."""
    ins, outs = ([C_TYPES[t] for t in types] for types in (inputs, outputs))
    word = {"float": "int", "int": "int", "double": "long"}
    parameters = [f"{t} in{k}" for k, t in enumerate(ins)]
    parameters += [f"global {t} *out{k}" for k, t in enumerate(outs[1:])]
    bits = " ^ ".join(f"as_{word[t]}(in{k})" for k, t in enumerate(ins))
    first, *rest = (f"as_{t}(({word[t]})({bits}))" for t in outs)
    stores = "".join(f"*out{k} = {value}; " for k, value in enumerate(rest))
    return f"{outs[0]} move({', '.join(parameters)}) {{ {stores}return {first}; }}"


def cost(name: str, dtype: str) -> list[int]:
    shapes = EXACT.get(name) or (INEXACT[name].parameters, "x")
    types = [[dtype if letter == "x" else "int32" for letter in shape] for shape in shapes]
    bare = estimate(mover(*types) + kernel_source("move", *types))
    return [max(a - b, 0) for a, b in zip(estimate(kernel_source(name, *types)), bare, strict=True)]


def error(name: str, dtype: str, count: int) -> str:
    if name in EXACT:
        return "exact"
    args = reference.arguments(name, INEXACT[name], np.dtype(dtype).type, count)
    return f"{reference.worst_error(name, INEXACT[name], args, apply(name, *args))[0]:.2f}"


def row(name: str, count: int) -> list[str]:
    bound = "exact" if name in EXACT else "none" if name == "lgamma" else str(INEXACT[name].bound)
    cells = [f"`{name}`", bound]
    for dtype in ("float32", "float64"):
        if dtype == "float64" and name.startswith("half_"):
            cells += ["-"] * len(COLUMNS)
        else:
            cells += [error(name, dtype, count), *(f"{n:,}" for n in cost(name, dtype))]
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="FUNCTION", default=NAMES)
    parser.add_argument("--count", type=int, default=12000, help="arguments for each function")
    chosen = parser.parse_args()
    if unknown := set(chosen.names) - set(NAMES):
        parser.error(f"no row for {', '.join(sorted(unknown))}")
    headings = ["function", "bound"]
    for type in ("float", "double"):
        headings += [f"{type} {COLUMNS[0]}", *COLUMNS[1:]]
    print(f"| {' | '.join(headings)} |\n|---|{'--:|' * (len(headings) - 1)}")
    for name in chosen.names:
        print(f"| {' | '.join(row(name, chosen.count))} |", flush=True)


if __name__ == "__main__":
    main()
