// A stream whose last work-items are switched off.

kernel void vecadd(global const float *a, global const float *b, global float *sum, uint n)
{
    size_t at = get_global_id(0);
    if (at < n)
        sum[at] = a[at] + b[at];
}
