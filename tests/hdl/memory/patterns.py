"""Address sequences that mix what the units are built for with what they are not."""

from tests.hdl.memory.bench import Access

# Lines this far apart often have the same hash.
COLLIDING = 1025
ROUGH = {"gaps": 0.2, "waits": 0.3, "stalls": 0.4}


def wander(rng, port, count, low, high):
    """Runs up, down and on the spot, jumps, and disabled accesses, all between the bounds."""
    offsets, here = [], low
    stride = -(-port.size // port.align) * port.align
    while len(offsets) < count:
        kind = rng.randrange(8)
        if kind == 0:
            here = rng.randrange(low, high)
        elif kind == 1:
            here = rng.randrange(low, high) // 4096 * 4096 - rng.randrange(3 * stride)
        step = rng.choice([stride, stride, stride, -stride, 0, port.align, 3 * stride, 64, 200])
        for _ in range(rng.choice([1, 1, 2, 5, 20])):
            here = min(max(here + step, low), high - port.size) // port.align * port.align
            offsets.append(None if rng.random() < 0.1 else here)
    return offsets[:count]


def separate(bench, count, span=8192):
    """A program in which each port wanders in a region of its own."""
    program = []
    for index, port in enumerate(bench.ports):
        offsets = wander(bench.rng, port, count, index * span, (index + 1) * span)
        program += [Access(index, offset) for offset in offsets]
    return program


def shared(bench, count, lines):
    """A program in which all ports crowd on a few bytes, which move among `lines`."""
    rng, program = bench.rng, []
    line, byte = lines[0], 0
    for _ in range(count):
        index = rng.randrange(len(bench.ports))
        port = bench.ports[index]
        for _ in range(rng.choice([1, 1, 1, 6])):
            if rng.random() < 0.4:
                line = rng.choice(lines)
            if rng.random() < 0.4:
                byte = rng.choice([0, 4, 8, 56, 60, rng.randrange(64)])
            offset = (line + byte) // port.align * port.align
            program.append(Access(index, None if rng.random() < 0.1 else offset))
    return program[:count]


def colliding(count, line=64):
    """Offsets of `count` lines with the same hash, if the memory starts at BASE."""
    return [4096 + index * COLLIDING * line for index in range(count)]


def interleaved(streams, length, stride, size=4):
    return [stream * stride + size * step for step in range(length) for stream in range(streams)]
