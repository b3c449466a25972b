import random

import pytest

from clweave.hls.network.ram import Ram, plan_ram
from tests.hdl.ram.bench import (
    ATOMICS,
    Access,
    Bench,
    atomic,
    check_random_program,
    load,
    perform,
    random_ram,
    store,
)

TOKENS = 48


def seeds(quick, total):
    long = [pytest.param(seed, marks=pytest.mark.conformance) for seed in range(quick, total)]
    return [*range(quick), *long]


@pytest.mark.parametrize("seed", seeds(30, 600))
@pytest.mark.sampled
def test_random_plans_match_an_array_of_bytes(seed):
    check_random_program(random_ram(random.Random(seed)), seed, 300, stalls=seed % 3 * 0.15)


@pytest.mark.parametrize(
    "ram",
    [
        Ram(64, (load(),)),
        Ram(4, (store(), atomic(), load())),
        Ram(256, (store(16), load(4, 12, 8), load(1, 5, 1), load(32, 64, 64))),
        Ram(256, (store(64), store(1), atomic("add", 4), atomic("smin", 8), load(16))),
        Ram(256, (store(16), *(store(4, 12, 4 * k) for k in range(4)), load(16), load(2))),
        Ram(256, (store(), atomic("xor", 4, 128, 0), store(4, 128, 128), load())),
        Ram(4096, (*[store()] * 3, *[load()] * 4, load(8), load(1)), bram_budget=4),
    ],
    ids=[
        "unwritten",
        "scalar",
        "lanes",
        "wide-beside-atomics",
        "across-banks",
        "half-atomic",
        "shared",
    ],
)
@pytest.mark.sampled
def test_awkward_plans_match_an_array_of_bytes(ram):
    check_random_program(ram, 1, 300, stalls=0.1)


def test_sixty_four_ports():
    check_random_program(Ram(1024, (store(), load()) * 32, bram_budget=4), 1, 200, stalls=0.0)


def test_idle_store_among_many_writes_nothing():
    """So many ports have an arbiter that leaves the grant with an idle one for a cycle."""
    ram = Ram(4, (*[store()] * 9, load()))
    first = Access(0, 0, 7)
    second = Access(5, 0, 7, after=[first])
    watch = [Access(9, 0, after=[first]) for _ in range(8)]
    Bench(ram).run([first, second, *watch])
    assert [access.answer for access in watch] == [7] * 8


def stream(ram, address, enable=lambda port, token: True, **options):
    """Every token uses every port. Gives each port's accesses."""
    ports = range(len(ram.ports))
    program = [
        Access(port, address(port, token), token, enable=enable(port, token))
        for token in range(TOKENS)
        for port in ports
    ]
    Bench(ram).run(program, **options)
    return [program[port :: len(ports)] for port in ports]


def assert_full_speed(ram, accesses):
    latency = plan_ram(ram).latency(accesses[0].port)
    assert [(a.accepted, a.answered) for a in accesses] == [(t, t + latency) for t in range(TOKENS)]


@pytest.mark.parametrize(
    ("ram", "latencies"),
    [
        (Ram(1024, (store(), load(), load(), load())), [1, 3, 3, 3]),
        (Ram(1024, (store(16), load(1), load(64))), [1, 3, 2]),
        (Ram(1024, (store(4, 4, 0), store(4, 4, 4), load())), [1, 1, 3]),
        (Ram(1024, (atomic(), load())), [3, 3]),
        (Ram(1024, (atomic(mask=512), atomic("umax", 8, 512, 512))), [3, 3]),
    ],
)
def test_ports_that_do_not_contend_run_at_full_speed(ram, latencies):
    ports = stream(ram, lambda port, token: ram.ports[port].known_bits + token % 3 * 64)
    assert [accesses[0].answered for accesses in ports] == latencies
    for accesses in ports:
        assert_full_speed(ram, accesses)


@pytest.mark.parametrize("port", [store(), atomic(), load()], ids=lambda port: port.kind)
def test_disabled_requests_take_no_turn(port):
    ram = Ram(1024, (port,) * 3, bram_budget=0)
    assert plan_ram(ram).contends(0)
    for accesses in stream(ram, lambda *_: 0, lambda port, token: port == token // 2 % 3):
        assert_full_speed(ram, accesses)


@pytest.mark.parametrize("port", [store(), atomic(), load()], ids=lambda port: port.kind)
def test_ports_take_turns_and_leave_no_cycle_idle(port):
    ram = Ram(1024, (port,) * 3, bram_budget=0)
    turns = [[access.answered for access in accesses] for accesses in stream(ram, lambda *_: 0)]
    first = plan_ram(ram).latency(0)
    assert sorted(turns) == [list(range(first + n, first + 3 * TOKENS, 3)) for n in range(3)]


@pytest.mark.parametrize(
    ("count", "address"),
    [
        (2, lambda port, token: 4 * (2 * token + port)),
        (2, lambda port, token: 4 * (token + 64 * port)),
        (4, lambda port, token: 4 * (token + 65 * port)),
    ],
)
def test_stores_to_unknown_places_proceed_together(count, address):
    ram = Ram(1024, (store(),) * count + (load(),))
    ports = stream(ram, lambda port, token: address(port % count, token))
    assert max(accesses[-1].answered for accesses in ports) <= TOKENS + count


@pytest.mark.parametrize("frozen", range(5))
def test_a_stalled_port_holds_up_no_other(frozen):
    ram = Ram(1024, (store(), store(), atomic(), load(), load()), bram_budget=0)
    ports = stream(ram, lambda *_: 0, frozen={frozen})
    assert [accesses[-1].accepted is None for accesses in ports] == [n == frozen for n in range(5)]


@pytest.mark.parametrize("size", [4, 8])
@pytest.mark.parametrize("kind", ATOMICS)
def test_atomics_on_a_few_addresses_run_at_full_speed(kind, size):
    ram, rng = Ram(256, (store(size), atomic(kind, size))), random.Random(kind)
    memory, program, answers = bytearray(ram.size), [], []
    fills = [Access(0, 32 * n, rng.getrandbits(8 * size)) for n in range(5)]
    for fill in fills:
        perform(ram, memory, fill)
    for token in range(120):
        period = token // 20 + 1
        address = 32 * (token % period if period <= 5 else rng.randrange(3))
        old = int.from_bytes(memory[address : address + size], "little")
        near = old ^ 1 << rng.randrange(8 * size)
        data = rng.choice([near, rng.getrandbits(8 * size)])
        program.append(Access(1, address, data, rng.choice([old, near]), after=fills))
        answers.append(perform(ram, memory, program[-1]))
    Bench(ram).run(fills + program)
    assert [access.answer for access in program] == answers
    assert program[-1].answered - program[0].accepted == len(program) - 1 + 4


def is_linearizable(ram, ports):
    """Whether some order of the accesses keeps to their cycles and explains their answers."""
    states = {((0,) * len(ports), bytes(ram.size))}
    for _ in range(sum(map(len, ports))):
        following = set()
        for done, contents in states:
            heads = [port[n] for port, n in zip(ports, done, strict=True) if n < len(port)]
            for access in heads:
                memory = bytearray(contents)
                old = perform(ram, memory, access)
                if any(other.answered < access.accepted for other in heads):
                    continue
                if ram.ports[access.port].kind == "store" or old == access.answer:
                    after = tuple(n + (port == access.port) for port, n in enumerate(done))
                    following.add((after, bytes(memory)))
        states = following
    return bool(states)


@pytest.mark.parametrize("seed", seeds(6, 100))
def test_racing_atomics_and_stores_are_linearizable(seed):
    rng = random.Random(seed)
    atomics = [atomic(kind, rng.choice([4, 8])) for kind in ("add", *rng.sample(ATOMICS, 2))]
    ram = Ram(16, (*atomics, store(rng.choice([1, 2, 4]))))
    ports = [
        [
            Access(index, rng.randrange(0, 16, port.size), rng.getrandbits(8 * port.size))
            for _ in range(40)
        ]
        for index, port in enumerate(ram.ports)
    ]
    Bench(ram).run([access for port in ports for access in port], seed=seed, stalls=seed % 2 * 0.2)
    assert is_linearizable(ram, ports)
    ports[0][20].answer ^= 0x01010101
    assert not is_linearizable(ram, ports)
