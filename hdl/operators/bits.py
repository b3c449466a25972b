"""Counting, comparing and shifting words."""

from __future__ import annotations

from amaranth.hdl import Cat, Const, Mux, Value

from clweave.hdl.operators.pipeline import Pipeline


def zeros(width: int) -> Value:
    return Const(0, width)


def resize(value: Value, width: int) -> Value:
    """The low `width` bits of the value, extended as its own signedness says."""
    missing = width - len(value)
    if missing <= 0:
        return value[:width]
    return Cat(value, value[-1].replicate(missing) if value.shape().signed else zeros(missing))


def highest_bit(value: Value) -> Value:
    """The position of the leading one, or 0 if there is none."""
    if len(value) <= 2:
        return value[1:]
    half = 1 << (len(value) - 1).bit_length() - 1
    upper = value[half:].any()
    return Cat(Mux(upper, highest_bit(value[half:]), highest_bit(value[:half])), upper)


def leading_zeros(value: Value) -> Value:
    """A count just wide enough for `len(value)`. Pass a signal: the value is used many times."""
    padding = (1 << len(value).bit_length()) - len(value)
    return ~highest_bit(Cat(Const(1 << padding - 1, padding), value))


def population_count(value: Value) -> Value:
    """A count just wide enough for `len(value)`. Pass a signal: the value is used many times."""

    def total(bits: Value) -> Value:
        half = len(bits) // 2
        return total(bits[:half]) + total(bits[half:]) if half else bits

    return total(value)[: len(value).bit_length()]


def less(a: Value, b: Value) -> Value:
    """a < b as a bare carry chain. For `<`, Yosys may add a test of equality."""
    return (a - b)[-1]


def add_with_carry(a: Value, b: Value, carry: Value) -> Value:
    """a + b + carry in one carry chain."""
    return (Cat(carry, a) + Cat(carry, b))[1:]


def invert_if(condition: Value, value: Value) -> Value:
    return Mux(condition, ~value, value)


def saturate(amount: Value, limit: int) -> Value:
    """An unsigned shift amount in as few bits as `limit` has. All from `limit` up act alike."""
    width = limit.bit_length()
    if len(amount) <= width:
        return amount
    return Mux(amount[width:].any(), (1 << width) - 1, amount[:width])


def align_left(value: Value, width: int) -> Value:
    """The top `width` bits, padded with zeros or with all the rest jammed into the last."""
    excess = len(value) - width
    if excess <= 0:
        return Cat(zeros(-excess), value)
    return Cat(value[: excess + 1].any(), value[excess + 1 :])


def shift_right_jam(
    s: Pipeline, value: Value, amount: Value, width: int, *, cut_after: int | None = None
) -> Value:
    """The low `width` bits of `value >> amount`, with every bit shifted out ORed into the last.

    Long strides come first, so each level is narrower than the one before. The pipeline advances
    once after `cut_after` levels, if that is given.
    """
    s.shifted, s.strides = value, amount
    levels = list(reversed(range(len(amount))))

    def shift(levels: list[int]) -> None:
        for level in levels:
            stride = 1 << level
            moved = Cat(s.shifted[: stride + 1].any(), s.shifted[stride + 1 :])
            needed = width + stride - 1
            s.shifted = Mux(s.strides[level], moved[:needed], s.shifted[:needed])

    shift(levels[:cut_after])
    if cut_after is not None:
        s.advance()
        shift(levels[cut_after:])
    return resize(s.shifted, width)
