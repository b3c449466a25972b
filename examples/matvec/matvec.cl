// A matrix times a vector, one row for each work-item. Rows take turns in the loop, which hides
// the latency of the float sum.

kernel void matvec(global const float *matrix, global const float *vec, uint width,
                   global float *out)
{
    size_t r = get_global_id(0);
    global const float *row = matrix + r * width;
    float total = 0.0f;
    for (size_t c = 0; c < width; c++)
        total += row[c] * vec[c];
    out[r] = total;
}
