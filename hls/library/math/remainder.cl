// Exact remainders. With x = a 2^d and y = m in units of y's last bit, a 2^d modulo m comes from
// modular exponentiation: three squarings for float and five for double, whatever d is.

// A residue modulo m that lies within about m / 2 of zero, from the low bits of the dividend and
// an estimate of twice the quotient.
long __residue(ulong dividend, ulong twice_quotient, ulong m, int p) {
    ulong residue = dividend - (twice_quotient + 1 >> 1) * m;
    return (long)(residue << (63 - p)) >> (63 - p);
}

ulong __residue_size(long residue, int p) {
    return __field(residue >> 63 ? -residue : residue, 0, p);
}

// The residue of a b, or of twice that. The estimate is good enough while a b < 2^p m.
long __modular_product(ulong a, ulong b, bool doubled, ulong m, ulong reciprocal, int p) {
    int w = __wide(p);
    ulong top = 2 * p <= 64 ? a * b >> (2 * p - w) : __product(a << (w - p), b << (w - p), w);
    ulong ratio = __product(top, __rescale(reciprocal, __working(p), w), w);
    return __residue(a * b << doubled, ratio >> (w - p - 3) >> !doubled, m, p);
}

// a 2^distance modulo m, where a and m have p bits and m is the significand of y.
ulong __shifted_modulo(ulong a, int distance, __number y, int p) {
    int w = __working(p), squarings = p == FLT_MANT_DIG ? 3 : 5, start = distance >> squarings;
    ulong m = __rescale(y.significand, w, p), reciprocal = __reciprocal(y, p).significand;
    ulong estimate = __shift_right(reciprocal, w + p - 2 - start, w);
    long power = __residue(__shift(1, start, 1), estimate, m, p);
#pragma unroll
    for (int bit = squarings - 1; bit >= 0; bit--) {
        ulong size = __residue_size(power, p);
        power = __modular_product(size, size, __bit(distance, bit), m, reciprocal, p);
    }
    long residue = __modular_product(a, __residue_size(power, p), false, m, reciprocal, p);
    residue = power >> 63 ? -residue : residue;
    return __field(residue >> 63 ? residue + m : residue, 0, p);
}

// The remainder after a quotient that is truncated, or rounded to nearest if any of its low
// bits are asked for. Those come from as many steps of long division.
ulong __remainder(ulong x_bits, ulong y_bits, int quotient_bits, int *quotient, int p) {
    __number x = __unpack(x_bits, p), y = __unpack(y_bits, p);
    ulong a = __rescale(x.significand, __working(p), p);
    ulong m = __rescale(y.significand, __working(p), p);
    int distance = x.exponent - y.exponent;
    ulong rest = __shifted_modulo(a, max(distance - quotient_bits, 0), y, p);
    // A short quotient starts with the bit that reducing a itself took away.
    uint low = distance >= 0 && distance < quotient_bits && a >= m;
#pragma unroll
    for (int step = 0; step < quotient_bits; step++) {
        bool fits = rest << 1 >= m;
        if (step < distance) {
            rest = __field(fits ? (rest << 1) - m : rest << 1, 0, p);
            low = low << 1 | fits;
        }
    }

    ulong twice = distance < 0 ? a : rest << 1;
    bool rounds_up = quotient_bits > 0 && twice + (low & 1) > m;
    twice = __field(rounds_up ? (m << 1) - twice : twice, 0, p + 1);
    __number result = __normalize(__make_number(twice, y.exponent, x.negative != rounds_up), p + 1);

    bool invalid = !__is_finite(x_bits, p) || __is_nan(y_bits, p) || __is_zero(y_bits, p);
    bool unchanged = distance < -1 || !__is_finite(y_bits, p);
    int size = invalid || unchanged ? 0 : __field(low + rounds_up, 0, quotient_bits);
    *quotient = x.negative != y.negative ? -size : size;
    if (invalid)
        return __quiet_nan(p);
    return unchanged ? __flushed(x_bits, p) : __pack(__resize(result, p + 1, __working(p)), p);
}

ulong __remainder_only(ulong x, ulong y, bool nearest, int p) {
    int quotient;
    return __remainder(x, y, nearest, &quotient, p);
}

float fmod(float x, float y) {
    return __to_float(__remainder_only(as_uint(x), as_uint(y), false, FLT_MANT_DIG));
}
double fmod(double x, double y) {
    return as_double(__remainder_only(as_ulong(x), as_ulong(y), false, DBL_MANT_DIG));
}

float remainder(float x, float y) {
    return __to_float(__remainder_only(as_uint(x), as_uint(y), true, FLT_MANT_DIG));
}
double remainder(double x, double y) {
    return as_double(__remainder_only(as_ulong(x), as_ulong(y), true, DBL_MANT_DIG));
}

float remquo(float x, float y, int *quotient) {
    return __to_float(__remainder(as_uint(x), as_uint(y), 7, quotient, FLT_MANT_DIG));
}
double remquo(double x, double y, int *quotient) {
    return as_double(__remainder(as_ulong(x), as_ulong(y), 7, quotient, DBL_MANT_DIG));
}
