from dataclasses import replace

import pytest

from clweave.boards.description import find_board
from clweave.boards.fit import costliest_lines, estimate_fit
from clweave.boards.options import parse_options
from clweave.boards.remedies import find_remedies
from clweave.hls.frontend import translate
from clweave.hls.options import BuildOptions, OptionError
from clweave.hls.pipeline import synthesize

SCALE = "kernel void scale(global float *x, float a) { x[get_global_id(0)] *= a; }\n"
CUBE = """kernel void cube(global float *x, float a) {
    float v = x[get_global_id(0)];
    x[get_global_id(0)] = v * (v * (v * a + 1.5f) + 2.5f);
}
"""


def compiler(source):
    def compile(options):
        return [synthesize(k, options) for k in translate(source, "k.cl", options).kernels.values()]

    return compile


def fit_of(source, options, **chip):
    options = parse_options(options)
    board = find_board(options.board)
    board = replace(board, chip=replace(board.chip, **chip))
    return estimate_fit(board, compiler(source)(options))


def remedies_for(source, options, **chip):
    board, options = fit_of(source, options, **chip).board, parse_options(options)
    compile = compiler(source)
    return dict(find_remedies(board, options, compile(options), compile))


@pytest.mark.parametrize("name", ["ulx3s-85f", "icebreaker", "arty-a7-100"])
def test_a_board_gives_the_target_that_other_options_leave_open(name):
    assert parse_options(f"--board {name}").target == find_board(name).target
    options = parse_options(f"--clock=20 --board={name} --bus-width=32")
    assert options.target == replace(find_board(name).target, clock_mhz=20, bus_width=32)
    assert BuildOptions.parse(str(options)) == parse_options(str(options)) == options


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--board=icebraker", "did you mean icebreaker"),
        ("--board=icebreaker --bus-width=64", "a bus of 32 bits, not 64"),
        ("--board=icebreaker --family=ecp5", "of the family ice40"),
    ],
)
def test_options_that_no_board_can_meet(options, cause):
    with pytest.raises(OptionError, match=cause):
        parse_options(options)


@pytest.mark.parametrize("resource", ["luts", "ffs", "brams", "dsps"])
def test_any_one_resource_can_run_out(resource):
    used = getattr(fit_of(SCALE, "--board=icebreaker").area, resource)
    enough, tight, none = (
        fit_of(SCALE, "--board=icebreaker", **{resource: n}) for n in (used, used - 1, 0)
    )
    assert enough.fits and not enough.shortage
    assert not tight.fits and tight.exceeded == [resource] and f"{used:,}" in tight.shortage
    assert none.hopeless


def test_a_narrow_miss_is_left_to_synthesis():
    used = fit_of(SCALE, "--board=icebreaker").area.luts
    assert not fit_of(SCALE, "--board=icebreaker", luts=used * 9 // 10).hopeless


def test_a_design_has_all_kernels_and_one_shell():
    both, *each = (fit_of(s, "--board=ulx3s-85f") for s in (SCALE + CUBE, SCALE, CUBE))
    assert both.kernels == each[0].kernels | each[1].kernels
    assert each[0].shell.luts < both.shell.luts < 2 * each[0].shell.luts


def test_the_clock_is_the_one_asked_for_unless_the_chip_is_slower():
    assert fit_of(SCALE, "--board=icebreaker --clock=12").clock_mhz == 12
    assert fit_of(SCALE, "--board=icebreaker --clock=100").clock_mhz < 50


def test_the_costliest_lines_are_those_that_take_what_is_lacking():
    source = """kernel void k(global int *x) {
        local int tile[8192];
        tile[x[0]] = x[1] / x[2];
        barrier(CLK_LOCAL_MEM_FENCE);
        x[3] = tile[x[4]];
    }"""
    networks = compiler(source)(parse_options("--board=icebreaker"))

    def first(**chip):
        return costliest_lines(fit_of(source, "--board=icebreaker", **chip), networks)[0][0].line

    assert (first(luts=99_999), first(luts=1000, brams=999)) == (2, 3)


@pytest.mark.parametrize(
    ("source", "options", "chip", "expected"),
    [
        (SCALE, "--board=icebreaker --lanes=8", {"dsps": 4}, "--lanes=1"),
        (SCALE, "--board=ulx3s-85f --compute-units=8", {"dsps": 8}, "--compute-units=2"),
        (SCALE, "--board=ulx3s-85f", {"brams": 1}, "--lean"),
        (CUBE, "--board=ulx3s-85f", {"dsps": 11}, "-cl-fast-relaxed-math"),
        (SCALE.replace("= a", "= 0.1"), "--board=icebreaker", {}, "-cl-single-precision-constant"),
        (CUBE, "--board=ulx3s-85f -Werror", {"dsps": 4}, "--ii=4"),
        (
            CUBE,
            "--board=ulx3s-85f --compute-units=2",
            {"dsps": 4},
            "--compute-units=1 --ii=4",
        ),
    ],
    ids=lambda value: value if str(value).startswith("-") else "",
)
def test_a_remedy_is_what_compiling_with_it_gives(source, options, chip, expected):
    assert not fit_of(source, options, **chip).fits
    remedies = remedies_for(source, options, **chip)
    assert expected in list(remedies)
    for text, fit in remedies.items():
        assert fit.fits and fit.area == fit_of(source, f"{options} -w {text}", **chip).area


def test_a_kernel_that_fits_alone_is_named():
    remedies = remedies_for(SCALE + CUBE, "--board=icebreaker", luts=9999, dsps=4)
    assert remedies["--kernel scale"].fits and "--kernel cube" not in remedies


def test_without_a_remedy_the_nearest_miss_is_given():
    (fit,) = remedies_for(CUBE, "--board=icebreaker", dsps=1).values()
    assert 1 < fit.area.dsps < fit_of(CUBE, "--board=icebreaker").area.dsps
