// A polynomial with `count` coefficients at each of xs, by Horner's rule.

kernel void horner(global const float *xs, constant float *coefficients, int count, global float *ys)
{
    int at = get_global_id(0);
    float x = xs[at], sum = 0.0f;
    for (int i = 0; i < count; i++)
        sum = sum * x + coefficients[i];
    ys[at] = sum;
}
