"""What every copy of a kernel does, on text IR."""

import textwrap

import pytest

from clweave.hls.analysis.overlap import accesses
from clweave.hls.ir.nodes import FALSE
from clweave.hls.ir.parser import parse_kernel
from clweave.hls.ir.text import format_kernel
from clweave.hls.ir.verify import verify
from clweave.hls.passes.memory_order import order_memory
from clweave.hls.passes.pointers import lower_pointers
from clweave.hls.passes.rewriter import simplify
from tests.launching import compile_kernel

HEAD = """\
kernel k(p: global int*, x: int, y: int) {
  %p: ptr.global = argument[0 0]
  %x: i32 = argument[1 0]
  %y: i32 = argument[2 0]
"""


def simplified(body):
    kernel = simplify(parse_kernel(HEAD + textwrap.dedent(body).strip() + "\n}"))
    verify(kernel)
    lines = format_kernel(kernel).splitlines()[1:-1]
    return "\n".join(line[2:] for line in lines if "argument" not in line)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("%0: i32 = add %x, 3:i32\n%r: i32 = sub %0, 3:i32", "%x"),
        ("%0: i32 = add %x, %y\n%1: i32 = add %y, %x\n%r: i32 = xor %0, %1", "0:i32"),
        ("%0: i64 = sext %x\n%r: i32 = trunc %0", "%x"),
        ("%0: i32 = shl %x, 20:i32\n%r: i32 = shl %0, 12:i32", "0:i32"),
        (
            "%0: i1 = slt %x, %y\n%1: i1 = sle %y, %x\n%2: i1 = or %0, %1\n%r: i32 = zext %2",
            "1:i32",
        ),
        ("%0: i8 = trunc %x\n%1: i32 = zext %0\n%2: i1 = eq %1, 256:i32\n%r: i8 = zext %2", "0:i8"),
    ],
)
def test_identities(body, expected):
    got = simplified(f"{body}\nstore[align=4] 1:i1, %p, %r")
    assert got == f"store[align=4] 1:i1, %p, {expected}"


@pytest.mark.parametrize("operation", ["fsub %f, %f", "fadd %f, 0x0:f32", "fmul %f, 0x0:f32"])
def test_float_algebra_that_nan_or_minus_zero_would_show_is_left(operation):
    body = f"%f: f32 = bitcast %x\n%r: f32 = {operation}\nstore[align=4] 1:i1, %p, %r"
    assert simplified(body) == body


def test_invariants_leave_a_loop_and_dead_carried_values_go():
    got = simplified("""
        %r: i32, %unused: i32 = loop 1:i1 (%i: i32 = 0:i32, %dead: i32 = %y, %same: i32 = %x) {
          %step: i32 = mul %same, %y
          %j: i32 = add %i, %step
          %more: i32 = add %dead, %j
          %again: i1 = slt %j, %y
        } again %again next (%j, %more, %same) exit (%j, %more)
        store[align=4] 1:i1, %p, %r
    """)
    assert got == textwrap.dedent("""\
        %step: i32 = mul %x, %y
        %j: i32 = loop 1:i1 (%i: i32 = 0:i32) {
          %j.1: i32 = add %i, %step
          %again: i1 = slt %j.1, %y
        } again %again next (%j.1) exit (%j.1)
        store[align=4] 1:i1, %p, %j""")


def test_an_endless_loop_and_a_volatile_load_stay():
    body = "%0: i32 = load[align=4 volatile] 1:i1, %p\nloop 1:i1 () {\n} again 1:i1 next () exit ()"
    assert simplified("%1: i32 = load[align=4] 1:i1, %p\n" + body) == body


def test_order_passes_through_a_loop_that_turns_out_never_to_run():
    source = """kernel void k(global int *a, int n) {
        a[a[1]] = 1;
        for (int k = 0; k < n; k++) a[a[k]] = 2;
        a[0] = a[n];
    }"""
    ordered = order_memory(lower_pointers(simplify(compile_kernel(source))), may_alias=False)
    (loop,) = (op for op in ordered.body if op.opcode == "loop")
    loop.args = (FALSE, *loop.inits)
    _, store, load, _ = accesses(simplify(ordered).body)
    assert load.args[-1] is store.results[-1]
