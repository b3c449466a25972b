import mpmath
import numpy as np
import pytest

from clweave.hls.frontend.preprocessor import preprocess
from clweave.hls.options import BuildOptions


def expand(source, options=""):
    tokens = preprocess(source, "k.cl", BuildOptions.parse(options)).tokens
    return "".join(token.text for token in tokens)


def holds(condition, options=""):
    return expand(f"#if {condition}\nyes\n#endif", options) == "yes"


@pytest.mark.parametrize(
    ("prefix", "dtype"),
    [("CHAR", "i1"), ("SCHAR", "i1"), ("SHRT", "i2"), ("INT", "i4"), ("LONG", "i8")],
)
def test_integer_limits(prefix, dtype):
    limits = np.iinfo(dtype)
    assert holds(f"{prefix}_MAX == {limits.max} && {prefix}_MIN + 1 == {limits.min + 1}")
    assert holds(f"U{prefix.replace('SCHAR', 'CHAR')}_MAX == {2 * limits.max + 1}u")


@pytest.mark.parametrize(
    ("prefix", "dtype", "suffix"), [("HALF", "f2", "h"), ("FLT", "f4", "f"), ("DBL", "f8", "")]
)
def test_float_limits(prefix, dtype, suffix):
    limits = np.finfo(dtype)
    for name, value in {"MAX": limits.max, "MIN": limits.tiny, "EPSILON": limits.eps}.items():
        literal = expand(f"{prefix}_{name}")
        assert literal.endswith(suffix)
        assert float.fromhex(literal.removesuffix(suffix)) == float(value)
    for name, value in {
        "DIG": limits.precision,
        "MANT_DIG": limits.nmant + 1,
        "MAX_EXP": limits.maxexp,
        "MIN_EXP": limits.minexp + 1,
        "MAX_10_EXP": int(np.log10(float(limits.max))),
        "MIN_10_EXP": int(np.log10(float(limits.tiny))),
    }.items():
        assert holds(f"{prefix}_{name} == {value}")


def test_math_constants_are_correctly_rounded():
    with mpmath.workdps(40):
        pi, ln2, ln10, root2 = +mpmath.pi, mpmath.log(2), mpmath.log(10), mpmath.sqrt(2)
        exact = {
            **{"E": +mpmath.e, "LOG2E": 1 / ln2, "LOG10E": 1 / ln10, "LN2": ln2, "LN10": ln10},
            **{"PI": pi, "PI_2": pi / 2, "PI_4": pi / 4, "1_PI": 1 / pi, "2_PI": 2 / pi},
            **{"2_SQRTPI": 2 / mpmath.sqrt(pi), "SQRT2": root2, "SQRT1_2": 1 / root2},
        }
    for name, value in exact.items():
        assert float(expand(f"M_{name}")) == float(value)
        assert expand(f"M_{name}_F") == expand(f"M_{name}") + "f"


def test_macros_follow_the_options():
    assert holds("__OPENCL_C_VERSION__ == CL_VERSION_1_2 && !defined __FAST_RELAXED_MATH__")
    assert holds("__OPENCL_C_VERSION__ == CL_VERSION_1_1", "-cl-std=CL1.1")
    assert holds("__FAST_RELAXED_MATH__", "-cl-fast-relaxed-math")


def test_features_that_are_missing_are_not_claimed():
    assert holds("cl_khr_fp64 && __ENDIAN_LITTLE__ && __CLWEAVE__")
    assert holds("__IMAGE_SUPPORT__ && __OPENCL_C_VERSION__ < CL_VERSION_2_0")


def test_kernel_exec():
    assert expand("__kernel_exec(64, float4)") == (
        "__kernel__attribute__((work_group_size_hint(64,1,1)))"
        "__attribute__((vec_type_hint(float4)))"
    )
