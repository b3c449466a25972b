"""What other people's tools call an exported kernel."""

from __future__ import annotations

import re

from clweave.hls.manifest import Manifest

VENDOR = "clweave"

# An xclbin has 64 bytes for "NAME:NAME_1".
_LONGEST_VITIS_NAME = 30


def core_name(manifest: Manifest) -> str:
    """For FuseSoC."""
    return f"{VENDOR}:kernels:{manifest.kernel}"


def vitis_name(manifest: Manifest) -> str:
    """For the wrapper, the IP and the XRT kernel, which Vitis wants to be the same."""
    name = f"krnl_{manifest.kernel}"
    # Vivado takes no two underscores in a row, and none at the end.
    plain = re.sub("_+", "_", name).rstrip("_")
    if name == plain and len(name) <= _LONGEST_VITIS_NAME:
        return name
    mark = f"_{manifest.build_id[:6]}"
    return plain[: _LONGEST_VITIS_NAME - len(mark)].rstrip("_") + mark
