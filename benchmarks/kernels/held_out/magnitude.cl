kernel void magnitude(global const float2 *in, global float *out)
{
    float2 z = in[get_global_id(0)];
    out[get_global_id(0)] = sqrt(z.x * z.x + z.y * z.y);
}
