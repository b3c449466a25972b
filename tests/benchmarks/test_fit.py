import numpy as np
import pytest

from benchmarks import fit


def test_the_held_out_kernels_are_many_and_calibrate_nothing():
    held_out, calibrating = ({s.file for s in each} for each in (fit.HELD_OUT, fit.CALIBRATING))
    assert len(held_out) >= 15 and not held_out & calibrating
    assert all((fit.ROOT / file).is_file() for file in calibrating)


@pytest.mark.parametrize("per_ff", [0, 0.3])
def test_calibration_finds_the_factors_behind_its_samples(per_ff):
    amounts = np.random.default_rng(1).exponential(1000, (200, len(fit.KINDS) + 1))
    factors = [0.5, 1.2, 0.9, 0.7, 1.0]
    luts = amounts @ [*factors, per_ff]
    found = fit.fit_factors(amounts, luts, 0.8 * amounts[:, -1], cells=bool(per_ff))
    assert list(found.luts.values()) == pytest.approx(factors, abs=0.02)
    assert (found.luts_per_ff, found.ffs) == pytest.approx((per_ff, 0.8), abs=0.02)


@pytest.mark.conformance
def test_the_estimate_is_near_a_real_build(capsys, monkeypatch):
    # The benchmark moves the cache, and this puts it back.
    monkeypatch.setenv("CLWEAVE_CACHE", "")
    assert fit.main(["--board=icebreaker", "rank_sort", "quantize"]) == 0
    assert "2 kernels: LUTs are off by" in capsys.readouterr().out
