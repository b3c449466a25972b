"""Declarations, aggregates, pointers and the dialect of real files, against PoCL.

Each case is the body of a function with an `int x` and a buffer `out`, after any declarations.
PoCL builds them all as one program.
"""

from functools import cache

import numpy as np
import pytest

from tests.hls.frontend.running import Local, assert_same_as_pocl, run, run_pocl

CASES = {
    "layout": """
        typedef struct { char c; float3 v; short s[3]; } Wide;
        typedef struct __attribute__((packed)) { char c; int i; short s; } Packed;
        struct Mixed { char c; int i __attribute__((packed)), j __attribute__((aligned(16))); };
        typedef struct { char c; } __attribute__((aligned(32))) Spaced;
        typedef int __attribute__((aligned(8))) roomy;
        struct Roomy { char c; roomy r; };
        union Either { char c[5]; short s; };
        enum __attribute__((packed)) Small { TINY = 200 };
        ---
        *out++ = sizeof(Wide); *out++ = sizeof(Packed); *out++ = sizeof(struct Mixed);
        *out++ = sizeof(Spaced[2]); *out++ = sizeof(struct Roomy); *out++ = sizeof(union Either);
        *out++ = sizeof(enum Small); *out++ = __alignof__(Wide); *out++ = sizeof(size_t);
        *out++ = (size_t)&((Wide *)0)->s[1]; *out++ = sizeof(bool) + 10 * sizeof "abc";
        *out++ = vec_step(float3) + 10 * vec_step(x); *out++ = sizeof(x++) + x;""",
    "packed_in_memory": """
        typedef struct __attribute__((packed)) { char c; int i; short s[2]; } Tight;
        ---
        global Tight *t = (global Tight *)out;
        Tight one = {1, x, {2, 3}};
        t[1] = one; t[2] = t[1]; t[2].s[x & 1] = -1; t[0].i = t[2].i + 1;""",
    "initialisers": """
        typedef struct { int a; struct { short b, c[2]; } in; int2 v; } Nest;
        ---
        Nest flat = {1, 2, 3, x, 5}, named = {.in.c[1] = x, 9, .a = 4}, list[] = {flat, {7}, 8, 9};
        int sparse[] = {[3] = x, 4, [1] = 2}, grid[2][3] = {1, 2, 3, {x}}, one = {x};
        int4 braced = {1, x, 3, 4};
        char text[] = "a\\tb" "\\x41\\101", exact[2] = "hi", rows[2][3] = {"ab", {'c'}};
        *out++ = flat.in.c[1] + flat.v.y; *out++ = named.in.c[1] + 100 * named.v.x + named.a;
        *out++ = sizeof list / sizeof *list; *out++ = list[x % 3u].a + list[2].in.b;
        *out++ = sparse[x % 5u] + sizeof sparse; *out++ = grid[x & 1][0] + one + braced.y;
        *out++ = text[x % 6u] + sizeof text; *out++ = exact[x & 1] + rows[x & 1][x % 3u];""",
    "large_initialiser": """
        ---
        for (int pass = 0; pass < 2; pass++) {
            int big[100] = {x, [70] = 3};
            big[x & 63] += 5;
            *out++ = big[0] + big[70] + big[x & 63] + big[99];
        }""",
    "tables": """
        typedef struct { uchar tag; float2 at; } Entry;
        extern constant int later[];
        int from_later(int i) { return later[i]; }
        constant int later[] = {10, 20};
        constant Entry entries[] = {{1, (float2)(2.5f, 3)}, {.at = 7}};
        constant int count = sizeof entries / sizeof entries[0];
        constant int *constant ends[] = {later, &later[1]};
        int sum_of(const int *values) { return values[0] + values[count]; }
        ---
        const int length = count + 1;
        const int fixed[length] = {4, 5, 6};
        constant char *word = "word";
        *out++ = entries[x & 1].tag + entries[x & 1].at.x * 2; *out++ = from_later(x & 1);
        *out++ = sum_of(fixed) + fixed[x % 3u]; *out++ = word[x & 3] + *ends[x & 1];""",
    "unions": """
        typedef union { ulong all; uint2 pair; uchar bytes[8]; struct { short low; float f; }; } U;
        U flipped(U u) { u.pair = u.pair.yx; return u; }
        ---
        U u = {0x0102030405060708};
        if (x & 1) u.low = x; else u.f = x;
        u.bytes[3] ^= 0x55;
        *out++ = u.all; *out++ = flipped(u).all >> 8; *out++ = flipped(u).bytes[x & 7];
        U other = {.pair = (uint2)(x, 2)};
        *out++ = (x & 2 ? u : other).pair.x;""",
    "pointers": """
        void swap(int *a, int *b) { int t = *a; *a = *b; *b = t; }
        void bump(global int **cursor) { *(*cursor)++ = 77; }
        typedef struct Link { int value; struct Link *next; } Link;
        int corner(int rows[][3]) { return rows[1][2]; }
        ---
        int a = 1, b = 2, grid[2][3] = {{0}, {0, 0, x}}, *p = x & 1 ? &a : &b, **pp = &p;
        **pp += 10; swap(&a, &x);
        global int *start = out, *none = 0;
        bump(&out); *out++ = a; *out++ = b + x;
        out[0] = out - start; out[1] = (out > start) + 2 * !none + 4 * (p != 0); out += 2;
        Link last = {5, 0}, first = {a, &last};
        int total = 0;
        for (Link *at = &first; at; at = at->next) total += at->value;
        *out++ = total + corner(grid) + 2[grid[1]];
        *out = ((global uchar *)start)[4] + ((size_t)out - (uintptr_t)start); out[-1L] += 1;""",
    "vectors": """
        typedef int4 Quad;
        typedef short __attribute__((ext_vector_type(2))) Pair;
        ---
        Quad q = (Quad)(x, 2, (int2)(3, 4));
        q.wx += q.xy; q.s12.y++; q[x & 3] -= 100;
        int3 t = (int3)(q.lo, 9);
        t.hi.x = t.even.y + 1; t.odd = (int2)(5, 6);
        vstore4(q, 0, out); vstore3(t * (int3)2, 2, out);
        out[4] = (Quad)(1, 2, 3, 4).z + (Pair)(x, 1).x + (q + 1)[x & 3];
        long16 wide = (long16)((long8)(x), (long4)(1, 2, 3, 4), (long4)(-1));
        wide.sAb = wide.S09; out[5] = wide.sa + wide.hi.lo.w;
        *(global int2 *)(out + 10) = as_int2(as_short4(q.xy).wzyx);""",
    "scopes_and_enums": """
        typedef int T;
        enum Level { LOW, HIGH = LOW + 5 }; enum Signed { BELOW = -1 };
        ---
        { T T = x; *out++ = T * 2; }
        T channel = 3, min = 4;
        for (T channel = 0; channel < 2; channel++) { T x = channel; *out++ = x; }
        enum Level level = LOW; enum Signed sign = BELOW;
        struct S { char a; } s = {1}; { struct S { long a; } s; *out++ = sizeof s; }
        *out++ = channel + min + s.a + HIGH; *out++ = (level - 1 < 0) + 2 * (sign < 0);""",
    "dialect": """
        #pragma OPENCL EXTENSION cl_amd_fp64 : enable
        typedef unsigned int uint;
        static inline __attribute__((always_inline)) int twice(__const int n) { return 2 * n; };
        __attribute__((overloadable)) int width(int n) { return 1; }
        __attribute__((overloadable)) int width(float2 v) { return 2; }
        void put(__global int *__restrict to, int n[const 2]) { *to = n[1]; }
        ---
        unsigned long int big = 1ul << 40; signed char small = -x; long unsigned short_ = 3;
        __private int __attribute__((unused)) pair[2] = {1, twice(x)};
        __attribute__((opencl_unroll_hint(2))) for (int i = 0; i < 2; i++) *out++ = i;
        put(out++, pair); *out++ = (big >> 39) + small + short_;
        *out++ = width(x) + 10 * width((float2)(x));
        *out++ = ({ __typeof__(x) t = x + 1; t * t; });
        *out++ = ((int[]){4, x})[x & 1] + (struct { int a, b; }){1, x}.b;
        _Static_assert(sizeof(uint) == 4, "uint");""",
    "large_struct": """
        typedef struct { int values[50]; bool flag; } Big;
        Big grown(Big big, int at) { big.values[at] += 1000; big.flag = at; return big; }
        ---
        Big big;
        for (int i = 0; i < 50; i++) big.values[i] = i * x;
        Big copy = grown(big, x & 31);
        *out++ = copy.values[x & 31] - big.values[x & 31]; *out++ = copy.values[49] + copy.flag;""",
}
WORDS = 16
INPUTS = np.array([0, 1, 2, 3, 7, -6, 1000, -12345], np.int32)


def program(names):
    source, calls = "", ""
    for position, name in enumerate(names):
        declarations, body = CASES[name].split("---")
        source += f"{declarations}\nvoid {name}(int x, global int *out) {{{body}\n}}\n"
        calls += f"{name}(in[i], out + {WORDS} * ({len(INPUTS) * position} + i));"
    header = "kernel void k(global int *in, global int *out)"
    return f"{source}{header} {{ int i = get_global_id(0); {calls} }}"


def results(runner, names):
    out = np.zeros((len(names), len(INPUTS), WORDS), np.int32)
    return dict(zip(names, runner(program(names), INPUTS, out, size=INPUTS.shape)[1], strict=True))


@cache
def expected():
    return results(run_pocl, list(CASES))


@pytest.mark.parametrize("name", CASES)
def test_case(name):
    assert expected()[name].any()
    np.testing.assert_array_equal(results(run, [name])[name], expected()[name])


def test_arguments_by_value_and_kernels_that_call_kernels():
    source = """typedef struct { char tag; float2 at; short list[3]; } Point;
    kernel void fill(global float *out, float value) { out[get_global_id(0)] = value; }
    kernel void k(global float *out, uchar small, int3 v, Point p, double d) {
        fill(out, small + v.z * p.at.y + p.tag + p.list[get_global_id(0)] + d); }"""
    layout = np.dtype({"names": ["tag", "at", "list"], "formats": ["i1", "2f4", "3i2"],
                       "offsets": [0, 8, 16], "itemsize": 24})  # fmt: skip
    point = np.array([(-3, (1, 2), (10, 20, 30))], layout)[0]
    v = np.array([((1, 2, 3, 0),)], [("s", "4i4")])[0]
    (found,) = run(source, np.zeros(3, "f4"), np.uint8(200), v, point, np.float64(0.5), size=(3,))
    assert found.tolist() == [213.5, 223.5, 233.5]


def test_work_groups():
    source = """kernel void k(global int2 *in, global int2 *out, global uint *ids, local int2 *a) {
        local int2 b[6];
        local uint count;
        size_t group = get_group_id(0) + 2 * get_group_id(1);
        size_t me = get_local_id(0) + 3 * get_local_id(1);
        if (me == 0) count = 0;
        prefetch(in, 4);
        event_t events[2] = {async_work_group_copy(a, in + 9 * group, 9, 0),
                             async_work_group_strided_copy(b, in + group, 6, 5, 0)};
        wait_group_events(2, events);
        barrier(CLK_LOCAL_MEM_FENCE);
        atomic_add(&count, a[8 - me].x);
        mem_fence(CLK_LOCAL_MEM_FENCE);
        barrier(CLK_LOCAL_MEM_FENCE);
        b[me] += (int)count;
        barrier(CLK_LOCAL_MEM_FENCE);
        events[0] = async_work_group_strided_copy(out + group, b, 6, 4, 0);
        wait_group_events(1, events);
        ids += 8 * (6 * group + me);
        uint d = me % 3;
        vstore8((uint8)(get_global_id(d), get_local_id(d), get_group_id(d), get_global_size(d),
                        get_local_size(d), get_num_groups(d), get_global_offset(d), get_work_dim()),
                0, ids);
    }"""
    data = np.arange(72, dtype=np.int32) ** 2
    arguments = data, np.zeros(48, np.int32), np.zeros(192, np.uint32), Local(72)
    assert_same_as_pocl(source, *arguments, size=(6, 4), local=(3, 2), offset=(5, 9))


def test_dimensions_that_do_not_exist():
    source = """kernel void k(global uint *a) {
        uint d = a[0];
        a[0] = get_global_id(d) + get_local_id(3) + get_group_id(d) + get_global_offset(-1);
        a[1] = get_global_size(d) * get_local_size(7) * get_num_groups(d); }"""
    assert run(source, np.array([3, 0], np.uint32), offset=(9,))[0].tolist() == [0, 1]


def test_const_may_stand_for_constant():
    source = """const int odd[] = {1, 3};
    kernel void k(global int *a) { static const int even[] = {2, 4}; *a = odd[*a] * even[*a]; }"""
    assert run(source, np.ones(1, np.int32))[0].tolist() == [12]


def test_generic_pointers():
    source = """const int bias[2] = {100, 200};
    void add(int *to, const int *from) { *to += *from; }
    kernel void k(global int *a) {
        local int shared;
        int own = 1;
        shared = 10;
        add(&own, &shared); add(&shared, a); add(&own, bias + 1);
        int *choices[3] = {&own, &shared, a};
        for (int i = 0; i < 3; i++) add(a + 1 + i, choices[i]);
        *(global int *)choices[2] = -1;
    }"""
    (found,) = run(source, np.array([5, 0, 0, 0], np.int32), options="-cl-std=CL2.0")
    assert found.tolist() == [-1, 211, 15, 5]


def test_the_space_of_a_generic_pointer():
    source = """int space(int *p) {
        return !!to_global(p) + 2 * !!to_local(p + 1) + 4 * !!to_private(p) + 8 * get_fence(p); }
    kernel void k(global int *a, local int *b) {
        int own; a[0] = space(a); a[1] = space(b); *to_global(a + 2) = space(&own) & 7; }"""
    (found,) = run(source, np.zeros(3, np.int32), Local(8), options="-cl-std=CL2.0")
    assert found.tolist() == [17, 10, 4]


def test_a_users_function_hides_a_builtin_where_it_fits():
    source = """int early(int x) { return max(x, 0); }
    int max(int a, int b) { return 42; }
    kernel void k(global int *a) { a[0] = early(a[0]); a[1] = max(1, 2); a[2] = max((int2)3, 4).x;
        a[3] = max(5.5f, 1.0f) * 2; }"""
    assert run(source, np.array([7, 0, 0, 0], np.int32))[0].tolist() == [7, 42, 4, 11]
