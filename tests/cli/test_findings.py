"""What `clweave run` shows of the emulator's checks."""

from pathlib import Path

import pytest

RUN = "run k.cl --on emu --global 16 --local 8 a=16 -o out"
HEAD = "kernel void k(global int *a) { local int l[8]; int i = get_global_id(0);\n"


@pytest.mark.parametrize(
    ("body", "lines"),
    [
        ("a[i + 1] = 1;", ["2:10: error: work-item (15) writes a[16], out of bounds"]),
        (
            "l[i & 7] = i;\nbarrier(CLK_GLOBAL_MEM_FENCE);\na[i] = l[0];",
            [
                "4:8: error: work-item (1) reads l[0] in a data race with work-item (0)",
                "2:10: note: work-item (0) writes l[0] here",
                "3:1: note: this barrier lacks CLK_LOCAL_MEM_FENCE",
            ],
        ),
        ("assert(i != 5);", ["2:1: error: work-item (5) fails this assertion"]),
        ("while (i == 9 && !a[0]) {}", ["2:1: error: deadlock: work-item (9)"]),
    ],
    ids=["bounds", "race", "assertion", "hang"],
)
def test_a_finding_fails_the_command_and_keeps_what_was_printed(clweave, body, lines):
    head = HEAD.replace("\n", r' if (i < 2) printf("%d %v2hlx\n", i, (uint2)(i, 255));' + "\n")
    result = clweave(RUN, f"{head}{body}}}")
    assert (result.status, result.out) == (1, "0 0,ff\n1 1,ff\n")
    assert all(f"k.cl:{line}" in result.err for line in lines), result.err
    assert not Path("out").exists()


def test_the_environment_turns_a_check_off(clweave, monkeypatch):
    assert clweave(RUN, HEAD + "a[0] = i; }").status == 1
    monkeypatch.setenv("CLWEAVE_UNCHECKED", "races")
    assert clweave(RUN).status == 0
