"""Events, and the order of commands."""

from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue

import numpy as np

from tests.host.scripts.runtime import script


@script
def events(r):
    with r.cl.CommandQueue(r.context, properties=r.queue.properties) as queue:
        event = r.kernel("add")(queue, (16,), None, r.ramp(), np.int32(1))
    times = event.profile.queued, event.profile.submit, event.profile.start, event.profile.end
    return (
        list(times) == sorted(times),
        event.get_profiling_info(r.cl.profiling_info.END) == event.profile.end,
        event.command_execution_status,
        event.get_info(r.cl.event_info.COMMAND_TYPE),
    )


@script
def user_event_holds_back_its_queue(r):
    gate, buffer, queue = r.cl.UserEvent(r.context), r.ramp(), r.cl.CommandQueue(r.context)
    source, back = np.full(4, 50, np.int32), np.zeros(16, np.int32)
    events = [
        r.cl.enqueue_copy(queue, buffer, source, is_blocking=False, wait_for=[gate]),
        r.kernel("add")(queue, (16,), None, buffer, np.int32(1)),
        r.cl.enqueue_copy(queue, back, buffer, is_blocking=False),
    ]
    before = r.read(buffer), back.tolist(), [each.command_execution_status > 1 for each in events]
    gate.set_status(r.cl.command_execution_status.COMPLETE)
    queue.finish()
    return before, back.tolist(), [each.command_execution_status for each in (gate, *events)]


@script
def arguments_and_patterns_are_taken_when_enqueued(r):
    gate, buffer, kernel = r.cl.UserEvent(r.context), r.ramp(), r.kernel("add")
    pattern = np.int32([3])
    r.cl.enqueue_fill_buffer(r.queue, buffer, pattern, 0, 8, wait_for=[gate])
    kernel(r.queue, (4,), None, buffer, np.int32(10))
    kernel(r.queue, (1,), None, buffer, np.int32(200))
    pattern[0] = -1
    gate.set_status(r.cl.command_execution_status.COMPLETE)
    return r.read(buffer)


@script
def out_of_order_queue_with_marker_and_barrier(r):
    unordered = r.cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE
    queue = r.cl.CommandQueue(r.context, properties=unordered)
    gate, buffer, add = r.cl.UserEvent(r.context), r.ramp(), r.kernel("add")
    held = r.cl.enqueue_fill_buffer(queue, buffer, np.int32(0), 0, 8, wait_for=[gate])
    marker = r.cl.enqueue_marker(queue)
    add(queue, (4,), None, buffer, np.int32(100)).wait()
    r.cl.enqueue_barrier(queue)
    last = add(queue, (1,), None, buffer, np.int32(7))
    before = r.read(buffer), [each.command_execution_status > 1 for each in (held, marker, last)]
    gate.set_status(r.cl.command_execution_status.COMPLETE)
    queue.finish()
    return before, r.read(buffer)


@script
def callbacks(r):
    gate, heard = r.cl.UserEvent(r.context), SimpleQueue()
    event = r.cl.enqueue_marker(r.queue, wait_for=[gate])
    event.set_callback(r.cl.command_execution_status.COMPLETE, heard.put)
    early = heard.empty()
    gate.set_status(r.cl.command_execution_status.COMPLETE)
    first = heard.get(timeout=60)
    event.set_callback(r.cl.command_execution_status.COMPLETE, heard.put)
    return early, first, heard.get(timeout=60), gate.command_type


@script
def threads_share_a_queue(r):
    def count(amount):
        buffer, kernel = r.ramp(), r.kernel("add")
        for _ in range(10):
            kernel(r.queue, (16,), None, buffer, np.int32(amount))
        return r.read(buffer)

    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(count, range(8)))
