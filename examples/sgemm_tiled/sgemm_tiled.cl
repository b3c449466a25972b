// A matrix product whose work-groups stage square tiles in local memory.
#define TILE 16
#ifndef UNROLL
#define UNROLL 1
#endif

kernel __attribute__((reqd_work_group_size(TILE, TILE, 1)))
void sgemm_tiled(global const float *a, global const float *b, global float *c, int n)
{
    local float left[TILE][TILE], right[TILE][TILE];
    int x = get_local_id(0), y = get_local_id(1);
    int col = get_global_id(0), row = get_global_id(1);
    float total = 0.0f;
    for (int base = 0; base < n; base += TILE) {
        left[y][x] = a[row * n + base + x];
        right[y][x] = b[(base + y) * n + col];
        barrier(CLK_LOCAL_MEM_FENCE);
        #pragma unroll UNROLL
        for (int k = 0; k < TILE; k++)
            total += left[y][k] * right[k][x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    c[row * n + col] = total;
}
