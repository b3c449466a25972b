"""The shape of the IR, on which the hardware's speed and area depend."""

import pytest

from clweave.hls.frontend import translate
from clweave.hls.frontend.builtins import library
from clweave.hls.ir.nodes import TRUE, Argument, Const, Fence, Loop, access_size, operands, walk
from clweave.hls.ir.types import Space
from tests.hls.frontend.running import compile_kernel


def lower(body, declarations=""):
    """The operations that an effect depends on."""
    source = f"{declarations}\nkernel void k(global int *a, global float *f, int n) {{\n{body}\n}}"
    ops = list(walk(compile_kernel(source).body))
    live, pending = set(), [op for op in ops if op.opcode in ("store", "barrier", "loop")]
    while pending:
        if (op := pending.pop()) not in live:
            live.add(op)
            values = [*operands(op), *(op.yields if isinstance(op, Loop) else ())]
            pending += [value.op for value in values if getattr(value, "op", None)]
    return [op for op in ops if op in live]


def named(ops, opcode):
    return [op for op in ops if op.opcode == opcode]


@pytest.mark.parametrize(
    "statement",
    [
        "if (n) a[1] = 1; else if (a[1]) a[2] = 1;",
        "switch (n) { case 1: a[1] = 1; case 2: if (a[1]) break; default: a[2] = 1; }",
        "for (int i = 0; i < n; i++) { if (a[i]) continue; if (f[i]) break; a[i] = 1; }",
        "if (n && sign_of(a[1])) a[1] = 1;",
        "if (n) goto end; if (a[1]) goto end; a[1] = 1; end:",
    ],
)
def test_the_predicate_comes_back_where_paths_meet(statement):
    helper = "int sign_of(int x) { if (x < 0) return -1; if (x) return 1; return 0; }"
    *_, last = named(lower(f"{statement} a[0] = 0;", helper), "store")
    assert last.args[0] == TRUE


def test_a_join_selects_on_the_branch_and_not_on_the_path():
    ops = lower("int x = 0; if (n > 5) { if (a[0] < 3) x = 1; else x = 2; a[1] = x; }")
    (select,) = named(ops, "select")
    assert select.args[0].op.opcode == "slt"
    assert not named(ops, "zext") and not named(ops, "and")


def test_a_loop_carries_what_it_assigns_without_selects():
    ops = lower("""float2 v = f[0]; int same = n, i;
        for (i = 0; i < n; i++) { if (a[i] == same) break; v.y += f[i]; } f[0] = v.x + v.y + i;""")
    (loop,) = named(ops, "loop")
    assert [var.name for var in loop.carried] == ["v", "i"]
    assert [value.op.opcode for value in loop.nexts] == ["fadd", "add"]
    assert loop.location.line == 4


@pytest.mark.parametrize(
    ("condition", "rotated"),
    [
        ("i < a[n]", True),
        ("f[i] < 1 && i / 3 < n", True),
        ("i < sqrt((float)n) + 100 / n", True),
        ("f[i] * f[i] < 4", False),
        ("n % i", False),
        ("atomic_inc(a)", False),
    ],
)
def test_only_cheap_conditions_are_tested_twice(condition, rotated):
    (loop,) = named(lower(f"for (int i = 1; {condition}; i++) a[i] = 0;"), "loop")
    assert (loop.predicate != TRUE) == rotated
    assert (named(loop.body, "store")[0].args[0] == TRUE) == rotated


def test_requests_to_unroll():
    hints = ["", "#pragma unroll", "#pragma unroll (N * 2)", "#pragma nounroll"]
    hints += ["__attribute__((opencl_unroll_hint))", "__attribute__((opencl_unroll_hint(N)))"]
    body = "".join(f"{hint}\nwhile (a[0]--) {{}}\n" for hint in hints) + "do {} while (0);"
    loops = named(lower(body, "#define N 3"), "loop")
    assert [loop.attr.unroll for loop in loops] == [None, 0, 6, 1, 0, 3]


def test_a_vector_or_struct_takes_one_access():
    ops = lower(
        """global float16 *v = (global float16 *)f; v[0] = v[1]; v[2].s235 = v[3].s314;
        vstore3(vload3(n, f), 0, f); global S *s = (global S *)a; s[0] = s[1];""",
        "typedef struct { char c; long l[20]; } S;",
    )
    loads, stores = ([(access_size(op), op.attr.align) for op in named(ops, opcode)]
                     for opcode in ("load", "store"))  # fmt: skip
    assert loads == [(64, 64), (16, 4), (12, 4), (128, 8), (40, 8)]
    assert stores == [(64, 64), (8, 8), (4, 4), (12, 4), (128, 8), (40, 8)]


def test_only_arrays_and_addressed_variables_are_in_memory():
    ops = lower("""struct { int x[2]; } fixed = {1}, indexed = {2};
        union { int i; float f; } u = {n};
        int taken = 3, *p = &taken; const int table[] = {4, 5}; local int shared; shared = 1;
        a[0] = fixed.x[1] + indexed.x[n] + u.f + *p + table[n];""")
    found = {op.attr.name: (op.attr.space, op.attr.contents) for op in named(ops, "address")}
    assert found == {
        "indexed": (Space.PRIVATE, None),
        "taken": (Space.PRIVATE, None),
        "table": (Space.CONSTANT, bytes([4, 0, 0, 0, 5, 0, 0, 0])),
        "shared": (Space.LOCAL, None),
    }


def test_constants_and_calls_on_them_fold():
    ops = lower("f[0] = exp2((float)table[1]) + clamp(scale, 0, 2);",
                "constant int scale = 7, table[] = {1, 3};")  # fmt: skip
    (store,) = named(ops, "store")
    assert store.args[2] == Const(store.args[2].type, 0x41200000)


def test_library_code_is_charged_to_the_call():
    ops = lower("int x = a[0];\na[0] = 1 +\n  rotate(x, n);")
    assert {str(op.location) for op in ops if op.opcode in ("shl", "lshr", "or")} == {"test.cl:5:3"}


def test_only_what_is_called_is_parsed():
    library._parse.cache_clear()
    lower("a[0] = hadd(n, 1);")
    assert library._parse.cache_info().currsize == 1


def test_barriers_keep_their_fences():
    ops = lower(
        "barrier(CLK_LOCAL_MEM_FENCE); barrier(CLK_GLOBAL_MEM_FENCE); barrier(0); barrier(n);"
    )
    fences = [Fence.LOCAL, Fence.GLOBAL, Fence.NONE, Fence.LOCAL | Fence.GLOBAL]
    assert [op.attr for op in named(ops, "barrier")] == fences


def test_fences_stand_where_an_order_is_asked_for():
    source = """kernel void k(global atomic_int *a) {
        mem_fence(CLK_GLOBAL_MEM_FENCE);
        atomic_fetch_add_explicit(a, 1, memory_order_relaxed);
        atomic_store(a, 1); }"""
    ops = compile_kernel(source, "-cl-std=CL2.0").body
    effects = [op.opcode for op in ops if op.opcode in ("fence", "atomic")]
    assert effects == ["fence", "atomic", "fence", "atomic", "fence"]


def test_signatures():
    source = """typedef struct { char c; int i; } Pair;
    kernel __attribute__((reqd_work_group_size(2 * 4, 2, 1))) void first(
        global const float4 *restrict v, constant Pair *pairs, unsigned short n,
        local volatile uint *__attribute__((local_mem_size(1024))) bins, global void *raw) {}
    __kernel void second(void) __attribute__((max_work_group_size(64))) {}"""
    first, second = translate(source).kernels.values()
    assert first.arguments == (
        Argument("v", "float4*", Space.GLOBAL, 16, "float32", const=True, restrict=True),
        Argument("pairs", "Pair*", Space.CONSTANT, 8, None, const=True),
        Argument("n", "ushort", None, 2, "uint16"),
        Argument("bins", "uint*", Space.LOCAL, 4, "uint32", volatile=True, local_mem_size=1024),
        Argument("raw", "void*", Space.GLOBAL, 1, None),
    )
    assert (first.reqd_work_group_size, second.max_work_group_size) == ((8, 2, 1), 64)
