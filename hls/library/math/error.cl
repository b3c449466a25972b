// The error function and its complement.

ulong __erf(ulong x, int p) {
    __number t = __unpack(x, p);
    __number y = __sigmoid(t, __erf_table(__binade_position(t, -2, __working(p)), p), p);
    return __unless_nan(x, __pack(y, p), p);
}

// exp(-x^2) times a slowly varying factor from the table.
ulong __erfc(ulong x, int p) {
    int w = __working(p), wide = __wide(p);
    __number t = __unpack_normal(x, p);
    __number square = __renormalize(__raw_product(__widen(t, p), __widen(t, p), wide), 1, wide);
    __number bell = __exp2_of(__signed_as(__raw_product(square, __log2_e(wide), wide), true), p);
    __number tail = __times_table(bell, __erfc_table(__binade_position(t, -2, w), p), p);
    tail.exponent -= min(max(t.exponent, 0), 5);
    __number two = __make_number(1UL << (w - 1), 2, false);
    __number y = __choose(t.negative, __displace(two, true, tail, w), tail);
    return __unless_nan(x, __pack(y, p), p);
}

float erf(float x) { return __to_float(__erf(as_uint(x), FLT_MANT_DIG)); }
double erf(double x) { return as_double(__erf(as_ulong(x), DBL_MANT_DIG)); }

float erfc(float x) { return __to_float(__erfc(as_uint(x), FLT_MANT_DIG)); }
double erfc(double x) { return as_double(__erfc(as_ulong(x), DBL_MANT_DIG)); }
