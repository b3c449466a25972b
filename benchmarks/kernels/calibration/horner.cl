kernel void horner(global float *values, float a, float b, float c)
{
    float x = values[get_global_id(0)];
    values[get_global_id(0)] = ((x * a + b) * x + c) * x + 2;
}
