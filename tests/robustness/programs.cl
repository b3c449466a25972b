#define SUM(a, ...) ((a) + __VA_ARGS__)
#define NAME(x) x ## _value
#define TEXT(x) #x
#if defined(SUM) && (3 << 2) % 5 == 2
#define SCALE 2
#elif 1
#error no
#endif
kernel void k(global int *p) {
    int NAME(a) = SUM(p[1], SCALE, __LINE__);
    _Pragma("unroll 2") for (int i = 0; i < 4; i++) p[i] = a_value + TEXT(b)[0];
}

typedef struct __attribute__((packed)) { char c; union { int i; float f; }; short s[2][2]; } R;
enum E { A, B = 4, C };
constant R table[] = { [1] = { .c = 'a', .s = { {1, 2}, [1][0] = B } }, { 1, {2}, 3 } };
kernel void k(global R *p, R given, int n) {
    R own = table[n & 1], *q = &own;
    q->s[1][n] += sizeof(R) + __alignof__(own);
    p[0] = n ? own : (R){ .i = given.i };
}

kernel void k(global float4 *p, global half *h, uchar2 u) {
    float4 v = (float4)(p[0].xy, 1.0f, u.s1).wzyx;
    int4 m = isless(v, p[1]) && v != 0;
    v.lo = m.even ? v.hi : (float2)(0x1p-3f);
    vstore_half4_rte(shuffle(v, as_uint4(m)), 1, h);
    p[2] = clamp(convert_float4(convert_char4_sat(v)), 0.0f, dot(v, vload4(0, (global float *)p)));
}

int step_on(int x, private int *count) { ++*count; return x & 1 ? 3 * x + 1 : x / 2; }
kernel void k(global int *p, int n) {
    int x = p[0], count = 0;
again:
    switch (x % 4) {
        case 0: x = step_on(x, &count);
        case 1: do { if (x > n) break; else continue; } while (x++ < 9); break;
        default: while (x > 1) { x >>= 1; if (x == n) goto done; }
    }
    if (count < n) goto again;
done:
    p[1] = ({ __typeof__(x) y = x; y + count; });
}

__attribute__((reqd_work_group_size(8, 1, 1))) __attribute__((num_compute_units(2)))
kernel void k(global uint *restrict p, local uint *given __attribute__((local_mem_size(64)))) {
    local uint tile[8] __attribute__((numbanks(2), bankwidth(4)));
    size_t i = get_local_id(0);
    event_t copied = async_work_group_copy(tile, p, 8, 0);
    wait_group_events(1, &copied);
    atomic_add(given, tile[7 - i]);
    barrier(CLK_LOCAL_MEM_FENCE);
    #pragma ii 2
    #pragma ivdep array(p) safelen(4)
    for (uint j = 0; j < *given; j++) p[j] = atomic_cmpxchg(tile, j, 1);
}

channel int links[2] __attribute__((depth(4)));
kernel void first(global int *p, write_only pipe int out) {
    write_channel_intel(links[0], p[0]);
    p[1] = write_pipe(out, p + 2);
}
kernel void second(global int *p) {
    bool valid;
    int x = read_channel_nb_intel(links[0], &valid);
    printf("%5d %s %v2hlf\n", x, valid ? "yes" : "no", (float2)(x));
}

constant sampler_t plain = CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
uint4 fetch(read_only image2d_t image, sampler_t how, int x) {
    return read_imageui(image, how, (int2)(x, get_image_height(image) - 1));
}
kernel void k(read_only image2d_t from, write_only image1d_t to) {
    write_imageui(to, 0, fetch(from, plain, 1));
}

__attribute__((overloadable)) long pick(long *p) { return *p; }
__attribute__((overloadable)) double pick(const double *p) { return -p[0]; }
_Static_assert(sizeof(long) == 8, "size");
kernel void k(global long *p, global atomic_int *flag) {
    long a[3] = {1, p[1]};
    static const double d = 1e3;
    p[0] = work_group_reduce_add(pick(a + p[2])) + pick(&d) + (to_global(p) != NULL);
    atomic_fetch_or_explicit(flag, 1, memory_order_relaxed, memory_scope_device);
}
