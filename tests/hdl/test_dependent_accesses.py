"""Orders, routes and interlocks, which only the hardware can get wrong."""

import pytest

from tests.fuzz.generator.nests import RandomNest
from tests.launching import check_hardware, compile_kernel, ndrange


@pytest.mark.conformance
@pytest.mark.parametrize("seed", range(40))
def test_random_nest_of_dependent_accesses(seed):
    nest = RandomNest(seed)
    kernel = compile_kernel(nest.source)
    for number, arguments in enumerate(nest.launches()):
        check_hardware(kernel, ndrange(1), *arguments, seed=seed + number)
