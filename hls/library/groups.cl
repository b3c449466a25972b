// What a work-group does together: copies between global and local memory (OpenCL C 1.2,
// section 6.12.10) and the work-group functions (OpenCL C 2.0, section 6.13.15).

size_t get_local_linear_id(void)
{
    return (get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0)
           + get_local_id(0);
}

size_t get_global_linear_id(void)
{
    size_t x = get_global_id(0) - get_global_offset(0);
    size_t y = get_global_id(1) - get_global_offset(1);
    size_t z = get_global_id(2) - get_global_offset(2);
    return (z * get_global_size(1) + y) * get_global_size(0) + x;
}

uint __group_size(void) { return get_local_size(0) * get_local_size(1) * get_local_size(2); }

// The work-items share a copy out among themselves, and meet again in wait_group_events.
#define FOR_OWN_SHARE(i, count) for (uint i = get_local_linear_id(); i < count; i += __group_size())

#pragma gentype all

event_t async_work_group_copy(local gentype *to, const global gentype *from, size_t count,
                              event_t event)
{
    FOR_OWN_SHARE(i, count) to[i] = from[i];
    return event;
}

event_t async_work_group_copy(global gentype *to, const local gentype *from, size_t count,
                              event_t event)
{
    FOR_OWN_SHARE(i, count) to[i] = from[i];
    return event;
}

event_t async_work_group_strided_copy(local gentype *to, const global gentype *from, size_t count,
                                      size_t stride, event_t event)
{
    FOR_OWN_SHARE(i, count) to[i] = from[i * stride];
    return event;
}

event_t async_work_group_strided_copy(global gentype *to, const local gentype *from, size_t count,
                                      size_t stride, event_t event)
{
    FOR_OWN_SHARE(i, count) to[i * stride] = from[i];
    return event;
}

void prefetch(const global gentype *from, size_t count) {}

void wait_group_events(int count, const event_t *events)
{
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
}

// Each call is inlined, and so has local memory of its own. The last barrier of each function
// keeps a call in a loop from overwriting what the pass before has yet to read.

#pragma gentype int uint long ulong half float double

gentype __broadcast(gentype x, bool mine)
{
    local gentype shared;
    if (mine)
        shared = x;
    barrier(CLK_LOCAL_MEM_FENCE);
    x = shared;
    barrier(CLK_LOCAL_MEM_FENCE);
    return x;
}

gentype work_group_broadcast(gentype value, size_t x)
{
    return __broadcast(value, get_local_linear_id() == x);
}

gentype work_group_broadcast(gentype value, size_t x, size_t y)
{
    return work_group_broadcast(value, x, y, 0);
}

gentype work_group_broadcast(gentype value, size_t x, size_t y, size_t z)
{
    return __broadcast(value, get_local_id(0) == x && get_local_id(1) == y && get_local_id(2) == z);
}

#define ADD 0
#define MIN 1
#define MAX 2

// Of two floats, a NaN is passed over.
gentype __combine(gentype a, gentype b, int how)
{
    return how == ADD ? a + b : (how == MIN ? b < a : a < b) || a != a ? b : a;
}

gentype __neutral(gentype x, int how)
{
    if (how == ADD)
        return 0;
    if ((gentype)0.5f != 0)
        return how == MIN ? INFINITY : -INFINITY;
    ugentype greatest = (ugentype)-1 >> ((gentype)-1 < 0);
    return how == MIN ? greatest : ~greatest;
}

// What the work-items before `end` combine to. The first work-item makes one pass over the group,
// which in a pipeline takes fewer cycles than the rounds of a tree.
gentype __combine_before(gentype x, uint end, int how)
{
    local gentype values[__group_capacity()];
    uint me = get_local_linear_id();
    values[me] = x;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (me == 0)
        for (uint i = 1; i < __group_size(); i++)
            values[i] = x = __combine(x, values[i], how);
    barrier(CLK_LOCAL_MEM_FENCE);
    x = end == 0 ? __neutral(x, how) : values[end - 1];
    barrier(CLK_LOCAL_MEM_FENCE);
    return x;
}

#define INCLUSIVE (get_local_linear_id() + 1)
#define EXCLUSIVE get_local_linear_id()

gentype work_group_reduce_add(gentype x) { return __combine_before(x, __group_size(), ADD); }
gentype work_group_reduce_min(gentype x) { return __combine_before(x, __group_size(), MIN); }
gentype work_group_reduce_max(gentype x) { return __combine_before(x, __group_size(), MAX); }
gentype work_group_scan_inclusive_add(gentype x) { return __combine_before(x, INCLUSIVE, ADD); }
gentype work_group_scan_inclusive_min(gentype x) { return __combine_before(x, INCLUSIVE, MIN); }
gentype work_group_scan_inclusive_max(gentype x) { return __combine_before(x, INCLUSIVE, MAX); }
gentype work_group_scan_exclusive_add(gentype x) { return __combine_before(x, EXCLUSIVE, ADD); }
gentype work_group_scan_exclusive_min(gentype x) { return __combine_before(x, EXCLUSIVE, MIN); }
gentype work_group_scan_exclusive_max(gentype x) { return __combine_before(x, EXCLUSIVE, MAX); }

int work_group_any(int holds) { return work_group_reduce_max(holds != 0); }
int work_group_all(int holds) { return work_group_reduce_min(holds != 0); }
