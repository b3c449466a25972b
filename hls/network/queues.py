"""What the network may assume of a FIFO. `clweave.hdl.fifo` builds it."""

from __future__ import annotations

# Words that a FIFO keeps free, because its writer learns late that it is filling up.
SLACK = 4
# The deepest FIFO that is read without a clock, from LUT RAM.
SHALLOW_DEPTH = 32
# LUT RAM is no cheaper below this depth.
LEAST_DEPTH = 16
# The most accesses on one port: their answers for a token must fit a shallow FIFO.
MOST_WORDS = SHALLOW_DEPTH - 2 * SLACK


def power_of_two(at_least: int) -> int:
    return 1 << max(at_least - 1, 0).bit_length()


def depth_for(tokens: int) -> int:
    """The depth of a FIFO that takes `tokens` words without stalling its writer."""
    return max(power_of_two(tokens + SLACK), LEAST_DEPTH)


def fifo_latency(depth: int, width: int) -> int:
    return 1 if depth <= SHALLOW_DEPTH or width == 0 else 3
