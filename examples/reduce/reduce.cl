// Each work-group sums its values as a tree, in local memory that the host sizes.

kernel void reduce(global const float *in, global float *sums, local float *scratch)
{
    uint me = get_local_id(0);
    scratch[me] = in[get_global_id(0)];
    for (uint reach = get_local_size(0) / 2; reach > 0; reach /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (me < reach)
            scratch[me] += scratch[me + reach];
    }
    if (me == 0)
        sums[get_group_id(0)] = scratch[0];
}
