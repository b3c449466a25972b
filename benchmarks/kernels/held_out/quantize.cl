kernel void quantize(global const float *in, float scale, global char *out)
{
    out[get_global_id(0)] = convert_char_sat_rte(in[get_global_id(0)] * scale);
}
