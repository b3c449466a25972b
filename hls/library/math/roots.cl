// Roots. The exponent is divided, and its remainder chooses a part of the table.

__number __rsqrt_of(__number x, int p) {
    int w = __working(p), exponent = x.exponent - 1;
    ulong position = (ulong)(exponent & 1) << (w - 1) | __binade_fraction(x, w) >> 1;
    return __make_number(__rsqrt_table(position, p), -(exponent >> 1), false);
}

__number __sqrt_of(__number x, int p) { return __multiply(x, __rsqrt_of(x, p), p); }

ulong __rsqrt(ulong x, int p) {
    if (__is_nan(x, p) || __is_below_zero(x, p))
        return __quiet_nan(p);
    if (!__has_exponent(x, p))
        return __is_zero(x, p) ? __flushed(x, p) | __infinity(p) : 0;
    return __pack_normal(__rsqrt_of(__unpack(x, p), p), p);
}

ulong __cbrt(ulong x, int p) {
    int w = __working(p), offset = p == FLT_MANT_DIG ? 50 : 359;
    __number y = __unpack(x, p);
    uint exponent = __field(y.exponent - 1 + 3 * offset, 0, __exponent_bits(p) + 1);
    int third = exponent / 3;
    ulong position = __field(exponent - 3 * third, 0, 2) << (w - 2) | __binade_fraction(y, w) >> 2;
    __number root = __make_number(__cbrt_table(position, p), third - offset + 1, y.negative);
    return __has_exponent(x, p) ? __pack_normal(root, p) : __unless_nan(x, __flushed(x, p), p);
}

ulong __hypot(ulong x, ulong y, int p) {
    if (!__is_finite(x, p) || !__is_finite(y, p))
        return __is_infinite(x, p) || __is_infinite(y, p) ? __infinity(p) : __quiet_nan(p);
    if (__is_zero(x, p) || __is_zero(y, p))
        return __magnitude(__flushed(x, p) | __flushed(y, p), p);
    __number a = __unpack(x, p), b = __unpack(y, p);
    return __pack(__sqrt_of(__add(__multiply(a, a, p), __multiply(b, b, p), p), p), p);
}

float rsqrt(float x) { return __to_float(__rsqrt(as_uint(x), FLT_MANT_DIG)); }
double rsqrt(double x) { return as_double(__rsqrt(as_ulong(x), DBL_MANT_DIG)); }

float cbrt(float x) { return __to_float(__cbrt(as_uint(x), FLT_MANT_DIG)); }
double cbrt(double x) { return as_double(__cbrt(as_ulong(x), DBL_MANT_DIG)); }

float hypot(float x, float y) { return __to_float(__hypot(as_uint(x), as_uint(y), FLT_MANT_DIG)); }
double hypot(double x, double y) {
    return as_double(__hypot(as_ulong(x), as_ulong(y), DBL_MANT_DIG));
}
