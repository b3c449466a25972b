"""Intel's and Xilinx's annotations: what each becomes, and what is said when it has no effect."""

import numpy as np
import pytest

import clweave.host as cl
from clweave.hls.diagnostics import CompileError
from clweave.hls.frontend import translate
from clweave.hls.ir.layout import named_buffers
from clweave.hls.ir.nodes import ArrayHints, Loop, LoopHints, walk
from clweave.hls.network.ram import plan_ram
from clweave.hls.options import BuildOptions
from tests.launching import check_each_pass, check_hardware, compile_kernel, ndrange, network_of

LOOP = "for (int j = 0; j < n; j++) a[j] += b[a[j]];"


def source(body="", attributes="", helpers=""):
    """The attributes are on line 2, and the body starts on line 4."""
    return f"""{helpers}
        __attribute__(({attributes}))
        kernel void k(global int *a, global int *b, int n) {{
        {body}
        }}"""


def translated(*parts, **named):
    result = translate(source(*parts, **named), "test.cl")
    return result.kernels["k"], [(w.severity, w.location.line, w.message) for w in result.warnings]


def loop_hints(kernel):
    return [op.attr for op in walk(kernel.body) if isinstance(op, Loop)]


@pytest.mark.parametrize(
    ("before", "hints"),
    [
        ("#pragma ivdep", LoopHints(ivdep=("*",))),
        ("#pragma ivdep array(a)\n#pragma ivdep array(b)", LoopHints(ivdep=("a", "b"))),
        ("global int *p = b + n;\n#pragma ivdep array(p)", LoopHints(ivdep=("b",))),
        ("global int *p = n ? a : b;\n#pragma ivdep array(p)", LoopHints(ivdep=("a", "b"))),
        ("#define GAP 3\n#pragma ii GAP\n#pragma unroll 2", LoopHints(2, 3)),
        ("__attribute__((xcl_pipeline_loop))", LoopHints(ii=1)),
        ("__attribute__((xcl_pipeline_loop(2))) copy:", LoopHints(ii=2)),
        ("copy: __attribute__((opencl_unroll_hint(4), xcl_pipeline_loop(1)))", LoopHints(4, 1)),
    ],
)
def test_loop_hints(before, hints):
    kernel, remarks = translated(f"{before}\n{LOOP}")
    assert (loop_hints(kernel), remarks) == ([hints], [])


def test_a_pipelined_loop_unrolls_those_inside_it_unless_they_object():
    inner = f'{LOOP} _Pragma("nounroll") {LOOP}'
    kernel, _ = translated(f"__attribute__((xcl_pipeline_loop)) while (n--) {{ {inner} }} {LOOP}")
    assert [hints.unroll for hints in loop_hints(kernel)] == [None, 0, 1, None]


@pytest.mark.parametrize(
    ("before", "clauses", "reason"),
    [
        ("", "safelen(8)", "distant dependences"),
        ("", "array(a) safelen(8)", "distant dependences"),
        ("", "array(nothing)", "plain name"),
        ("struct { int x[4], y[4]; } s;", "array(s.x)", "plain name"),
        ("", "always", "its clauses"),
        ("global int *p = (global int *)(long)n;", "array(p)", "which buffer"),
        ("for (global int *p = a; *p; p = b)", "array(p)", "which buffer"),
    ],
)
def test_a_promise_that_cannot_be_kept_as_it_is_is_dropped(before, clauses, reason):
    kernel, ((severity, line, message),) = translated(f"{before}\n#pragma ivdep {clauses}\n{LOOP}")
    assert not any(hints.ivdep for hints in loop_hints(kernel))
    assert (severity, line) == ("warning", 5) and reason in message


def test_a_promise_does_not_reach_another_array_of_the_same_name():
    body = "global int *p = a; { int a[9];\n#pragma ivdep array(a)\nwhile (n--) p[a[n]++]++; }"
    kernel, ((_, line, message),) = translated(body)
    assert loop_hints(kernel) == [LoopHints()]
    assert line == 5 and "another array named 'a'" in message


@pytest.mark.parametrize("name", ["loop_coalesce", "xcl_loop_tripcount", "doublepump"])
def test_an_idle_annotation_gets_a_note_that_is_no_error(name):
    text = source(f"#pragma {name} 2\n__attribute__(({name}(1, 2)))\n{LOOP}")
    notes = translate(text, "test.cl", BuildOptions.parse("-Werror")).warnings
    assert [(note.severity, note.location.line) for note in notes] == [("note", 4), ("note", 5)]
    assert all(note.message.startswith(f"'{name}' has no effect") for note in notes)


@pytest.mark.parametrize(
    ("body", "attributes", "line"),
    [
        ("#pragma ivdep\nn++;", "", 4),
        ("int __attribute__((num_compute_units(2))) x;", "", 4),
        ("typedef int __attribute__((numbanks(2))) row[4];", "", 4),
        ("", "bankwidth(4)", 2),
    ],
)
def test_a_misplaced_annotation_gets_a_warning(body, attributes, line):
    _, ((severity, found, message),) = translated(body, attributes)
    assert (severity, found) == ("warning", line) and "is ignored" in message


@pytest.mark.parametrize(
    ("attributes", "lanes", "units", "remark"),
    [
        ("num_simd_work_items(4), num_compute_units(3)", 4, 3, None),
        ("num_compute_units(2, 3)", 1, 6, None),
        ("num_simd_work_items(6)", 4, 1, "powers of two"),
        ("num_simd_work_items(64)", 16, 1, "up to 16"),
        ("num_simd_work_items(8), reqd_work_group_size(12, 2, 1)", 4, 1, "width of 12"),
        ("num_compute_units(17)", 1, 16, "limit of 16"),
    ],
)
def test_replication(attributes, lanes, units, remark):
    kernel, remarks = translated("", attributes)
    assert (kernel.lanes, kernel.compute_units) == (lanes, units)
    assert [(line, remark in text) for _, line, text in remarks] == [(2, True)] * bool(remark)


@pytest.mark.parametrize(
    ("body", "attributes", "message"),
    [
        ("", "max_global_work_dim(4)", "from 0 to 3"),
        ("", "max_global_work_dim(0), reqd_work_group_size(2, 1, 1)", "more than 0 dimensions"),
        ("", "num_simd_work_items(0)", "must be positive"),
        (f"#pragma ii\n{LOOP}", "", "takes 1 argument"),
        ("int __attribute__((numbanks(3))) t[9];", "", "power of two"),
        ("int __attribute__((register, memory)) t[9];", "", "exclude each other"),
        ("int __attribute__((bank_bits(1, 3))) t[64];", "", "consecutive"),
        ("int t[9] __attribute__((xcl_array_partition(cyclic)));", "", "a partition is written"),
        ("int t[9] __attribute__((xcl_array_partition(block, 3, 2)));", "", "no dimension 2"),
    ],
)
def test_bad_annotations(body, attributes, message):
    with pytest.raises(CompileError, match=rf"test.cl:[24]:\d+: error: .*{message}"):
        translated(body, attributes)


def test_a_single_work_item_has_constant_ids_and_takes_no_larger_launch():
    text = source("a[get_global_id(0)] = get_global_size(n);", "max_global_work_dim(0)")
    assert {op.opcode for op in compile_kernel(text).body}.isdisjoint(("global_id", "global_size"))
    (device,) = (d for d in cl.get_platforms()[0].get_devices() if "emu" in d.name)
    context = cl.Context([device])
    queue, kernel = cl.CommandQueue(context), cl.Program(context, text).build().k
    a, b = (cl.Buffer(context, cl.mem_flags.READ_WRITE, 4) for _ in range(2))
    kernel(queue, (1,), None, a, b, 0)
    cl.enqueue_copy(queue, result := np.zeros(1, np.int32), a)
    assert result[0] == 1
    for size, offset in (((1, 2), None), ((1,), (3,))):
        with pytest.raises(cl.LogicError, match=r"k has max_global_work_dim\(0\)"):
            kernel(queue, size, None, a, b, 0, global_offset=offset)


@pytest.mark.parametrize(
    ("attributes", "shape", "hints"),
    [
        ("register", "[8]", (True, None, None)),
        ("memory", "[8]", (False, None, None)),
        ("numbanks(4), bankwidth(8)", "[64]", (False, 4, 8)),
        ("numbanks(4)", "[64]", (False, 4, 4)),
        ("numbanks(2)", "[8][4]", (False, 2, 8)),
        ("bankwidth(4)", "[8][4]", (False, 4, 4)),
        ("bank_bits(4, 3), bankwidth(4)", "[4][8]", (False, 4, 32)),
        ("xcl_array_partition(cyclic, 4, 1)", "[30]", (None, 4, 4)),
        ("xcl_array_partition(block, 4, 1)", "[64]", (None, 4, 64)),
        ("xcl_array_partition(complete, 1)", "[6]", (True, 8, 4)),
        ("xcl_array_partition(complete, 1)", "[3][16]", (None, 4, 64)),
        ("xcl_array_partition(complete, 2)", "[3][16]", (None, 16, 4)),
        ("xcl_array_partition(complete, 0)", "[3][5]", (True, None, None)),
        ("xcl_array_partition(cyclic, 3, 1)", "[30]", None),
        ("xcl_array_partition(cyclic, 2, 2)", "[4][5]", None),
        ("bankwidth(16)", "[64]", (False, None, None)),
    ],
)
def test_array_hints(attributes, shape, hints):
    kernel, remarks = translated(f"int t{shape} __attribute__(({attributes})); *a = *(int *)t;")
    (storage,) = named_buffers(kernel)
    assert storage.hints == ArrayHints(*hints or ())
    idle = hints is None or attributes == "bankwidth(16)"
    assert [remark[:2] for remark in remarks] == [("note", 4)] * idle


def data():
    rng = np.random.default_rng(0)
    return *rng.integers(0, 1 << 20, (2, 64), np.int32), np.int32(20)


TALLY = "for (int j = 0; j < 6; j++) t[j] = j; for (int j = 0; j < n; j++) t[b[j] % 6] += j;"
ITEM = "int i = get_global_id(0);"


@pytest.mark.parametrize(
    ("declaration", "rest", "attributes"),
    [
        ("int t[6]", f"{TALLY} a[i] = t[a[i] % 6];", ""),
        ("local int t[6]", f"{TALLY} a[i] = t[a[i] % 6];", "reqd_work_group_size(1, 1, 1)"),
        ("int t[6]", f"{TALLY} for (int *p = t; p < t + a[i] % 7; p++) b[32 + i] ^= *p;", ""),
        ("int t[6]", f"{TALLY} a[i] = ((short *)t)[a[i] % 12] + vload2(0, t + i % 5).y;", ""),
        (
            "struct { int x; char y; short z[3]; } t[3]",
            "for (int j = 0; j < 3; j++) t[j].x = t[j].y = t[j].z[1] = j;"
            "t[a[i] % 3].y = i; t[b[i] % 3].z[1] = i; a[i] = t[i % 3].y * 99 + t[i % 3].z[1];",
            "",
        ),
    ],
)
def test_registers_with_a_variable_index(declaration, rest, attributes):
    plain, asking = (
        source(f"{declaration} {attribute}; {ITEM} {rest}", attributes)
        for attribute in ("", "__attribute__((register))")
    )
    network = check_each_pass(compile_kernel(asking), ndrange(8), *data())
    assert not network.design.memory.rams and not network.warnings
    assert network_of(plain).design.memory.rams


@pytest.mark.parametrize(
    ("declaration", "reason"),
    [("int t[300]", "more than 1,024 bytes"), ("local int t[6]", "share it")],
)
def test_registers_that_cannot_be_had(declaration, reason):
    text = source(f"{declaration} __attribute__((register)); {TALLY} *a = t[n];")
    (warning,) = network_of(text).warnings
    assert warning.location.line == 4 and reason in warning.message


def test_memory_with_constant_indices():
    body = "int {} t[2]; t[0] = t[1] = 0; while (n--) if (b[n]) t[0] += n; *a = t[0];"
    assert not network_of(source(body.format(""))).design.memory.rams
    kernel = compile_kernel(source(body.format("__attribute__((memory))")))
    assert check_each_pass(kernel, ndrange(1), *data()).design.memory.rams


BANKED = f"""local int t[8][8] __attribute__(({{}})); {ITEM} int x = get_local_id(0);
    _Pragma("unroll") for (int r = 0; r < 8; r++) t[r + n & 7][x] = a[i] + r;
    barrier(CLK_LOCAL_MEM_FENCE); a[i] = t[b[i] & 7][b[i] >> 3 & 7];"""


@pytest.mark.parametrize(
    ("attributes", "mask"),
    [("numbanks(8), bankwidth(32)", 0xE0), ("xcl_array_partition(cyclic, 2, 1)", 0x20)],
)
def test_banks_are_built_as_asked(attributes, mask):
    (ram,) = network_of(source(BANKED.format(attributes))).design.memory.rams.values()
    assert all(bank.region.mask & mask == mask for bank in plan_ram(ram).write_banks)


@pytest.mark.conformance
def test_banks_and_registers_in_hardware():
    banked = compile_kernel(source(BANKED.format("numbanks(8), bankwidth(32)")))
    check_hardware(banked, ndrange(64, 8), *data())
    text = source(f"int t[6] __attribute__((register)); {ITEM} {TALLY} a[i] = t[a[i] % 6];")
    check_hardware(compile_kernel(text), ndrange(64, 8), *data())
