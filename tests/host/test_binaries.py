import base64
import hashlib
import zlib

import numpy as np
import pytest

import clweave.host as cl
from clweave.host.binaries import MAGIC

SOURCE = """#include "scale.h"
kernel void k(global int *out) {
    #pragma unroll 2
    for (int i = 0; i < 2; i++)
        out[i * STRIDE] = SCALE * (i + 1);
}"""
# SOURCE in format version 1, with a STRIDE of 1. Every release must go on reading this.
FIRST_FORMAT = base64.b64decode(
    "Y2x3ZWF2ZSBwcm9ncmFtClrN630MygZ7F5pflRelM8g++nAOB1d9WBKP3Soef8fiAQAAAHicZZJBT4NAEIXv/orJemnL"
    "0uwupbVWDkY9mHhSbw0HBKobVrYBqjFN/7szA5Imctnvbd7MzptwFJWtC3ENCwnC7zvr6xaVCHMXtl2R3D3puYEw3GWf"
    "1v0kZb6PUeXO51WilZorVG+HNvy2RfeRmHgpsE9bZq6kprvMteXp4ijaLquLrME7bZQUztYlPrPdimqeOyGNFFXZ1KWD"
    "L28LqCbvzr9lDmzdwcwfuikcRSr/3JEUgN/lvsnePzM41I13DsyZY9E7dr6BCfWwkIDa4HEDBo8gmJ6Z495MHz61tTCD"
    "l9fnx/uHFKte7m6fHvBmYiEAPd2c1S2lOIk0laLzVVkPcTiFkEpqMlIaEldcxdcR4YRxQdgnZR2TxnFJGENixrgkxNFY"
    "rEhMCSNFeGRk97+FSC25FvdAO46Hp41cjy8ZqbmNZeSJEkYuVIw8/YZxPXoNB7xh5EyGMR69/di9lzsEAfN6CGBkpMdg"
    "UT/SlkiboTAatjVj5M6akXeQEvZPJ4xsWDGuxrLob9+I8dg34tkCxqux70INoyHqIQcij3Oin0qn6ekXXdbOJA=="
)


def run(emu, program):
    out = emu.buffer(np.zeros(2, np.int32))
    program.k(emu.queue, (1,), None, out)
    return emu.read(out).tolist()


def load(emu, binary):
    return cl.Program(emu.context, emu.context.devices, [binary])


def link(emu, *sources, options=None, each=None):
    parts = [
        cl.Program(emu.context, source, filename=f"{name}.cl").compile(own)
        for name, source, own in zip("abc", sources, each or [None] * 3, strict=False)
    ]
    return cl.link_program(emu.context, parts, options)


def with_checksum(body):
    return MAGIC + hashlib.sha256(body).digest() + body


def test_binary_needs_no_header_or_cache_and_keeps_places(emu, tmp_path, monkeypatch):
    header = tmp_path / "scale.h"
    header.write_text("#define SCALE 7\n")
    near, far = (emu.build(SOURCE, f"-DSTRIDE={n}", filename=tmp_path / "k.cl") for n in (1, 5))
    header.unlink()
    monkeypatch.setenv("CLWEAVE_CACHE", str(tmp_path / "cache"))
    assert run(emu, load(emu, near.binaries[0]).build("-DSTRIDE=9")) == [7, 14]
    with pytest.raises(cl.RuntimeError, match=r"k\.cl:5:\d+: error: .*\n +out\[i \* STRIDE\]"):
        run(emu, load(emu, far.binaries[0]))


def test_first_format_still_opens(emu):
    assert run(emu, load(emu, FIRST_FORMAT).build()) == [7, 14]


def test_binary_shares_the_hardware_of_its_source(emu):
    built = emu.build("kernel void k(global int *out) { *out = N; }", "-DN=1 -I. --lanes=2")
    first, again = (
        each.k.executable for each in (built, load(emu, built.binaries[0]).build("-I."))
    )
    assert (again.unit.sources["k"].key, again.options) == (
        first.unit.sources["k"].key,
        first.options,
    )
    assert again.options.lanes == 2


@pytest.mark.parametrize(
    ("binary", "reason"),
    [
        (b"\x7fELF" + bytes(60), "not a program binary of clweave"),
        (FIRST_FORMAT[:-1], "checksum"),
        (FIRST_FORMAT[:20], "checksum"),
        (FIRST_FORMAT[:70] + bytes([FIRST_FORMAT[70] ^ 1]) + FIRST_FORMAT[71:], "checksum"),
        (with_checksum(b"\2\0\0\0"), "format version 2"),
        (with_checksum(b"\1\0\0\0rubbish"), "cannot be read"),
        (
            with_checksum(b"\1\0\0\0" + zlib.compress(b'{"kind":4,"options":"","sealed":0}\n[]')),
            "cannot be read",
        ),
    ],
    ids=range(7),
)
def test_damaged_binary_is_refused_with_the_reason_in_the_log(emu, binary, reason):
    program = load(emu, binary)
    with pytest.raises(cl.RuntimeError, match=reason) as raised:
        program.build()
    assert raised.value.code == cl.status_code.INVALID_BINARY
    assert reason in program.get_build_info(emu.queue.device, cl.program_build_info.LOG)


CALLER = "int f(int); kernel void k(global int *out) { out[1] = f(3); }"


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ("", r"a\.cl:1:.*'f' is declared but never defined"),
        ("static int f(int x) { return x; }", r"a\.cl:1:.*never defined"),
        ("int f(float x) { return x; }", r"a\.cl:1:.*other types at b\.cl:1"),
        ("int f(int x) { return x; } kernel void k() {}", r"b\.cl:1:.*already defined at a\.cl:1"),
        ("kernel void k(global int *); int f(int x) { k(0); return x; }", "recursion"),
    ],
)
def test_link_errors_name_their_places(emu, other, message):
    with pytest.raises(cl.RuntimeError, match=message) as raised:
        link(emu, CALLER, other)
    assert raised.value.code == cl.status_code.LINK_PROGRAM_FAILURE


def test_structs_of_two_sources_must_agree(emu):
    user = """struct S { int a, b; }; int f(struct S *);
        kernel void k(global int *out) { struct S s = {1, 2}; *out = f(&s); }"""
    other = "struct S {{ {}; }}; int f(struct S *s) {{ return s->b; }}"
    assert run(emu, link(emu, user, other.format("int a, b"))) == [2, 0]
    with pytest.raises(cl.RuntimeError, match="other types"):
        link(emu, user, other.format("int b, a"))


def test_each_source_may_have_its_own_inline_function(emu):
    shared = "inline int twice(int x) { return 2 * x; }"
    assert run(emu, link(emu, shared + CALLER, shared + "int f(int x) { return twice(x); }")) == [
        0,
        6,
    ]


def test_compiled_binary_links(emu):
    sources = CALLER, "int f(int x) { return -x; }"
    parts = [load(emu, cl.Program(emu.context, each).compile().binaries[0]) for each in sources]
    assert run(emu, load(emu, cl.link_program(emu.context, parts).binaries[0]).build()) == [0, -3]


def test_math_is_relaxed_only_if_all_inputs_or_the_link_allow_it(emu):
    def relaxed(program):
        return program.k.executable.options.finite_math_only

    flag, callee = "-cl-finite-math-only", "int f(int x) { return x; }"
    assert relaxed(link(emu, CALLER, callee, each=[flag, flag]))
    assert not relaxed(link(emu, CALLER, callee, each=[flag, None]))
    assert relaxed(link(emu, CALLER, callee, options=flag))
    for extra, allowed in ("", False), ("-enable-link-options", True):
        library = link(emu, CALLER, callee, options=f"-create-library {extra}")
        assert relaxed(cl.link_program(emu.context, [library], flag)) == allowed


def test_attributes_are_those_of_the_definition(emu):
    program = emu.build("""#define N 4
        __attribute__((overloadable)) void f(void) {}
        kernel __attribute__((reqd_work_group_size(N, 1, 1), vec_type_hint(float4)))
        __attribute__((work_group_size_hint(4, 1, 1)))
        void k(local int *p __attribute__((local_mem_size(64)))) {}
        kernel void plain() {}""")
    expected = "reqd_work_group_size(4,1,1) vec_type_hint(float4) work_group_size_hint(4,1,1)"
    assert (program.k.attributes, program.plain.attributes) == (expected, "")
