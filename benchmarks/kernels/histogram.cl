// Local atomics that mostly hit the same few bins.

kernel __attribute__((reqd_work_group_size(256, 1, 1)))
void histogram(global const uchar *in, uint n, global uint *counts)
{
    local uint bins[256];
    uint me = get_local_id(0);
    bins[me] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint at = get_global_id(0); at < n; at += get_global_size(0))
        atomic_inc(&bins[in[at]]);
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(&counts[me], bins[me]);
}
