// Powers, as 2^(y log2 |x|) with a wide logarithm.

__number __wide_log2(ulong x, int p) {
    return __log2_of(__widen(__unpack(x, p), p), __wide(p), p);
}

// The magnitude 2^z of a power of x, or its limit if x is zero or infinite.
ulong __power_magnitude(ulong x, __number z, int p) {
    if (!__has_exponent(x, p))
        return z.negative ? 0 : __infinity(p);
    return __pack(__exp2_of(z, p), p);
}

// |x|^y. The logarithm of 1 has an exponent so low that not even an infinite y lifts it.
ulong __real_power(ulong x, ulong y, int p) {
    __number z = __raw_product(__widen(__unpack_normal(y, p), p), __wide_log2(x, p), __wide(p));
    return __power_magnitude(x, z, p);
}

ulong __pow(ulong x, ulong y, int p) {
    if (x == __one(p) || __is_zero(y, p))
        return __one(p);
    bool not_real = __is_negative(x, p) && __has_exponent(x, p) && !__is_integer(y, p);
    if (__is_nan(x, p) || __is_nan(y, p) || not_real)
        return __quiet_nan(p);
    bool negative = __is_negative(x, p) && __is_integer(y, p) && __is_odd(y, p);
    return __with_sign(__real_power(x, y, p), negative, p);
}

ulong __powr(ulong x, ulong y, int p) {
    bool indeterminate = __is_zero(y, p) ? !__has_exponent(x, p)
                                         : x == __one(p) && !__is_finite(y, p);
    if (__is_nan(x, p) || __is_nan(y, p) || __is_below_zero(x, p) || indeterminate)
        return __quiet_nan(p);
    return __real_power(x, y, p);
}

uint __integer_size(int n) { return n < 0 ? -(uint)n : (uint)n; }

ulong __pown(ulong x, int n, int p) {
    if (n == 0)
        return __one(p);
    __number y = __renormalize(__make_number(__integer_size(n), 32, n < 0), 32, 32);
    __number z = __raw_product(__resize(y, 32, __wide(p)), __wide_log2(x, p), __wide(p));
    ulong power = __with_sign(__power_magnitude(x, z, p), __is_negative(x, p) && (n & 1), p);
    return __unless_nan(x, power, p);
}

ulong __rootn(ulong x, int n, int p) {
    if (n == 0 || __is_nan(x, p) || (__is_below_zero(x, p) && !(n & 1)))
        return __quiet_nan(p);
    // Only the absolute error of z matters, so the quotient may keep its leading zeros.
    __number z = __wide_log2(x, p);
    z.significand /= max(__integer_size(n), 1u);
    z.negative = z.negative != (n < 0);
    return __with_sign(__power_magnitude(x, z, p), __is_negative(x, p) && (n & 1), p);
}

#pragma gentype float double

// These powers are at most two products, which have the right special values too.
bool __is_small_power(gentype y) {
    return __is_constant(y) && (y == 1 || y == 2 || y == 3 || y == 4);
}

gentype __small_power(gentype x, int n) {
    gentype square = x * x;
    return n == 1 ? x : n == 2 ? square : square * (n == 3 ? x : square);
}

float pow(float x, float y) {
    if (__is_small_power(y))
        return __small_power(x, (int)y);
    return __to_float(__pow(as_uint(x), as_uint(y), FLT_MANT_DIG));
}
double pow(double x, double y) {
    if (__is_small_power(y))
        return __small_power(x, (int)y);
    return as_double(__pow(as_ulong(x), as_ulong(y), DBL_MANT_DIG));
}

float powr(float x, float y) { return __to_float(__powr(as_uint(x), as_uint(y), FLT_MANT_DIG)); }
double powr(double x, double y) {
    return as_double(__powr(as_ulong(x), as_ulong(y), DBL_MANT_DIG));
}

float pown(float x, int n) {
    if (__is_small_power((float)n))
        return __small_power(x, n);
    return __to_float(__pown(as_uint(x), n, FLT_MANT_DIG));
}
double pown(double x, int n) {
    if (__is_small_power((float)n))
        return __small_power(x, n);
    return as_double(__pown(as_ulong(x), n, DBL_MANT_DIG));
}

float rootn(float x, int n) { return __to_float(__rootn(as_uint(x), n, FLT_MANT_DIG)); }
double rootn(double x, int n) { return as_double(__rootn(as_ulong(x), n, DBL_MANT_DIG)); }
