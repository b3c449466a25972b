"""Runs kernels with all the emulator's checks, and reads the cases of `cases.txt`."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from clweave.hls.interpreter import Check, Interpreter
from clweave.hls.launch import Launch
from tests.launching import Local, compile_kernel, ndrange

HEAD = """\
typedef struct { char tag; int count; } Padded;
constant int primes[3] = {2, 3, 5};
kernel void k(global int *a, global int *b, local int *l, int n) {
int i = get_global_id(0), me = get_local_id(0);
"""
FIRST_LINE = HEAD.count("\n") + 1


class Case(NamedTuple):
    name: str
    body: str
    kind: str | None = None
    message: str | None = None

    def lines(self, mark):
        numbered = enumerate(self.body.splitlines(), FIRST_LINE)
        return {number for number, line in numbered if mark in line.partition("//")[2]}


def read_cases():
    _, *parts = re.split(
        r"^== (.*)\n", Path(__file__).with_name("cases.txt").read_text(), flags=re.M
    )
    heads = (head.split(" | ") for head in parts[::2])
    return [Case(name, body, *rest) for (name, *rest), body in zip(heads, parts[1::2], strict=True)]


CASES = read_cases()


def check(kernel, geometry, *arguments, checks=Check.ALL, timeout=60, **launch):
    """Arrays are changed in place, and lie 16 MiB apart."""
    values, memory = [], {}
    for argument in arguments:
        if isinstance(argument, np.ndarray):
            memory[address := len(memory) + 1 << 24] = argument.reshape(-1).view(np.uint8)
            argument = np.uint64(address)
        elif isinstance(argument, Local):
            argument = np.uint64(argument.size)
        values.append(argument.tobytes())
    Interpreter(kernel).run(Launch(geometry, values, memory, timeout=timeout, **launch), checks)


def run_body(body, size=16, group=8, elements=64, options="", **keywords):
    """`a` counts up, `b` is zeros and `n` is 4. Returns the two arrays."""
    a, b = np.arange(elements, dtype=np.int32), np.zeros(elements, np.int32)
    kernel, geometry = compile_kernel(f"{HEAD}{body}}}", options), ndrange(size, group)
    check(kernel, geometry, a, b, Local(4 * geometry.group_size), np.int32(4), **keywords)
    return a, b
