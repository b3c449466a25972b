"""Events, markers and barriers."""

from __future__ import annotations

import clweave.host as cl
from clweave.host import status_code
from clweave.host.driver.call import Call, Waits, signed
from clweave.host.driver.line import Operation


def clCreateUserEvent(call: Call, handle: int) -> int:
    context = call.find(handle, cl.Context)
    return call.create(cl.UserEvent(context), context)


def clSetUserEventStatus(call: Call, event: int, status: int) -> None:
    call.find(event, cl.UserEvent).set_status(signed(status))


def clRetainEvent(call: Call, event: int) -> None:
    call.handles.retain(event, cl.Event)


def clReleaseEvent(call: Call, event: int) -> None:
    call.handles.release(event, cl.Event)


def clWaitForEvents(call: Call, count: int, address: int) -> None:
    events = _some_events(call, count, address)
    alike = all(event.context is events[0].context for event in events)
    call.require(alike, "the events belong to several contexts", status_code.INVALID_CONTEXT)
    code = status_code.EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
    call.wait(lambda: cl.wait_for_events(events), lambda: code)


def clSetEventCallback(call: Call, handle: int, kind: int, key: int) -> None:
    """The shim keeps the function, under `key`."""
    event, client, handles = call.find(handle, cl.Event), call.client, call.handles

    def notify(status: int) -> None:
        client.call_back(lambda line: line.ask(Operation.NOTIFY_EVENT, key, status))
        handles.let_go(handle)

    handles.hold(handle, cl.Event)
    try:
        event.set_callback(signed(kind), notify)
    except cl.Error:
        handles.let_go(handle)
        raise


def clGetEventInfo(call: Call, event: int, *query: int) -> None:
    call.describe(call.find(event, cl.Event), *query)


def clGetEventProfilingInfo(call: Call, handle: int, query: int, *answer: int) -> None:
    event = call.find(handle, cl.Event)
    queue, code = event.command_queue, status_code.PROFILING_INFO_NOT_AVAILABLE
    timed = queue and queue.properties & cl.command_queue_properties.PROFILING_ENABLE
    call.require(timed, "the event is not of a queue with CL_QUEUE_PROFILING_ENABLE", code)
    complete = event.command_execution_status == cl.command_execution_status.COMPLETE
    call.require(complete, "the command is not complete", code)
    call.reply(event.get_profiling_info(query), query, *answer)


def clEnqueueMarkerWithWaitList(call: Call, handle: int, *rest: int) -> None:
    queue, waits = call.find(handle, cl.CommandQueue), call.waits(*rest)
    call.enqueued(cl.enqueue_marker(queue, waits.events), waits)


def clEnqueueBarrierWithWaitList(call: Call, handle: int, *rest: int) -> None:
    queue, waits = call.find(handle, cl.CommandQueue), call.waits(*rest)
    call.enqueued(cl.enqueue_barrier(queue, waits.events), waits)


def clEnqueueMarker(call: Call, handle: int, event_out: int) -> None:
    queue = call.find(handle, cl.CommandQueue)
    call.require(event_out, "a marker needs a place for its event")
    call.enqueued(cl.enqueue_marker(queue), Waits([], event_out))


def clEnqueueBarrier(call: Call, queue: int) -> None:
    cl.enqueue_barrier(call.find(queue, cl.CommandQueue))


def clEnqueueWaitForEvents(call: Call, queue: int, count: int, address: int) -> None:
    cl.enqueue_barrier(call.find(queue, cl.CommandQueue), _some_events(call, count, address))


def _some_events(call: Call, count: int, address: int) -> list[cl.Event]:
    call.require(count, "the list of events is empty")
    return call.find_all(count, address, cl.Event)
