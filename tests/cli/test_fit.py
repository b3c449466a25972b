import re

SCALE = "kernel void scale(global float *x, float a) {\n    x[get_global_id(0)] *= a;\n}\n"


def test_a_file_that_fits(clweave):
    result = clweave("fit k.cl --board icebreaker", SCALE)
    assert (result.status, result.err) == (0, "")
    assert re.search(r"\n  scale +[\d,]+ +[\d,]+ +\d+ +4\n", result.out)
    assert re.search(r"on the chip +5,280 +5,280 +30 +8\n", result.out)
    assert "MHz" in result.out and "It fits" in result.out


def test_a_file_that_does_not_fit_gets_advice_that_works(clweave):
    result = clweave("fit k.cl --board=icebreaker --lanes=16", SCALE)
    assert result.status == 1
    assert re.match(r"k.cl: error: this does not fit icebreaker: .*64 multipliers of 8", result.err)
    assert re.search(r"k.cl:2 .* x\[get_global_id\(0\)\] \*= a;", result.out)
    advice = re.search(r"\n  (--lanes=\d) ", result.out)[1]
    assert clweave(f"fit k.cl --board=icebreaker {advice}").status == 0


def test_the_board_must_be_named_and_known(clweave):
    missing, unknown = clweave("fit k.cl", SCALE), clweave("fit k.cl --board ulx3s")
    assert (missing.status, unknown.status) == (2, 2)
    assert "--board is needed" in missing.err and "icebreaker" in missing.err
    assert "did you mean ulx3s-85f" in unknown.err


def test_a_board_sets_the_target_of_other_commands(clweave):
    assert "scheduled for 24 MHz" in clweave("synth k.cl -o out --board icebreaker", SCALE).out
