"""Names the parts of OpenCL C that clweave does not build, for errors about unknown names."""

from __future__ import annotations

import re

_FEATURES = {
    "depth, multisample and mipmapped images are not supported": (
        r"image2d_\w*(depth|msaa)_t|get_image_num_(samples|mip_levels)"
    ),
    "reservations are not supported; read and write a pipe one packet at a time": (
        r"reserve_id_t|is_valid_reserve_id|CLK_NULL_RESERVE_ID"
        r"|((work|sub)_group_)?(reserve|commit)_(read|write)_pipe"
    ),
    "a pipe's packets cannot be counted; use the result of read_pipe or write_pipe": (
        "get_pipe_num_packets"
    ),
    "enqueuing kernels from a kernel is not supported": (
        r"queue_t|clk_event_t|ndrange_(t|[123]D)|enqueue_(kernel|marker)|get_default_queue"
    ),
    "sub-groups are not supported": r"\w*sub_group\w*",
    "the type is reserved in OpenCL C": r"bool(2|3|4|8|16)|quad\d*|complex|imaginary|_Complex",
}


def explain_unsupported(name: str) -> str | None:
    for reason, pattern in _FEATURES.items():
        if re.fullmatch(pattern, name):
            return f"'{name}': {reason}"
    return None
