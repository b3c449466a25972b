kernel void cosine(global float *angles)
{
    angles[get_global_id(0)] = cospi(angles[get_global_id(0)]);
}
