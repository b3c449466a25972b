"""Set up what one `make` target needs: the virtual environment, the simulators and PoCL."""

from __future__ import annotations

import argparse
import hashlib
import importlib.util
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from types import ModuleType

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
SYSTEM = Path("/usr")
PYTHON = VENV / "bin/python"
OLDEST_PYTHON = (3, 11)
# cocotb, which every target but the demo needs, refuses a Python that is newer than itself.
NEWEST_FOR_COCOTB = (3, 14)
# The extra of pyproject.toml that each target needs.
EXTRAS = {"demo": "", "lint": "lint", "bench": "bench", "test": "dev", "conformance": "dev"}
# What each target runs beside the simulators and PoCL: the program, and its packages in Debian
# and in conda-forge.
OCLGRIND = ("oclgrind", "oclgrind", "oclgrind")
TESTED_WITH = (
    ("iverilog", "iverilog", "iverilog"),
    ("cpp", "cpp", "gcc"),
    ("tclsh", "tcl", "tk"),
    ("clinfo", "clinfo", "clinfo"),
    ("chromedriver", "chromium chromium-driver", ""),
    OCLGRIND,
)
PROGRAMS = {
    "bench": (OCLGRIND,),
    "test": TESTED_WITH,
    "conformance": (*TESTED_WITH, ("piglit", "piglit", ""), ("berkeley-abc", "berkeley-abc", "")),
}
FIND_LIBPYTHON = "import find_libpython; assert find_libpython.find_libpython()"
FIND_POCL = """
import pyopencl
assert any("Portable" in each.name and each.get_devices() for each in pyopencl.get_platforms())
"""


def load_tools() -> ModuleType:
    """`clweave.sim.tools`, which this Python cannot import by name."""
    spec = importlib.util.spec_from_file_location("clweave_tools", ROOT / "sim/tools.py")
    assert spec and spec.loader
    sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


tools = load_tools()


def say(message: str) -> None:
    print(f"set-up: {message}", flush=True)


def run(*command: str | Path, quiet: bool = False) -> bool:
    """Whether the command succeeds. Unless `quiet`, it is shown with its output."""
    if not quiet:
        say(shlex.join(map(str, command)))
    try:
        done = subprocess.run(command, cwd=ROOT, stdin=subprocess.DEVNULL, capture_output=quiet)
    except OSError:
        return False
    return done.returncode == 0


def from_conda(*packages: str) -> bool:
    conda = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    if conda is None:
        return False
    prefix = Path(os.environ.get("CLWEAVE_TOOLS") or ROOT / ".tools").absolute()
    say(f"installing {', '.join(packages)} from conda-forge into {prefix}; this can take minutes")
    verb = "install" if (prefix / "conda-meta").is_dir() else "create"
    channel = ("--override-channels", "-c", "conda-forge")
    return run(conda, verb, "-q", "-y", "-p", prefix, *channel, *packages)


def from_debian(*packages: str) -> bool:
    sudo = () if os.geteuid() == 0 else ("sudo", "-n")
    if not shutil.which("apt-get") or (sudo and not run(*sudo, "true", quiet=True)):
        return False
    say(f"installing {', '.join(packages)} with apt-get")
    apt = (*sudo, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq")
    # One unreachable source fails the update, though the packages may still be had.
    run(*apt, "update")
    return run(*apt, "install", "-y", "--no-install-recommends", *packages)


def provide(present: Callable[[], object], *installers: Callable[[], bool]) -> bool:
    """Try each installer in turn until the thing is present."""
    return bool(present()) or any(install() and present() for install in installers)


def is_newer(python: str | Path, version: tuple[int, int]) -> bool:
    """False also if there is no such Python."""
    return run(python, "-c", f"import sys; sys.exit(sys.version_info[:2] <= {version})", quiet=True)


def choose_python() -> str:
    """The first that suits every target, or else the first that suits clweave."""
    major, minor = OLDEST_PYTHON
    names = [sys.executable, *(f"python{major}.{each}" for each in range(minor, 20))]
    usable = [name for name in names if is_newer(name, (major, minor - 1))]
    if not usable:
        sys.exit("set-up: error: clweave needs Python 3.11 or later; name one with make PYTHON=...")
    return min(usable, key=lambda name: is_newer(name, NEWEST_FOR_COCOTB))


def create_venv() -> None:
    def works() -> bool:
        return run(PYTHON, "-m", "pip", "--version", quiet=True)

    def create() -> bool:
        return run(python, "-m", "venv", VENV)

    if works():
        return
    python = choose_python()
    if not provide(works, create, lambda: from_debian("python3-venv") and create()):
        sys.exit(f"set-up: error: {python} cannot create {VENV}; on Debian, install python3-venv")


def install_project(extra: str) -> None:
    """Install once for each extra, and again when pyproject.toml changes or the checkout moves."""
    digest = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)).hexdigest()
    stamps = VENV / "installed"
    # Every extra includes the base, and dev includes every extra.
    covering = [extra, "dev"] if extra else EXTRAS.values()
    if PYTHON.exists() and any((stamps / f"{digest}-{each}").exists() for each in covering):
        return
    create_venv()
    say("installing clweave and its Python packages into .venv")
    pip = (PYTHON, "-m", "pip", "install", "-q", "--disable-pip-version-check")
    if not run(*pip, "-e", f".[{extra}]" if extra else "."):
        if extra and is_newer(PYTHON, NEWEST_FOR_COCOTB):
            older = "python{}.{}".format(*NEWEST_FOR_COCOTB)
            say(f"if cocotb refuses this Python, delete .venv and run make PYTHON={older}")
        sys.exit("set-up: error: pip could not install clweave; its messages are above")
    stamps.mkdir(exist_ok=True)
    for stamp in stamps.iterdir():
        if not stamp.name.startswith(digest):
            stamp.unlink()
    (stamps / f"{digest}-{extra}").touch()


def find_packages() -> list[tuple[str, str]]:
    """The name and the folder of each package right below `clweave`."""
    settings = (ROOT / "pyproject.toml").read_text(encoding="utf-8")
    return re.findall(r'(?m)^"clweave\.(\w+)" = "(\w+)"$', settings)


def compile_packages() -> None:
    """Where Python may not save bytecode, each process of the tests would compile them anew."""
    run(PYTHON, "-m", "compileall", *(folder for _, folder in find_packages()), quiet=True)


def link_packages_for_mypy() -> None:
    """mypy needs the folders laid out as they are imported."""
    links = ROOT / ".mypy_root/clweave"
    links.mkdir(parents=True, exist_ok=True)
    for link in links.iterdir():
        if link.is_symlink():
            link.unlink()
    for name, folder in find_packages():
        (links / name).symlink_to(f"../../{folder}")


def get_verilator() -> bool:
    return provide(
        tools.usable_verilator,
        lambda: from_conda("verilator"),
        # Debian's Verilator may be too old for cocotb, which then runs on Icarus.
        lambda: from_debian("verilator", "g++", "make", "iverilog"),
    )


def require_program(name: str, debian: str, conda: str) -> None:
    installers = (lambda: from_debian(*debian.split()), lambda: bool(conda) and from_conda(conda))
    if not provide(lambda: tools.find_tool(name), *installers):
        sys.exit(f"set-up: error: cannot install {name}; {tools.how_to_get(name)}")


def require_opencl_headers() -> None:
    """The OpenCL driver and the C example are built against them and the ICD loader."""

    def has(pattern: str) -> bool:
        return any(any(prefix.glob(pattern)) for prefix in (*tools.tool_folders(), SYSTEM))

    if not provide(
        lambda: (
            has("include/CL/cl_icd.h") and (has("lib*/libOpenCL.so") or has("lib/*/libOpenCL.so"))
        ),
        lambda: from_debian("gcc", "libc6-dev", "opencl-c-headers", "ocl-icd-opencl-dev"),
        lambda: from_conda("opencl-headers", "ocl-icd"),
    ):
        sys.exit(
            "set-up: error: cannot install OpenCL's headers; apt-get install ocl-icd-opencl-dev"
        )


def require_libpython() -> None:
    """cocotb loads it into the simulator, and Debian's python3 comes without it."""
    if not provide(
        lambda: run(PYTHON, "-c", FIND_LIBPYTHON, quiet=True),
        lambda: from_debian("libpython3-dev"),
    ):
        sys.exit("set-up: error: Python's shared library is missing; install libpython3-dev")


def require_pocl() -> None:
    def register_with_pyopencl() -> bool:
        """The ICD loader in PyOpenCL's wheel reads the .icd files that lie beside it."""
        for folder in tools.tool_folders():
            for icd in folder.glob("etc/OpenCL/vendors/pocl.icd"):
                for libraries in VENV.glob("lib/python*/site-packages/pyopencl/.libs"):
                    shutil.copy(icd, libraries)
        return True

    if not provide(
        lambda: run(PYTHON, "-c", FIND_POCL, quiet=True),
        register_with_pyopencl,
        lambda: from_debian("pocl-opencl-icd", "ocl-icd-libopencl1"),
        lambda: from_conda("pocl-cpu") and register_with_pyopencl(),
    ):
        sys.exit(
            "set-up: error: cannot install PoCL, which results are compared with; "
            "get it with apt-get install pocl-opencl-icd, or put micromamba on PATH"
        )


def get_programs(target: str) -> None:
    if not get_verilator():
        problem = tools.verilator_problem(tools.find_tool("verilator"))
        if target != "demo":
            sys.exit(f"set-up: error: {problem}")
        say(f"{problem}. The demo runs on Amaranth's simulator, which is slower.")
    if target == "demo":
        return
    if not tools.cocotb_simulator():
        require_program(*TESTED_WITH[0])
    for program in PROGRAMS[target]:
        require_program(*program)
    require_pocl()
    if target != "bench":
        require_opencl_headers()
        require_libpython()


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=EXTRAS)
    target = parser.parse_args(arguments).target
    install_project(EXTRAS[target])
    if target == "lint":
        link_packages_for_mypy()
    else:
        compile_packages()
        get_programs(target)


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit("set-up: interrupted; run make again to go on")
