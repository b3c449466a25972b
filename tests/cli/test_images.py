"""Images and samplers on the command line."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

SOURCE = """
kernel void halve(read_only image2d_t from, write_only image2d_t to, sampler_t s) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(to, at, read_imagef(from, s, convert_float2(2 * at + 1)));
}"""
RUN = "run k.cl --on emu --global 3,2 from=in.npy"


def test_run_takes_a_format_from_the_array_or_the_options(clweave):
    pixels = np.arange(24, dtype=np.uint8).reshape(4, 6)
    np.save("in.npy", pixels)
    result = clweave(f"{RUN} to=3x2 s=linear --image-format to=R,FLOAT -o out", SOURCE)
    assert (result.status, result.err) == (0, "")
    means = pixels.reshape(2, 2, 3, 2).mean(axis=(1, 3)) / 255
    np.testing.assert_allclose(np.load("out/to.npy"), means, atol=1e-6)
    assert "to: uint8[2, 3, 4] = 7 0 0 255 " in clweave(f"{RUN} to=3x2 --sampler=clamp").out


@pytest.mark.parametrize(
    ("shape", "words", "cause"),
    [
        ((4, 6, 3), "to=3x2 s=none", "OpenCL has no image format RGB,UNORM_INT8"),
        ((4,), "to=3x2 s=none", "takes an array of shape (height, width, channels)"),
        ((4, 6), "to=6 s=none", "takes a .npy file or WIDTHxHEIGHT"),
        ((4, 6), "to=0x2 s=none", "the width of an image2d_t must be from 1 to 8,192"),
        ((4, 6), "to=3x2 s=cubic", "'cubic' is not a sampler"),
        ((4, 6), "to=3x2", "still needs s=..."),
        ((4, 6), "to=3x2 s=none --image-format=RG,FLOAT", "is built for RG,FLOAT"),
    ],
)
def test_run_refuses(clweave, shape, words, cause):
    np.save("in.npy", np.zeros(shape, np.uint8))
    result = clweave(f"{RUN} {words}", SOURCE)
    assert result.status == 1
    assert cause in result.err


@pytest.mark.conformance
def test_synth_says_what_it_built_for(clweave):
    result = clweave("synth k.cl -o out --image-format=R,FLOAT", SOURCE)
    assert "built for --image-format=to=R,FLOAT\n  built for --sampler=s=CLAMP_TO" in result.out
    slots = json.loads(Path("out/halve.json").read_text())["arguments"]
    assert (slots[0]["built_for"], slots[3]["name"]) == ("R,FLOAT", "from_width")


@pytest.mark.conformance
def test_a_generated_bench_passes(clweave):
    assert clweave("testbench k.cl -o bench --image-format=R,HALF_FLOAT", SOURCE).err == ""
    done = subprocess.run([sys.executable, "bench/test_halve.py"], capture_output=True, text=True)
    assert done.returncode == 0 and "PASS=1" in done.stdout, done.stdout + done.stderr
