"""Division and square root, by restoring digit recurrences."""

from __future__ import annotations

from amaranth.hdl import Cat, Const, Mux, Signal, Value

from clweave.hdl.operators.bits import add_with_carry, resize, shift_right_jam, zeros
from clweave.hdl.operators.formats import Fields, normalize
from clweave.hdl.operators.pipeline import Pipeline
from clweave.hdl.operators.rounding import limit_underflow, round_float
from clweave.hls.ir.operations import Signature
from clweave.hls.ir.relaxed import Relaxed
from clweave.hls.network.units import DigitPlan, division_plan, quotient_plan, root_plan


def _bring_down(s: Pipeline, count: int) -> None:
    """Move the top bits of `unread`, and zeros once it is used up, into `remainder`."""
    s.remainder = Cat(zeros(max(0, count - len(s.unread))), s.unread[-count:], s.remainder)
    s.unread = s.unread[:-count]


def _blend(condition: Value, chosen: Value, other: Value) -> Value:
    """A multiplexer in gates. Of a true one with constant input bits, synthesis would make a
    synchronous reset, which is too slow here."""
    return (other ^ condition.as_signed() & (chosen ^ other))[: len(other)]


def _take_digit(s: Pipeline, trials: list[Value], width: int) -> None:
    """Take from `remainder` the largest that fits of one or three rising trial values, keep
    `width` bits, and append the digit to `found`."""
    differences = [s.define("difference", s.remainder - trial) for trial in trials]
    fits = [~difference[-1] for difference in differences]
    kept, *reduced = (value[:width] for value in (s.remainder, *differences))
    remainder, digit = _blend(fits[0], reduced[0], kept), fits[0]
    if len(trials) == 3:
        remainder = Mux(fits[1], Mux(fits[2], reduced[2], reduced[1]), remainder)
        digit = Cat(Mux(fits[1], fits[2], fits[0]), fits[1])
    s.remainder, s.found = remainder, Cat(digit, s.found)


def _divide(s: Pipeline, plan: DigitPlan) -> None:
    """Divide `remainder` followed by `unread` by `divisor`, which must exceed `remainder`.
    Advance before each stage of the plan, and leave `found` and `remainder`."""
    s.found = zeros(0)
    tripled = False
    for stage in plan:
        # While the remainder is short, one bit stands for all of the divisor above it.
        reach = len(s.remainder) + sum(stage)
        s.beyond = s.divisor[reach:].any() if reach < len(s.divisor) else zeros(0)
        if 2 in stage and not tripled:
            s.triple = (s.divisor + Cat(0, s.divisor))[: len(s.divisor) + 2]
        tripled = 2 in stage
        s.advance()

        for bits in stage:
            _bring_down(s, bits)
            trials = [s.divisor[:reach]]
            if bits == 2:
                trials += [Cat(0, s.divisor[:reach]), s.triple[: reach + 2]]
            width = min(len(s.remainder), len(s.divisor))
            _take_digit(s, [Cat(trial, s.beyond) for trial in trials], width)


def divide_integers(s: Pipeline, signature: Signature, a: Value, b: Value) -> Value:
    s.remainder, s.unread, s.divisor = zeros(0), a, b
    s.defined = b.any()
    _divide(s, division_plan(len(a), 0, len(b)))
    return Mux(s.defined, s.found if signature.opcode == "udiv" else s.remainder, 0)


def divide_floats(s: Pipeline, signature: Signature, a: Value, b: Value) -> Value:
    type, mode = signature.result, Relaxed.of(signature.attr)
    x, y = Fields(type, a, mode), Fields(type, b, mode)
    s.sign = x.sign ^ y.sign
    s.infinite = x.special | y.zero
    s.zero = x.zero | y.special
    s.nan = x.nan | y.nan | s.infinite & s.zero
    normalize(s, x=x, y=y)

    # The quotient of the significands is above 1/2, so that is the weight of its units bit.
    if x.flushes:
        s.exponent = s.x_exponent - s.y_exponent + (type.bias - 2)
    else:
        scale = s.fork()
        scale.advance()
        scale.least = scale.y_exponent - scale.x_exponent + (2 - type.bias)
        scale.advance()
        limit_underflow(scale, Const(0), scale.least, type.mantissa + 3)
    if Relaxed.ONCE in mode:
        digits = _divide_serially(s, s.x_significand, s.y_significand, type.mantissa + 3)
        s.advance()
        return round_float(s, type, digits, mode)

    s.remainder, s.unread, s.divisor = s.x_significand[1:], s.x_significand[0], s.y_significand
    _divide(s, quotient_plan(type))
    s.advance()

    digits = Cat(0, s.found)
    if not x.flushes:
        digits = shift_right_jam(s, digits, s.amount, type.mantissa + 4)
    return round_float(s, type, Cat(digits[0] | s.remainder.any(), digits[1:]), mode)


def _divide_serially(s: Pipeline, dividend: Value, divisor: Value, steps: int) -> Value:
    """A sticky bit and `steps` bits of the quotient, found one a cycle and over and over. They
    are right once the operands have been still for two rounds of `steps + 1` cycles."""
    count = Signal(range(steps + 1), reset_less=True)
    remainder = Signal(len(dividend) + 1, reset_less=True)
    found = Signal(steps, reset_less=True)
    quotient = Signal(steps + 1, reset_less=True)
    starts = count == 0
    difference = s.define("difference", remainder - divisor)
    kept = Mux(difference[-1], remainder, difference[:-1])
    s.feed_back(count, Mux(starts, steps, count - 1))
    s.feed_back(remainder, Mux(starts, dividend, Cat(0, kept)))
    s.feed_back(found, Cat(~difference[-1], found))
    s.feed_back(quotient, Mux(starts, Cat(remainder.any(), found), quotient))
    return quotient


def square_root(s: Pipeline, signature: Signature, a: Value) -> Value:
    type, mode = signature.result, Relaxed.of(signature.attr)
    x = Fields(type, a, mode)
    s.sign, s.zero, s.infinite = x.sign, x.zero, x.special
    s.nan = x.nan | x.sign & ~s.zero
    normalize(s, x=x)

    for index, stage in enumerate(root_plan(type)):
        s.advance()
        if index == 0:
            # The bias is odd. The radicand lies in [1, 4), so its root starts with a one.
            s.exponent = (s.x_exponent + (type.bias - 2))[1 : type.exponent + 1]
            s.unread = Mux(s.x_exponent[0], s.x_significand, Cat(0, s.x_significand))
            s.remainder = Cat(~s.unread[-2], s.unread[-2:].all())
            s.unread, s.found = s.unread[:-2], Const(1)
        for bits in stage:
            _bring_down(s, 2 * bits)
            _take_digit(s, _root_trials(s.found, bits), len(s.found) + bits + 1)

    # No root is halfway between two floats, so the sticky bit may as well be set.
    # Nor is any subnormal.
    return round_float(s, type, Cat(1, s.found), mode & ~Relaxed.FLUSH)


def _root_trials(root: Value, bits: int) -> list[Value]:
    """For each digit d from 1 up, how much (root * radix + d)**2 exceeds (root * radix)**2."""
    if bits == 1:
        return [Cat(Const(1, 2), root)]
    triple_and_one = resize(add_with_carry(root, Cat(0, root), Const(1)), len(root) + 2)
    return [Cat(Const(1, 3), root), Cat(Const(4, 4), root), Cat(Const(1, 3), triple_and_one)]
