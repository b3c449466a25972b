kernel __attribute__((reqd_work_group_size(32, 1, 1)))
void haar(global const float *in, global float *out)
{
    local float tile[32];
    uint me = get_local_id(0);
    tile[me] = in[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    float a = tile[2 * me % 32], b = tile[(2 * me + 1) % 32];
    out[get_global_id(0)] = a + (me < 16 ? b : -b);
}
