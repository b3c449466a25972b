"""The macros that OpenCL C 1.2 predefines (sections 6.10, 6.12.2, 6.12.3 and 6.12.8)."""

from __future__ import annotations

from clweave.hls.images import ADDRESSING_BITS, FILTER_BITS, ORDER_CODES, TYPE_CODES
from clweave.hls.options import BuildOptions

EXTENSIONS = (
    "cl_khr_byte_addressable_store",
    "cl_khr_fp16",
    "cl_khr_fp64",
    "cl_amd_fp64",
    "cl_khr_global_int32_base_atomics",
    "cl_khr_global_int32_extended_atomics",
    "cl_khr_local_int32_base_atomics",
    "cl_khr_local_int32_extended_atomics",
    "cl_khr_int64_base_atomics",
    "cl_khr_int64_extended_atomics",
    "cl_khr_3d_image_writes",
    "cles_khr_int64",
    "cl_intel_channels",
    "cl_altera_channels",
)

_KERNEL_EXEC = (
    "__kernel __attribute__((work_group_size_hint(X, 1, 1))) __attribute__((vec_type_hint(typen)))"
)
_LANGUAGE = {
    "__CLWEAVE__": "1",
    "__STDC__": "1",
    "__STDC_VERSION__": "199901L",
    "__OPENCL_VERSION__": "120",
    "CL_VERSION_1_0": "100",
    "CL_VERSION_1_1": "110",
    "CL_VERSION_1_2": "120",
    # Code compares against these without asking whether they exist, and 0 would pass the test.
    "CL_VERSION_2_0": "200",
    "CL_VERSION_3_0": "300",
    "__ENDIAN_LITTLE__": "1",
    "__EMBEDDED_PROFILE__": "1",
    "__kernel_exec(X, typen)": _KERNEL_EXEC,
    "kernel_exec(X, typen)": _KERNEL_EXEC,
    "__builtin_expect(value, expected)": "((long)(value))",
    "NULL": "((void *)0)",
    "CLK_LOCAL_MEM_FENCE": "1",
    "CLK_GLOBAL_MEM_FENCE": "2",
    "CLK_CHANNEL_MEM_FENCE": "8",
}
_IMAGES = {
    "__IMAGE_SUPPORT__": "1",
    "CLK_IMAGE_MEM_FENCE": "4",
    "CLK_NORMALIZED_COORDS_FALSE": "0",
    "CLK_NORMALIZED_COORDS_TRUE": "1",
    **{f"CLK_ADDRESS_{name}": str(bits) for name, bits in ADDRESSING_BITS.items()},
    **{f"CLK_FILTER_{name}": str(bits) for name, bits in FILTER_BITS.items()},
    **{f"CLK_{name}": hex(code) for name, code in (ORDER_CODES | TYPE_CODES).items()},
}
_INTEGER_LIMITS = {
    "CHAR_BIT": "8",
    "CHAR_MAX": "127",
    "CHAR_MIN": "(-127 - 1)",
    "SCHAR_MAX": "127",
    "SCHAR_MIN": "(-127 - 1)",
    "UCHAR_MAX": "255",
    "SHRT_MAX": "32767",
    "SHRT_MIN": "(-32767 - 1)",
    "USHRT_MAX": "65535",
    "INT_MAX": "2147483647",
    "INT_MIN": "(-2147483647 - 1)",
    "UINT_MAX": "0xffffffffU",
    "LONG_MAX": "0x7fffffffffffffffL",
    "LONG_MIN": "(-0x7fffffffffffffffL - 1)",
    "ULONG_MAX": "0xffffffffffffffffUL",
}
_SPECIAL_VALUES = {
    "MAXFLOAT": "0x1.fffffep127f",
    "HUGE_VALF": "(1.0f / 0.0f)",
    "HUGE_VAL": "((double)(1.0f / 0.0f))",
    "INFINITY": "(1.0f / 0.0f)",
    "NAN": "(0.0f / 0.0f)",
    "FP_ILOGB0": "(-2147483647 - 1)",
    "FP_ILOGBNAN": "2147483647",
}
_FLOAT_LIMITS = {
    f"{prefix}_{name}": value
    for name, *values in (
        ("DIG", "3", "6", "15"),
        ("MANT_DIG", "11", "24", "53"),
        ("MAX_10_EXP", "4", "38", "308"),
        ("MAX_EXP", "16", "128", "1024"),
        ("MIN_10_EXP", "(-4)", "(-37)", "(-307)"),
        ("MIN_EXP", "(-13)", "(-125)", "(-1021)"),
        ("RADIX", "2", "2", "2"),
        ("MAX", "0x1.ffcp15h", "0x1.fffffep127f", "0x1.fffffffffffffp1023"),
        ("MIN", "0x1.0p-14h", "0x1.0p-126f", "0x1.0p-1022"),
        ("EPSILON", "0x1.0p-10h", "0x1.0p-23f", "0x1.0p-52"),
    )
    for prefix, value in zip(("HALF", "FLT", "DBL"), values, strict=True)
}
# As literals these would become floats, in which they are infinite or zero.
_DOUBLE_LIMITS = {"DBL_MAX": "as_double(0x7fefffffffffffffUL)", "DBL_MIN": "as_double(1UL << 52)"}
_FEATURES = tuple(
    f"__opencl_c_{name}"
    for name in (
        *("int64", "fp16", "fp64", "generic_address_space", "work_group_collective_functions"),
        *("atomic_order_acq_rel", "atomic_order_seq_cst", "atomic_scope_device"),
        *("images", "3d_image_writes", "read_write_images", "pipes"),
    )
)
_MATH_CONSTANTS = {
    f"M_{name}{ending}": digits + suffix
    for name, digits in (
        ("E", "2.71828182845904523536"),
        ("LOG2E", "1.44269504088896340736"),
        ("LOG10E", "0.434294481903251827651"),
        ("LN2", "0.693147180559945309417"),
        ("LN10", "2.30258509299404568402"),
        ("PI", "3.14159265358979323846"),
        ("PI_2", "1.57079632679489661923"),
        ("PI_4", "0.785398163397448309616"),
        ("1_PI", "0.318309886183790671538"),
        ("2_PI", "0.636619772367581343076"),
        ("2_SQRTPI", "1.12837916709551257390"),
        ("SQRT2", "1.41421356237309504880"),
        ("SQRT1_2", "0.707106781186547524401"),
    )
    for ending, suffix in (("", ""), ("_F", "f"), ("_H", "h"))
}
_ALWAYS = {
    **_LANGUAGE,
    **_IMAGES,
    **_INTEGER_LIMITS,
    **_SPECIAL_VALUES,
    **_FLOAT_LIMITS,
    **_MATH_CONSTANTS,
    **dict.fromkeys(EXTENSIONS, "1"),
}


def predefined_macros(options: BuildOptions) -> dict[str, str]:
    """Each macro's name, and its definition as it would follow `#define`."""
    macros = {**_ALWAYS, "__OPENCL_C_VERSION__": str(options.standard)}
    if options.fast_relaxed_math:
        macros["__FAST_RELAXED_MATH__"] = "1"
    if options.finite_math_only:
        macros["__FINITE_MATH_ONLY__"] = "1"
    if options.single_precision_constant:
        macros |= _DOUBLE_LIMITS
    if any(name == "NDEBUG" for name, _ in options.defines):
        macros["assert(...)"] = "((void)0)"
    if options.standard >= 200:
        macros |= {"ATOMIC_VAR_INIT(value)": "(value)", "ATOMIC_FLAG_INIT": "0"}
    if options.standard >= 300:
        macros |= dict.fromkeys(_FEATURES, "1")
    return {head.partition("(")[0]: f"{head} {body}" for head, body in macros.items()}
