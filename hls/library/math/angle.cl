// Range reduction for the circular functions, and the sine of a reduced angle.

// The size of an angle in quarter turns, modulo 4. The fraction has `bits` bits; if those are 64,
// `beyond` holds 64 more.
typedef struct {
    uint quadrant;
    ulong fraction, beyond;
    int bits;
} __angle;

// Payne and Hanek's reduction: the exponent chooses the bits of 2/pi that matter. No float comes
// closer to a multiple of pi/2 than 2^-30 quarter turns, which leaves 26 good bits of the 56.
__angle __reduce_single(ulong x) {
    int row = max(__biased_exponent(x, FLT_MANT_DIG), 96) - 96;
    ulong m = __field(x, 0, 23) | 1 << 23;
    ulong tail = m * __field(__quarter_turns_single_1[row], 0, 18) >> 18;
    ulong turns = m * __quarter_turns_single_0[row] + tail;
    __angle angle = {__field(turns, 60, 2), __field(turns, 4, 56), 0, 56};
    return angle;
}

// The top word of two, after a shift to the left by less than 64.
ulong __funnel(ulong high, ulong low, int count) {
    return high << count | low >> 1 >> (63 - count);
}

// A double comes as close as 2^-62.
__angle __reduce_double(ulong x) {
    int biased = __biased_exponent(x, DBL_MANT_DIG), row = max(biased >> 3, 120) - 120;
    ulong first = __quarter_turns_double_0[row], second = __quarter_turns_double_1[row];
    ulong third = __quarter_turns_double_2[row];
    ulong top = __funnel(first, second, biased & 7), middle = __funnel(second, third, biased & 7);
    ulong m = __field(x, 0, 52) | 1UL << 52;
    ulong tail = __product(m, third << (biased & 7) >> 11, 53);
    ulong low = m * middle + tail;
    ulong high = m * top + mul_hi(m, middle) + (low < tail);
    __angle angle = {high >> 62, high << 2 | low >> 62, low << 2, 64};
    return angle;
}

// The angle of x half turns, where x has a significand of w bits.
__angle __reduce_half_turns(__number x, int w, int bits) {
    int count = x.exponent + 1 - w;
    __angle angle = {__field(__shift(x.significand, count, w), 0, 2),
                     __field(__shift(x.significand, count + bits, w), 0, bits), 0, bits};
    return angle;
}

__angle __quarter_turn_on(__angle angle) {
    angle.quadrant = angle.quadrant + 1 & 3;
    return angle;
}

// The quarter turns to the nearest zero of the sine.
ulong __fraction_from_zero(__angle angle) {
    return __invert_if(angle.quadrant & 1, angle.fraction, angle.bits);
}

// The same as a number, with the sign of the sine.
__number __distance_from_zero(__angle angle, int p) {
    ulong fraction = __fraction_from_zero(angle);
    __number distance = __normalize(__make_number(fraction, 0, angle.quadrant >> 1), angle.bits);
    if (angle.bits == 64) {
        ulong beyond = __invert_if(angle.quadrant & 1, angle.beyond, 64);
        distance.significand |= __funnel(0, beyond, __leading_zeros(fraction, 64) & 63);
    }
    return __resize(distance, angle.bits, __working(p));
}

__number __sine_at(__angle angle, __number distance, int p) {
    ulong position = __rescale(__fraction_from_zero(angle), angle.bits, __working(p));
    return __times_table(distance, __sin_table(position, p), p);
}

__number __sine(__angle angle, int p) {
    return __sine_at(angle, __distance_from_zero(angle, p), p);
}

__number __cosine(__angle angle, int p) { return __sine(__quarter_turn_on(angle), p); }

__angle __exact_angle(__number x, int p) {
    return __reduce_half_turns(__resize(x, __working(p), p), p, p == FLT_MANT_DIG ? 56 : 64);
}

// sin(pi |x|), for an x of p bits. In the first quadrant x is its own distance, however small.
__number __sinpi_of(__number x, int p) {
    __angle angle = __exact_angle(x, p);
    __number doubled = __make_number(x.significand, x.exponent + 1, false);
    return __sine_at(angle, __choose(x.exponent < 0, doubled, __distance_from_zero(angle, p)), p);
}
