// Unsigned fixed point. A fraction of w bits is the integer x that stands for x / 2^w.
// Widths are constants at every call, so conditions on them cost no hardware.

ulong __ones(int w) { return w >= 64 ? ~0UL : (1UL << w) - 1; }

ulong __field(ulong x, int start, int w) { return x >> start & __ones(w); }

bool __bit(ulong x, int position) { return x >> position & 1; }

ulong __invert_if(bool invert, ulong x, int w) { return (invert ? ~x : x) & __ones(w); }

// The same fraction in another width.
ulong __rescale(ulong x, int from, int to) {
    return to >= from ? x << (to - from) : x >> (from - to);
}

int __leading_zeros(ulong x, int w) { return (int)clz(x & __ones(w)) - (64 - w); }

// A count below 0 acts as 0. Only at w = 64 does a large count leave one bit. Testing the count's
// bits is quicker than min and max, which need a carry chain each.
ulong __shift_right(ulong x, int count, int w) {
    int bits = w < 32 ? 5 : 6;
    return x >> (count >> 31 ? 0 : count >> bits ? __ones(bits) : __field(count, 0, bits));
}

// x 2^count modulo 2^64, for an x of fewer than 64 bits and any count.
ulong __shift(ulong x, int count, int w) {
    return count < 0 ? __shift_right(x, -count, w) : count < 64 ? x << count : 0;
}

// The partial product of the 18-bit limbs that begin i and j bits below the point, in eighths
// of the result's unit. Bits of a limb that could not reach that far up are left out.
ulong __tile(ulong a, int i, ulong b, int j, int w) {
    int useful = min(18, w + 3 - i - j);
    int a_bits = min(useful, w - i), b_bits = min(useful, w - j);
    ulong product = __field(a, w - i - a_bits, a_bits) * __field(b, w - j - b_bits, b_bits);
    return __rescale(product, i + a_bits + j + b_bits, w + 3);
}

// The product of two fractions, about one unit too small: 1, 3, 6 or 10 multipliers.
ulong __product(ulong a, ulong b, int w) {
    if (w <= 18)
        return __field(a, 0, w) * __field(b, 0, w) >> w;
    ulong tail = __tile(a, 0, b, 18, w) + __tile(a, 18, b, 0, w);
    if (w <= 36)
        return __field(__tile(a, 0, b, 0, w) + tail, 3, w);
    ulong far = __tile(a, 0, b, 36, w) + __tile(a, 36, b, 0, w) + __tile(a, 18, b, 18, w);
    if (w > 54)
        far += (__tile(a, 0, b, 54, w) + __tile(a, 54, b, 0, w))
             + (__tile(a, 18, b, 36, w) + __tile(a, 36, b, 18, w));
    ulong head = __field(a, w - 18, 18) * __field(b, w - 18, 18) << (w - 36);
    return __field(head + (tail + far >> 3), 0, w);
}
