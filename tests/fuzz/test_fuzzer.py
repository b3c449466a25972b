"""A few seeds, the kernels that once went wrong, and the command."""

import json
from itertools import count
from pathlib import Path

import pytest

from tests.fuzz.__main__ import MOST_LUTS, STAGES, main
from tests.fuzz.cases import Case
from tests.fuzz.compare import compare
from tests.fuzz.generator.kernels import FIRST_TANGLE, generate
from tests.launching import network_of

FOUND = sorted(Path(__file__).with_name("found").glob("*.cl"))


def seeds(values, quick):
    return [pytest.param(s, marks=[pytest.mark.conformance] * (s not in quick)) for s in values]


def is_small(case):
    return network_of(case.source, case.options).manifest.area.luts <= MOST_LUTS


def assert_agrees(case, stages):
    verdict = compare(case, stages)
    assert not verdict.stage, f"{verdict.stage}: {verdict.problem}\n{case}"


@pytest.mark.parametrize("seed", seeds(range(600), quick=range(12)))
def test_seed_on_emu(seed):
    assert_agrees(generate(seed), STAGES["emu"])


@pytest.mark.parametrize("number", seeds(range(1000), quick=range(8)))
def test_tangle_on_emu(number):
    assert_agrees(generate(FIRST_TANGLE + number), STAGES["emu"])


@pytest.mark.parametrize("seed", seeds(range(1000, 7000, 100), quick=[1000]))
def test_seed_on_sim(seed):
    assert_agrees(next(filter(is_small, map(generate, count(seed)))), STAGES["sim"])


@pytest.mark.parametrize(
    "path",
    [pytest.param(p, marks=[pytest.mark.conformance] * p.name.startswith("sim_")) for p in FOUND],
    ids=lambda path: path.stem,
)
def test_kernel_that_once_went_wrong(path):
    assert_agrees(Case.parse(path.read_text()), STAGES[path.name[:3]])


def test_a_case_is_its_seed_and_survives_its_file():
    cases = [generate(seed) for seed in range(50)]
    assert cases == [Case.parse(str(generate(seed))) for seed in range(50)]
    assert len({case.source for case in cases}) == 50


def test_runs_add_up_even_after_a_kill(tmp_path, capsys):
    log, command = tmp_path / "log.jsonl", ["run", "--kernels", "1", "--folder", str(tmp_path)]
    assert main(command) == 0
    log.write_text(log.read_text() + '\n{"format": 1, "seed": 1, "on')
    assert main(command) == 0
    assert "2 kernels agree" in capsys.readouterr().out
    assert json.loads(log.read_text().splitlines()[-1])["seed"] == 1
