"""A search of two small points, whose kernel needs a header, a macro and an input file."""

import csv
import time
from pathlib import Path

SOURCE = """#include "step.h"
kernel void k(global const uchar *in, global uchar *out) {
    int i = get_global_id(0);
    out[i] = in[i] * GAIN + STEP;
}"""
STEP = "#define STEP 3\n"
LAUNCH = "k.cl --board=arty-a7-100 -DGAIN=2 --global 256 in=in.npy out=256"
TWO_POINTS = "--lanes=1,2 --compute-units=1 --ii=1"


def rows(folder):
    return list(csv.DictReader(Path(folder, "k.explore.csv").read_text().splitlines()))


def wait_for(condition, hopeless=lambda: False):
    deadline = time.monotonic() + 180
    while not (found := condition()):
        assert time.monotonic() < deadline and not hopeless()
        time.sleep(0.05)
    return found
