"""The annotations of Intel's and Xilinx's FPGA compilers: where each belongs, or why it is idle."""

from __future__ import annotations

from clweave.hls.diagnostics import Diagnostic, Location

UNROLL = "opencl_unroll_hint"
ON_LOOPS = frozenset((UNROLL, "ivdep", "ii", "xcl_pipeline_loop"))
ON_VARIABLES = frozenset(
    ("register", "memory", "numbanks", "bankwidth", "bank_bits", "xcl_array_partition")
)
ON_KERNELS = frozenset(
    ("num_simd_work_items", "num_compute_units", "max_global_work_dim", "xcl_max_work_group_size")
) | {"autorun"}
ON_PIPES = frozenset(("depth", "xcl_reqd_pipe_depth", "io", "blocking"))

_IDLE = {
    "outer iterations already interleave through inner loops": "loop_coalesce",
    "the iterations in flight follow from the loop's longest recurrence": (
        "max_concurrency max_interleaving speculated_iterations"
    ),
    "every loop is pipelined; use '#pragma ii' to slow one down": "disable_loop_pipelining",
    "loops are never fused": "loop_fuse nofusion",
    "the clock is the one that --clock names": (
        "ii_at_target_fmax min_ii_at_target_fmax scheduler_target_fmax_mhz"
    ),
    "work-items are always pipelined": "xcl_pipeline_workitems",
    "loops and calls that do not depend on each other already run side by side": "xcl_dataflow",
    "no estimate here depends on a trip count": "xcl_loop_tripcount",
    "the schedule is always as short as the clock allows": "xcl_latency",
    "dependences are found by analysis; '#pragma ivdep' removes them": "xcl_dependence",
    "every RAM runs at the kernel's clock": "singlepump doublepump",
    "each load and store gets a port of its own": (
        "numreadports numwriteports numports_readonly_writeonly simple_dual_port max_replicates"
    ),
    "each array has a RAM of its own, sized for the work in flight": (
        "merge private_copies force_pow2_depth"
    ),
    "neighbouring accesses are merged unasked": "xcl_array_reshape xcl_data_pack",
    "a global offset is always supported": "uses_global_work_offset xcl_zero_global_work_offset",
    "there is one global memory": "buffer_location",
    "the loops of every kernel are pipelined": "task",
}
WHY_IDLE = {name: reason for reason, names in _IDLE.items() for name in names.split()}


def misplaced(name: str, location: Location) -> Diagnostic:
    if name in ON_LOOPS:
        what = "the request to unroll" if name == UNROLL else f"'{name}'"
        return Diagnostic("warning", location, f"{what} is ignored: no loop follows")
    message = f"the attribute '{name}' is ignored: it means nothing here"
    return Diagnostic("warning", location, message)
