// A single work-item.
kernel void smooth(global const float *in, int count, float weight, global float *out)
{
    float level = 0;
    for (int at = 0; at < count; at++)
        out[at] = level += weight * (in[at] - level);
}
