"""The platform and its devices."""

from __future__ import annotations

import copy
import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Self

from clweave.boards.devices import device_board
from clweave.hls.images import MAX_BUFFER_PIXELS, MAX_SIDE
from clweave.hls.limits import (
    LOCAL_ARGUMENT_BYTES,
    POINTER_ALIGNMENT,
    SHARING_GROUP_SIZE,
    given_capacity,
)
from clweave.hls.target import ADDRESS_BITS, Target
from clweave.host.addresses import CAPACITY
from clweave.host.constants import (
    command_queue_properties,
    device_exec_capabilities,
    device_fp_config,
    device_info,
    device_local_mem_type,
    device_mem_cache_type,
    device_partition_property,
    device_type,
    platform_info,
    status_code,
)
from clweave.host.errors import LogicError, RuntimeError
from clweave.host.info import Counted, Queryable
from clweave.sim.devices import DEVICES
from clweave.sim.errors import SettingsError
from clweave.sim.printed import PRINTF_BYTES

DEFAULT_DEVICE = "sim"
# Simulated hardware has no size. A sub-device's share of these is really built for each kernel.
SIMULATED_COMPUTE_UNITS = 4


@cache
def package_version() -> str:
    from importlib import metadata

    return metadata.version("clweave")


@dataclass(frozen=True, repr=False)
class Platform(Queryable):
    _queries = platform_info

    name = vendor = "clweave"
    profile = "EMBEDDED_PROFILE"
    extensions = ""

    def __repr__(self) -> str:
        return f"<clweave.host.Platform {self.name!r}>"

    @property
    def version(self) -> str:
        return f"OpenCL 1.2 clweave {package_version()}"

    def get_devices(self, device_type: int = device_type.ALL) -> list[Device]:
        """The chosen devices come first. Scripts that ask for a GPU get those too."""
        chosen = chosen_devices()
        if device_type & Device.type:
            return list(dict.fromkeys([*chosen, *map(Device, DEVICES)]))
        return chosen if device_type & _STAND_IN_TYPES else []


_STAND_IN_TYPES = device_type.DEFAULT | device_type.GPU
_PARTITIONS = device_partition_property.EQUALLY, device_partition_property.BY_COUNTS
_IEEE_754 = (
    device_fp_config.DENORM
    | device_fp_config.INF_NAN
    | device_fp_config.ROUND_TO_NEAREST
    | device_fp_config.FMA
)


class Device(Counted):
    """`Device("emu")` is the device of that name, and `Device()` the default one.

    `sim#2` is a second device of the `kind` `sim`.
    """

    _queries = device_info

    type = device_type.ACCELERATOR
    platform = Platform()
    vendor = Platform.vendor
    vendor_id = 0
    profile = Platform.profile
    opencl_c_version = "OpenCL C 1.2 "
    available = compiler_available = linker_available = endian_little = True
    host_unified_memory = preferred_interop_user_sync = True
    image_support = True
    error_correction_support = False
    max_compute_units = 1
    max_clock_frequency = round(Target().clock_mhz)
    profiling_timer_resolution = round(Target().period)
    queue_properties = sum(command_queue_properties.names())
    # What every kernel allows without attributes; `Kernel.get_work_group_info` may say more.
    max_work_group_size = SHARING_GROUP_SIZE
    max_work_item_dimensions = 3
    local_mem_size = LOCAL_ARGUMENT_BYTES
    # OpenCL means the width of pointers and size_t here, not of the bus.
    address_bits = 64
    global_mem_size = CAPACITY
    max_mem_alloc_size = max_constant_buffer_size = 1 << ADDRESS_BITS - 1
    mem_base_addr_align = 8 * POINTER_ALIGNMENT
    preferred_vector_width_char = preferred_vector_width_short = preferred_vector_width_int = 1
    preferred_vector_width_long = preferred_vector_width_float = preferred_vector_width_double = 1
    preferred_vector_width_half = native_vector_width_half = 1
    native_vector_width_char = native_vector_width_short = native_vector_width_int = 1
    native_vector_width_long = native_vector_width_float = native_vector_width_double = 1
    double_fp_config = half_fp_config = _IEEE_754
    single_fp_config = _IEEE_754 | device_fp_config.CORRECTLY_ROUNDED_DIVIDE_SQRT
    min_data_type_align_size = POINTER_ALIGNMENT
    local_mem_type = device_local_mem_type.LOCAL
    # Each kernel gets the caches that it needs, so the device has none of its own.
    global_mem_cache_type = device_mem_cache_type.NONE
    global_mem_cache_size = global_mem_cacheline_size = 0
    # Arguments are registers, and a kernel may have more than these.
    max_parameter_size = 1024
    max_constant_args = max_parameter_size // (address_bits // 8)
    printf_buffer_size = PRINTF_BYTES
    execution_capabilities = device_exec_capabilities.KERNEL
    built_in_kernels = ""
    max_read_image_args = max_write_image_args = max_samplers = max_constant_args
    image2d_max_width = image2d_max_height = image_max_array_size = MAX_SIDE
    image3d_max_width = image3d_max_height = image3d_max_depth = MAX_SIDE
    image_max_buffer_size = MAX_BUFFER_PIXELS
    parent_device: Device | None = None
    _partition: tuple[int, ...] = ()

    def __init__(self, name: str | None = None) -> None:
        self.name = name or device_names()[0]
        numbered = re.fullmatch(r"(\w+)#([2-9]|[1-9][0-9]+)", self.name)
        self.kind = numbered[1] if numbered and numbered[1] in DEVICES else self.name
        if self.kind in DEVICES:
            self.max_compute_units = SIMULATED_COMPUTE_UNITS
        try:
            board = device_board(self.kind)
        except SettingsError as error:
            what = str(error) if name else f"CLWEAVE_DEVICE: {error}"
            raise RuntimeError("Device", status_code.DEVICE_NOT_FOUND, what) from None
        if board:
            self.global_mem_size = self.max_mem_alloc_size = board.memory.size
            self.max_constant_buffer_size = board.memory.size
            self.printf_buffer_size = board.printf_bytes
            self.max_clock_frequency = round(board.target.clock_mhz)
            self.profiling_timer_resolution = round(board.target.period)
            self.local_mem_size = given_capacity(board.target) or LOCAL_ARGUMENT_BYTES
            self.host_unified_memory = False

    def __repr__(self) -> str:
        part = f", {self.max_compute_units} of its compute units" * bool(self.parent_device)
        return f"<clweave.host.Device {self.name!r}{part}>"

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Device) or self.parent_device or other.parent_device:
            return other is self
        return other.name == self.name

    def __hash__(self) -> int:
        return hash(self.name)

    def create_sub_devices(self, properties: Sequence[int]) -> list[Self]:
        """`[EQUALLY, n]` or `[BY_COUNTS, n, m, ...]`, from `device_partition_property`."""
        way, counts = _read_partition(self, properties)
        equally = way == device_partition_property.EQUALLY
        parts = []
        for count in counts * (self.max_compute_units // counts[0] if equally else 1):
            parts.append(part := copy.copy(self))
            part.parent_device, part.max_compute_units = self, count
            part._partition = (way, *counts, 0) if equally else (way, *counts, 0, 0)
        return parts

    @property
    def root(self) -> Device:
        return self.parent_device.root if self.parent_device else self

    @property
    def version(self) -> str:
        return self.platform.version

    @property
    def driver_version(self) -> str:
        return package_version()

    @property
    def max_work_item_sizes(self) -> list[int]:
        return [self.max_work_group_size] * self.max_work_item_dimensions

    @property
    def partition_max_sub_devices(self) -> int:
        return self.max_compute_units if self.max_compute_units > 1 else 0

    @property
    def partition_properties(self) -> list[int]:
        return list(_PARTITIONS) if self.partition_max_sub_devices else [0]

    @property
    def partition_affinity_domain(self) -> list[int]:
        return [0]

    @property
    def partition_type(self) -> list[int]:
        return list(self._partition)

    @property
    def extensions(self) -> str:
        from clweave.hls.frontend.predefined import EXTENSIONS

        return " ".join(EXTENSIONS)


def get_platforms() -> list[Platform]:
    return [Platform()]


def device_names(listed: str | None = None) -> list[str]:
    """From a list with commas, by default `CLWEAVE_DEVICE`. `sim,sim` is `sim` and `sim#2`."""
    seen, names = Counter[str](), []
    for word in (listed or os.environ.get("CLWEAVE_DEVICE") or DEFAULT_DEVICE).split(","):
        seen[name := word.strip()] += 1
        names.append(f"{name}#{seen[name]}" if seen[name] > 1 and name in DEVICES else name)
    return list(dict.fromkeys(filter(None, names))) or [DEFAULT_DEVICE]


def chosen_devices(listed: str | None = None) -> list[Device]:
    first, *others = device_names(listed)
    return [Device(listed and first), *map(Device, others)]


def _read_partition(device: Device, properties: Sequence[int]) -> tuple[int, list[int]]:
    """The way to divide, and its numbers without the zeros that end the list."""
    routine, (way, *counts) = "create_sub_devices", list(properties) or [0]
    while counts and counts[-1] == 0:
        counts.pop()
    if not device.partition_max_sub_devices:
        raise LogicError(routine, status_code.INVALID_VALUE, f"{device!r} cannot be divided")
    equally = way == device_partition_property.EQUALLY
    if way not in _PARTITIONS or (equally and (len(counts) != 1 or counts[0] < 1)):
        what = f"the properties are [EQUALLY, n] or [BY_COUNTS, n, m, ...], not {properties}"
        raise LogicError(routine, status_code.INVALID_VALUE, what)
    if min(counts, default=0) < 1 or sum(counts) > device.max_compute_units:
        what = f"{device.max_compute_units} compute units cannot be divided into parts of {counts}"
        if equally:
            raise RuntimeError(routine, status_code.DEVICE_PARTITION_FAILED, what)
        raise LogicError(routine, status_code.INVALID_DEVICE_PARTITION_COUNT, what)
    return way, counts
