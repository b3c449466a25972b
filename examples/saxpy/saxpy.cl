// ys += scale * xs, one element for each work-item.

kernel void saxpy(global float *xs, global float *ys, float scale)
{
    int at = get_global_id(0);
    ys[at] += scale * xs[at];
}
