"""The C types of the answers to info queries."""

from __future__ import annotations

import struct
from typing import Any

import clweave.host as cl
from clweave.host.driver.handles import Handles

HOST_PTR = 0x1103

REFERENCE_COUNTS = frozenset(
    (
        cl.device_info.REFERENCE_COUNT,
        cl.context_info.REFERENCE_COUNT,
        cl.command_queue_info.REFERENCE_COUNT,
        cl.mem_info.REFERENCE_COUNT,
        cl.program_info.REFERENCE_COUNT,
        cl.kernel_info.REFERENCE_COUNT,
        cl.event_info.REFERENCE_COUNT,
        cl.sampler_info.REFERENCE_COUNT,
    )
)
_WIDE_DEVICE_QUERIES = """
    TYPE MAX_WORK_GROUP_SIZE MAX_MEM_ALLOC_SIZE MAX_PARAMETER_SIZE MAX_CONSTANT_BUFFER_SIZE
    GLOBAL_MEM_SIZE GLOBAL_MEM_CACHE_SIZE LOCAL_MEM_SIZE PRINTF_BUFFER_SIZE
    SINGLE_FP_CONFIG DOUBLE_FP_CONFIG HALF_FP_CONFIG
    PROFILING_TIMER_RESOLUTION EXECUTION_CAPABILITIES QUEUE_PROPERTIES
    IMAGE2D_MAX_WIDTH IMAGE2D_MAX_HEIGHT IMAGE3D_MAX_WIDTH IMAGE3D_MAX_HEIGHT IMAGE3D_MAX_DEPTH
    IMAGE_MAX_BUFFER_SIZE IMAGE_MAX_ARRAY_SIZE
"""
# Sizes, bit fields and pointers have 64 bits, as has each item of a list. Other numbers have 32.
_WIDE = frozenset(
    (
        *(getattr(cl.device_info, name) for name in _WIDE_DEVICE_QUERIES.split()),
        *cl.kernel_work_group_info.names(),
        *cl.profiling_info.names(),
        cl.command_queue_info.PROPERTIES,
        cl.mem_info.FLAGS,
        cl.mem_info.SIZE,
        cl.mem_info.OFFSET,
        HOST_PTR,
        *range(cl.image_info.ELEMENT_SIZE, cl.image_info.BUFFER),
        cl.program_info.NUM_KERNELS,
        cl.kernel_arg_info.TYPE_QUALIFIER,
    )
)


def encode(query: int, value: Any, handles: Handles) -> bytes:
    def word(item: Any) -> bytes:
        number = item if isinstance(item, int) else 0 if item is None else handles.handle_of(item)
        return struct.pack("=Q", number)

    if isinstance(value, str):
        return value.encode(errors="surrogateescape") + b"\0"
    if isinstance(value, bytes):
        return value + b"\0"
    if isinstance(value, list):
        return b"".join(map(word, value))
    if isinstance(value, int) and query not in _WIDE:
        return struct.pack("=i" if value < 0 else "=I", value)
    return word(value)
