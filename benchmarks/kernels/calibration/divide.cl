kernel void divide(global float *x, global const uchar *n)
{
    size_t at = get_global_id(0);
    x[at] = x[at] / (1000 / (n[at] + 1));
}
