"""Global and local memory, as kernel arguments."""

from __future__ import annotations

import builtins
import operator
import weakref
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from clweave.host.constants import mem_flags, mem_info, status_code
from clweave.host.context import Context
from clweave.host.errors import LogicError, MemoryError
from clweave.host.info import Queryable
from clweave.host.platform import Device

Bytes = NDArray[np.uint8]

_KERNEL_ACCESS = mem_flags.READ_WRITE | mem_flags.WRITE_ONLY | mem_flags.READ_ONLY
_HOST_ACCESS = mem_flags.HOST_WRITE_ONLY | mem_flags.HOST_READ_ONLY | mem_flags.HOST_NO_ACCESS
_FROM_HOST = mem_flags.USE_HOST_PTR | mem_flags.COPY_HOST_PTR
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


class Buffer(Queryable):
    """Global memory. Simulated devices work on these very bytes, so there is one copy."""

    _queries = mem_info

    def __init__(self, context: Context, flags: int, size: int = 0, hostbuf: Any = None) -> None:
        Context.require("Buffer", context)
        _check_flags(flags, hostbuf)
        source = None if hostbuf is None else host_bytes(hostbuf)
        self.size = _buffer_size(size, source)
        self.context = context
        self.flags = flags or mem_flags.READ_WRITE
        self.hostbuf = hostbuf if flags & mem_flags.USE_HOST_PTR else None

        address = context.addresses.allocate(self.size)
        if address is None:
            raise _no_room(f"the device has no {self.size:,} free bytes in a row; release a buffer")
        self.address = address
        self._free = weakref.finalize(self, context.addresses.free, address, self.size)
        self._bytes: Bytes | None = None
        try:
            if source is None:
                self._bytes = np.zeros(self.size, np.uint8)
            elif self.hostbuf is not None and source.flags.writeable:
                self._bytes = source[: self.size]
            else:
                self._bytes = source[: self.size].copy()
        except builtins.MemoryError:
            raise _no_room(f"the host has no {self.size:,} free bytes") from None

    def __repr__(self) -> str:
        return f"<clweave.host.Buffer of {self.size} bytes at {self.address:#x}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._free.alive:
            self.release()

    def release(self) -> None:
        """Free the memory now, rather than with the last reference."""
        if not self._free.alive:
            raise LogicError("release", status_code.INVALID_VALUE, "the buffer was released before")
        self._free()
        self._bytes = self.hostbuf = None

    def contents(self, routine: str, context: Context, role: str = "the buffer") -> Bytes:
        """The buffer's own bytes, for a command of `context` that calls it `role`."""
        if self._bytes is None:
            raise LogicError(routine, status_code.INVALID_MEM_OBJECT, f"{role} has been released")
        if context is not self.context:
            what = f"{role} belongs to another context than the queue"
            raise LogicError(routine, status_code.INVALID_CONTEXT, what)
        return self._bytes


class LocalMemory:
    """The argument for a `local` pointer: `size` bytes for each work-group."""

    def __init__(self, size: int) -> None:
        self.size = operator.index(size)

    def __repr__(self) -> str:
        return f"LocalMemory({self.size})"


def _check_flags(flags: int, hostbuf: Any) -> None:
    if flags & ~sum(mem_flags.names()):
        what = f"{flags:#x} is not a combination of mem_flags"
        raise LogicError("Buffer", status_code.INVALID_VALUE, what)
    for group in _EXCLUSIVE:
        if (flags & group).bit_count() > 1:
            what = f"the flags {mem_flags.to_string(flags & group)} exclude each other"
            raise LogicError("Buffer", status_code.INVALID_VALUE, what)
    if hostbuf is None and flags & _FROM_HOST:
        what = f"{mem_flags.to_string(flags & _FROM_HOST)} needs a hostbuf"
        raise LogicError("Buffer", status_code.INVALID_HOST_PTR, what)
    if hostbuf is not None and not flags & _FROM_HOST:
        what = "a hostbuf needs the flag COPY_HOST_PTR or USE_HOST_PTR"
        raise LogicError("Buffer", status_code.INVALID_HOST_PTR, what)


def _buffer_size(size: int, source: Bytes | None) -> int:
    size = operator.index(size)
    if source is not None:
        if size > source.size:
            what = f"the size is {size:,} bytes, but hostbuf has only {source.size:,}"
            raise LogicError("Buffer", status_code.INVALID_VALUE, what)
        size = size or source.size
    if not 0 < size <= Device.max_mem_alloc_size:
        what = f"a buffer has 1 to {Device.max_mem_alloc_size:,} bytes, not {size:,}"
        raise LogicError("Buffer", status_code.INVALID_BUFFER_SIZE, what)
    return size


def _no_room(what: str) -> MemoryError:
    return MemoryError("Buffer", status_code.MEM_OBJECT_ALLOCATION_FAILURE, what)
