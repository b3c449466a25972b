"""Work-items that hand plain memory to each other through a lock, as RTL."""

import numpy as np
import pytest

from clweave.hls.ir.nodes import walk
from clweave.hls.passes.locks import fence_locks
from clweave.hls.passes.pointers import lower_pointers
from tests.launching import compile_kernel, emulate, ndrange, simulate

UPDATE = "int seen = data[0]; data[0] = seen + 1; data[1 + seen] = get_global_id(0);"
LOCKS = {
    "unfenced": f"while (atomic_cmpxchg(lock, 0, 1)); {UPDATE} atomic_xchg(lock, 0);",
    "within the loop": f"""
        for (bool done = false; !done;)
            if (!atomic_xchg(lock, 1)) {{ {UPDATE} atomic_xchg(lock, 0); done = true; }}""",
    "ticket": f"""
        int turn = atomic_inc(lock);
        while (atomic_add(lock + 1, 0) != turn);
        {UPDATE} atomic_inc(lock + 1);""",
    "c11": f"""
        global atomic_int *word = (global atomic_int *)lock;
        while (atomic_exchange(word, 1)); {UPDATE} atomic_store(word, 0);""",
}


def kernel_of(body):
    source = f"kernel void k(volatile global int *lock, global int *data) {{ {body} }}"
    return compile_kernel(source, "-cl-std=CL2.0")


@pytest.mark.parametrize(
    "name",
    [pytest.param(n, marks=[pytest.mark.conformance] * (n != "unfenced")) for n in LOCKS],
)
@pytest.mark.conformance
def test_each_holder_sees_what_the_last_one_wrote(name):
    arrays = np.zeros(2, np.int32), np.zeros(41, np.int32)
    (_, data), _ = simulate(kernel_of(LOCKS[name]), ndrange(40), *arrays, stalls=0.3, seed=1)
    assert data[0] == 40 and sorted(data[1:]) == list(range(40))


@pytest.mark.parametrize("name", LOCKS)
def test_emulator_gets_past_a_lock(name):
    arrays = np.zeros(2, np.int32), np.zeros(41, np.int32)
    _, data = emulate(kernel_of(LOCKS[name]), ndrange(40, 8), *arrays)
    assert data.tolist() == [40, *range(40)]


@pytest.mark.parametrize(
    "body",
    [
        "int old; do old = *lock; while (atomic_cmpxchg(lock, old, old * 3) != old);",
        "for (int i; (i = atomic_inc(lock)) < 9;) data[i] = 1;",
        "for (int i = 0; atomic_cmpxchg(lock + i, 0, 1); i++);",
    ],
)
def test_lock_free_loops_get_no_fences(body):
    kernel = fence_locks(lower_pointers(kernel_of(body)))
    assert not any(op.opcode == "fence" for op in walk(kernel.body))
