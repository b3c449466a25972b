// The encodings of float and double. Each algorithm is written once, on an encoding held in a
// ulong and the format's precision p, which is FLT_MANT_DIG or DBL_MANT_DIG.

float __to_float(ulong x) { return as_float((uint)x); }

int __exponent_bits(int p) { return p == FLT_MANT_DIG ? 8 : 11; }

int __bias(int p) { return p == FLT_MANT_DIG ? 127 : 1023; }

int __sign_position(int p) { return p == FLT_MANT_DIG ? 31 : 63; }

// The width of intermediate significands.
int __working(int p) { return p == FLT_MANT_DIG ? 30 : 60; }

// The width for a value that goes into an exponent, where its integer part uses up bits.
int __wide(int p) { return p == FLT_MANT_DIG ? 36 : 64; }

ulong __power_of_two(int exponent, int p) { return (ulong)(exponent + __bias(p)) << (p - 1); }

ulong __one(int p) { return __power_of_two(0, p); }

ulong __infinity(int p) { return __power_of_two(__bias(p) + 1, p); }

ulong __quiet_nan(int p) { return __infinity(p) | 1UL << (p - 2); }

ulong __magnitude(ulong x, int p) { return __field(x, 0, __sign_position(p)); }

ulong __with_sign(ulong magnitude, bool negative, int p) {
    return magnitude | (ulong)negative << __sign_position(p);
}

int __biased_exponent(ulong x, int p) { return __field(x, p - 1, __exponent_bits(p)); }

bool __is_negative(ulong x, int p) { return __bit(x, __sign_position(p)); }

bool __is_zero(ulong x, int p) {
#ifdef __DENORMS_ARE_ZERO__
    return __biased_exponent(x, p) == 0;
#else
    return __magnitude(x, p) == 0;
#endif
}

// x, with a plain zero for whatever counts as zero.
ulong __flushed(ulong x, int p) {
#ifdef __DENORMS_ARE_ZERO__
    return __is_zero(x, p) ? __with_sign(0, __is_negative(x, p), p) : x;
#else
    return x;
#endif
}

// With finite math, infinity and NaN are taken for very large numbers.
bool __is_finite(ulong x, int p) {
#ifdef __FINITE_MATH_ONLY__
    return true;
#else
    return __biased_exponent(x, p) != 2 * __bias(p) + 1;
#endif
}

bool __is_infinite(ulong x, int p) { return !__is_finite(x, p) && __field(x, 0, p - 1) == 0; }

bool __is_nan(ulong x, int p) { return !__is_finite(x, p) && __field(x, 0, p - 1) != 0; }

bool __has_exponent(ulong x, int p) { return __is_finite(x, p) && !__is_zero(x, p); }

ulong __unless_nan(ulong x, ulong result, int p) {
    return __is_nan(x, p) ? __quiet_nan(p) : result;
}

bool __is_below_zero(ulong x, int p) { return __is_negative(x, p) && !__is_zero(x, p); }

// Whether |x| < 2^exponent.
bool __is_within(ulong x, int exponent, int p) {
    return __biased_exponent(x, p) < exponent + __bias(p);
}

// Whether x^2 is lost beside 1, so that an odd function with slope 1 rounds to x.
bool __is_tiny(ulong x, int p) { return __is_within(x, -(p / 2) - 1, p); }

// The bits of the encoding that lie below the binary point, if |x| >= 1.
ulong __fraction_mask(ulong x, int p) {
    return __shift_right(__ones(p - 1), __biased_exponent(x, p) - __bias(p), p);
}

// Infinities count as even integers.
bool __is_integer(ulong x, int p) {
    return __is_within(x, 0, p) ? __is_zero(x, p) : (x & __fraction_mask(x, p)) == 0;
}

// Whether the integer part is odd. At 1 the exponent's last bit stands in for the hidden bit.
bool __is_odd(ulong x, int p) {
    ulong mask = __fraction_mask(x, p);
    return !__is_within(x, 0, p) && __is_within(x, p, p) && (x & (mask << 1 | 1) & ~mask) != 0;
}
