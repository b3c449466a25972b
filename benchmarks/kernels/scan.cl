// An inclusive prefix sum in each work-group, with two barriers in a loop.

kernel void scan(global int *values, local int *scratch)
{
    uint me = get_local_id(0);
    int total = values[get_global_id(0)];
    for (uint reach = 1; reach < get_local_size(0); reach *= 2) {
        scratch[me] = total;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (me >= reach)
            total += scratch[me - reach];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    values[get_global_id(0)] = total;
}
