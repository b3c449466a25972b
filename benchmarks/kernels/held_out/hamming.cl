kernel void hamming(global const ulong *codes, ulong query, global uint *nearest)
{
    uint distance = popcount(codes[get_global_id(0)] ^ query);
    atomic_min(nearest, distance << 24 | (uint)get_global_id(0));
}
