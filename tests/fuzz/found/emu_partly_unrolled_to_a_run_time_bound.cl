// options:
// run: [[6], [2], [0], 11564, "i4:5 u4[6]"]
kernel void k(int n, global uint *out)
{
    size_t item = get_global_id(0);
    uint seen = out[item];
    #pragma unroll 3
    for (int i = 0; i < n; i++) {
        seen = seen * 3 + i;
    }
    out[item] = seen;
}
