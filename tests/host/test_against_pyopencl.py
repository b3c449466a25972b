"""Each script must give the same on clweave.host, on clweave's OpenCL driver, and on PoCL."""

import json
import subprocess
import sys
import warnings
from pathlib import Path

import pyopencl
import pytest

import clweave.host
from clweave.cli.exec import program_environment
from tests.host import scripts
from tests.host.scripts import MISTAKES, SCRIPTS, refusal, start

# PyOpenCL warns of habits that these scripts have on purpose.
pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture(scope="module")
def runtimes():
    (pocl,) = [each for each in pyopencl.get_platforms() if "PoCL" in each.version]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", pyopencl.CompilerWarning)
        return start(clweave.host, clweave.host.Device("emu")), start(
            pyopencl, pocl.get_devices()[0]
        )


@pytest.fixture(scope="module")
def through_driver(tmp_path_factory):
    environment = program_environment("emu") | {"XDG_CACHE_HOME": str(tmp_path_factory.mktemp("c"))}
    # PyOpenCL reads this without a default when a build fails for its options.
    environment["PYOPENCL_CACHE_FAILURE_FATAL"] = "1"
    command, root = [sys.executable, "-m", scripts.__name__], Path(__file__).parents[2]
    done = subprocess.run(
        command, cwd=root, env=environment, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("run", SCRIPTS)
def test_same_result(runtimes, through_driver, run):
    ours, theirs = runtimes
    expected = run(theirs)
    assert run(ours) == expected
    assert through_driver[run.__name__] == repr(expected)


@pytest.mark.parametrize("mistake", MISTAKES)
def test_same_error(runtimes, through_driver, mistake):
    ours, theirs = runtimes
    assert through_driver[mistake] == refusal(mistake, theirs)
    with pytest.raises(Exception) as oracle:
        eval(mistake, dict(vars(theirs)))
    from_opencl = isinstance(oracle.value, pyopencl.Error)
    kind = getattr(clweave.host, oracle.type.__name__) if from_opencl else oracle.type
    with pytest.raises(kind) as raised:
        eval(mistake, dict(vars(ours)))
    if from_opencl:
        assert raised.value.code == oracle.value.code


def test_public_names_and_constants_are_pyopencls():
    older = {"enqueue_read_buffer", "enqueue_write_buffer", "build_status"}
    own = {"enqueue_split_kernel"}
    unnamed = {"INVALID_PROPERTY", "INTEROP_USER_SYNC", "ARGB"}
    for name in set(clweave.host.__all__) - older - own:
        ours, theirs = getattr(clweave.host, name), getattr(pyopencl, name)
        if hasattr(ours, "names"):
            known = {key: value for value, key in ours.names().items() if key not in unnamed}
            assert {key: getattr(theirs, key) for key in known} == known


@pytest.mark.parametrize("kind", ["platform", "device", "context", "queue", "program", "kernel"])
def test_every_query_is_answered_with_pyopencls_type(runtimes, kind):
    def subject(r):
        return {"platform": r.device.platform, "kernel": r.kernel("add")}.get(kind) or vars(r)[kind]

    ours, theirs = map(subject, runtimes)
    queries = getattr(clweave.host, f"{'command_queue' if kind == 'queue' else kind}_info")
    for query, name in queries.names().items():
        # PoCL or PyOpenCL refuses these, so a query of the same type stands in.
        like = {"HALF_FP_CONFIG": "SINGLE_FP_CONFIG", "PRINTF_BUFFER_SIZE": "MAX_PARAMETER_SIZE"}
        answer, oracle = (
            ours.get_info(query),
            theirs.get_info(getattr(queries, like.get(name, name))),
        )
        kinds = {base.__name__.lstrip("_") for base in type(answer).__mro__}
        assert type(oracle).__name__.lstrip("_") in kinds, name
