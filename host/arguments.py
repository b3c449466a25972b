"""Checking a Python value against a kernel's parameter, and laying it out as the kernel does."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from clweave.hls.ir.nodes import Argument, Kernel
from clweave.hls.ir.types import Space
from clweave.hls.limits import local_capacity
from clweave.host.buffer import Buffer, LocalMemory
from clweave.host.constants import mem_flags, status_code
from clweave.host.errors import ArgumentError
from clweave.host.images import Image
from clweave.host.pipes import Pipe
from clweave.host.samplers import Sampler

# A value's little-endian bytes, or what a pointer points to: None is the null pointer.
Bound = bytes | Buffer | LocalMemory | Pipe | Image | Sampler | None


class Parameter:
    """One parameter of a kernel, at position `index`."""

    def __init__(self, kernel: Kernel, index: int) -> None:
        self.argument = argument = kernel.arguments[index]
        self.description = describe_parameter(kernel, index)
        self._scalar = np.dtype(argument.dtype).newbyteorder("<") if argument.dtype else None
        self._declared: np.dtype[Any] | None = None

    def declare(self, dtype: DTypeLike | None) -> None:
        """Have any number converted to `dtype`, as `set_scalar_arg_dtypes` promises."""
        declared = None if dtype is None else np.dtype(dtype)
        if declared is not None:
            if self.argument.space or self.argument.pipe or self.argument.sampler:
                raise self._refuse(f"is not a number, so its dtype must be None, not {declared}")
            self._pack_array(np.zeros((), declared))
        self._declared = declared

    def bind(self, value: Any) -> Bound:
        if self.argument.pipe:
            return self._check_pipe(value)
        if self.argument.image:
            return self._check_image(value, self.argument.image.access)
        if self.argument.sampler:
            if not isinstance(value, Sampler):
                raise self._refuse(f"takes a Sampler, not {_describe(value)}")
            return value
        if self.argument.space is None:
            return self._pack(value)
        if self.argument.space is Space.LOCAL:
            return self._check_local(value)
        if value is None or isinstance(value, Buffer):
            return value
        hint = ""
        if isinstance(value, np.ndarray):
            hint = "; wrap it in Buffer(context, mem_flags.COPY_HOST_PTR, hostbuf=...)"
        raise self._refuse(f"takes a Buffer or None, not {_describe(value)}{hint}")

    def _check_pipe(self, value: Any) -> Pipe:
        if not isinstance(value, Pipe):
            raise self._refuse(f"takes a Pipe, not {_describe(value)}")
        if value.packet_size != self.argument.size:
            raise self._refuse(
                f"has packets of {self.argument.size} bytes, not {value.packet_size}"
            )
        return value

    def _check_image(self, value: Any, access: str) -> Image:
        if not isinstance(value, Image):
            raise self._refuse(f"takes an Image, not {_describe(value)}")
        if value.layout.kind != self.argument.type_name:
            raise self._refuse(f"cannot take an {value.layout.kind}")
        limit = value.flags & (mem_flags.READ_ONLY | mem_flags.WRITE_ONLY)
        if limit and (flag := mem_flags.to_string(limit)) != access.upper():
            raise self._refuse(f"cannot take an image that was created {flag}")
        return value

    def _check_local(self, value: Any) -> LocalMemory:
        if not isinstance(value, LocalMemory):
            raise self._refuse(f"takes LocalMemory(bytes), not {_describe(value)}")
        if value.size <= 0:
            raise self._refuse(f"needs at least 1 byte, not {value.size}", size=True)
        capacity = local_capacity(self.argument)
        if value.size > capacity:
            raise self._refuse(
                f"is given {value.size} bytes, but the hardware is built for at most {capacity}; "
                f"put __attribute__((local_mem_size({value.size}))) on the parameter to raise that",
                size=True,
            )
        return value

    def _pack(self, value: Any) -> bytes:
        if self._declared is not None and isinstance(value, np.number | np.bool_):
            value = value.item()
        # NumPy comes first: np.float64 is a Python float too.
        if isinstance(value, np.generic | np.ndarray):
            return self._pack_array(np.asarray(value))
        if isinstance(value, bytes | bytearray | memoryview):
            return self._check_size(bytes(value), value)
        if self._scalar is not None:
            if isinstance(value, int | float) and self._lanes == 1:
                return self._pack_number(value)
            if isinstance(value, complex):
                value = (value.real, value.imag)
            if isinstance(value, tuple | list) and self._lanes > 1:
                return self._check_size(b"".join(map(self._pack_number, value)), value)
        try:
            # Those of ctypes and the array module, for instance.
            memory = memoryview(value)
        except TypeError:
            raise self._refuse(f"takes {self._expected}, not {_describe(value)}") from None
        if self._scalar is None:
            return self._check_size(bytes(memory), value)
        return self._pack_array(np.asarray(memory))

    def _pack_number(self, number: Any) -> bytes:
        assert self._scalar is not None
        if isinstance(number, np.generic):
            number = number.item()
        if self._scalar.kind == "f" and isinstance(number, int | float):
            try:
                with np.errstate(all="ignore", over="raise"):
                    return np.array(float(number)).astype(self._scalar).tobytes()
            except (FloatingPointError, OverflowError):
                raise self._refuse(f"cannot hold {number}") from None
        if not isinstance(number, int):
            raise self._refuse(f"takes {self._expected}, not {_describe(number)}")
        scalar = self._scalar
        if self._declared is not None and self._declared.kind in "iu":
            scalar = self._declared.newbyteorder("<")
        limits = np.iinfo(scalar)
        if not limits.min <= number <= limits.max:
            raise self._refuse(f"cannot hold {number}: its range is {limits.min} to {limits.max}")
        return np.array(number, scalar).tobytes()

    def _pack_array(self, array: NDArray[Any]) -> bytes:
        if array.dtype.hasobject or not all(map(self._accepts, scalar_types(array.dtype))):
            resized = array.nbytes != self.argument.size
            raise self._refuse(f"takes {self._expected}, not {_describe(array)}", size=resized)
        return self._check_size(array.astype(array.dtype.newbyteorder("<")).tobytes(), array)

    def _accepts(self, scalar: np.dtype[Any]) -> bool:
        if self._scalar is None:
            return True
        kinds = "f" if self._scalar.kind == "f" else "iub"
        return scalar.kind in kinds and scalar.itemsize == self._scalar.itemsize

    def _check_size(self, packed: bytes, value: Any) -> bytes:
        size = self.argument.size
        if self._lanes == 3 and 4 * len(packed) == 3 * size:
            return packed.ljust(size, b"\0")
        if len(packed) != size:
            hint = "; np.dtype(..., align=True) pads as C does" if self._scalar is None else ""
            found = f"{_describe(value)}, which has {len(packed)}"
            raise self._refuse(f"takes {size} bytes, not {found}{hint}", size=True)
        return packed

    @property
    def _lanes(self) -> int:
        if self._scalar is None:
            return 1
        lanes = self.argument.size // self._scalar.itemsize
        return 3 if lanes == 4 and self.argument.type_name.endswith("3") else lanes

    @property
    def _expected(self) -> str:
        if self._scalar is None:
            return f"a NumPy structured scalar of {self.argument.size} bytes"
        if self._lanes > 1:
            return f"{self._lanes} values of np.{self._scalar.name}"
        return (
            f"np.{self._scalar.name} or a Python {'float' if self._scalar.kind == 'f' else 'int'}"
        )

    def _refuse(self, complaint: str, *, size: bool = False) -> ArgumentError:
        code = status_code.INVALID_ARG_SIZE if size else status_code.INVALID_ARG_VALUE
        return ArgumentError("set_arg", code, f"{self.description} {complaint}")


def describe_parameter(kernel: Kernel, index: int) -> str:
    return f"argument {index + 1} of {kernel.name} ({declaration(kernel.arguments[index])})"


def declaration(argument: Argument) -> str:
    """The parameter as its source spells it, such as `global float* xs`."""
    space = f"{argument.space.value} " if argument.space else "pipe " * bool(argument.pipe)
    if argument.image:
        space = f"{argument.image.access} "
    return f"{space}{argument.type_name} {argument.name}"


def scalar_types(dtype: np.dtype[Any]) -> Iterator[np.dtype[Any]]:
    if dtype.names:
        for name in dtype.names:
            yield from scalar_types(dtype[name].base)
    elif dtype.kind == "c":
        yield np.finfo(dtype).dtype
    else:
        yield dtype


def _describe(value: Any) -> str:
    if isinstance(value, np.generic | np.ndarray):
        name = f"np.{value.dtype.name}" if value.dtype.names is None else str(value.dtype)
        return f"an array of {value.size} {name}" if value.ndim else name
    if value is None or isinstance(value, LocalMemory):
        return repr(value)
    if isinstance(value, int | float):
        return f"the {type(value).__name__} {value}"
    return "an Image" if isinstance(value, Image) else f"a {type(value).__name__}"
