// Functions that choose between their operands or combine them with plain arithmetic.

#pragma gentype floats

bool __counts_as_nan(gentype x) {
#ifdef __FINITE_MATH_ONLY__
    return false;
#else
    return isnan(x);
#endif
}

gentype fmax(gentype x, gentype y) { return x < y || __counts_as_nan(x) ? y : x; }

gentype fmin(gentype x, gentype y) { return y < x || __counts_as_nan(x) ? y : x; }

gentype maxmag(gentype x, gentype y) {
    return fabs(x) > fabs(y) ? x : fabs(y) > fabs(x) ? y : fmax(x, y);
}

gentype minmag(gentype x, gentype y) {
    return fabs(x) < fabs(y) ? x : fabs(y) < fabs(x) ? y : fmin(x, y);
}

gentype fdim(gentype x, gentype y) { return x <= y ? 0 : x - y; }

gentype mad(gentype a, gentype b, gentype c) { return a * b + c; }
