kernel void sigmoid(global float *values)
{
    values[get_global_id(0)] = 1 / (1 + exp(-values[get_global_id(0)]));
}
