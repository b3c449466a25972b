"""What hosts for Intel's and Xilinx's FPGA runtimes do beyond OpenCL.

OpenCL has an error for each of these habits, so they count only under `clweave exec --platform`.
"""

from __future__ import annotations

import os
import re

from clweave.host.binaries import MAGIC
from clweave.host.driver.call import Call
from clweave.host.driver.library import PLATFORM_VARIABLE
from clweave.host.driver.line import WORD_BYTES

# CL_CHANNEL_n_INTELFPGA and CL_MEM_HETEROGENEOUS_INTELFPGA
_INTEL_BANKS = 0xF << 16
# CL_MEM_EXT_PTR_XILINX is the int 1 << 31, whose sign may have been extended.
_XILINX_POINTER = 1 << 31


def is_source(binary: bytes) -> bool:
    """Whether the user has put OpenCL C in the place of the vendor's bitstream."""
    return _stands_in() and b"\0" not in binary.rstrip(b"\0") and not binary.startswith(MAGIC)


def without_banks(call: Call, flags: int, pointer: int) -> tuple[int, int]:
    """A buffer's own flags and host pointer. There is one global memory."""
    if not _stands_in():
        return flags, pointer
    if flags & _XILINX_POINTER and pointer:
        # It points to a cl_mem_ext_ptr_t: a bank, then the host's memory.
        (pointer,) = call.line.read_words(pointer + WORD_BYTES, 1)
        flags &= _XILINX_POINTER - 1
    return flags & ~_INTEL_BANKS, pointer


def kernel_name(name: str) -> str:
    """Xilinx's hosts may name compute units after it, as in `vadd:{vadd_1}`."""
    return re.sub(r":\{.*\}$", "", name) if _stands_in() else name


def _stands_in() -> bool:
    return bool(os.environ.get(PLATFORM_VARIABLE))
