from dataclasses import fields, replace

import pytest

from clweave.hls.options import BuildOptions, OptionError
from clweave.hls.target import Target

parse = BuildOptions.parse
FLAGS = [each.name for each in fields(BuildOptions) if each.default is False]


def flags_of(options):
    return {name for name in FLAGS if getattr(parse(options), name)}


def test_joined_separate_and_quoted_values():
    options = parse("""-DA -D B=2 -DC= -D 'F(x, y)=x == y' -DS=\\"a\\" -Iinc -I "my headers" """)
    assert dict(options.defines) == {"A": "1", "B": "2", "C": "", "F(x, y)": "x == y", "S": '"a"'}
    assert options.include_dirs == ("inc", "my headers")


def test_the_words_of_a_sequence_are_not_split_again():
    options = parse(["-D", "T=unsigned int", "-D N=4", "", "-I", "it's here"])
    assert options.defines == (("T", "unsigned int"), ("N", "4"))
    assert options.include_dirs == ("it's here",)


def test_target():
    assert parse("--clock=62.5 --bus-width 64").target == Target(62.5, 64)
    assert parse("--lanes=4 --compute-units=3 --ii 7") == BuildOptions(
        lanes=4, compute_units=3, ii=7
    )


def test_options_amend_a_given_target():
    small = Target(12, 32, "ice40", lean=True)
    assert parse("--board small", small).target == small
    options = parse("--clock=100 --board=small --bus-width=64", small)
    assert options.target == Target(100, 64, "ice40", lean=True)
    assert parse(str(options)) == parse(str(options), small) == options


def test_a_lean_design_has_a_narrow_bus_unless_told_otherwise():
    assert parse("--lean").target == Target(bus_width=32, lean=True)
    assert parse("--bus-width=256 --lean").target == Target(lean=True)


def test_implications():
    unsafe = {"unsafe_math_optimizations", "mad_enable", "no_signed_zeros", "denorms_are_zero"}
    fast = {*unsafe, "finite_math_only", "fast_relaxed_math"}
    assert flags_of("-cl-unsafe-math-optimizations") == unsafe
    assert flags_of("-cl-fast-relaxed-math") == fast
    assert flags_of("-cl-mad-enable --may-alias") == {"mad_enable", "may_alias"}


def test_the_text_form_reads_back_and_tells_options_apart():
    variants = [
        BuildOptions(),
        *(replace(BuildOptions(), **{name: True}) for name in FLAGS),
        *map(parse, ["-DA", "-DA=", "'-DA=1 -DB=1'", "-DA -DB", "-Ia -Ib", "-Ib -Ia", "-I ' a'"]),
        *map(parse, ["-cl-std=CL3.0", "--clock=99.999999", "--bus-width=32"]),
        *map(parse, ["--lanes=1", "--lanes=2", "--compute-units=2", "--ii=2"]),
        *map(parse, ["--lean", "--family=ice40", "'--board=my board.toml'"]),
    ]
    assert [parse(str(each)) for each in variants] == variants
    assert len(set(variants)) == len(set(map(str, variants))) == len(variants)
    assert str(parse("-w -g --clock=100 -D A=1")) == str(parse("-DA -g -w"))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("-O9", "unknown build option '-O9'"),
        ("-cl-fast-relaxed-maths", "did you mean -cl-fast-relaxed-math?"),
        ("-DA 3", "unknown build option '3'"),
        ("-D", "-D needs a value"),
        ("-D=3", "not a macro name"),
        ("-D 3x", "'3x' is not a macro name"),
        (["-DA=1\n#error"], "on one line"),
        ("-I 'open", "no closing quotation"),
        ([3], "must be text"),
        ("-cl-std=CLC++", "CL1.2"),
        ("--may-alias=no", "takes no value"),
        ("--clock=0", "--clock takes a number"),
        ("--clock=nan", "--clock takes a number"),
        ("--bus-width=48", "32, 64, 128, 256, 512"),
        ("--lanes=3", "1, 2, 4, 8, 16"),
        ("--compute-units 0", "from 1 to 16"),
        ("--ii=1.5", "from 1 to 256"),
        ("--lean=1", "takes no value"),
        ("--family=stratix", "ecp5, ice40, xc7"),
        ("--board", "--board needs a value"),
    ],
)
def test_refusal(options, cause):
    with pytest.raises(OptionError) as caught:
        parse(options)
    assert cause in str(caught.value)
