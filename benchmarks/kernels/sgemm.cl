// A matrix product that accumulates in global memory, as much real code does.

kernel void sgemm(global float *a, global float *b, global float *c, int n)
{
    int col = get_global_id(0), row = get_global_id(1);
    c[row * n + col] = 0.0f;
    for (int k = 0; k < n; k++)
        c[row * n + col] += a[row * n + k] * b[k * n + col];
}
