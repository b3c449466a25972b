"""A source with two kernels, and a made-up profile of one, whose figures are easy to check."""

from dataclasses import replace

from clweave.hls.frontend import translate
from clweave.hls.options import BuildOptions
from clweave.hls.pipeline import synthesize
from clweave.hls.profile import Count, Profile

HEADER = """\
float scaled(float x) { return x * 3.0f; }
"""
SOURCE = """\
#include "scale.h"
kernel void total(global const float *in, global float *out, int n)
{
    float sum = 0;
    for (int i = 0; i < n; i++)
        sum += scaled(in[i]);
    *out = sum;
}

kernel __attribute__((reqd_work_group_size(64, 1, 1)))
void mirror(global float *data)
{
    local float tile[64];
    float x = data[get_global_id(0)];
    tile[get_local_id(0)] = scaled(x);
    barrier(CLK_LOCAL_MEM_FENCE);
    float y = tile[63 - get_local_id(0)];
    float z = exp(y);
    data[get_global_id(0)] = z + x;
}
"""


def write_example(folder):
    (folder / "scale.h").write_text(HEADER)
    (folder / "k.cl").write_text(SOURCE)
    return folder / "k.cl"


def made_up_profile(file, options="--profile", **changes):
    """Of `total`: 1,000 iterations at II 6, in 6,250 cycles."""
    built = BuildOptions.parse(options)
    network = synthesize(translate(file.read_text(), str(file), built).kernels["total"], built)
    numbers = {
        "kernel": (1, 0),
        "loop": (1000, 5000),
        "load": (1000, 125, 750, 250),
        "store": (1, 0),
    }
    counts = tuple(Count(site, *numbers[site.kind]) for site in network.design.instruments.sites)
    profile = Profile(
        kernel="total",
        build_id=network.manifest.build_id,
        options=str(built),
        clock_mhz=100.0,
        compute_units=1,
        cycles=6250,
        beat_bytes=32,
        read_beats=125,
        write_beats=0,
        counts=counts,
    )
    return replace(profile, **changes)
