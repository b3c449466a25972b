// The gamma function and its logarithm. With a = |x|, gamma(x) is gamma(1 + a) / a for positive
// x, and 1 / (gamma(1 + a) (-sin(pi a) / pi)) for negative x.

// The second factor of the divisor.
__number __gamma_divisor(__number x, int p) {
    __number sine = __multiply(__sinpi_of(x, p), __inverse_pi(__working(p)), p);
    return __choose(x.negative, __signed_as(sine, !sine.negative), x);
}

bool __is_gamma_pole(ulong x, int p) {
    return __is_zero(x, p) || (__is_negative(x, p) && __is_integer(x, p));
}

ulong __tgamma(ulong x, int p) {
    if (__is_zero(x, p))
        return __flushed(x, p) | __infinity(p);
    if (__is_nan(x, p) || __is_gamma_pole(x, p))
        return __quiet_nan(p);
    int wide = __wide(p);
    __number t = __unpack(x, p);
    // log2(gamma(1 + a)) / a, which the table holds raised by 1, in eighths.
    ulong raised = __wide_gamma_table(__binade_position(__widen(t, p), 1, wide), p);
    bool falling = raised >> (wide - 3) == 0;
    ulong slope = __invert_if(falling, raised - (1UL << (wide - 3)), wide);
    __number power = __exp2_of_product(t, __make_number(slope, 3, falling), p);
    return __pack(__divide(power, __gamma_divisor(t, p), p), p);
}

// lgamma(1 + a). Below 8 its two zeros are factors; from there on it follows Stirling's formula.
__number __log_factorial(__number a, int p) {
    int w = __working(p);
    bool small = a.exponent <= 3;
    ulong position = __to_fraction(__choose(small, a, __reciprocal(a, p)), small ? 3 : -3, w);
    ulong table = __lgamma_table((ulong)!small << (w - 1) | position >> 1, p);
    __number shifted = __add(a, __signed_as(__two_to_the(small ? 0 : -1, p), small), p);
    __number product = __multiply(shifted, __choose(small, a, __log_of(a, p)), p);
    __number stirling = __add(product, __subtract(__make_number(table, 0, false), a, p), p);
    return __choose(small, __times_two_to_the(__times_table(product, table, p), -1), stirling);
}

ulong __lgamma(ulong x, int *sign, int p) {
    __number t = __unpack(x, p), one = __two_to_the(0, p), divisor = __gamma_divisor(t, p);
    // From 1 on, a = x - 1 needs no divisor, and so nothing cancels at the zeros.
    bool direct = !t.negative && t.exponent > 0;
    __number a = __choose(direct, __subtract(t, one, p), __signed_as(t, false));
    __number factorial = __log_factorial(a, p);
    factorial.negative = factorial.negative != t.negative;
    __number y = __subtract(factorial, __log_of(__choose(direct, one, divisor), p), p);
    y.negative = y.negative && y.significand != 0;

    bool pole = __is_gamma_pole(x, p);
    *sign = pole || __is_nan(x, p) ? 0 : divisor.negative ? -1 : 1;
    return __unless_nan(x, pole ? __infinity(p) : __pack(y, p), p);
}

float tgamma(float x) { return __to_float(__tgamma(as_uint(x), FLT_MANT_DIG)); }
double tgamma(double x) { return as_double(__tgamma(as_ulong(x), DBL_MANT_DIG)); }

float lgamma_r(float x, int *sign) { return __to_float(__lgamma(as_uint(x), sign, FLT_MANT_DIG)); }
double lgamma_r(double x, int *sign) {
    return as_double(__lgamma(as_ulong(x), sign, DBL_MANT_DIG));
}

float lgamma(float x) {
    int sign;
    return lgamma_r(x, &sign);
}
double lgamma(double x) {
    int sign;
    return lgamma_r(x, &sign);
}
