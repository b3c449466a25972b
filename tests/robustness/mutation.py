"""Seeded damage to bytes and to JSON, and a guard that turns a hang into a failure."""

import contextlib
import copy
import signal

import pytest

# No input here takes a hundredth of this.
HANG_CPU_SECONDS = 60

_BYTES = b"\0\xff\x80\r\n\\\"'{}[]()#/*-09e,:\x7e\x7d"
_VALUES = (
    *(None, True, 0, 1, -1, 0.5, 255, 2**31, 2**64, 10**400, float("inf"), float("nan")),
    *("", "x", "#", "<:", "é", '"\ud800"', "#pragma ", "#pragma unroll (", "global", "kernel"),
    *([], [[]], [None], [0, 0, 0], {}, {"": 0}),
)


def seeds(quick, total):
    """The first few run in `make test`, and the others in `make conformance`."""
    slow = (pytest.param(seed, marks=pytest.mark.conformance) for seed in range(quick, total))
    return pytest.mark.parametrize("seed", [*range(quick), *slow])


@contextlib.contextmanager
def trying(given):
    """Whatever escapes from the block says which input it was given."""

    def hang(*_):
        pytest.fail("this input hangs")

    previous = signal.signal(signal.SIGVTALRM, hang)
    signal.setitimer(signal.ITIMER_VIRTUAL, HANG_CPU_SECONDS)
    try:
        yield
    except BaseException as error:
        error.add_note(f"the input was {given!a}")
        raise
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)


def damage_bytes(rng, data):
    data = bytearray(data)
    for _ in range(rng.choice((1, 1, 2, 5))):
        at, other = (rng.randrange(len(data) + 1) for _ in range(2))
        length = rng.choice((1, 1, 2, 8, 40))
        match rng.randrange(7):
            case 0:
                data[at : at + 1] = bytes([rng.choice(_BYTES)])
            case 1:
                data[at:at] = bytes([rng.choice(_BYTES)]) * rng.choice((1, 1, 3000))
            case 2:
                data[at : at + 1] = bytes(each ^ 1 << rng.randrange(8) for each in data[at:][:1])
            case 3:
                data[at : at + length] = rng.randbytes(length)
            case 4:
                del data[at : at + length]
            case 5:
                data[at:at] = data[other : other + length]
            case 6:
                del data[at:]
    return bytes(data)


def damage_json(rng, document):
    """A copy of parsed JSON with one value replaced, removed or repeated."""
    root = [copy.deepcopy(document)]
    parent, key = root, 0
    while isinstance(inner := parent[key], dict | list) and inner and rng.random() < 0.93:
        parent, key = (
            inner,
            rng.choice(list(inner if isinstance(inner, dict) else range(len(inner)))),
        )
    choice = rng.random() if parent is not root else 1
    if choice < 0.15:
        del parent[key]
    elif choice < 0.25 and isinstance(parent, list):
        parent.insert(rng.randrange(len(parent)), parent[key])
    else:
        parent[key] = rng.choice(_VALUES)
    return root[0]
