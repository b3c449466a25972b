"""Kernel objects, which hold arguments and are launched."""

from __future__ import annotations

import operator
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from numpy.typing import DTypeLike

from clweave.hls.ir.nodes import walk
from clweave.hls.ir.types import Space
from clweave.hls.limits import max_group_size
from clweave.host.arguments import Bound, Parameter, declaration
from clweave.host.buffer import LocalMemory
from clweave.host.constants import (
    kernel_arg_access_qualifier,
    kernel_arg_address_qualifier,
    kernel_arg_info,
    kernel_arg_type_qualifier,
    kernel_info,
    kernel_work_group_info,
    status_code,
)
from clweave.host.errors import ArgumentError, LogicError
from clweave.host.events import Event, WaitList
from clweave.host.executable import ROUTINE
from clweave.host.geometry import Sizes, launch_geometry
from clweave.host.info import Counted, answer
from clweave.host.platform import Device
from clweave.host.queue import CommandQueue
from clweave.host.signatures import declared_attributes

if TYPE_CHECKING:
    from clweave.host.program import Program

_ACCESS = {
    None: kernel_arg_access_qualifier.NONE,
    "read": kernel_arg_access_qualifier.READ_ONLY,
    "write": kernel_arg_access_qualifier.WRITE_ONLY,
    "read_write": kernel_arg_access_qualifier.READ_WRITE,
}


class Kernel(Counted):
    _queries = kernel_info

    def __init__(self, program: Program, name: str) -> None:
        self.executable = program.find_executable(name)
        self.program, self.context, self.function_name = program, program.context, name
        self._ir = self.executable.kernel
        self.num_args = len(self._ir.parameters)
        self._parameters = [Parameter(self._ir, index) for index in range(self.num_args)]
        self._values: dict[int, Bound] = {}

    def __repr__(self) -> str:
        return f"<clweave.host.Kernel {self._signature}>"

    def __call__(
        self,
        queue: CommandQueue,
        global_size: Sizes,
        local_size: Sizes | None,
        *args: Any,
        global_offset: Sizes | None = None,
        **options: Any,
    ) -> Event:
        """Set the arguments and launch. `options` are those of `enqueue_nd_range_kernel`."""
        self.set_args(*args)
        return enqueue_nd_range_kernel(
            queue, self, global_size, local_size, global_offset, **options
        )

    def set_arg(self, index: int, value: Any) -> None:
        self._values[index] = self.parameter("set_arg", index).bind(value)

    def set_args(self, *args: Any) -> None:
        self._check_count("set_args", len(args), "arguments")
        pairs = zip(self._parameters, args, strict=True)
        self._values = dict(enumerate(parameter.bind(value) for parameter, value in pairs))

    def set_scalar_arg_dtypes(self, dtypes: Sequence[DTypeLike | None]) -> None:
        """Have numbers converted to these types, which must fit the signature."""
        self._check_count("set_scalar_arg_dtypes", len(dtypes), "dtypes")
        for parameter, dtype in zip(self._parameters, dtypes, strict=True):
            parameter.declare(dtype)

    @property
    def attributes(self) -> str:
        return declared_attributes(self.executable.unit, self._ir)

    def get_work_group_info(self, param: int, device: Device | None = None) -> Any:
        arrays = {op.attr for op in walk(self._ir.body) if op.opcode == "address"}
        sizes = {space: sum(a.size for a in arrays if a.space is space) for space in Space}
        given = sum(v.size for v in self._values.values() if isinstance(v, LocalMemory))
        query = kernel_work_group_info
        answers = {
            query.WORK_GROUP_SIZE: max_group_size(self._ir),
            query.COMPILE_WORK_GROUP_SIZE: list(self._ir.reqd_work_group_size or (0, 0, 0)),
            query.LOCAL_MEM_SIZE: sizes[Space.LOCAL] + given,
            query.PREFERRED_WORK_GROUP_SIZE_MULTIPLE: 1,
            query.PRIVATE_MEM_SIZE: sizes[Space.PRIVATE],
        }
        return answer("get_work_group_info", answers, param)

    def get_arg_info(self, index: int, param: int) -> Any:
        argument = self.parameter("get_arg_info", index).argument
        space = argument.space or (Space.GLOBAL if argument.pipe else Space.PRIVATE)
        access = argument.image.access.removesuffix("_only") if argument.image else argument.pipe
        const = argument.const and argument.space is not None and not argument.image
        answers = {
            kernel_arg_info.NAME: argument.name,
            kernel_arg_info.TYPE_NAME: argument.type_name,
            kernel_arg_info.ADDRESS_QUALIFIER: getattr(kernel_arg_address_qualifier, space.name),
            kernel_arg_info.ACCESS_QUALIFIER: _ACCESS[access],
            kernel_arg_info.TYPE_QUALIFIER: (
                const * kernel_arg_type_qualifier.CONST
                | argument.restrict * kernel_arg_type_qualifier.RESTRICT
                | argument.volatile * kernel_arg_type_qualifier.VOLATILE
                | bool(argument.pipe) * kernel_arg_type_qualifier.PIPE
            ),
        }
        return answer("get_arg_info", answers, param)

    def bound_values(self) -> list[Bound]:
        """The arguments as they are now, for a launch."""
        for index, parameter in enumerate(self._parameters):
            if index not in self._values:
                what = f"{parameter.description} has not been set"
                raise ArgumentError(ROUTINE, status_code.INVALID_KERNEL_ARGS, what)
        return [self._values[index] for index in range(self.num_args)]

    @property
    def _signature(self) -> str:
        return f"{self.function_name}({', '.join(map(declaration, self._ir.parameters))})"

    def parameter(self, routine: str, index: int) -> Parameter:
        if not 0 <= operator.index(index) < self.num_args:
            what = f"{self._signature} has no argument of index {index}"
            raise ArgumentError(routine, status_code.INVALID_ARG_INDEX, what)
        return self._parameters[index]

    def _check_count(self, routine: str, count: int, things: str) -> None:
        if count != self.num_args:
            what = f"the number of {things} for {self._signature} is {self.num_args}, not {count}"
            if missing := [argument.name for argument in self._ir.parameters[count:]]:
                what += f"; missing: {', '.join(missing)}"
            raise ArgumentError(routine, status_code.INVALID_KERNEL_ARGS, what)


def enqueue_nd_range_kernel(
    queue: CommandQueue,
    kernel: Kernel,
    global_work_size: Sizes,
    local_work_size: Sizes | None,
    global_work_offset: Sizes | None = None,
    wait_for: WaitList = None,
    g_times_l: bool = False,
    allow_empty_ndrange: bool = False,
    *,
    timeout: float | None = None,
    wave: str | os.PathLike[str] | None = None,
) -> Event:
    """Launch a kernel whose arguments are set. An empty range does nothing, as in OpenCL 2.1.

    `timeout` ends the launch with an error after that many seconds; `wave` names a VCD file.
    """
    check_launch(ROUTINE, queue, kernel)
    executable, values = kernel.executable, kernel.bound_values()
    geometry = launch_geometry(
        executable.kernel,
        global_work_size,
        local_work_size,
        global_work_offset,
        g_times_l=g_times_l,
    )
    return executable.enqueue(queue, geometry, values, wait_for, timeout=timeout, wave=wave)


def check_launch(routine: str, queue: CommandQueue, kernel: Kernel) -> None:
    CommandQueue.require(routine, queue)
    if not isinstance(kernel, Kernel):
        what = f"expected a Kernel, not {type(kernel).__name__}"
        raise LogicError(routine, status_code.INVALID_KERNEL, what)
    if kernel.context is not queue.context:
        what = f"the kernel {kernel.function_name} belongs to another context than the queue"
        raise LogicError(routine, status_code.INVALID_CONTEXT, what)
