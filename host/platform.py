"""The platform and its devices."""

from __future__ import annotations

import os
from dataclasses import dataclass
from functools import cache

from clweave.boards.devices import device_board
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
    device_type,
    platform_info,
    status_code,
)
from clweave.host.errors import RuntimeError
from clweave.host.info import Counted, Queryable
from clweave.sim.devices import DEVICES
from clweave.sim.errors import SettingsError
from clweave.sim.printed import PRINTF_BYTES

DEFAULT_DEVICE = "sim"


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
        """The default device comes first. Scripts that ask for a GPU get that one too."""
        default = Device()
        if device_type & Device.type:
            return [default, *(Device(name) for name in DEVICES if name != default.name)]
        return [default] if device_type & _STAND_IN_TYPES else []


_STAND_IN_TYPES = device_type.DEFAULT | device_type.GPU
_IEEE_754 = (
    device_fp_config.DENORM
    | device_fp_config.INF_NAN
    | device_fp_config.ROUND_TO_NEAREST
    | device_fp_config.FMA
)


class Device(Counted):
    """`Device("emu")` is the device of that name, and `Device()` the default one."""

    _queries = device_info

    type = device_type.ACCELERATOR
    platform = Platform()
    vendor = Platform.vendor
    vendor_id = 0
    profile = Platform.profile
    opencl_c_version = "OpenCL C 1.2 "
    available = compiler_available = linker_available = endian_little = True
    host_unified_memory = preferred_interop_user_sync = True
    image_support = error_correction_support = False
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
    max_read_image_args = max_write_image_args = max_samplers = 0
    image2d_max_width = image2d_max_height = image_max_buffer_size = image_max_array_size = 0
    image3d_max_width = image3d_max_height = image3d_max_depth = 0
    parent_device = None
    partition_max_sub_devices = 0

    def __init__(self, name: str | None = None) -> None:
        self.name = name or os.environ.get("CLWEAVE_DEVICE") or DEFAULT_DEVICE
        try:
            board = device_board(self.name)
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
        return f"<clweave.host.Device {self.name!r}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Device) and other.name == self.name

    def __hash__(self) -> int:
        return hash(self.name)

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
    def partition_properties(self) -> list[int]:
        """The list ends with 0, and has no way to partition the device before that."""
        return [0]

    partition_affinity_domain = partition_properties

    @property
    def partition_type(self) -> list[int]:
        return []

    @property
    def extensions(self) -> str:
        from clweave.hls.frontend.predefined import EXTENSIONS

        return " ".join(EXTENSIONS)


def get_platforms() -> list[Platform]:
    return [Platform()]
