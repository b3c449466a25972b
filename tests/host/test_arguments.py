import struct

import numpy as np
import pytest

import clweave.host as cl

PAIR = np.dtype([("tag", "i1"), ("value", "i4")], align=True)


def echo(emu, type_name, value, declared=None):
    """The bytes that a kernel receives for a parameter of this type."""
    kernel = emu.build(f"""
        typedef struct {{ char tag; int value; }} Pair;
        kernel void echo(global {type_name} *out, {type_name} given) {{ *out = given; }}
    """).echo
    if declared:
        kernel.set_scalar_arg_dtypes([None, declared])
    out = emu.buffer(bytes(32))
    kernel(emu.queue, (1,), None, out, value)
    return emu.read(out, np.uint8).tobytes()


@pytest.mark.parametrize(
    ("type_name", "value", "layout", "fields"),
    [
        ("int", -(2**31), "i", [-(2**31)]),
        ("int", True, "i", [1]),
        ("int", np.uint32(2**32 - 1), "i", [-1]),
        ("uint", np.int32(-1), "I", [2**32 - 1]),
        ("uchar", 255, "B", [255]),
        ("uchar", np.True_, "B", [1]),
        ("ulong", 2**64 - 1, "Q", [2**64 - 1]),
        ("short", np.array([-2], ">i2"), "h", [-2]),
        ("float", 0.1, "f", [0.1]),
        ("float", 3, "f", [3]),
        ("float", float("-inf"), "f", [float("-inf")]),
        ("double", np.float64(0.1), "d", [0.1]),
        ("float2", np.complex64(1 + 2j), "2f", [1, 2]),
        ("float3", np.float32([1, 2, 3]), "3f", [1, 2, 3]),
        ("int4", (1, -2, 3, np.int64(4)), "4i", [1, -2, 3, 4]),
        ("Pair", np.array((-1, 70000), PAIR)[()], "b3xi", [-1, 70000]),
        ("Pair", struct.pack("<b3xi", 5, 6), "b3xi", [5, 6]),
    ],
)
def test_value_arrives(emu, type_name, value, layout, fields):
    received = echo(emu, type_name, value)
    wanted = struct.unpack(f"<{layout}", struct.pack(f"<{layout}", *fields))
    assert struct.unpack_from(f"<{layout}", received) == wanted


@pytest.mark.parametrize(
    ("type_name", "value", "complaint"),
    [
        ("float", np.float64(1), "takes np.float32 or a Python float, not np.float64"),
        ("float", np.int32(1), "not np.int32"),
        ("float", 1e39, "cannot hold 1e\\+39"),
        ("float", 10**400, "cannot hold"),
        ("float", "1", "not a str"),
        ("float", 1j, "takes np.float32"),
        ("int", 2**31, "its range is -2147483648 to 2147483647"),
        ("uint", -1, "cannot hold -1"),
        ("int", 2.0, "not the float 2.0"),
        ("int", np.float32(2), "not np.float32"),
        ("int", np.int64(2), "not np.int64"),
        ("int", None, "not None"),
        ("int", np.int32([1, 2]), "takes 4 bytes"),
        ("int", cl.LocalMemory(4), "not LocalMemory"),
        ("int4", 1, "takes 4 values of np.int32"),
        ("int4", (1, 2, 3), "takes 16 bytes"),
        ("float4", np.int32([1, 2, 3, 4]), "not an array of 4 np.int32"),
        ("float4", np.float64([1, 2]), "not an array of 2 np.float64"),
        ("Pair", np.zeros((), [("tag", "i1"), ("value", "i4")]), "align=True"),
        ("Pair", 3, "structured scalar of 8 bytes"),
    ],
)
def test_wrong_value_is_named(emu, type_name, value, complaint):
    with pytest.raises(cl.LogicError, match=rf"argument 2 of echo \(.* given\) .*{complaint}"):
        echo(emu, type_name, value)


def test_declared_dtype_converts_but_must_fit(emu):
    assert echo(emu, "float", np.float64(0.5), np.float32)[:4] == struct.pack("<f", 0.5)
    assert echo(emu, "int", 2**32 - 1, np.uint32)[:4] == struct.pack("<i", -1)
    with pytest.raises(cl.LogicError, match=r"given.*not np.float64"):
        echo(emu, "float", 0.5, np.float64)


@pytest.fixture
def kernel(emu):
    return emu.build("""
        kernel void k(global int *data, local int *plain,
                      __attribute__((local_mem_size(32768))) local int *roomy) {
            plain[0] = 1;
            roomy[8191] = 2;
            data[0] = plain[0] + roomy[8191];
        }""").k


@pytest.mark.parametrize(
    ("index", "value", "complaint"),
    [
        (0, np.zeros(4, np.int32), r"data\) takes a Buffer.*wrap it in Buffer"),
        (0, cl.LocalMemory(4), r"data\) takes a Buffer or None, not LocalMemory"),
        (0, 0, r"data\) takes a Buffer"),
        (1, None, r"plain\) takes LocalMemory"),
        (1, cl.LocalMemory(0), r"plain\) needs at least 1 byte"),
        (1, cl.LocalMemory(16385), r"plain\).*at most 16384.*local_mem_size\(16385\)"),
        (2, cl.LocalMemory(32769), r"roomy\).*at most 32768"),
    ],
)
def test_wrong_pointer_is_named(kernel, index, value, complaint):
    with pytest.raises(cl.LogicError, match=complaint):
        kernel.set_arg(index, value)


def test_attribute_raises_the_local_capacity(emu, kernel):
    out = emu.buffer(np.int32(0))
    kernel(emu.queue, (1,), None, out, cl.LocalMemory(16384), cl.LocalMemory(32768))
    assert emu.read(out)[0] == 3


def test_missing_arguments_are_named(emu, kernel):
    with pytest.raises(cl.LogicError, match="is 3, not 1; missing: plain, roomy"):
        kernel(emu.queue, (1,), None, None)
    kernel.set_arg(0, None)
    with pytest.raises(cl.LogicError, match=r"plain\) has not been set"):
        cl.enqueue_nd_range_kernel(emu.queue, kernel, (1,), None)


def test_released_or_foreign_buffer_is_named(emu, sim, kernel):
    released, scratch = emu.buffer(bytes(4)), cl.LocalMemory(4)
    released.release()
    for buffer, complaint in (released, "has been released"), (sim.buffer(bytes(4)), "belongs to"):
        with pytest.raises(cl.LogicError, match=rf"data\) {complaint}"):
            kernel(emu.queue, (1,), None, buffer, scratch, scratch)


def test_argument_info(kernel):
    info = cl.kernel_arg_info
    assert [kernel.get_arg_info(1, each) for each in (info.NAME, info.TYPE_NAME)] == [
        "plain",
        "int*",
    ]
    assert kernel.get_arg_info(1, info.ADDRESS_QUALIFIER) == cl.kernel_arg_address_qualifier.LOCAL
