"""The fuzzer finds a fault that is planted in each layer, and blames the right stage."""

from dataclasses import replace

import pytest
from amaranth.hdl import Cat, Const

from clweave.hdl.memory import directory
from clweave.hdl.operators import add
from clweave.hls.frontend import conversions
from clweave.hls.ir.nodes import walk
from clweave.hls.passes import forwarding
from tests.fuzz.compare import compare
from tests.fuzz.generator.kernels import any_kernel
from tests.fuzz.reducer import reduce_case
from tests.launching import network_of


def first_failure(cases, stage):
    for case in cases:
        if (verdict := compare(case, (stage,))).stage == stage:
            return case, verdict
    pytest.fail("no kernel showed the fault")


def hardware_with(has_part, **biases):
    """Only kernels with the faulty part are worth building. The macro keeps the faulty hardware
    from being taken for the sound one in the build cache."""
    for seed in range(60):
        case = any_kernel(seed, budget=2, **biases)
        if has_part(network_of(case.source, case.options).design):
            yield replace(case, options=f"{case.options} -DPLANTED")


@pytest.fixture
def careless_pass(monkeypatch):
    """`forward_memory` ignores predicates. Gives the first case that shows it, and its verdict."""
    monkeypatch.setattr(forwarding, "implies", lambda a, b: True)
    biases = {"branch": 4, "buffer": 4, "loop": 0, "floats": 0, "vectors": 0, "records": 0}
    return first_failure((any_kernel(seed, budget=3, **biases) for seed in range(200)), "passes")


def test_a_pass_that_ignores_predicates(careless_pass):
    _, verdict = careless_pass
    assert verdict.problem.startswith("after forward_memory")


@pytest.mark.conformance
def test_the_reduced_kernel_shows_the_same_fault_and_no_other(careless_pass, monkeypatch):
    case, verdict = careless_pass
    small = reduce_case(case, verdict)
    assert len(small.source) < len(case.source) * 2 / 3
    assert compare(small, ("passes",)).kind == verdict.kind
    monkeypatch.undo()
    assert not compare(small).stage


def test_a_front_end_that_prefers_signed_types(monkeypatch):
    real = conversions.rank
    monkeypatch.setattr(conversions, "rank", lambda type: (*real(type)[:2], not real(type)[2]))
    cases = (any_kernel(seed, budget=3, floats=0, vectors=0, _promoted=4) for seed in range(200))
    _, verdict = first_failure(cases, "oracle")
    assert "Oclgrind differs" in verdict.problem
    assert "Portable Computing Language differs" in verdict.problem


@pytest.mark.conformance
def test_an_adder_without_a_sticky_bit(monkeypatch):
    def shift(s, value, amount, width, cut_after=None):
        lost = (value >> amount)[:width]
        return real(s, lost, Const(0, len(amount)), width, cut_after=cut_after)

    real = add.shift_right_jam
    monkeypatch.setattr(add, "shift_right_jam", shift)

    def adds(design):
        return any(op.opcode in ("fadd", "fsub") for op in walk(design.kernel.body))

    _, verdict = first_failure(hardware_with(adds, floats=1, lone=0, vectors=0), "sim")
    assert verdict.problem.startswith("other results")


@pytest.mark.conformance
def test_a_cache_with_too_short_a_tag(monkeypatch):
    monkeypatch.setattr(directory, "_hashed", lambda line: Cat(line[:6], Const(0, len(line) - 6)))

    def caches(design):
        return any(unit.kind == "cache" for unit in design.memory.units)

    _, verdict = first_failure(hardware_with(caches, floats=0, lone=0, vectors=0), "sim")
    assert verdict.problem.startswith("other results")
