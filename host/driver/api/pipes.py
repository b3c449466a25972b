"""Pipes. They are of OpenCL 2.0, and the only memory objects that the host cannot touch."""

from __future__ import annotations

import clweave.host as cl
from clweave.host.driver.call import Call


class ClientPipe(cl.Pipe):
    destructors: list[tuple[int, int, int]]


def clCreatePipe(
    call: Call, handle: int, flags: int, size: int, count: int, properties: int
) -> int:
    context = call.find(handle, cl.Context)
    pipe = ClientPipe(
        context, flags, size, count, [name for name, _ in call.properties(properties)]
    )
    pipe.destructors = []
    return call.create(pipe, context)


def clGetPipeInfo(call: Call, handle: int, query: int, *answer: int) -> None:
    call.reply(call.find(handle, cl.Pipe).get_pipe_info(query), query, *answer)
