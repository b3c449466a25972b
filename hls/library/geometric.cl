// The geometric functions (OpenCL C 1.2, section 6.12.5).

#pragma gentype half half2 half3 half4 float float2 float3 float4 double double2 double3 double4

sgentype dot(gentype p, gentype q) { return __element_sum(p * q); }

sgentype distance(gentype p, gentype q) { return length(p - q); }

#ifdef __FAST_RELAXED_MATH__

sgentype length(gentype p) { return sqrt(dot(p, p)); }

gentype normalize(gentype p)
{
    sgentype square = dot(p, p);
    return square == 0 ? p : p * rsqrt(square);
}

#else

// The squares must neither overflow nor underflow, so huge and tiny vectors are scaled first.
sgentype length(gentype p)
{
    sgentype largest = __largest_magnitude(p);
    gentype scaled = p * __safe_scale(largest, false);
    return sqrt(dot(scaled, scaled)) * __safe_scale(largest, true);
}

// Infinite elements count as 1 and the others beside them as 0. A zero vector stays as it is.
gentype normalize(gentype p)
{
    sgentype largest = __largest_magnitude(p);
    gentype scaled = p * __safe_scale(largest, false);
    if (isinf(largest))
        scaled = select(p * (sgentype)0, sign(p), isinf(p));
    sgentype square = dot(scaled, scaled);
    return square == 0 ? p : scaled * rsqrt(square);
}

#endif

#pragma gentype float float2 float3 float4

float fast_length(gentype p) { return half_sqrt(dot(p, p)); }

float fast_distance(gentype p, gentype q) { return fast_length(p - q); }

gentype fast_normalize(gentype p)
{
    float square = dot(p, p);
    return square == 0 ? p : p * half_rsqrt(square);
}

#pragma gentype half3 half4 float3 float4 double3 double4

gentype cross(gentype p, gentype q)
{
    gentype result = 0;
    result.xyz = p.yzx * q.zxy - p.zxy * q.yzx;
    return result;
}

// A power of two, or its inverse, that brings the squares of a vector into range.
#define SAFE_SCALE(high, low, down, up)                                                       \
    (largest > high ? (inverse ? 1 / down : down) : largest < low ? (inverse ? 1 / up : up) : 1)

half __safe_scale(half largest, bool inverse)
{
    if (largest < 0x1p-14h)
        return inverse ? 0x1p-15h : 0x1p15h;
    return SAFE_SCALE(0x1p6h, 0x1p-4h, 0x1p-10h, 0x1p10h);
}

float __safe_scale(float largest, bool inverse)
{
    return SAFE_SCALE(0x1p60f, 0x1p-50f, 0x1p-70f, 0x1p100f);
}

double __safe_scale(double largest, bool inverse)
{
    return SAFE_SCALE(0x1p500, 0x1p-480, 0x1p-600, 0x1p600);
}

#pragma gentype floats
gentype __element_sum(gentype p) { return p; }
gentype __largest_magnitude(gentype p) { return fabs(p); }

#pragma gentype half2 float2 double2
sgentype __element_sum(gentype p) { return p.x + p.y; }
sgentype __largest_magnitude(gentype p) { return max(fabs(p.x), fabs(p.y)); }

#pragma gentype half3 float3 double3
sgentype __element_sum(gentype p) { return p.x + p.y + p.z; }
sgentype __largest_magnitude(gentype p) { return max(__largest_magnitude(p.xy), fabs(p.z)); }

#pragma gentype half4 float4 double4
sgentype __element_sum(gentype p) { return (p.x + p.y) + (p.z + p.w); }
sgentype __largest_magnitude(gentype p) { return __largest_magnitude(max(fabs(p.lo), fabs(p.hi))); }
