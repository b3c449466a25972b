import pytest

from clweave.sim.errors import SettingsError
from clweave.sim.settings import Settings


def test_the_defaults_are_the_reference_memory():
    settings = Settings.from_environment({"CLWEAVE_STALLS": ""})
    assert (settings.memory_latency, settings.outstanding, settings.stalls) == (40, 16, 0)


def test_the_environment_is_read():
    variables = {"CLWEAVE_MEMORY_LATENCY": "7", "CLWEAVE_STALLS": "0.25", "CLWEAVE_SEED": " 3"}
    assert Settings.from_environment(variables) == Settings(memory_latency=7, stalls=0.25, seed=3)


@pytest.mark.parametrize(
    "setting",
    ["MEMORY_LATENCY=0", "MEMORY_LATENCY=4.5", "STALLS=1", "STALLS=nan", "STALLS=yes", "SEED=-1"],
)
def test_a_bad_value_names_its_variable(setting):
    name, value = f"CLWEAVE_{setting}".split("=")
    with pytest.raises(SettingsError, match=f"{name}.*{value}"):
        Settings.from_environment({name: value})
