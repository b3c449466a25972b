kernel void dot_product(global const int *a, global const int *b, int n, global int *out)
{
    int total = 0;
    for (int i = 0; i < n; i++)
        total += a[i] * b[i];
    *out = total;
}
