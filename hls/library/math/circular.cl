// Sine, cosine and tangent, of radians and of half turns.

ulong __if_finite(ulong x, ulong result, int p) {
    return __is_finite(x, p) ? result : __quiet_nan(p);
}

// Packs f(x) from f(|x|), for an odd function with slope 1 at zero.
ulong __pack_odd(ulong x, __number y, int p) {
    y.negative = y.negative != __is_negative(x, p);
    return __is_tiny(x, p) ? x : __pack_normal(y, p);
}

ulong __sin(ulong x, __angle angle, int p) {
    return __if_finite(x, __pack_odd(x, __sine(angle, p), p), p);
}

ulong __cos(ulong x, __angle angle, int p) {
    return __if_finite(x, __pack_normal(__cosine(angle, p), p), p);
}

ulong __tan(ulong x, __angle angle, int p) {
    return __if_finite(x, __pack_odd(x, __divide(__sine(angle, p), __cosine(angle, p), p), p), p);
}

// One product by 1/pi, so the absolute error grows with |x|.
__angle __quick_angle(float x) {
    int p = FLT_MANT_DIG, w = __wide(p);
    __number turns = __raw_product(__widen(__unpack_normal(as_uint(x), p), p), __inverse_pi(w), w);
    return __reduce_half_turns(turns, w, __working(p));
}

__angle __float_angle(float x) {
#ifdef __FAST_RELAXED_MATH__
    return __quick_angle(x);
#else
    return __reduce_single(as_uint(x));
#endif
}

float sin(float x) { return __to_float(__sin(as_uint(x), __float_angle(x), FLT_MANT_DIG)); }
double sin(double x) {
    return as_double(__sin(as_ulong(x), __reduce_double(as_ulong(x)), DBL_MANT_DIG));
}

float cos(float x) { return __to_float(__cos(as_uint(x), __float_angle(x), FLT_MANT_DIG)); }
double cos(double x) {
    return as_double(__cos(as_ulong(x), __reduce_double(as_ulong(x)), DBL_MANT_DIG));
}

// A quick angle could land on a pole, so the tangent never takes one.
float tan(float x) {
    return __to_float(__tan(as_uint(x), __reduce_single(as_uint(x)), FLT_MANT_DIG));
}
double tan(double x) {
    return as_double(__tan(as_ulong(x), __reduce_double(as_ulong(x)), DBL_MANT_DIG));
}

float sincos(float x, float *cosine) {
    *cosine = cos(x);
    return sin(x);
}
double sincos(double x, double *cosine) {
    *cosine = cos(x);
    return sin(x);
}

ulong __sinpi(ulong x, int p) {
    __number y = __sinpi_of(__unpack(x, p), p);
    y.negative = (y.negative && y.significand != 0) != __is_negative(x, p);
    return __if_finite(x, __pack(y, p), p);
}

ulong __cospi(ulong x, int p) {
    __number y = __cosine(__exact_angle(__unpack_normal(x, p), p), p);
    y.negative = y.negative && y.significand != 0;
    return __if_finite(x, __pack_normal(y, p), p);
}

// At zeros and poles, the sign is as if the vanishing sine or cosine of |x| were +0.
ulong __tanpi(ulong x, int p) {
    __number y = __unpack(x, p);
    __number sine = __sinpi_of(y, p), cosine = __cosine(__exact_angle(y, p), p);
    __number ratio = __divide(sine, cosine, p);
    bool negative = sine.significand == 0   ? cosine.negative
                    : cosine.significand == 0 ? sine.negative
                                              : ratio.negative;
    return __if_finite(x, __pack(__signed_as(ratio, negative != y.negative), p), p);
}

float sinpi(float x) { return __to_float(__sinpi(as_uint(x), FLT_MANT_DIG)); }
double sinpi(double x) { return as_double(__sinpi(as_ulong(x), DBL_MANT_DIG)); }

float cospi(float x) { return __to_float(__cospi(as_uint(x), FLT_MANT_DIG)); }
double cospi(double x) { return as_double(__cospi(as_ulong(x), DBL_MANT_DIG)); }

float tanpi(float x) { return __to_float(__tanpi(as_uint(x), FLT_MANT_DIG)); }
double tanpi(double x) { return as_double(__tanpi(as_ulong(x), DBL_MANT_DIG)); }
