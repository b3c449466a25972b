"""Every pass keeps what random kernels compute."""

import pytest

from tests.launching import check_each_pass, compile_kernel
from tests.random_kernels import RandomKernel

OPTIONS = ("", "--may-alias", "--bus-width=64", "--clock=200", "--clock=30")


def seeds(quick, total):
    slow = (pytest.param(seed, marks=pytest.mark.conformance) for seed in range(quick, total))
    return [*range(quick), *slow]


@pytest.mark.parametrize("seed", seeds(24, 600))
def test_random_kernel(seed):
    kernel = RandomKernel(seed, barriers=seed % 2 == 0, budget=8, arithmetic=2 + (seed % 3 == 0))
    options = OPTIONS[seed % len(OPTIONS)]
    check_each_pass(compile_kernel(kernel.source), *kernel.launch(), options=options)
