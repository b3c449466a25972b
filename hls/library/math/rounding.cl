// Rounding to an integer, done on the encoding: a carry out of the fraction raises the exponent.

// `increment` is added before the fraction is cleared. `to_one` decides for |x| < 1.
ulong __round_with(ulong x, ulong increment, bool to_one, int p) {
    ulong rounded = __magnitude(x + increment, p) & ~__fraction_mask(x, p);
    ulong small = to_one ? __one(p) : 0;
    return __with_sign(__is_within(x, 0, p) ? small : rounded, __is_negative(x, p), p);
}

ulong __round_directed(ulong x, bool away, int p) {
    return __round_with(x, away ? __fraction_mask(x, p) : 0, away && !__is_zero(x, p), p);
}

ulong __floor(ulong x, int p) { return __round_directed(x, __is_negative(x, p), p); }

ulong __ceil(ulong x, int p) { return __round_directed(x, !__is_negative(x, p), p); }

ulong __round_nearest(ulong x, bool ties_away, int p) {
    ulong mask = __fraction_mask(x, p), below_half = mask >> 1;
    bool tie_rises = ties_away || __is_odd(x, p);
    bool to_one = !__is_within(x, -1, p) && (ties_away || __field(x, 0, p - 1) != 0);
    return __round_with(x, tie_rises ? mask ^ below_half : below_half, to_one, p);
}

float floor(float x) { return __to_float(__floor(as_uint(x), FLT_MANT_DIG)); }
double floor(double x) { return as_double(__floor(as_ulong(x), DBL_MANT_DIG)); }

float ceil(float x) { return __to_float(__ceil(as_uint(x), FLT_MANT_DIG)); }
double ceil(double x) { return as_double(__ceil(as_ulong(x), DBL_MANT_DIG)); }

float trunc(float x) { return __to_float(__round_directed(as_uint(x), false, FLT_MANT_DIG)); }
double trunc(double x) { return as_double(__round_directed(as_ulong(x), false, DBL_MANT_DIG)); }

float round(float x) { return __to_float(__round_nearest(as_uint(x), true, FLT_MANT_DIG)); }
double round(double x) { return as_double(__round_nearest(as_ulong(x), true, DBL_MANT_DIG)); }

float rint(float x) { return __to_float(__round_nearest(as_uint(x), false, FLT_MANT_DIG)); }
double rint(double x) { return as_double(__round_nearest(as_ulong(x), false, DBL_MANT_DIG)); }

#pragma gentype float double

gentype fract(gentype x, gentype *whole) {
    gentype below = floor(x), rest = x - below;
    *whole = below;
    if (x == 0 || isinf(x))
        return copysign((gentype)0, x);
    return rest == 1 ? nextafter((gentype)1, (gentype)0) : rest;
}

gentype modf(gentype x, gentype *whole) {
    gentype part = trunc(x);
    *whole = part;
    return copysign(isinf(x) ? 0 : x - part, x);
}
