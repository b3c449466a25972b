"""Formats, against the C library's printf."""

import ctypes
import itertools
import random
import struct

import pytest

from clweave.hls.printing import Format

LIBC = ctypes.CDLL(None)
FLAGS = ["".join(each) for n in range(3) for each in itertools.combinations("-+ #0", n)]
FLOATS = [0.0, -0.0, 1.0, 0.5, 1.5, 2.5, 1e-5, 99999.95, 1e21, 0.1, 5e-324, 1.96875, float("inf")]


def c_printf(format, *arguments):
    text = ctypes.create_string_buffer(1024)
    LIBC.snprintf(text, ctypes.c_size_t(len(text)), format.encode(), *arguments)
    return text.value


def conversions(letters, lengths=("",)):
    rng = random.Random(letters)
    for _ in range(3000):
        parts = FLAGS, ["", "1", "7", "25"], ["", ".", ".0", ".1", ".4", ".17"], lengths, letters
        yield "%" + "".join(map(rng.choice, parts)), rng


def test_integers():
    for format, rng in conversions("diouxX", ("", "hh", "h", "l")):
        width = 64 if "l" in format else 32
        bits = rng.choice(
            [0, 1, 8, 128, 40000, 2**width - 1, 2 ** (width - 1), rng.getrandbits(width)]
        )
        value = (ctypes.c_uint64 if width == 64 else ctypes.c_uint32)(bits)
        assert Format(format, (width,)).render([bits]) == c_printf(format, value), (format, bits)


@pytest.mark.parametrize("code", "efd")
def test_floats(code):
    size = struct.calcsize(code)
    for format, rng in conversions("aAeEfFgG"):
        usual = [x for x in FLOATS if code != "e" or not 6e4 < x < float("inf")]
        data = rng.choice([struct.pack(code, rng.choice(usual)), rng.randbytes(size)])
        (value,) = struct.unpack(code, data)
        # Widening a NaN may lose its sign, and glibc drops the zeros of %#g where it rounds up.
        if value == value and not ("#" in format and value == pytest.approx(99999.95)):
            text = Format(format, (8 * size,)).render([int.from_bytes(data, "little")])
            assert text == c_printf(format, ctypes.c_double(value)), (format, value)


def test_text_characters_and_stars():
    format = "100%% %5s|%-4.1s|%3c|%*d|%*.*f|%f"
    values = [1, 0, 65, 2**32 - 4, 7, 6, 2, 0x3FC00000, 0x7FC00000]
    numbers = map(ctypes.c_double, (1.5, float("nan")))
    expected = c_printf(format, b"two", b"one", 65, -4, 7, 6, 2, *numbers)
    assert Format(format, (32,) * 9, ("one", "two")).render(values) == expected


def test_a_vector_has_commas():
    assert Format("%#v3hhx %4v2hd", (8, 8, 8, 16, 16)).render([1, 0, 255, 65535, 2]) == (
        b"0x1,0,0xff   -1,   2"
    )
