import subprocess

import pytest

from clweave.cli.exec import program_environment
from clweave.sim.tools import tool_folders


@pytest.fixture(scope="session")
def compile_c(tmp_path_factory):
    """Builds a program against the real ICD loader."""

    def compile_c(source):
        program, places = tmp_path_factory.mktemp("client") / source.stem, []
        for prefix in tool_folders():
            places += ["-idirafter", prefix / "include"]
            if (prefix / "lib/libOpenCL.so").exists():
                places += [f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib"]
        flags = ["-Wall", "-Werror", "-rdynamic", "-pthread", "-lOpenCL", "-ldl"]
        subprocess.run(["cc", source, "-o", program, *places, *flags], check=True)
        return program

    return compile_c


@pytest.fixture
def run_on(tmp_path):
    """Runs a program as `clweave exec --on DEVICE` does."""

    def run_on(device, *command, **variables):
        environment = program_environment(device) | {"XDG_CACHE_HOME": str(tmp_path)} | variables
        return subprocess.run(
            command, env=environment, capture_output=True, text=True, timeout=1800
        )

    return run_on
