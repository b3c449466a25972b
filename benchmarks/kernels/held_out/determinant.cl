kernel void determinant(global const float4 *matrices, float scale, global float *out)
{
    float4 m = matrices[get_global_id(0)];
    out[get_global_id(0)] = scale * (m.x * m.w - m.y * m.z) + 1;
}
