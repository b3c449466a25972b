"""A kernel with its build options and launches, and the `.cl` file that holds all three."""

import json
import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tests.launching import Local, ndrange

_SPECIAL_FLOATS = (0.0, -0.0, np.inf, -np.inf, np.nan, 1e-40, -3e38, 0.5, 2.5, 2.0**31, 1e-310)


class Run(NamedTuple):
    """One launch. `seed` decides its data. Each of `arguments` is one of these, in NumPy's types:

    `f4[12]`: a buffer. `i4#2`: one of zeros. `@1`: argument 1's buffer again. `i4:-3`: a number.
    `local:64`: bytes of local memory. `u1*16`: so many random elements, passed by value.
    """

    size: list[int]
    group: list[int]
    offset: list[int]
    seed: int
    arguments: str

    def launch(self):
        """The geometry, then the arguments."""
        rng, values = np.random.default_rng(self.seed), []
        for word in self.arguments.split():
            type, mark, number = re.fullmatch(r"(\w*)([\[@:*#])(-?\d+)]?", word).groups()
            if mark == "@":
                values.append(values[int(number)])
            elif mark == "#":
                values.append(np.zeros(int(number), type))
            elif mark == ":":
                values.append(
                    Local(int(number)) if type == "local" else np.dtype(type).type(number)
                )
            else:
                data = _random_data(rng, np.dtype(type), int(number))
                values.append(data if mark == "[" else np.void(data.tobytes()))
        return ndrange(self.size, self.group, self.offset), *values


def _random_data(rng, dtype, count):
    """A mix of small numbers, which meet and are equal, of edge values, and of any bits."""
    bits = np.frombuffer(rng.bytes(count * dtype.itemsize), dtype)
    small = rng.integers(-4, 12, count).astype(dtype)
    if dtype.kind == "f":
        with np.errstate(all="ignore"):
            edges = rng.choice(_SPECIAL_FLOATS, count).astype(dtype)
        kinds = [rng.normal(0, 30, count).astype(dtype), small, edges, bits]
        return np.choose(rng.choice(4, count, p=(0.7, 0.22, 0.04, 0.04)), kinds)
    limits = np.iinfo(dtype)
    edges = rng.choice(np.array([limits.min, limits.max, limits.max // 2 + 1, 0], dtype), count)
    return np.choose(rng.choice(3, count, p=(0.55, 0.35, 0.1)), [bits, small, edges])


@dataclass(frozen=True)
class Case:
    """The kernel is called `k`. The last of several `runs` is too long for an oracle.

    Unless it is `exact`, OpenCL allows several results, and no oracle is asked.
    """

    source: str
    options: str
    runs: tuple[Run, ...]
    exact: bool = True

    def launch(self):
        return self.runs[-1].launch()

    def __str__(self):
        runs = "".join(f"// run: {json.dumps(run)}\n" for run in self.runs)
        runs += "// inexact\n" * (not self.exact)
        return f"// options: {self.options}".rstrip() + f"\n{runs}{self.source}"

    @classmethod
    def parse(cls, text):
        (options,) = re.findall(r"(?m)^// options: ?(.*)", text)
        runs = tuple(Run(*json.loads(run)) for run in re.findall(r"(?m)^// run: (.*)", text))
        source = re.sub(r"(?m)^// (options:|run:|inexact).*\n", "", text)
        return cls(source, options, runs, "\n// inexact\n" not in text)
