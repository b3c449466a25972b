"""OpenCL's constants, under PyOpenCL's names and with the values of the specification."""

from __future__ import annotations


class Constants:
    @classmethod
    def names(cls) -> dict[int, str]:
        return {value: name for name, value in vars(cls).items() if name.isupper()}

    @classmethod
    def to_string(cls, value: int, default_format: str | None = None) -> str:
        if value in cls.names():
            return cls.names()[value]
        if default_format is None:
            raise ValueError(f"{cls.__name__} has no name for {value}")
        return default_format % value


class Flags(Constants):
    @classmethod
    def to_string(cls, value: int, default_format: str | None = None) -> str:
        names = cls.names()
        return names.get(value) or " | ".join(
            name for bits, name in names.items() if bits and value & bits == bits
        )


class status_code(Constants):
    SUCCESS = 0
    DEVICE_NOT_FOUND = -1
    DEVICE_NOT_AVAILABLE = -2
    MEM_OBJECT_ALLOCATION_FAILURE = -4
    OUT_OF_RESOURCES = -5
    MEM_COPY_OVERLAP = -8
    BUILD_PROGRAM_FAILURE = -11
    INVALID_VALUE = -30
    INVALID_DEVICE = -33
    INVALID_CONTEXT = -34
    INVALID_QUEUE_PROPERTIES = -35
    INVALID_COMMAND_QUEUE = -36
    INVALID_HOST_PTR = -37
    INVALID_MEM_OBJECT = -38
    INVALID_BUILD_OPTIONS = -43
    INVALID_PROGRAM_EXECUTABLE = -45
    INVALID_KERNEL_NAME = -46
    INVALID_ARG_INDEX = -49
    INVALID_ARG_VALUE = -50
    INVALID_ARG_SIZE = -51
    INVALID_KERNEL_ARGS = -52
    INVALID_WORK_DIMENSION = -53
    INVALID_WORK_GROUP_SIZE = -54
    INVALID_GLOBAL_OFFSET = -56
    INVALID_EVENT_WAIT_LIST = -57
    INVALID_OPERATION = -59
    INVALID_BUFFER_SIZE = -61
    INVALID_GLOBAL_WORK_SIZE = -63


class device_type(Flags):
    DEFAULT = 1 << 0
    CPU = 1 << 1
    GPU = 1 << 2
    ACCELERATOR = 1 << 3
    CUSTOM = 1 << 4
    ALL = 0xFFFFFFFF


class mem_flags(Flags):
    READ_WRITE = 1 << 0
    WRITE_ONLY = 1 << 1
    READ_ONLY = 1 << 2
    USE_HOST_PTR = 1 << 3
    ALLOC_HOST_PTR = 1 << 4
    COPY_HOST_PTR = 1 << 5
    HOST_WRITE_ONLY = 1 << 7
    HOST_READ_ONLY = 1 << 8
    HOST_NO_ACCESS = 1 << 9


class map_flags(Flags):
    READ = 1 << 0
    WRITE = 1 << 1
    WRITE_INVALIDATE_REGION = 1 << 2


class command_queue_properties(Flags):
    OUT_OF_ORDER_EXEC_MODE_ENABLE = 1 << 0
    PROFILING_ENABLE = 1 << 1


class context_properties(Constants):
    PLATFORM = 0x1084


class platform_info(Constants):
    PROFILE = 0x0900
    VERSION = 0x0901
    NAME = 0x0902
    VENDOR = 0x0903
    EXTENSIONS = 0x0904


class device_info(Constants):
    TYPE = 0x1000
    VENDOR_ID = 0x1001
    MAX_COMPUTE_UNITS = 0x1002
    MAX_WORK_ITEM_DIMENSIONS = 0x1003
    MAX_WORK_GROUP_SIZE = 0x1004
    MAX_WORK_ITEM_SIZES = 0x1005
    PREFERRED_VECTOR_WIDTH_CHAR = 0x1006
    PREFERRED_VECTOR_WIDTH_SHORT = 0x1007
    PREFERRED_VECTOR_WIDTH_INT = 0x1008
    PREFERRED_VECTOR_WIDTH_LONG = 0x1009
    PREFERRED_VECTOR_WIDTH_FLOAT = 0x100A
    PREFERRED_VECTOR_WIDTH_DOUBLE = 0x100B
    MAX_CLOCK_FREQUENCY = 0x100C
    ADDRESS_BITS = 0x100D
    MAX_MEM_ALLOC_SIZE = 0x1010
    IMAGE_SUPPORT = 0x1016
    MEM_BASE_ADDR_ALIGN = 0x1019
    GLOBAL_MEM_SIZE = 0x101F
    MAX_CONSTANT_BUFFER_SIZE = 0x1020
    LOCAL_MEM_SIZE = 0x1023
    ERROR_CORRECTION_SUPPORT = 0x1024
    PROFILING_TIMER_RESOLUTION = 0x1025
    ENDIAN_LITTLE = 0x1026
    AVAILABLE = 0x1027
    COMPILER_AVAILABLE = 0x1028
    QUEUE_PROPERTIES = 0x102A
    NAME = 0x102B
    VENDOR = 0x102C
    DRIVER_VERSION = 0x102D
    PROFILE = 0x102E
    VERSION = 0x102F
    EXTENSIONS = 0x1030
    PLATFORM = 0x1031
    HOST_UNIFIED_MEMORY = 0x1035
    OPENCL_C_VERSION = 0x103D


class context_info(Constants):
    DEVICES = 0x1081
    PROPERTIES = 0x1082
    NUM_DEVICES = 0x1083


class command_queue_info(Constants):
    CONTEXT = 0x1090
    DEVICE = 0x1091
    PROPERTIES = 0x1093


class mem_info(Constants):
    FLAGS = 0x1101
    SIZE = 0x1102
    CONTEXT = 0x1106


class program_info(Constants):
    CONTEXT = 0x1161
    NUM_DEVICES = 0x1162
    DEVICES = 0x1163
    SOURCE = 0x1164
    NUM_KERNELS = 0x1167
    KERNEL_NAMES = 0x1168


class program_build_info(Constants):
    STATUS = 0x1181
    OPTIONS = 0x1182
    LOG = 0x1183


class kernel_info(Constants):
    FUNCTION_NAME = 0x1190
    NUM_ARGS = 0x1191
    CONTEXT = 0x1193
    PROGRAM = 0x1194


class kernel_arg_info(Constants):
    ADDRESS_QUALIFIER = 0x1196
    TYPE_NAME = 0x1198
    TYPE_QUALIFIER = 0x1199
    NAME = 0x119A


class kernel_arg_address_qualifier(Constants):
    GLOBAL = 0x119B
    LOCAL = 0x119C
    CONSTANT = 0x119D
    PRIVATE = 0x119E


class kernel_arg_type_qualifier(Flags):
    NONE = 0
    CONST = 1 << 0
    RESTRICT = 1 << 1
    VOLATILE = 1 << 2


class kernel_work_group_info(Constants):
    WORK_GROUP_SIZE = 0x11B0
    COMPILE_WORK_GROUP_SIZE = 0x11B1
    LOCAL_MEM_SIZE = 0x11B2
    PREFERRED_WORK_GROUP_SIZE_MULTIPLE = 0x11B3
    PRIVATE_MEM_SIZE = 0x11B4


class event_info(Constants):
    COMMAND_QUEUE = 0x11D0
    COMMAND_TYPE = 0x11D1
    COMMAND_EXECUTION_STATUS = 0x11D3
    CONTEXT = 0x11D4


class profiling_info(Constants):
    QUEUED = 0x1280
    SUBMIT = 0x1281
    START = 0x1282
    END = 0x1283


class command_execution_status(Constants):
    COMPLETE = 0
    RUNNING = 1
    SUBMITTED = 2
    QUEUED = 3


class command_type(Constants):
    NDRANGE_KERNEL = 0x11F0
    READ_BUFFER = 0x11F3
    WRITE_BUFFER = 0x11F4
    COPY_BUFFER = 0x11F5
    MAP_BUFFER = 0x11FB
    UNMAP_MEM_OBJECT = 0x11FD
    MARKER = 0x11FE
    BARRIER = 0x1205
    FILL_BUFFER = 0x1207


class build_status(Constants):
    SUCCESS = 0
    NONE = -1
    ERROR = -2
