// Exact functions that read or change the fields of the encoding.

ulong __copysign(ulong x, ulong y, int p) {
    return __with_sign(__magnitude(x, p), __is_negative(y, p), p);
}

float copysign(float x, float y) {
    return __to_float(__copysign(as_uint(x), as_uint(y), FLT_MANT_DIG));
}
double copysign(double x, double y) {
    return as_double(__copysign(as_ulong(x), as_ulong(y), DBL_MANT_DIG));
}

float nan(uint code) {
    return __to_float(__magnitude(code, FLT_MANT_DIG) | __quiet_nan(FLT_MANT_DIG));
}
double nan(ulong code) {
    return as_double(__magnitude(code, DBL_MANT_DIG) | __quiet_nan(DBL_MANT_DIG));
}

ulong __nextafter(ulong x, ulong y, int p) {
    if (__is_nan(x, p) || __is_nan(y, p))
        return __quiet_nan(p);
    if (__is_zero(x, p))
        return __with_sign(!__is_zero(y, p), __is_negative(y, p), p);
    bool inward = __is_negative(x ^ y, p) || __magnitude(y, p) < __magnitude(x, p);
    return x + (inward ? -1 : x != y);
}

float nextafter(float x, float y) {
    return __to_float(__nextafter(as_uint(x), as_uint(y), FLT_MANT_DIG));
}
double nextafter(double x, double y) {
    return as_double(__nextafter(as_ulong(x), as_ulong(y), DBL_MANT_DIG));
}

ulong __frexp(ulong x, int *exponent, int p) {
    __number y = __unpack(x, p);
    *exponent = __has_exponent(x, p) ? y.exponent : 0;
    ulong fraction = __field(y.significand, __working(p) - p, p - 1);
    ulong scaled = __with_sign(__power_of_two(-1, p) | fraction, y.negative, p);
    return __has_exponent(x, p) ? scaled : __flushed(x, p);
}

float frexp(float x, int *exponent) {
    return __to_float(__frexp(as_uint(x), exponent, FLT_MANT_DIG));
}
double frexp(double x, int *exponent) {
    return as_double(__frexp(as_ulong(x), exponent, DBL_MANT_DIG));
}

int __ilogb(ulong x, int p) {
    if (!__is_finite(x, p))
        return __is_nan(x, p) ? FP_ILOGBNAN : INT_MAX;
    return __is_zero(x, p) ? FP_ILOGB0 : __unpack(x, p).exponent - 1;
}

int ilogb(float x) { return __ilogb(as_uint(x), FLT_MANT_DIG); }
int ilogb(double x) { return __ilogb(as_ulong(x), DBL_MANT_DIG); }

ulong __logb(ulong x, int p) {
    if (!__has_exponent(x, p))
        return __is_nan(x, p) ? __quiet_nan(p) : __with_sign(__infinity(p), __is_zero(x, p), p);
    int exponent = __unpack(x, p).exponent - 1, w = __exponent_bits(p);
    __number y = __make_number(__field(exponent < 0 ? -exponent : exponent, 0, w), w, exponent < 0);
    return __pack_normal(__resize(__normalize(y, w), w, __working(p)), p);
}

float logb(float x) { return __to_float(__logb(as_uint(x), FLT_MANT_DIG)); }
double logb(double x) { return as_double(__logb(as_ulong(x), DBL_MANT_DIG)); }

ulong __ldexp(ulong x, int n, int p) {
    __number y = __unpack(x, p);
    int reach = 4 * __bias(p) + 3;
    int biased = y.exponent - 1 + __bias(p) + min(max(n, -reach), reach);
    ulong significand = __rescale(y.significand, __working(p), p + 1);
    ulong kept = __shift_right(significand, 1 - biased, p + 1);
    ulong lost = significand & ~(~0UL << min(max(1 - biased, 0), p + 1));
    // Without its half bit, a tie at an even subnormal is not rounded up.
    if (lost == 0 && !__bit(kept, 1))
        kept &= ~1UL;
    ulong magnitude = biased > 2 * __bias(p) ? __infinity(p) : __encode(kept, biased, p);
    return __has_exponent(x, p) ? __with_sign(magnitude, y.negative, p) : __flushed(x, p);
}

float ldexp(float x, int n) { return __to_float(__ldexp(as_uint(x), n, FLT_MANT_DIG)); }
double ldexp(double x, int n) { return as_double(__ldexp(as_ulong(x), n, DBL_MANT_DIG)); }
