// Exponentials: the integer part of z becomes the exponent of 2^z, and a table does the fraction.

// z is wide and need not be normalized, but an exponent beyond `reach` is taken to mean that
// the result is out of range. A negative z is complemented, which misses by one unit.
__number __exp2_of(__number z, int p) {
    int w = __working(p), wide = __wide(p), reach = __exponent_bits(p) + 1;
    int count = reach - z.exponent, spare = w - (wide - reach);
    ulong whole = __shift_right(z.significand >> (wide - reach), count, reach);
    ulong fraction = wide + spare < 64 ? __shift_right(z.significand << spare, count, wide + spare)
                     : count < spare   ? z.significand << (spare - count & 15)
                                       : __shift_right(z.significand, count - spare, wide);
    int size = count >> 31 ? __ones(reach) : whole;
    ulong significand = __exp2_table(__invert_if(z.negative, fraction, w), p);
    return __make_number(significand, (z.negative ? ~size : size) + 1, false);
}

__number __widen(__number x, int p) { return __resize(x, __working(p), __wide(p)); }

// 2^(x y) for a wide y.
__number __exp2_of_product(__number x, __number y, int p) {
    return __exp2_of(__raw_product(__widen(x, p), y, __wide(p)), p);
}

__number __exp_of(__number x, int p) { return __exp2_of_product(x, __log2_e(__wide(p)), p); }

__number __expm1_of(__number x, int p) {
    int w = __working(p);
    ulong position = (ulong)x.negative << (w - 1) | __field(__to_fraction(x, 0, w), 0, w - 1);
    __number near = __times_table(x, __expm1_table(position, p), p);
    return __choose(x.exponent < 0, near, __subtract(__exp_of(x, p), __two_to_the(0, p), p));
}

ulong __exp2(ulong x, int p) {
    return __unless_nan(x, __pack(__exp2_of(__widen(__unpack_normal(x, p), p), p), p), p);
}

ulong __exp(ulong x, int p) {
    return __unless_nan(x, __pack(__exp_of(__unpack_normal(x, p), p), p), p);
}

ulong __exp10(ulong x, int p) {
    __number power = __exp2_of_product(__unpack_normal(x, p), __log2_10(__wide(p)), p);
    return __unless_nan(x, __pack(power, p), p);
}

ulong __expm1(ulong x, int p) {
    if (__is_within(x, -p - 1, p))
        return x;
    return __unless_nan(x, __pack(__expm1_of(__unpack_normal(x, p), p), p), p);
}

float exp(float x) { return __to_float(__exp(as_uint(x), FLT_MANT_DIG)); }
double exp(double x) { return as_double(__exp(as_ulong(x), DBL_MANT_DIG)); }

float exp2(float x) { return __to_float(__exp2(as_uint(x), FLT_MANT_DIG)); }
double exp2(double x) { return as_double(__exp2(as_ulong(x), DBL_MANT_DIG)); }

float exp10(float x) { return __to_float(__exp10(as_uint(x), FLT_MANT_DIG)); }
double exp10(double x) { return as_double(__exp10(as_ulong(x), DBL_MANT_DIG)); }

float expm1(float x) { return __to_float(__expm1(as_uint(x), FLT_MANT_DIG)); }
double expm1(double x) { return as_double(__expm1(as_ulong(x), DBL_MANT_DIG)); }
