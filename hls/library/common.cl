// The common functions (OpenCL C 1.2, section 6.12.4).

#pragma gentype floats

// These are undefined for NaN, which lets each be one comparison.
gentype min(gentype x, gentype y) { return y < x ? y : x; }

gentype max(gentype x, gentype y) { return x < y ? y : x; }

// As fmin(fmax(x, low), high): a NaN is passed over.
gentype clamp(gentype x, gentype low, gentype high)
{
    gentype raised = x > low || __counts_as_nan(low) ? x : low;
    return raised <= high || __counts_as_nan(high) ? raised : high;
}

gentype degrees(gentype angle) { return (gentype)57.295779513082320877 * angle; }

gentype radians(gentype angle) { return (gentype)0.017453292519943295769 * angle; }

gentype mix(gentype x, gentype y, gentype share) { return x + (y - x) * share; }

gentype step(gentype edge, gentype x) { return x < edge ? (gentype)0 : (gentype)1; }

gentype smoothstep(gentype low, gentype high, gentype x)
{
    gentype t = clamp((x - low) / (high - low), (gentype)0, (gentype)1);
    return t * t * (3 - 2 * t);
}

gentype sign(gentype x)
{
    return x > 0 ? (gentype)1 : x < 0 ? (gentype)-1 : x == 0 ? x : (gentype)0;
}
