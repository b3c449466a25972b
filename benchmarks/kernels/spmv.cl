// A sparse matrix in CSR form times a vector: trip counts vary, and one load gathers.

kernel void spmv(global const int *starts, global const int *columns, global const float *values,
                 global const float *vec, global float *out)
{
    int r = get_global_id(0);
    float total = 0.0f;
    for (int e = starts[r]; e < starts[r + 1]; e++)
        total += values[e] * vec[columns[e]];
    out[r] = total;
}
