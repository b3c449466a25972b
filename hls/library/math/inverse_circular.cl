// Inverse circular functions: a small arc from a table, added to or taken from 0, pi/2 or pi.

// `quarters` pi/2 plus or minus the arc, which is at most pi/3.
__number __place_arc(int quarters, bool subtract, __number arc, bool negative, int p) {
    int w = __working(p);
    ulong pi = __pi(w).significand;
    __number base = __make_number(quarters == 2 ? pi : quarters == 1 ? pi >> 1 : 0,
                                  quarters == 0 ? arc.exponent : 2, negative);
    return __displace(base, subtract, arc, w);
}

__number __in_unit(__number radians, bool half_turns, int p) {
    return half_turns ? __multiply(radians, __inverse_pi(__working(p)), p) : radians;
}

// Packs an arc that is about x radians for a small x.
ulong __pack_arc(ulong x, __number radians, bool half_turns, int p) {
    if (half_turns)
        return __pack(__in_unit(radians, true, p), p);
    return __is_tiny(x, p) ? x : __pack_normal(radians, p);
}

// The arctangent of a ratio that may exceed 1 only by its rounding.
__number __small_arctangent(__number t, int p) {
    int w = __working(p);
    ulong position = t.exponent > 0 ? __ones(w) : __to_fraction(t, 0, w);
    return __times_table(t, __atan_table(position, p), p);
}

ulong __atan(ulong x, bool half_turns, int p) {
    __number t = half_turns ? __unpack(x, p) : __unpack_normal(x, p);
    bool steep = t.exponent > 0;
    __number arc = __small_arctangent(__choose(steep, __reciprocal(t, p), t), p);
    __number y = __place_arc(steep, steep, arc, t.negative, p);
    return __unless_nan(x, __pack_arc(x, y, half_turns, p), p);
}

ulong __atan2(ulong y, ulong x, bool half_turns, int p) {
    bool steep = __magnitude(y, p) > __magnitude(x, p), left = __is_negative(x, p);
    ulong small = steep ? x : y, large = steep ? y : x;
    __number t = __divide(__unpack(small, p), __unpack(large, p), p);
    if (__is_zero(small, p) || (__is_finite(small, p) && !__is_finite(large, p)))
        t.exponent = -2 * __bias(p);
    bool diagonal = __magnitude(x ^ y, p) == 0 && !__is_zero(x, p);
    __number eighth_turn = __times_two_to_the(__pi(__working(p)), -2);
    __number arc = __choose(diagonal, eighth_turn, __small_arctangent(t, p));
    __number angle = __place_arc(steep ? 1 : 2 * left, steep != left, arc, __is_negative(y, p), p);
    return __unless_nan(large, __pack(__in_unit(angle, half_turns, p), p), p);
}

// asin |x| below 1/2. From there on acos |x|, which is 2 asin(sqrt((1 - |x|) / 2)).
__number __small_arcsine(__number x, int p) {
    int w = __working(p);
    ulong rest = x.exponent > 0 ? 0 : __field(-x.significand, 0, w);
    __number root = __sqrt_of(__normalize(__make_number(rest, -1, false), w), p);
    __number t = __choose(x.exponent < 0, x, root);
    ulong position = t.exponent >= 0 ? __ones(w) : __to_fraction(t, -1, w);
    return __times_two_to_the(__times_table(t, __asin_table(position, p), p), x.exponent >= 0);
}

ulong __if_at_most_one(ulong x, ulong result, int p) {
    return __magnitude(x, p) > __one(p) ? __quiet_nan(p) : result;
}

ulong __asin(ulong x, bool half_turns, int p) {
    __number t = half_turns ? __unpack(x, p) : __unpack_normal(x, p);
    bool far = t.exponent >= 0;
    __number y = __place_arc(far, far, __small_arcsine(t, p), t.negative, p);
    return __if_at_most_one(x, __pack_arc(x, y, half_turns, p), p);
}

ulong __acos(ulong x, bool half_turns, int p) {
    __number t = __unpack_normal(x, p);
    bool far = t.exponent >= 0;
    __number arc = __small_arcsine(t, p);
    __number y = __place_arc(far ? 2 * t.negative : 1, far == t.negative, arc, false, p);
    return __if_at_most_one(x, __pack_normal(__in_unit(y, half_turns, p), p), p);
}

float asin(float x) { return __to_float(__asin(as_uint(x), false, FLT_MANT_DIG)); }
double asin(double x) { return as_double(__asin(as_ulong(x), false, DBL_MANT_DIG)); }

float asinpi(float x) { return __to_float(__asin(as_uint(x), true, FLT_MANT_DIG)); }
double asinpi(double x) { return as_double(__asin(as_ulong(x), true, DBL_MANT_DIG)); }

float acos(float x) { return __to_float(__acos(as_uint(x), false, FLT_MANT_DIG)); }
double acos(double x) { return as_double(__acos(as_ulong(x), false, DBL_MANT_DIG)); }

float acospi(float x) { return __to_float(__acos(as_uint(x), true, FLT_MANT_DIG)); }
double acospi(double x) { return as_double(__acos(as_ulong(x), true, DBL_MANT_DIG)); }

float atan(float x) { return __to_float(__atan(as_uint(x), false, FLT_MANT_DIG)); }
double atan(double x) { return as_double(__atan(as_ulong(x), false, DBL_MANT_DIG)); }

float atanpi(float x) { return __to_float(__atan(as_uint(x), true, FLT_MANT_DIG)); }
double atanpi(double x) { return as_double(__atan(as_ulong(x), true, DBL_MANT_DIG)); }

float atan2(float y, float x) {
    return __to_float(__atan2(as_uint(y), as_uint(x), false, FLT_MANT_DIG));
}
double atan2(double y, double x) {
    return as_double(__atan2(as_ulong(y), as_ulong(x), false, DBL_MANT_DIG));
}

float atan2pi(float y, float x) {
    return __to_float(__atan2(as_uint(y), as_uint(x), true, FLT_MANT_DIG));
}
double atan2pi(double y, double x) {
    return as_double(__atan2(as_ulong(y), as_ulong(x), true, DBL_MANT_DIG));
}
