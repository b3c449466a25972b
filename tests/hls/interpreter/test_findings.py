"""Each kind of finding with its line, work-item and element, and near misses that are none."""

import re

import numpy as np
import pytest

from clweave.hls.interpreter import Check, Interpreter
from clweave.hls.ir.text import format_kernel
from clweave.hls.launch import KernelFault, Launch
from clweave.hls.options import BuildOptions
from clweave.hls.pipeline import synthesize
from clweave.sim.emulator import chosen_checks
from clweave.sim.errors import SettingsError
from tests.fuzz.generator.kernels import plain_kernel
from tests.hls.interpreter.checking import CASES, FIRST_LINE, check, run_body
from tests.launching import assert_same, compile_kernel, emulate, ndrange

FAULTY = [case for case in CASES if case.kind]
SOUND = [case for case in CASES if not case.kind]
OPTIONAL = {
    "race": Check.RACES,
    "uninitialised": Check.UNINITIALISED,
    "division": Check.DIVISION,
    "ivdep": Check.IVDEP,
}


def fault_of(body, **keywords):
    with pytest.raises(KernelFault) as caught:
        run_body(body, **keywords)
    return caught.value


@pytest.mark.parametrize("case", FAULTY, ids=lambda case: case.name)
def test_finding(case):
    fault = fault_of(case.body)
    assert fault.message == case.message
    assert fault.work_item == (int(re.search(r"work-item \((\d+)\)", case.message)[1]),)
    assert {fault.location.line} == case.lines("error")
    assert {note.location.line for note in fault.notes} == case.lines("note")


@pytest.mark.parametrize("case", SOUND, ids=lambda case: case.name)
def test_near_miss(case):
    assert_same(run_body(case.body), run_body(case.body, checks=Check.NONE))


@pytest.mark.parametrize("kind", OPTIONAL)
def test_a_check_can_be_left_out_alone(kind):
    body = next(case.body for case in FAULTY if case.kind == kind)
    run_body(body, checks=Check.ALL & ~OPTIONAL[kind])
    fault_of(body, checks=OPTIONAL[kind])


def test_the_environment_names_checks_to_leave_out():
    assert chosen_checks({}) == Check.ALL
    chosen = chosen_checks({"CLWEAVE_UNCHECKED": "races, uninitialized"})
    assert chosen == Check.DIVISION | Check.IVDEP
    assert chosen_checks({"CLWEAVE_UNCHECKED": "all"}) == Check.NONE
    with pytest.raises(SettingsError, match="races, uninitialised, division, ivdep or all"):
        chosen_checks({"CLWEAVE_UNCHECKED": "bounds"})


@pytest.mark.parametrize(
    ("name", "notes"),
    [
        ("missing barrier", ["work-item (7) writes l[7] here, and no barrier lies between"]),
        ("barrier between groups", ["work-item (8) writes a[8] here, in another work-group"]),
        ("local fence for global memory", ["writes a[1]", "barrier lacks CLK_GLOBAL_MEM_FENCE"]),
        ("copy without a wait", ["writes l[0] here, and no wait_group_events lies between"]),
        ("sum never cleared", ["the value is written to 'b' here", "declared here"]),
        ("distant dependence*", ["it reads a[40] in iteration 0 here", "'ivdep' promises"]),
    ],
)
def test_notes_explain_the_other_side(name, notes):
    fault = fault_of(next(case.body for case in FAULTY if case.name == name))
    assert all(text in note.message for text, note in zip(notes, fault.notes, strict=True))


def test_a_work_item_is_named_by_its_global_id_in_each_dimension():
    kernel = compile_kernel("""kernel void k(global int *a) {
        if (get_global_id(0) == 13 && get_global_id(1) > 21) a[0] = get_global_id(1);
    }""")
    with pytest.raises(KernelFault, match=r"\(13, 23\) writes a\[0\] .* work-item \(13, 22\)"):
        check(kernel, ndrange((6, 4), (2, 2), (10, 20)), np.zeros(1, np.int32))


def test_a_race_between_the_first_and_last_of_many_groups():
    fault = fault_of("if (i == 1) b[0] = a[5];\nif (i == 99999) a[5] = 0;", size=100000)
    assert fault.message == "work-item (99999) writes a[5] in a data race with work-item (1)"
    assert (fault.location.line, fault.notes[0].location.line) == (FIRST_LINE + 1, FIRST_LINE)


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("low[i] = high[i];", None),
        ("low[i + 1] = 1;", r"\(3\) writes low\[4\], out of bounds: 'low' has 4 elements"),
        ("low[i] = high[i - 1];", r"\(0\) reads high\[-1\], out of bounds"),
        ("(i < 2 ? high : low)[i + 1] = 1;", r"\(3\) writes low\[4\], out of bounds"),
        ("high[i] = 1; low[i] = all[4 + i];", None),
        ("high[i] = 1; low[i] = all[7 - i];", r"(?s)\(0\) reads all\[7\] .* writes high\[3\]"),
        ("low[i] = none[i];", r"reads none\[0\], but 'none' is a null pointer"),
    ],
)
def test_arguments_within_one_array(statement, message):
    kernel = compile_kernel(f"""
        kernel void k(global int *low, global int *high, global int *all, global int *none) {{
            int i = get_global_id(0); {statement}
        }}""")
    values = [np.uint64(address).tobytes() for address in (4096, 4112, 4096, 0)]
    launch = Launch(ndrange(4, 4), values, {4096: np.zeros(32, np.uint8)}, extents={0: 16})
    if message:
        with pytest.raises(KernelFault, match=message):
            Interpreter(kernel).run(launch, Check.ALL)
    else:
        Interpreter(kernel).run(launch, Check.ALL)


def test_a_store_to_a_read_only_array():
    array = np.zeros(4, np.int32)
    array.flags.writeable = False
    with pytest.raises(KernelFault, match=r"writes a\[2\], but the buffer is read-only"):
        check(compile_kernel("kernel void k(global int *a) { a[2] = 1; }"), ndrange(1), array)


@pytest.mark.parametrize("seed", range(24))
def test_sound_random_kernels_have_no_finding(seed):
    random = plain_kernel(seed, barriers=seed % 3 > 0)
    kernel, (geometry, *arguments) = compile_kernel(random.source), random.launch()
    expected = emulate(kernel, geometry, *arguments)
    check(kernel, geometry, *arguments)
    assert_same([each for each in arguments if isinstance(each, np.ndarray)], expected)


def lowered(source):
    kernels = []
    synthesize(compile_kernel(source), BuildOptions(), lambda name, kernel: kernels.append(kernel))
    return format_kernel(kernels[-1])


def test_hardware_has_no_trace_of_what_the_checks_need():
    source = """kernel void k(global int *a, int n) {{
        int i = get_global_id(0), x{};
        if (a[i] > 0 || n > 3) x = n / a[i + 1];
        a[i] = x;
    }}"""
    unset, zeroed = (lowered(source.format(end)) for end in ("", " = 0"))
    assert unset == zeroed and "trap" not in unset
