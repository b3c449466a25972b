"""Measurements that need a process of their own: `python -m benchmarks.probes NAME ARGUMENT`.

Each prints one line of JSON.
"""

from __future__ import annotations

import json
import resource
import sys
import time

import numpy as np

import clweave.host as cl
from benchmarks.session import Session
from benchmarks.workloads import WORKLOADS

CHECKED_GROUPS = ("pipeline", "workgroup")


def pocl(name: str) -> dict[str, float]:
    """The seconds that PoCL takes to build a workload's kernel and to launch it once."""
    import pyopencl

    platforms = [each for each in pyopencl.get_platforms() if "pocl" in each.version.lower()]
    if not platforms:
        raise SystemExit("PoCL is not installed; get it with apt-get install pocl-opencl-icd")
    workload = WORKLOADS[name]
    session = Session(pyopencl, platforms[0].get_devices()[0], workload.source)
    workload.run(session, workload.small)
    return {"seconds": session.build_seconds + session.launch_seconds[0]}


def checked(device: str) -> dict[str, float]:
    """The seconds that `emu`, or the Oclgrind that this runs under, takes for `CHECKED_GROUPS`."""
    if device == "emu":
        module, chosen = cl, cl.Device("emu")
    else:
        import pyopencl as module  # type: ignore[no-redef]

        (platform,) = (each for each in module.get_platforms() if each.name == "Oclgrind")
        chosen = platform.get_devices()[0]
    began, cpu = time.perf_counter(), time.process_time()
    for workload in (each for each in WORKLOADS.values() if each.group in CHECKED_GROUPS):
        session = Session(module, chosen, workload.source, kernel=workload.kernel_name)
        workload.run(session, workload.size)
    return {"seconds": time.perf_counter() - began, "cpu_seconds": time.process_time() - cpu}


def double(count: str) -> dict[str, float]:
    """Double that many floats on `sim`, as a host script would: copy in, launch and copy out."""
    session = Session(cl, cl.Device("sim"), WORKLOADS["twice"].source)
    session.launch((1,), None, session.zeros(1))
    values = np.arange(int(count), dtype=np.float32)
    buffer = session.buffer(values)
    session.launch(values.shape, None, buffer)
    values *= 2
    if not np.array_equal(session.read(buffer), values):
        raise SystemExit("doubling gave a wrong result")
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
    return {"seconds": session.launch_seconds[-1], "peak_bytes": peak}


if __name__ == "__main__":
    probes = {"pocl": pocl, "checked": checked, "double": double}
    print(json.dumps(probes[sys.argv[1]](sys.argv[2])))
