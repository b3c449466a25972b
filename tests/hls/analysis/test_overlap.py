"""Accesses that are seen to meet in a run must never have been called apart."""

import itertools
from collections import defaultdict

import pytest

from clweave.hls.analysis.overlap import Overlap, writes
from clweave.hls.interpreter.execution import _Batch
from clweave.hls.ir.nodes import Loop, access_size, walk
from clweave.hls.passes.pointers import lower_pointers
from clweave.hls.passes.rewriter import simplify
from clweave.hls.passes.shared_products import share_products
from tests.fuzz.generator.nests import RandomNest
from tests.launching import check_each_pass, compile_kernel, emulate, ndrange

SEEDS = [*range(12), *(pytest.param(s, marks=pytest.mark.conformance) for s in range(12, 400))]


def touches(kernel, arguments, monkeypatch):
    """For each byte, in order: the accesses to it, each with its loops and their iterations."""
    loops = {id(op.body): op for op in walk(kernel.body) if isinstance(op, Loop)}
    found, path, ticks = defaultdict(list), [], itertools.count()
    run, access = _Batch._run, _Batch._access

    def counted(self, body, *rest):
        path.append((loops.get(id(body)), next(ticks)))
        run(self, body, *rest)
        path.pop()

    def recorded(self, op, frame, positions):
        start = int(frame[op.args[1]][0])
        for byte in range(start, start + access_size(op)):
            found[byte].append((op, tuple(path)))
        access(self, op, frame, positions)

    with monkeypatch.context() as patch:
        patch.setattr(_Batch, "_run", counted)
        patch.setattr(_Batch, "_access", recorded)
        emulate(kernel, ndrange(1), *arguments)
    return set(map(tuple, found.values()))


def dependences(histories):
    """Each pair that met, with the outermost loop that they share at different iterations."""
    for history in histories:
        for (a, here), (b, there) in itertools.combinations(history, 2):
            if writes(a) or writes(b):
                apart = (x[0] for x, y in zip(here, there, strict=False) if x != y and x[0] is y[0])
                yield a, b, next(apart, None)


@pytest.mark.parametrize("seed", SEEDS)
def test_accesses_that_meet_are_known_to(seed, monkeypatch):
    nest = RandomNest(seed)
    kernel = share_products(lower_pointers(simplify(compile_kernel(nest.source))))
    overlap = Overlap(kernel, may_alias=False)
    for arguments in nest.launches():
        for a, b, loop in set(dependences(touches(kernel, arguments, monkeypatch))):
            known = overlap.across(loop, a, b) if loop else overlap.within(a, b)
            assert known, f"{a.location}, {b.location} with {arguments[2:]}:\n{nest.source}"
            assert loop or overlap.place(a) in overlap.places_near(b)


@pytest.mark.parametrize("seed", SEEDS)
def test_passes_keep_the_meaning_of_dependent_accesses(seed):
    nest = RandomNest(seed)
    launches = list(nest.launches())
    check_each_pass(compile_kernel(nest.source), ndrange(1), *launches[seed % len(launches)])
