"""Piglit's OpenCL tests. docs/opencl.md has the cause of each that does not pass."""

import sys
from pathlib import Path

import pytest

from clweave.cli.exec import program_environment
from tests.host import piglit

NOT_PASSING = {
    "api/get-device-info": "fail",
    "api/get-extension-function-address-for-platform": "fail",
    "execute/amdgcn-callee-saved-registers": "skip",
    "execute/call-clobbers-amdgcn": "skip",
    "execute/load-hi16-generic": "skip",
    "execute/load-lo16-generic": "skip",
    "execute/program-tester-check-local-size-test-should-skip": "skip",
    "execute/store-hi16-generic": "skip",
    "other/build/include-directories": "fail",
    "other/custom-use-sub-buffer-in-kernel": "fail",
}
ON_EMU = NOT_PASSING | {"execute/builtin/atomic/atomic_int64_cmpxchg-local": "fail"}
# Each kernel is a build of its own, and these files have the most or the largest.
_COSTLY = """
    amdgcn-f16-inline-immediates amdgcn-f32-inline-immediates amdgcn-f64-inline-immediates
    amdgcn-i16-inline-immediates calls calls-large-struct clz-optimizations fdiv-modifiers-f32
    fdiv-modifiers-f64 load-hi16 load-lo16 mad-mix program-scope-arrays pyrit-wpa-psk
    reserved-words scalar-arithmetic-char scalar-arithmetic-int scalar-arithmetic-long
    scalar-arithmetic-short scalar-arithmetic-uchar scalar-arithmetic-uint
    scalar-arithmetic-ulong scalar-arithmetic-ushort vector-arithmetic-int4 vector-conversion
"""
NOT_ON_SIM = {f"execute/{name}" for name in _COSTLY.split()}
# Each of a group's shards is one test, so that workers share them without piglit at collection.
SHARDS = 8


@pytest.mark.conformance
@pytest.mark.parametrize("shard", range(SHARDS))
@pytest.mark.parametrize(
    ("device", "group"), [*(("emu", group) for group in piglit.GROUPS), ("sim", "execute")]
)
def test_piglit(device, group, shard):
    tests, expected = piglit.commands(), ON_EMU if device == "emu" else NOT_PASSING
    environment = program_environment(device) | {"CLWEAVE_CXXFLAGS": "-O0"}
    left_out = NOT_ON_SIM if device == "sim" else ()
    names = [name for name in tests if name.startswith(group) and name not in left_out][
        shard::SHARDS
    ]
    assert names
    results = {name: piglit.run(tests[name], environment, piglit.TIMEOUT_SECONDS) for name in names}
    wrong = {n: each for n, each in results.items() if each.verdict != expected.get(n, "pass")}
    assert not wrong, "\n".join(
        f"{name}: {each.verdict}\n{each.output}" for name, each in wrong.items()
    )


def test_docs_name_each_test_that_does_not_pass():
    page = (Path(__file__).parents[2] / "docs/opencl.md").read_text()
    assert [name for name in ON_EMU if f"{name.rpartition('/')[2]}`" not in page] == []


@pytest.mark.parametrize(
    ("code", "verdict"),
    [
        ("""print('PIGLIT: {"result": "pass" }')""", "pass"),
        ("""print('PIGLIT: {"subtest": {"a" : "pass"}}\\nPIGLIT: {"result": "skip" }')""", "skip"),
        ("""print('PIGLIT: {"result": "pass" }'); exit(1)""", "crash"),
        ("", "crash"),
        ("import time; time.sleep(60)", "timeout"),
    ],
)
def test_only_a_clean_pass_counts(code, verdict):
    seconds = 0.1 if verdict == "timeout" else 60
    assert (
        piglit.run(
            [sys.executable, "-S", "-c", f"from sys import exit; {code}"], {}, seconds
        ).verdict
        == verdict
    )
