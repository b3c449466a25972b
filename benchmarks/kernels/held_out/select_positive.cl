kernel void select_positive(global const int *in, global int *out, global uint *count)
{
    int value = in[get_global_id(0)];
    if (value > 0)
        out[atomic_inc(count)] = value;
}
