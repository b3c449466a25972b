// A 3 x 3 binomial filter on bytes; small constant loops unroll by themselves.

kernel void blur(global const uchar *in, global uchar *out, int width, int height)
{
    int x = get_global_id(0), y = get_global_id(1);
    int sum = 8;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++) {
            int at = clamp(y + dy, 0, height - 1) * width + clamp(x + dx, 0, width - 1);
            sum += in[at] << ((dx == 0) + (dy == 0));
        }
    out[y * width + x] = sum >> 4;
}
