kernel void grey(global const uchar4 *pixels, global uchar *levels)
{
    uchar4 p = pixels[get_global_id(0)];
    levels[get_global_id(0)] = (77 * p.x + 150 * p.y + 29 * p.z) >> 8;
}
