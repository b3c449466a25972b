// Hyperbolic functions and their inverses, in forms that subtract no nearly equal terms.

__number __unpack_size(ulong x, int p) { return __signed_as(__unpack_normal(x, p), false); }

ulong __sinh(ulong x, int p) {
    __number size = __unpack_size(x, p), t = __expm1_of(size, p);
    __number twice = __add(t, __divide(t, __exp_of(size, p), p), p);
    __number y = __make_number(twice.significand, twice.exponent - 1, __is_negative(x, p));
    return __unless_nan(x, __is_tiny(x, p) ? x : __pack(y, p), p);
}

ulong __cosh(ulong x, int p) {
    int w = __working(p);
    __number rising = __exp_of(__unpack_size(x, p), p);
    __number base = __make_number(rising.significand >> 1, rising.exponent + 1, false);
    __number twice = __displace(base, false, __reciprocal(rising, p), w);
    return __unless_nan(x, __pack(__times_two_to_the(twice, -1), p), p);
}

// An odd function that levels off at 1, from a table of f(x) / 2 min(x, 1) by binades from 1/4.
__number __sigmoid(__number x, ulong table, int p) {
    __number factor = __choose(x.exponent > 0, __signed_as(__two_to_the(0, p), x.negative), x);
    return __times_table(factor, x.exponent > 5 ? 1UL << (__working(p) - 1) : table, p);
}

ulong __tanh(ulong x, int p) {
    __number t = __unpack_normal(x, p);
    __number y = __sigmoid(t, __tanh_table(__binade_position(t, -2, __working(p)), p), p);
    return __unless_nan(x, __is_tiny(x, p) ? x : __pack_normal(y, p), p);
}

// log1p(x + x^2 / (1 + sqrt(1 + x^2)))
ulong __asinh(ulong x, int p) {
    __number t = __unpack_size(x, p), one = __two_to_the(0, p), square = __multiply(t, t, p);
    __number divisor = __add(one, __sqrt_of(__add(one, square, p), p), p);
    __number y = __log1p_of(__add(t, __divide(square, divisor, p), p), p);
    return __is_finite(x, p) ? __pack_odd(x, y, p) : __unless_nan(x, x, p);
}

// log1p(t + sqrt(t (x + 1))) with t = x - 1
ulong __acosh(ulong x, int p) {
    if (__is_nan(x, p) || __is_negative(x, p) || __is_within(x, 0, p))
        return __quiet_nan(p);
    __number size = __unpack_size(x, p), one = __two_to_the(0, p), t = __subtract(size, one, p);
    __number root = __sqrt_of(__multiply(t, __add(size, one, p), p), p);
    return __is_finite(x, p) ? __pack_normal(__log1p_of(__add(t, root, p), p), p) : x;
}

// log1p(2x / (1 - x)) / 2
ulong __atanh(ulong x, int p) {
    __number t = __unpack_size(x, p);
    __number ratio = __divide(__times_two_to_the(t, 1), __subtract(__two_to_the(0, p), t, p), p);
    ulong y = __pack_odd(x, __times_two_to_the(__log1p_of(ratio, p), -1), p);
    return __if_at_most_one(x, __is_within(x, 0, p) ? y : __copysign(__infinity(p), x, p), p);
}

float sinh(float x) { return __to_float(__sinh(as_uint(x), FLT_MANT_DIG)); }
double sinh(double x) { return as_double(__sinh(as_ulong(x), DBL_MANT_DIG)); }

float cosh(float x) { return __to_float(__cosh(as_uint(x), FLT_MANT_DIG)); }
double cosh(double x) { return as_double(__cosh(as_ulong(x), DBL_MANT_DIG)); }

float tanh(float x) { return __to_float(__tanh(as_uint(x), FLT_MANT_DIG)); }
double tanh(double x) { return as_double(__tanh(as_ulong(x), DBL_MANT_DIG)); }

float asinh(float x) { return __to_float(__asinh(as_uint(x), FLT_MANT_DIG)); }
double asinh(double x) { return as_double(__asinh(as_ulong(x), DBL_MANT_DIG)); }

float acosh(float x) { return __to_float(__acosh(as_uint(x), FLT_MANT_DIG)); }
double acosh(double x) { return as_double(__acosh(as_ulong(x), DBL_MANT_DIG)); }

float atanh(float x) { return __to_float(__atanh(as_uint(x), FLT_MANT_DIG)); }
double atanh(double x) { return as_double(__atanh(as_ulong(x), DBL_MANT_DIG)); }
