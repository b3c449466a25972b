"""Operands that reach the corners of each operation. Arrays have a row for each operand."""

import numpy as np

from clweave.hls.ir import floats
from clweave.hls.ir.types import Float, mask


def edge_cases(signature):
    """Every combination of each operand's edge values."""
    few = len(signature.operands) == 3
    axes = [
        float_edges(type, few) if isinstance(type, Float) else integer_edges(type.width)
        for type in signature.operands
    ]
    if len(axes) == 1:
        axes = [sorted({*axes[0], *around_powers_of_two(signature.operands[0])})]
    grid = np.meshgrid(*(np.array(axis, np.uint64) for axis in axes))
    return np.array([axis.ravel() for axis in grid])


def float_edges(type, few):
    m, top = type.mantissa, mask(type.exponent)
    if few:
        exponents, fractions = (0, 1, type.bias, top - 1, top), (0, 1, mask(m))
    else:
        middle = (type.bias - m - 1, type.bias - 1, type.bias, type.bias + 1, type.bias + m + 1)
        exponents = (0, 1, 2, *middle, top - 2, top - 1, top)
        fractions = (0, 1, 1 << m - 1, (1 << m - 1) + 1, mask(m) - 1, mask(m))
    return [s << type.width - 1 | e << m | f for s in (0, 1) for e in exponents for f in fractions]


def integer_edges(width):
    powers = [1 << n for n in (0, 1, 16, 17, 18, 32, width // 2, width - 1)]
    return sorted({s * (p + d) & mask(width) for p in powers for d in (-1, 0, 1) for s in (1, -1)})


def around_powers_of_two(type):
    if not isinstance(type, Float):
        numbers = [(1 << n) + d for n in range(type.width) for d in (-1, 0, 1)]
        return [sign * number & mask(type.width) for number in numbers for sign in (1, -1)]
    with np.errstate(all="ignore"):
        numbers = np.add.outer(2.0 ** np.arange(-2, 66), (-1, -0.5, 0, 0.5)).ravel()
        numbers = np.append(numbers, 2.0 ** np.array((-150, -149, -126, -25, -24, -14, 128)))
        bits = floats.encode(np.append(numbers, -numbers), type).tolist()
    return [pattern + d & mask(type.width) for pattern in bits for d in (-1, 0, 1)]


def random_cases(signature, rng, count):
    draw = Draw(rng, count)
    type = signature.operands[0]
    if not isinstance(type, Float):
        return np.array([draw.integer(operand.width) for operand in signature.operands])
    exponents = related_exponents(signature, draw)
    operands = [draw.float(type, exponent) for exponent in exponents]
    if len(operands) > 1:
        # The last operand nearly cancels, equals or divides what comes before it.
        with np.errstate(all="ignore"):
            product = np.prod([floats.decode(bits, type) for bits in operands[:-1]], axis=0)
            twin = floats.encode(product, type) + draw.between(-2, 2).view(np.uint64)
        twin = (twin ^ draw.uniform(1) << type.width - 1) & mask(type.width)
        operands[-1] = draw.choose(twin, *[operands[-1]] * 5)
    return np.array(operands)


def related_exponents(signature, draw):
    """Biased exponents that make operands overlap, and results underflow or overflow."""
    type, result = signature.operands[0], signature.result
    m, bias, top = type.mantissa, type.bias, mask(type.exponent)

    def anywhere():
        ends = draw.choose(draw.between(-2, 2), draw.between(0, m), top - draw.between(0, 3))
        return draw.choose(draw.between(0, top), bias + draw.between(-m, m), ends).clip(0, top)

    def at_the_limits(format):
        """An unbiased exponent."""
        tiny = draw.between(-format.mantissa - 3, 2) - format.bias
        return draw.choose(tiny, format.bias + draw.between(-1, 2), anywhere() - bias)

    first = anywhere()
    match signature.opcode:
        case "fptosi" | "fptoui":
            inside, limit = draw.between(-3, result.width), result.width + draw.between(-2, 0)
            return [draw.choose(first, bias + inside, bias + limit)]
        case "fconvert":
            return [draw.choose(first, bias + at_the_limits(result))]
        case "fsqrt":
            return [first]
        case "fdiv":
            return [first, draw.choose(anywhere(), first - at_the_limits(type))]
        case "fmul" | "fma":
            second = draw.choose(anywhere(), at_the_limits(type) + 2 * bias - first).clip(0, top)
            near = first + second - bias + draw.between(-2 * m - 6, m + 6)
            return [first, second, draw.choose(anywhere(), near, near)][: len(signature.operands)]
    near = draw.choose(draw.between(-2, 2), draw.between(-m - 5, m + 5))
    return [first, draw.choose(anywhere(), first + near, first + near)]


class Draw:
    """Random arrays of one length."""

    def __init__(self, rng, count):
        self.rng, self.count = rng, count

    def between(self, low, high):
        return self.rng.integers(low, high + 1, self.count)

    def uniform(self, width):
        return self.rng.bit_generator.random_raw(self.count) >> 64 - width

    def choose(self, *options):
        return np.stack(options)[self.between(0, len(options) - 1), np.arange(self.count)]

    def integer(self, width):
        """Long runs of equal bits make the ties, exact results and carries that noise does not."""
        noise, ones = self.uniform(width), np.uint64(mask(width))
        i, j = (self.between(0, width).view(np.uint64) for _ in range(2))
        runs = self.choose(noise >> i, noise << i, noise << i >> j, ones >> i ^ ones >> j)
        flipped = runs ^ np.uint64(1) << j
        return self.choose(noise, noise, runs, runs, ~runs, flipped, -flipped) & ones

    def float(self, type, exponent):
        field = exponent.clip(0, mask(type.exponent)).view(np.uint64)
        sign = self.uniform(1) << type.width - 1
        return sign | field << type.mantissa | self.integer(type.mantissa)
