"""Accesses that are seen to meet in a run must never have been called apart."""

import itertools
from collections import defaultdict

import pytest

from clweave.hls.analysis.overlap import Overlap, writes
from clweave.hls.interpreter import execution, scalar, scheduling
from clweave.hls.ir.nodes import access_size
from clweave.hls.ir.operations import ACCESSES
from clweave.hls.passes.pointers import lower_pointers
from clweave.hls.passes.rewriter import simplify
from clweave.hls.passes.shared_products import share_products
from tests.fuzz.generator.nests import RandomNest
from tests.launching import check_each_pass, compile_kernel, emulate, ndrange

SEEDS = [*range(12), *(pytest.param(s, marks=pytest.mark.conformance) for s in range(12, 400))]


def touches(kernel, arguments, monkeypatch):
    """For each byte, in order: the accesses to it, each with its loops and their iterations."""
    found, strands = defaultdict(list), []
    advance, perform = execution.advance, execution.perform

    def followed(batch, strand):
        strands.append(strand)
        return advance(batch, strand)

    def recorded(batch, step, frame, active):
        if step.op.opcode in ACCESSES and frame.values[step.args[0]][0]:
            path = tuple((level.loop.op, level.iteration) for level in strands[-1][1:])
            start = int(frame.values[step.args[1]][0])
            for byte in range(start, start + access_size(step.op)):
                found[byte].append((step.op, path))
        perform(batch, step, frame, active)

    with monkeypatch.context() as patch:
        patch.setattr(scheduling, "advance", followed)
        patch.setattr(execution, "perform", recorded)
        # A loop that is compiled to Python would not show its steps.
        patch.setattr(scalar, "is_worthwhile", lambda *_: False)
        emulate(kernel, ndrange(1), *arguments)
    assert strands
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
@pytest.mark.sampled
def test_passes_keep_the_meaning_of_dependent_accesses(seed):
    nest = RandomNest(seed)
    launches = list(nest.launches())
    check_each_pass(compile_kernel(nest.source), ndrange(1), *launches[seed % len(launches)])
