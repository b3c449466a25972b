// The relational functions (OpenCL C 1.2, section 6.12.6). any, all and select are primitives.
// A bool result becomes 1 for scalars and -1 in vectors.

ushort __bit_pattern(half x) { return as_ushort(x); }
uint __bit_pattern(float x) { return as_uint(x); }
ulong __bit_pattern(double x) { return as_ulong(x); }

half __least_normal(half x) { return HALF_MIN; }
float __least_normal(float x) { return FLT_MIN; }
double __least_normal(double x) { return DBL_MIN; }

#pragma gentype floats

bool isequal(gentype x, gentype y) { return x == y; }
bool isnotequal(gentype x, gentype y) { return x != y; }
bool isgreater(gentype x, gentype y) { return x > y; }
bool isgreaterequal(gentype x, gentype y) { return x >= y; }
bool isless(gentype x, gentype y) { return x < y; }
bool islessequal(gentype x, gentype y) { return x <= y; }
bool islessgreater(gentype x, gentype y) { return x < y || x > y; }
bool isordered(gentype x, gentype y) { return !isnan(x) && !isnan(y); }
bool isunordered(gentype x, gentype y) { return isnan(x) || isnan(y); }

bool isfinite(gentype x) { return __bit_pattern(fabs(x)) < __bit_pattern((gentype)INFINITY); }
bool isinf(gentype x) { return __bit_pattern(fabs(x)) == __bit_pattern((gentype)INFINITY); }
bool isnan(gentype x) { return __bit_pattern(fabs(x)) > __bit_pattern((gentype)INFINITY); }
bool signbit(gentype x) { return (igentype)__bit_pattern(x) < 0; }

bool isnormal(gentype x)
{
    return isfinite(x) && __bit_pattern(fabs(x)) >= __bit_pattern(__least_normal(x));
}

#pragma gentype integers

gentype bitselect(gentype a, gentype b, gentype c) { return a & ~c | b & c; }

half bitselect(half a, half b, half c)
{
    return as_half(bitselect(as_ushort(a), as_ushort(b), as_ushort(c)));
}

float bitselect(float a, float b, float c)
{
    return as_float(bitselect(as_uint(a), as_uint(b), as_uint(c)));
}

double bitselect(double a, double b, double c)
{
    return as_double(bitselect(as_ulong(a), as_ulong(b), as_ulong(c)));
}
