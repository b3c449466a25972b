import functools
import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import psutil
import pytest

from clweave.cli.commandline import parse
from clweave.cli.explore.job import Job
from clweave.cli.explore.tasks import Step
from tests.cli.explore.searching import SOURCE, TWO_POINTS, rows, wait_for


@pytest.fixture
def steps(monkeypatch):
    """What this process performs."""
    done, perform = [], Job.perform
    monkeypatch.setattr(Job, "perform", lambda job, t: done.append(t.step) or perform(job, t))
    return done


def test_it_reports_the_trade_offs_and_how_to_build_them(explore):
    result = explore(f"{TWO_POINTS} -j2 -o out")
    assert result.status == 0, result.err
    one, two = rows("out")
    assert int(two["cycles"]) < int(one["cycles"]) and int(two["luts"]) > int(one["luts"])
    assert float(one["seconds"]) == int(one["cycles"]) / float(one["clock_mhz"]) / 1e6
    assert [line[0] for line in result.out.splitlines()[2:4]] == ["*", "*"]

    fastest = next(line for line in result.out.splitlines() if "clweave build" in line)
    options = parse(shlex.split(fastest)[1:]).options
    assert (options.board, options.lanes, options.defines) == ("arty-a7-100", 2, (("GAIN", "2"),))

    svg = ElementTree.parse("out/k.explore.svg")
    marks = {each[0].text.split()[0]: each.attrib for each in svg.findall("{*}circle[{*}title]")}
    small, fast = marks["--lanes=1"], marks["--lanes=2"]
    assert float(small["cx"]) < float(fast["cx"]) and float(small["cy"]) < float(fast["cy"])


def test_it_goes_on_after_an_interruption_and_redoes_only_what_changed(explore, steps, monkeypatch):
    perform = Job.perform

    def interrupted(job, task):
        if task.step is Step.MEASURE and task.point.lanes == 2:
            raise KeyboardInterrupt
        return perform(job, task)

    with monkeypatch.context() as patch:
        patch.setattr(Job, "perform", interrupted)
        assert explore(f"{TWO_POINTS} -j1").status == 130
    steps.clear()
    resumed = explore(f"{TWO_POINTS} -j1")
    assert steps == [Step.MEASURE] and "4 results are from k.explore.json" in resumed.err
    assert explore(f"{TWO_POINTS} -j1").out == resumed.out and steps == [Step.MEASURE]

    steps.clear()
    np.save("in.npy", np.ones(256, np.uint8))
    assert explore(f"{TWO_POINTS} -j1").status == 0
    assert steps == [Step.EMULATE, Step.MEASURE, Step.MEASURE]

    Path("step.h").write_text("#define STEP in[-1]\n")
    faulty = explore(f"{TWO_POINTS} -j1")
    assert faulty.status == 1 and faulty.err.startswith("k.cl:4:") and faulty.out == ""


def test_a_timeout_is_not_kept(explore):
    endless = SOURCE.replace(
        "int i =", "for (ulong n = 0; n != in[0] - 1ul; n++) out[get_global_id(0)]++; int i ="
    )
    result = explore("-j1 --timeout 0.05", endless)
    assert result.status == 1 and "still running" in result.err
    assert not Path("k.explore.json").exists()


def test_a_kernel_that_is_too_large_is_not_built(explore, steps):
    large = SOURCE.replace(
        "int i =", "local int big[200000]; big[in[0]] = 1; out += big[9]; int i ="
    )
    result = explore(f"{TWO_POINTS} -j1 --no-check --board=icebreaker", large)
    assert result.status == 1 and "no point fits icebreaker" in result.err
    assert "does not fit" in result.out and steps == [Step.ESTIMATE]


@pytest.mark.parametrize(
    ("more", "status", "said"),
    [
        ("--lanes=3", 2, "--lanes must be one of"),
        ("--ii=1,,2", 2, "--ii needs a value"),
        ("--seeds=0", 2, "from 1 to"),
        ("--local=7", 1, "does not divide"),
        ("-o step.h", 2, "not a folder"),
    ],
)
def test_bad_usage_is_refused_before_any_work(explore, steps, more, status, said):
    result = explore(more)
    assert (result.status, steps) == (status, []) and said in result.err


def test_a_board_is_needed_that_holds_the_buffers(clweave):
    source = "kernel void k(global int *out) { *out = 1; }"
    assert "icebreaker" in clweave("explore k.cl --global 1 out=1", source).err
    result = clweave("explore k.cl --global 1 out=40000 --board icebreaker")
    assert result.status == 1 and "160,000 bytes, but the memory of icebreaker" in result.err


@pytest.mark.parametrize("text", ["mine", '{"format_version": 2}', '{"format_version": 1}'])
def test_a_file_that_is_no_record_is_kept(explore, text):
    Path("k.explore.json").write_text(text)
    result = explore()
    assert result.status == 2 and result.err.startswith("k.explore.json: error: cannot go on")
    assert Path("k.explore.json").read_text() == text


@pytest.mark.conformance
@pytest.mark.parametrize("how", ["ctrl-c", "kill", "kill a worker"])
def test_no_worker_outlives_the_search(clweave, how):
    Path("k.cl").write_text("kernel void k(global long *n) { while (*n >= 0) ++*n; }")
    line = "explore k.cl --board icebreaker --global 1 n=1 -j2"
    command = [sys.executable, "-m", "clweave.cli", *line.split()]
    # A shell's background job would hand down that it ignores Ctrl-C.
    heed = functools.partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, process_group=0, preexec_fn=heed
    ) as search:
        try:
            children = psutil.Process(search.pid).children
            (worker,) = wait_for(lambda: list(filter(_is_worker, children())), search.poll)
            if how == "ctrl-c":
                os.killpg(search.pid, signal.SIGINT)
            else:
                (search if how == "kill" else worker).kill()
            # Every process of the search holds this pipe open.
            said = search.communicate(timeout=60)[1]
        finally:
            search.kill()
    expected = {"ctrl-c": "interrupted", "kill": "", "kill a worker": "a worker was killed"}
    assert expected[how] in said and "Traceback" not in said


def _is_worker(process):
    return "spawn_main" in " ".join(process.cmdline()) and process.num_threads() > 1


@pytest.mark.conformance
def test_the_best_point_is_routed(explore):
    result = explore("--board=icebreaker --lanes=1 --compute-units=1 --ii=1 --seeds=1 -j1")
    assert result.status == 0 and "--seed=1" in result.out, result.err
    (row,) = rows(".")
    assert 0 < float(row["clock_mhz"]) <= float(row["fmax_mhz"]) and 500 < int(row["luts"]) < 5280
