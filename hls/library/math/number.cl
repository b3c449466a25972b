// Unpacked numbers. They have guard bits and an exponent that cannot overflow, and arithmetic
// on them truncates, so a function is rounded once, when it is packed.

// The value is significand 2^exponent, with the significand a fraction in [1/2, 1), of the
// working width unless a function says otherwise. Zero has an exponent far below all others.
typedef struct {
    ulong significand;
    int exponent;
    bool negative;
} __number;

__number __make_number(ulong significand, int exponent, bool negative) {
    __number x = {significand, exponent, negative};
    return x;
}

__number __round_constant(ulong significand, int exponent, int w) {
    return __make_number(w == 64 ? significand : (significand >> (63 - w)) + 1 >> 1, exponent, 0);
}

__number __two_to_the(int exponent, int p) {
    return __make_number(1UL << (__working(p) - 1), exponent + 1, false);
}

__number __choose(bool first, __number a, __number b) {
    return __make_number(first ? a.significand : b.significand, first ? a.exponent : b.exponent,
                         first ? a.negative : b.negative);
}

__number __signed_as(__number x, bool negative) {
    return __make_number(x.significand, x.exponent, negative);
}

__number __times_two_to_the(__number x, int exponent) {
    return __make_number(x.significand, x.exponent + exponent, x.negative);
}

__number __resize(__number x, int from, int to) {
    return __make_number(__rescale(x.significand, from, to), x.exponent, x.negative);
}

// Removes up to `limit` leading zeros.
__number __renormalize(__number x, int limit, int w) {
    int zeros = __leading_zeros(x.significand >> (w - limit), limit);
    return __make_number(__field(x.significand << zeros, 0, w), x.exponent - zeros, x.negative);
}

__number __normalize(__number x, int w) {
    __number y = __renormalize(x, w, w);
    return __make_number(y.significand, x.significand ? y.exponent : w <= 36 ? -1024 : -8192,
                         x.negative);
}

// Infinity and NaN come out as numbers just above the format's range.
__number __unpack(ulong x, int p) {
#ifdef __DENORMS_ARE_ZERO__
    __number zero = __normalize(__make_number(0, 0, __is_negative(x, p)), p);
    return __choose(__is_zero(x, p), zero, __unpack_normal(x, p));
#else
    int biased = __biased_exponent(x, p);
    ulong significand = __field(x, 0, p - 1) | (ulong)(biased != 0) << (p - 1);
    int exponent = (biased | biased == 0) + (1 - __bias(p));
    __number y = __make_number(significand, exponent, __is_negative(x, p));
    return __resize(__normalize(y, p), p, __working(p));
#endif
}

// Saves the shifter: zero and subnormals come out as some number below the least normal.
__number __unpack_normal(ulong x, int p) {
    ulong significand = (__field(x, 0, p - 1) | 1UL << (p - 1)) << (__working(p) - p);
    return __make_number(significand, __biased_exponent(x, p) + 1 - __bias(p), __is_negative(x, p));
}

// Rounds a significand of p + 1 bits, halves upward. A carry runs on into the exponent.
ulong __encode(ulong significand, int biased, int p) {
    ulong exponent = biased >> 31 ? 0 : __field(biased, 0, __exponent_bits(p));
    return __magnitude((exponent << p | __field(significand, 0, p)) + 1 >> 1, p);
}

ulong __pack(__number x, int p) {
    int biased = x.exponent - 1 + __bias(p);
    ulong kept = __rescale(x.significand, __working(p), p + 1);
#ifdef __DENORMS_ARE_ZERO__
    kept = biased - 1 >> 31 ? 0 : kept;
#else
    kept = __shift_right(kept, 1 - biased, p + 1);
#endif
    ulong magnitude = biased > 2 * __bias(p) ? __infinity(p) : __encode(kept, biased, p);
    return __with_sign(magnitude, x.negative, p);
}

// For a number that is zero or in the format's normal range.
ulong __pack_normal(__number x, int p) {
    ulong kept = __rescale(x.significand, __working(p), p + 1);
    int biased = __bit(kept, p) ? x.exponent - 1 + __bias(p) : 0;
    return __with_sign(__encode(kept, biased, p), x.negative, p);
}

// |x| / 2^exponent as a fraction, if that is below 1.
ulong __to_fraction(__number x, int exponent, int w) {
    return __shift_right(x.significand, exponent - x.exponent, w);
}

// Where x lies in its binade, as a fraction.
ulong __binade_fraction(__number x, int w) { return __field(x.significand << 1, 0, w); }

// The argument for a table that gives an eighth of its segments to [0, 2^first), and an eighth
// to each of the next seven binades. Larger numbers fall into the last.
ulong __binade_position(__number x, int first, int w) {
    ulong within = x.exponent > first ? __binade_fraction(x, w) : __to_fraction(x, first, w);
    return (ulong)min(max(x.exponent - first, 0), 7) << (w - 3) | within >> 3;
}

// The product, with its significand left in [1/4, 1).
__number __raw_product(__number a, __number b, int w) {
    return __make_number(__product(a.significand, b.significand, w), a.exponent + b.exponent,
                         a.negative != b.negative);
}

// Truncation can take a product just below 1/4, hence the second bit.
__number __multiply(__number a, __number b, int p) {
    return __renormalize(__raw_product(a, b, __working(p)), 2, __working(p));
}

// x times twice the result of a table, which must be above 1/8.
__number __times_table(__number x, ulong half_factor, int p) {
    int w = __working(p);
    return __renormalize(__raw_product(x, __make_number(half_factor, 1, false), w), 3, w);
}

// |base| + |x| or |base| - |x|, with the sign of `base`. Neither need be normalized, but the
// result must lie in [1/8, 1) 2^base.exponent, which spares most of a general adder.
__number __displace(__number base, bool subtract, __number x, int w) {
    ulong sum = base.significand + __invert_if(subtract, __to_fraction(x, base.exponent, w), w);
    return __renormalize(__make_number(__field(sum, 0, w), base.exponent, base.negative), 2, w);
}

__number __add(__number a, __number b, int p) {
    int w = __working(p);
    bool ordered = a.exponent == b.exponent ? a.significand >= b.significand
                                            : a.exponent > b.exponent;
    __number large = __choose(ordered, a, b), small = __choose(ordered, b, a);
    bool subtract = a.negative != b.negative;
    // A bit below both operands carries the 1 that completes a negation.
    ulong addend = __invert_if(subtract, __to_fraction(small, large.exponent, w) << 1, w + 2);
    ulong sum = __field((large.significand << 1 | 1) + addend, 1, w + 1);
    __number y = __make_number(sum, large.exponent + 1, large.negative);
    return __resize(__normalize(y, w + 1), w + 1, w);
}

__number __subtract(__number a, __number b, int p) {
    return __add(a, __signed_as(b, !b.negative), p);
}

// The reciprocal of zero is far above the format's range.
__number __reciprocal(__number x, int p) {
    ulong significand = __reciprocal_table(__binade_fraction(x, __working(p)), p);
    return __make_number(significand, 1 - x.exponent, x.negative);
}

__number __divide(__number a, __number b, int p) { return __multiply(a, __reciprocal(b, p), p); }
