// Logarithms. With x = 2^k (1 + u) and u in [-1/4, 1/2), log2(x) is k + u g(u) for a tabulated g.
// Keeping u as a factor preserves the relative accuracy near 1. Here w is working or wide.

int __log_exponent(__number x, int w) { return x.exponent - !__bit(x.significand, w - 2); }

__number __log_excess(__number x, int w) {
    bool below = __bit(x.significand, w - 2);
    ulong size = __field(below ? -x.significand : x.significand << 1, 0, w);
    return __normalize(__make_number(size, 0, below), w);
}

// `half_slope` is g(u) / 2. A natural logarithm has k ln 2 in place of k.
__number __log_from_excess(__number x, __number u, ulong half_slope, bool natural, int w) {
    __number part = __raw_product(u, __make_number(half_slope, 1, false), w);
    int k = __log_exponent(x, w), bits = w <= 36 ? 9 : 12;
    __number whole = __make_number(__field(k >> 31 ? -k : k, 0, bits), bits, k >> 31);
    whole = __resize(__renormalize(whole, bits, bits), bits, w);
    if (natural)
        whole = __raw_product(whole, __ln_2(w), w);
    __number base = __choose(k == 0, __make_number(0, part.exponent, u.negative), whole);
    return __displace(base, base.negative != u.negative, part, w);
}

// log2 |x|.
__number __log2_of(__number x, int w, int p) {
    ulong position = __binade_fraction(x, w);
    ulong slope = w == __working(p) ? __log2_table(position, p) : __wide_log2_table(position, p);
    return __log_from_excess(x, __log_excess(x, w), slope, false, w);
}

__number __natural_log(__number x, __number u, int p) {
    int w = __working(p);
    return __log_from_excess(x, u, __log_table(__binade_fraction(x, w), p), true, w);
}

__number __log_of(__number x, int p) { return __natural_log(x, __log_excess(x, __working(p)), p); }

__number __log1p_of(__number x, int p) {
    int w = __working(p);
    __number sum = __add(x, __two_to_the(0, p), p);
    return __natural_log(sum, __choose(__log_exponent(sum, w) == 0, x, __log_excess(sum, w)), p);
}

// Packs a logarithm of x, or gives the special value for x.
ulong __pack_logarithm(ulong x, __number logarithm, int p) {
    if (__is_nan(x, p) || __is_below_zero(x, p))
        return __quiet_nan(p);
    if (!__has_exponent(x, p))
        return __with_sign(__infinity(p), __is_zero(x, p), p);
    return __pack_normal(logarithm, p);
}

ulong __log(ulong x, int p) { return __pack_logarithm(x, __log_of(__unpack(x, p), p), p); }

ulong __log2(ulong x, int p) {
    return __pack_logarithm(x, __log2_of(__unpack(x, p), __working(p), p), p);
}

ulong __log10(ulong x, int p) {
    int w = __working(p);
    return __pack_logarithm(x, __multiply(__log2_of(__unpack(x, p), w, p), __log10_2(w), p), p);
}

ulong __log1p(ulong x, int p) {
    ulong minus_one = __with_sign(__one(p), true, p);
    if (__is_nan(x, p) || x > minus_one)
        return __quiet_nan(p);
    if (x == minus_one)
        return __with_sign(__infinity(p), true, p);
    if (__is_within(x, -p - 1, p) || !__is_finite(x, p))
        return x;
    return __pack_normal(__log1p_of(__unpack_normal(x, p), p), p);
}

float log(float x) { return __to_float(__log(as_uint(x), FLT_MANT_DIG)); }
double log(double x) { return as_double(__log(as_ulong(x), DBL_MANT_DIG)); }

float log2(float x) { return __to_float(__log2(as_uint(x), FLT_MANT_DIG)); }
double log2(double x) { return as_double(__log2(as_ulong(x), DBL_MANT_DIG)); }

float log10(float x) { return __to_float(__log10(as_uint(x), FLT_MANT_DIG)); }
double log10(double x) { return as_double(__log10(as_ulong(x), DBL_MANT_DIG)); }

float log1p(float x) { return __to_float(__log1p(as_uint(x), FLT_MANT_DIG)); }
double log1p(double x) { return as_double(__log1p(as_ulong(x), DBL_MANT_DIG)); }
