kernel void decibels(global float *power)
{
    power[get_global_id(0)] = 10 * log10(power[get_global_id(0)]);
}
