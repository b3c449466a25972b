// Logic alone: shifts, comparisons and choices.
kernel void scramble(global uint2 *blocks, uint key)
{
    uint2 v = blocks[get_global_id(0)];
    #pragma unroll
    for (uint round = 0; round < 3; round++) {
        v.x = rotate(v.x ^ v.y, v.y) + key;
        v.y = v.x > v.y ? (v.y << 4 ^ v.x) - round : min(v.y & v.x >> 3, key) | clz(v.x);
    }
    blocks[get_global_id(0)] = v;
}
