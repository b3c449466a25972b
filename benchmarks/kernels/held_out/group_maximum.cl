kernel void group_maximum(global const int *in, global int *maxima)
{
    local int best;
    if (get_local_id(0) == 0)
        best = INT_MIN;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_max(&best, in[get_global_id(0)]);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0)
        maxima[get_group_id(0)] = best;
}
