"""A kernel with each kind of argument, exported into a folder with an awkward name."""

import numpy as np

from clweave.cli import main

SOURCE = """
kernel void mix(global int *out, global const int *bias, char step, local int *spare,
                short2 ctrl, int work_dim) {
    int i = get_global_id(0), mine = get_local_id(0);
    spare[mine] = bias ? bias[i] : -1;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = spare[get_local_size(0) - 1 - mine] + step + ctrl.y + work_dim + get_num_groups(0);
}"""
OPTIONS = "--bus-width=32"
FOLDER = "my {ip} $x [list] &<"


def expected(bias, step, ctrl, work_dim, group):
    groups = bias.reshape(-1, group)
    return (groups[:, ::-1].ravel() + step + ctrl[1] + work_dim + len(groups)).astype(np.int32)


def export(parent):
    source, output = parent / "mix.cl", parent / FOLDER
    source.write_text(SOURCE)
    assert main(["export", str(source), "-o", str(output), OPTIONS]) == 0
    return output / "mix"
