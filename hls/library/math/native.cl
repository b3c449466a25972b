// The native_ and half_ forms. Most full functions are small enough to serve as they are. Division
// and square root go through tables instead, which is much smaller than rounding correctly.

float half_divide(float x, float y) {
    int p = FLT_MANT_DIG;
    ulong a = as_uint(x), b = as_uint(y);
    bool vanishes = __is_zero(a, p) || !__is_finite(b, p);
    bool overflows = __is_zero(b, p) || !__is_finite(a, p);
    if (__is_nan(a, p) || __is_nan(b, p) || (vanishes && overflows))
        return NAN;
    __number quotient = __divide(__unpack(a, p), __unpack(b, p), p);
    if (vanishes || overflows)
        quotient.exponent = vanishes ? -2 * __bias(p) : 2 * __bias(p);
    return __to_float(__pack(quotient, p));
}

float half_recip(float x) {
    int p = FLT_MANT_DIG;
    ulong a = as_uint(x), y = __pack(__reciprocal(__unpack(a, p), p), p);
    return __to_float(__unless_nan(a, __is_finite(a, p) ? y : __copysign(0, a, p), p));
}

float half_sqrt(float x) {
    int p = FLT_MANT_DIG;
    ulong a = as_uint(x);
    if (__is_nan(a, p) || __is_below_zero(a, p))
        return NAN;
    ulong root = __pack_normal(__sqrt_of(__unpack(a, p), p), p);
    return __to_float(__has_exponent(a, p) ? root : __flushed(a, p));
}

// Relaxed math does not loosen the bound of these two.
float half_sin(float x) {
    return __to_float(__sin(as_uint(x), __reduce_single(as_uint(x)), FLT_MANT_DIG));
}

float half_cos(float x) {
    return __to_float(__cos(as_uint(x), __reduce_single(as_uint(x)), FLT_MANT_DIG));
}

float half_tan(float x) { return tan(x); }
float half_exp(float x) { return exp(x); }
float half_exp2(float x) { return exp2(x); }
float half_exp10(float x) { return exp10(x); }
float half_log(float x) { return log(x); }
float half_log2(float x) { return log2(x); }
float half_log10(float x) { return log10(x); }
float half_powr(float x, float y) { return powr(x, y); }
float half_rsqrt(float x) { return rsqrt(x); }

float native_sin(float x) { return __to_float(__sin(as_uint(x), __quick_angle(x), FLT_MANT_DIG)); }
float native_cos(float x) { return __to_float(__cos(as_uint(x), __quick_angle(x), FLT_MANT_DIG)); }
float native_tan(float x) { return tan(x); }
float native_divide(float x, float y) { return half_divide(x, y); }
float native_recip(float x) { return half_recip(x); }
float native_sqrt(float x) { return half_sqrt(x); }
float native_exp(float x) { return exp(x); }
float native_exp2(float x) { return exp2(x); }
float native_exp10(float x) { return exp10(x); }
float native_log(float x) { return log(x); }
float native_log2(float x) { return log2(x); }
float native_log10(float x) { return log10(x); }
float native_powr(float x, float y) { return powr(x, y); }
float native_rsqrt(float x) { return rsqrt(x); }
