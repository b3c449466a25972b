"""How images and samplers are declared, checked and specialised."""

import numpy as np
import pytest

from clweave.hls.frontend import translate
from clweave.hls.images import Sampling
from clweave.hls.ir.nodes import walk
from clweave.hls.options import BuildOptions, OptionError
from tests.hls.frontend.running import compile_kernel, run
from tests.hls.frontend.test_errors import errors

TWO = """
float4 look(__global image2d_t a, const sampler_t s) { return read_imagef(a, s, 0.5f); }
kernel void k(image2d_t a, write_only image3d_t b, sampler_t s, int a_width) {
    write_imagei(b, a_width, convert_int4(look(a, s)));
}"""


def built_for(options):
    a, b, s, *_ = compile_kernel(TWO, options).arguments
    return [str(a.image.format), str(b.image.format), str(s.sampler)]


def test_options_choose_what_is_built_and_the_functions_suggest_the_rest():
    assert built_for("") == ["RGBA,UNORM_INT8", "RGBA,SIGNED_INT8", "CLAMP_TO_EDGE,NEAREST"]
    options = (
        "--image-format k.a=cl_r,float --image-format=a=A,FLOAT --image-format=RG,SIGNED_INT32"
    )
    options += " --sampler=normalized,CLK_ADDRESS_REPEAT"
    assert built_for(options) == ["R,FLOAT", "RG,SIGNED_INT32", "REPEAT,NEAREST,NORMALIZED"]
    assert BuildOptions.parse(str(BuildOptions.parse(options))) == BuildOptions.parse(options)
    (warning,) = translate(TWO, "t.cl", BuildOptions.parse("--sampler=a=LINEAR")).warnings
    assert warning.message == "--sampler is ignored for 'a': no sampler argument has that name"


def test_measures_follow_the_declared_arguments():
    names = [argument.name for argument in compile_kernel(TWO).arguments[4:]]
    assert names[:4] == ["a_width_", "a_height", "a_row_pitch", "b_width"]


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("--image-format=RGB,UNORM_SHORT_555", "its channels are packed"),
        ("--image-format=a=RGBA", "not a channel order and type"),
        ("--sampler=CLAMP,REPEAT", "not a sampler"),
    ],
)
def test_wrong_options(option, cause):
    with pytest.raises(OptionError, match=cause):
        BuildOptions.parse(option)


@pytest.mark.parametrize("addressing", ["CLAMP", "CLAMP_TO_EDGE"])
@pytest.mark.parametrize(
    "coordinate", ["(float)x", "x + 0.5f", "(float)x - 1.5f + 3", "(uint)x - 2.0f", "(char)x + 1.f"]
)
def test_coordinates_made_from_integers_need_no_floats(addressing, coordinate):
    source = f"""kernel void k(global int *xs, global float *at, image1d_t a) {{
        int x = xs[get_global_id(0)];
        xs[get_global_id(0)] = read_imagei(a, {Sampling(addressing).bits}, WHERE).x;
    }}"""
    xs = np.int32([*range(-4, 9), 2**31 - 1, -(2**31), 2**24 + 1])
    pixels, options = np.int32([11, 12, 13, 14, 15]), "--image-format=R,SIGNED_INT32"
    results = []
    for where in coordinate, f"*at + ({coordinate})":
        text = source.replace("WHERE", where)
        arguments = xs, np.float32([0]), pixels, np.uint16(5)
        results.append(run(text, *arguments, size=xs.shape, options=options)[0])
        opcodes = {op.opcode for op in walk(compile_kernel(text, options).body)}
        assert ("fptosi" in opcodes) == (where != coordinate)
    np.testing.assert_array_equal(*results)


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("read_imagef(w, s, 0);", "cannot use a write_only image"),
        ("write_imagef(r, 0, 0);", "cannot use a read_only image"),
        ("read_imagef(r, s, (uint2)0);", "the coordinates must be 'int2' or 'float2'"),
        ("read_imagef(r, (float2)0);", "the coordinates must be 'int2'"),
        ("read_imagef(r, 1.0f, 0);", "cannot convert 'float' to 'sampler_t'"),
        ("write_imagef(w, 0, (int4)0);", "for the colour of 'write_imagef'"),
        ("get_image_depth(r);", "'get_image_depth' does not take (read_only image2d_t)"),
        ("get_image_width(i ? r : other);", "cannot be chosen at run time"),
        ("use(w);", "cannot convert 'write_only image2d_t' to 'read_only image2d_t'"),
        ("image2d_t copy = r;", "an image can only be a parameter"),
        ("const sampler_t t = i;", "must be constant"),
        ("sampler_t t = {0};", "a sampler needs an initialiser"),
        ("sampler_t ts[2];", "no such array of 'sampler_t'"),
        ("s = 0;", "cannot be assigned to"),
        ("i = s;", "cannot convert 'sampler_t' to 'int'"),
    ],
)
def test_errors(statement, message):
    head = "kernel void k(image2d_t r, image2d_t other, write_only image2d_t w, sampler_t s, int i)"
    (error,) = errors(f"void use(image2d_t a) {{}} {head} {{\n{statement}\n}}")
    assert error.location.line == 2
    assert message in error.message
