"""Names the parts of OpenCL C that clweave does not build, for errors about unknown names."""

from __future__ import annotations

import re

_FEATURES = {
    "images and samplers are not supported; pass the pixels in a global buffer": (
        r"image[123]d_\w*t|sampler_t|(read|write)_image(f|i|ui|h)|get_image_\w+"
        r"|CLK_(NORMALIZED_COORDS|ADDRESS|FILTER|IMAGE)_\w+"
    ),
    "pipes and channels are not supported": (
        r"pipe|reserve_id_t|\w*(read|write)_(pipe|channel)\w*|get_pipe_\w+|is_valid_reserve_id"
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
