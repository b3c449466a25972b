"""Every pass keeps what random kernels compute."""

import pytest

from tests.fuzz.generator.kernels import plain_kernel
from tests.launching import check_each_pass, compile_kernel

OPTIONS = ("", "--may-alias", "--bus-width=64", "--clock=200", "--clock=30")


def seeds(quick, total):
    slow = (pytest.param(seed, marks=pytest.mark.conformance) for seed in range(quick, total))
    return [*range(quick), *slow]


@pytest.mark.parametrize("seed", seeds(10, 300))
def test_random_kernel(seed):
    kernel = plain_kernel(seed, barriers=seed % 2 == 0)
    options = OPTIONS[seed % len(OPTIONS)]
    check_each_pass(compile_kernel(kernel.source), *kernel.runs[0].launch(), options=options)
