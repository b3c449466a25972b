// The integer functions (OpenCL C 1.2, section 6.12.3). min, max, mul_hi, clz and popcount are
// primitives. Types narrower than int are promoted in expressions, hence the casts.

#define BITS (8 * (int)sizeof(gentype))
#define IS_SIGNED ((gentype)-1 < 0)
#define GREATEST ((gentype)((ugentype)-1 >> IS_SIGNED))
#define LEAST ((gentype)~GREATEST)

#pragma gentype integers

ugentype abs(gentype x) { return x < 0 && IS_SIGNED ? -(ugentype)x : (ugentype)x; }

ugentype abs_diff(gentype x, gentype y) { return (ugentype)max(x, y) - (ugentype)min(x, y); }

gentype clamp(gentype x, gentype low, gentype high) { return min(max(x, low), high); }

gentype hadd(gentype x, gentype y) { return (x & y) + ((x ^ y) >> 1); }

gentype rhadd(gentype x, gentype y) { return (x | y) - ((x ^ y) >> 1); }

gentype mad_hi(gentype a, gentype b, gentype c) { return mul_hi(a, b) + c; }

gentype ctz(gentype x) { return popcount((gentype)(~x & ((ugentype)x - 1))); }

gentype rotate(gentype x, gentype count)
{
    ugentype bits = x;
    return bits << (count & (BITS - 1)) | bits >> (-count & (BITS - 1));
}

gentype add_sat(gentype x, gentype y)
{
    gentype sum = (ugentype)x + (ugentype)y;
    if (!IS_SIGNED)
        return sum < x ? GREATEST : sum;
    return ((sum ^ x) & (sum ^ y)) < 0 ? (x < 0 ? LEAST : GREATEST) : sum;
}

gentype sub_sat(gentype x, gentype y)
{
    gentype difference = (ugentype)x - (ugentype)y;
    if (!IS_SIGNED)
        return x < y ? LEAST : difference;
    return ((x ^ y) & (x ^ difference)) < 0 ? (x < 0 ? LEAST : GREATEST) : difference;
}

// The result fits if the upper half of the double-width sum only extends the lower.
gentype mad_sat(gentype a, gentype b, gentype c)
{
    ugentype low = (ugentype)a * (ugentype)b + (ugentype)c;
    gentype high = mul_hi(a, b) + (low < (ugentype)c) - (IS_SIGNED && c < 0);
    gentype extension = IS_SIGNED && (gentype)low < 0 ? -1 : 0;
    return high == extension ? (gentype)low : IS_SIGNED && high < 0 ? LEAST : GREATEST;
}

#pragma gentype int uint

// Operands beyond 24 bits give an implementation-defined result: here the full product's, as on
// CPUs, which much existing code relies on.
gentype mul24(gentype x, gentype y) { return x * y; }

gentype mad24(gentype x, gentype y, gentype z) { return x * y + z; }

short upsample(char high, uchar low) { return high << 8 | low; }
ushort upsample(uchar high, uchar low) { return high << 8 | low; }
int upsample(short high, ushort low) { return high << 16 | low; }
uint upsample(ushort high, ushort low) { return (uint)high << 16 | low; }
long upsample(int high, uint low) { return (long)high << 32 | low; }
ulong upsample(uint high, uint low) { return (ulong)high << 32 | low; }
