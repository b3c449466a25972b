// The math functions whose half overloads cannot go through float, as all the others do.

half nan(ushort code) { return as_half((ushort)(0x7e00 | code & 0x1ff)); }

half nextafter(half x, half toward)
{
    if (isunordered(x, toward))
        return NAN;
    if (x == toward)
        return toward;
    if (x == 0)
        return toward < 0 ? -0x1p-24h : 0x1p-24h;
    return as_half((ushort)(as_ushort(x) + (x < toward == x > 0 ? 1 : -1)));
}

half fract(half x, half *whole)
{
    float wide;
    float part = fract((float)x, &wide);
    *whole = wide;
    return min(part, 0x1.ffcp-1f);
}
