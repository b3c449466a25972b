"""Kernels that share operators and ports, as RTL."""

import pytest

from tests.hdl.test_datapath import cases
from tests.launching import check_hardware, compile_kernel
from tests.random_kernels import RandomKernel
from tests.repetitive_kernels import RepetitiveKernel

INTERVALS = (2, 3, 4, 7)


@pytest.mark.parametrize("seed", cases(range(120), quick=[]))
def test_repetitive_kernel(seed):
    kernel, options = RepetitiveKernel(seed), f"--ii={(*INTERVALS, 16)[seed % 5]}"
    check_hardware(compile_kernel(kernel.source), *kernel.launch(), options=options, seed=seed)


@pytest.mark.parametrize("seed", cases(range(80), quick=[]))
def test_random_loop_nest(seed):
    kernel = RandomKernel(seed, barriers=seed % 3 > 0, budget=6, arithmetic=1 + seed % 5 // 3 * 2)
    options = f"--ii={INTERVALS[seed % 4]} {('', '--may-alias', '--clock=200')[seed % 7 % 3]}"
    check_hardware(compile_kernel(kernel.source), *kernel.launch(), options=options, seed=seed)
