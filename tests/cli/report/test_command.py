"""`clweave report` as users call it."""

import json
import re
from pathlib import Path

import pytest

from clweave.cli.report.collect import collect
from clweave.cli.report.highlight import highlight
from clweave.hls.options import BuildOptions
from tests.cli.report.examples import SOURCE, made_up_profile, write_example

PROFILED = "report k.cl -o k.html --profile p.json"


@pytest.fixture
def file(clweave):
    return write_example(Path())


def kernels_in(page):
    return re.findall(r'data-shows="\d+">(\w+)<', Path(page).read_text())


def test_a_page_has_all_kernels_or_the_one_that_is_named(clweave, file):
    assert clweave("report k.cl -o new/all.html").out == "total, mirror: wrote new/all.html\n"
    assert clweave("report k.cl -o one.html --kernel mirror").status == 0
    assert kernels_in("new/all.html") == ["total", "mirror"]
    assert kernels_in("one.html") == ["mirror"]


def test_the_same_input_gives_the_same_page(clweave, file):
    for name in ("a.html", "b.html"):
        clweave(f"report k.cl -o {name}")
    assert Path("a.html").read_bytes() == Path("b.html").read_bytes()


@pytest.mark.parametrize(
    ("body", "options"),
    [
        ("", ""),
        ("for (;;);", ""),
        ("a[get_global_id(0)] = 1;", "--lanes=4 --compute-units=2"),
        ("for (int i = 0; i < *a; i++) a[i + 1] += a[a[i]];", "--ii=5 --may-alias"),
        ("for (int i = get_local_id(0); i < *a; i++) barrier(CLK_GLOBAL_MEM_FENCE);", ""),
        ("for (int i = 0; i < *a; i++) a[i + 1] += a[i] * i;", "--board=icebreaker"),
        ('assert(*a); for (int i = 0; i < *a; i++) printf("%d", a[i]);', "--checked"),
        ("int x = *a; for (int i = 0; i < 9; i++) x = a[x]; *a = x;", "--lean"),
    ],
)
def test_unusual_kernels_get_a_page(clweave, body, options):
    result = clweave(
        f"report k.cl -o k.html {options}", f"kernel void k(global int *a) {{ {body} }}"
    )
    assert (result.status, kernels_in("k.html")) == (0, ["k"])


def test_a_failure_leaves_the_old_page(clweave):
    Path("k.html").write_text("old")
    result = clweave("report k.cl -o k.html", "kernel void k() { wrong; }")
    assert (result.status, result.err[:17]) == (1, "k.cl:1:19: error:")
    assert sorted(path.name for path in Path().iterdir()) == ["k.cl", "k.html"]
    assert Path("k.html").read_text() == "old"


@pytest.mark.parametrize(
    ("output", "problem"),
    [
        (".", "this is a folder"),
        ("k.cl/k.html", "is not a folder"),
        ("./k.cl", "would replace a file that it is made from"),
        ("scale.h", "would replace a .h file"),
    ],
)
def test_a_wrong_output_is_refused(clweave, file, output, problem):
    result = clweave(f"report k.cl -o {output}")
    assert (result.status, problem in result.err, file.read_text()) == (2, True, SOURCE)


def test_a_profile_brings_its_build_options(clweave, file):
    Path("p.json").write_text(made_up_profile(file, "--profile --ii=8").to_json())
    assert clweave(PROFILED).status == 0
    assert "--ii asks for an II of 8" in Path("k.html").read_text()
    assert clweave(f"{PROFILED} --ii=8").status == 0
    result = clweave(f"{PROFILED} --ii=7")
    assert result.status == 2
    assert re.search("another build of 'total'.*--ii=8", result.err)


@pytest.mark.conformance
def test_a_real_profile_from_another_folder(clweave, monkeypatch):
    source = """kernel void k(global const int *a, global int *b) {
        int g = get_global_id(0), s = 0;
        for (int i = 0; i < N; i++)
            s += a[i] * a[i];
        b[g] = s; }"""
    launch = "run k.cl -DN=40 --compute-units=2 --global 64 a=40 b=64 --profile p.json"
    assert clweave(launch, source).status == 0
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    (kernel,) = collect("../k.cl", None, BuildOptions.parse("-DN=40"), "../p.json").kernels
    measured = kernel.measurements
    spots = {spot.place.line: spot for spot in measured.spots}
    assert {line: spot.tokens for line, spot in spots.items()} == {1: 64, 3: 2560, 4: 2560, 5: 64}
    assert spots[3].activity.active == 1280 / measured.cycles
    assert spots[4].hit_rate > 0.99
    assert measured.verdict.startswith("The loop at line 3 is the limit")
    assert 0.75 < measured.roofline.achieved / measured.roofline.peak < 1


def edited(**changes):
    return lambda text: json.dumps(json.loads(text) | changes)


@pytest.mark.parametrize(
    ("damage", "problem"),
    [
        (lambda text: text[: len(text) // 2], "not a clweave profile"),
        (lambda text: "[]", "not a clweave profile"),
        (edited(format_version=99), "format version 99"),
        (edited(cycles="many"), "'cycles' cannot be 'many'"),
        (edited(cycles=0), "counts that no launch can give"),
        (edited(read_beats=10**400), "'read_beats' cannot be 1000"),
        (edited(counts=[]), "lines are not those of this source"),
        (edited(options="--wibble"), "options are damaged"),
        (edited(kernel="other"), "of the kernel 'other', not of total, mirror"),
    ],
)
def test_a_damaged_profile_is_refused(clweave, file, damage, problem):
    Path("p.json").write_text(damage(made_up_profile(file).to_json()))
    result = clweave(PROFILED)
    assert (result.status, Path("k.html").exists()) == (2, False)
    assert result.err.startswith("p.json: error: ") and problem in result.err


@pytest.mark.parametrize("source", [SOURCE.replace("sum = 0", "sum = 1"), "// new\n" + SOURCE])
def test_a_profile_of_an_older_source_is_refused(clweave, file, source):
    Path("p.json").write_text(made_up_profile(file).to_json())
    result = clweave(PROFILED, source)
    assert (result.status, "run `clweave run --profile` again" in result.err) == (2, True)


def test_a_profile_must_exist_and_be_of_the_named_kernel(clweave, file):
    assert "cannot read the profile" in clweave(PROFILED).err
    Path("p.json").write_text(made_up_profile(file).to_json())
    assert "of the kernel 'total', not of mirror" in clweave(f"{PROFILED} --kernel mirror").err


def test_colouring_keeps_every_character_on_its_line():
    lines = ["", "/* one", "", 'two */ float4 x = "\\', "open", "#define A \\", "\t1 ' \x1b", ""]
    pieces = highlight(lines)
    assert ["".join(text for text, _ in row) for row in pieces] == [
        line.replace("\x1b", "\N{SYMBOL FOR ESCAPE}") for line in lines
    ]
    assert {("two */", "comment"), ("float4", "keyword")} <= set(pieces[3])
