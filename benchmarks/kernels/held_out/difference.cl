kernel void difference(global const double *in, global double *out)
{
    out[get_global_id(0)] = in[get_global_id(0) + 1] - in[get_global_id(0)];
}
