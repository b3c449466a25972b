"""Global and local memory, as kernel arguments."""

from __future__ import annotations

import builtins
import copy
import operator
import weakref
from collections.abc import Sequence
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from clweave.host.constants import mem_flags, mem_object_type, status_code
from clweave.host.context import Context
from clweave.host.errors import LogicError, MemoryError, RuntimeError
from clweave.host.memory import Allocation, Bytes, MemoryObject, Span
from clweave.host.platform import Device

_KERNEL_ACCESS = mem_flags.READ_WRITE | mem_flags.WRITE_ONLY | mem_flags.READ_ONLY
_HOST_ACCESS = mem_flags.HOST_WRITE_ONLY | mem_flags.HOST_READ_ONLY | mem_flags.HOST_NO_ACCESS
_FROM_HOST = mem_flags.USE_HOST_PTR | mem_flags.COPY_HOST_PTR
_PLACEMENT = _FROM_HOST | mem_flags.ALLOC_HOST_PTR
_EXCLUSIVE = (
    _KERNEL_ACCESS,
    _HOST_ACCESS,
    _FROM_HOST,
    mem_flags.USE_HOST_PTR | mem_flags.ALLOC_HOST_PTR,
)


def host_bytes(hostbuf: Any) -> Bytes:
    """A view of an object's memory, in the order that it has there."""
    if isinstance(hostbuf, np.generic):
        hostbuf = np.asarray(hostbuf)
    if not isinstance(hostbuf, np.ndarray):
        return np.frombuffer(hostbuf, np.uint8)
    if not (hostbuf.flags.c_contiguous or hostbuf.flags.f_contiguous):
        raise ValueError("ndarray is not contiguous; np.ascontiguousarray makes a copy that is")
    if hostbuf.dtype.hasobject:
        raise TypeError("an array of Python objects cannot be given to a device")
    return np.asarray(hostbuf).ravel(order="K").view(np.uint8)


class Buffer(MemoryObject):
    """Global memory. Simulated devices work on these very bytes, so there is one copy."""

    type = mem_object_type.BUFFER
    associated_memobject: Buffer | None = None
    offset = map_count = 0

    def __init__(self, context: Context, flags: int, size: int = 0, hostbuf: Any = None) -> None:
        Context.require("Buffer", context)
        check_flags(flags, has_hostbuf=hostbuf is not None)
        source = None if hostbuf is None else host_bytes(hostbuf)
        self.size = _buffer_size(size, source, max(d.max_mem_alloc_size for d in context.devices))
        self.context = context
        self.flags = flags or mem_flags.READ_WRITE
        self.hostbuf = hostbuf if flags & mem_flags.USE_HOST_PTR else None

        try:
            if source is None:
                data = np.zeros(self.size, np.uint8)
            elif self.hostbuf is not None and source.flags.writeable:
                data = source[: self.size]
            else:
                data = source[: self.size].copy()
        except builtins.MemoryError:
            raise _no_room(f"the host has no {self.size:,} free bytes") from None
        address = context.addresses.allocate(self.size)
        if address is None:
            raise _no_room(f"the device has no {self.size:,} free bytes in a row; release a buffer")
        self.address, allocation = address, Allocation(address, data)
        weakref.finalize(allocation, context.addresses.free, address, self.size).atexit = False
        self._span: Span | None = Span(allocation, 0, self.size)

    def __repr__(self) -> str:
        return f"<clweave.host.Buffer of {self.size} bytes at {self.address:#x}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._span is not None:
            self.release()

    def __getitem__(self, part: slice) -> Buffer:
        """The sub-buffer of these bytes."""
        if not isinstance(part, slice):
            raise TypeError(f"a buffer takes a slice, not {type(part).__name__}")
        start, stop, step = part.indices(self.size)
        if step != 1 or stop <= start:
            what = "a slice of a buffer must have a step of 1, and must not be empty"
            raise LogicError("Buffer.__getitem__", status_code.INVALID_VALUE, what)
        return self.get_sub_region(start, stop - start)

    def get_sub_region(self, origin: int, size: int, flags: int = 0) -> Buffer:
        """A buffer that is `size` of this one's bytes. It inherits the flags that are not given."""
        routine, origin, size = "get_sub_region", operator.index(origin), operator.index(size)
        if self.associated_memobject is not None:
            what = "a sub-buffer cannot be divided again; take the region from its parent"
            raise LogicError(routine, status_code.INVALID_MEM_OBJECT, what)
        flags = _narrowed_flags(routine, self.flags, flags)
        span = self.region(routine, self.context, origin, size)
        if size == 0:
            raise LogicError(routine, status_code.INVALID_BUFFER_SIZE, "the region is empty")
        if origin % (alignment := Device.mem_base_addr_align // 8):
            what = f"the origin must be a multiple of {alignment} bytes, not {origin}"
            raise RuntimeError(routine, status_code.MISALIGNED_SUB_BUFFER_OFFSET, what)
        return self._part(span, flags)

    def alias(self, routine: str, context: Context, size: int, flags: int) -> Buffer:
        """The first bytes under flags of their own, for an image that lies in them."""
        flags = _narrowed_flags(routine, self.flags, flags)
        return self._part(self.region(routine, context, 0, size), flags)

    def _part(self, span: Span, flags: int) -> Buffer:
        part = copy.copy(self)
        part.associated_memobject = self.associated_memobject or self
        part.address, part.offset, part.size = span.address, span.start, span.size
        part.flags, part._span, part.hostbuf, part.map_count = flags, span, None, 0
        return part

    def get_host_array(
        self, shape: int | Sequence[int], dtype: DTypeLike, order: Literal["C", "F"] = "C"
    ) -> NDArray[Any]:
        """A view of the host memory that a `USE_HOST_PTR` buffer lies in."""
        if not self.flags & mem_flags.USE_HOST_PTR:
            what = "only a buffer that was created with USE_HOST_PTR has a host array"
            raise LogicError("get_host_array", status_code.INVALID_VALUE, what)
        span = self.region("get_host_array", self.context, 0, array_size(shape, dtype))
        return np.ndarray(shape, dtype, span.data, order=order)

    def release(self) -> None:
        """Free the memory as soon as no command or sub-buffer needs it."""
        if self._span is None:
            raise LogicError("release", status_code.INVALID_VALUE, "the buffer was released before")
        self._span = self.hostbuf = None

    def span(self, routine: str, context: Context, role: str = "the buffer") -> Span:
        """The buffer's own bytes, for a command of `context` that calls it `role`."""
        if self._span is None:
            raise LogicError(routine, status_code.INVALID_MEM_OBJECT, f"{role} has been released")
        if context is not self.context:
            what = f"{role} belongs to another context than the queue"
            raise LogicError(routine, status_code.INVALID_CONTEXT, what)
        return self._span

    def region(self, routine: str, context: Context, offset: int, size: int) -> Span:
        span = self.span(routine, context)
        offset, size = operator.index(offset), operator.index(size)
        if offset < 0 or size < 0 or offset + size > self.size:
            what = f"{size:,} bytes at offset {offset:,} do not fit in a buffer of {self.size:,}"
            raise LogicError(routine, status_code.INVALID_VALUE, what)
        return span.part(offset, size)


class LocalMemory:
    """The argument for a `local` pointer: `size` bytes for each work-group."""

    def __init__(self, size: int) -> None:
        self.size = operator.index(size)

    def __repr__(self) -> str:
        return f"LocalMemory({self.size})"


def array_size(shape: int | Sequence[int], dtype: DTypeLike) -> int:
    """The bytes of an array that is to lie over a buffer."""
    if np.dtype(dtype).hasobject:
        raise TypeError("a buffer cannot be mapped as Python objects")
    return int(np.prod(shape)) * np.dtype(dtype).itemsize


def check_flags(flags: int, *, has_hostbuf: bool, routine: str = "Buffer") -> None:
    if flags & ~sum(mem_flags.names()):
        what = f"{flags:#x} is not a combination of mem_flags"
        raise LogicError(routine, status_code.INVALID_VALUE, what)
    for group in _EXCLUSIVE:
        if (flags & group).bit_count() > 1:
            what = f"the flags {mem_flags.to_string(flags & group)} exclude each other"
            raise LogicError(routine, status_code.INVALID_VALUE, what)
    if not has_hostbuf and flags & _FROM_HOST:
        what = f"{mem_flags.to_string(flags & _FROM_HOST)} needs a hostbuf"
        raise LogicError(routine, status_code.INVALID_HOST_PTR, what)
    if has_hostbuf and not flags & _FROM_HOST:
        what = "a hostbuf needs the flag COPY_HOST_PTR or USE_HOST_PTR"
        raise LogicError(routine, status_code.INVALID_HOST_PTR, what)


def _narrowed_flags(routine: str, inherited: int, flags: int) -> int:
    if flags & _PLACEMENT:
        what = f"it lies in another buffer, so it takes no {mem_flags.to_string(flags)}"
        raise LogicError(routine, status_code.INVALID_VALUE, what)
    check_flags(flags, has_hostbuf=False)
    for group in _KERNEL_ACCESS, _HOST_ACCESS:
        had, asked = inherited & group, flags & group
        if had not in (0, mem_flags.READ_WRITE) and asked not in (0, had, mem_flags.HOST_NO_ACCESS):
            what = f"a part of a {mem_flags.to_string(had)} buffer cannot be "
            raise LogicError(routine, status_code.INVALID_VALUE, what + mem_flags.to_string(asked))
        flags |= asked or had
    return flags | inherited & _PLACEMENT


def _buffer_size(size: int, source: Bytes | None, most: int) -> int:
    size = operator.index(size)
    if source is not None:
        if size > source.size:
            what = f"the size is {size:,} bytes, but hostbuf has only {source.size:,}"
            raise LogicError("Buffer", status_code.INVALID_VALUE, what)
        size = size or source.size
    if not 0 < size <= most:
        what = f"a buffer on this device has 1 to {most:,} bytes, not {size:,}"
        if most < size <= Device.max_mem_alloc_size:
            what += "; use smaller buffers, or a board with more memory"
        raise LogicError("Buffer", status_code.INVALID_BUFFER_SIZE, what)
    return size


def _no_room(what: str) -> MemoryError:
    return MemoryError("Buffer", status_code.MEM_OBJECT_ALLOCATION_FAILURE, what)
