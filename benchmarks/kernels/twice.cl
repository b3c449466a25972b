// A stream in place, launched in groups of one work-item.

kernel void twice(global float *values)
{
    values[get_group_id(0) * get_local_size(0) + get_local_id(0)] *= 2;
}
