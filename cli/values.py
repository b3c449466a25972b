"""Reading the NAME=VALUE words of `clweave run`."""

from __future__ import annotations

import os
import re
import tokenize
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clweave.cli.commandline import suggestion
from clweave.cli.errors import Failure, UsageError
from clweave.cli.pictures import read_picture, read_sampler
from clweave.hls.images import chosen
from clweave.hls.ir.nodes import Argument, Kernel
from clweave.hls.ir.types import Space
from clweave.hls.options import BuildOptions
from clweave.host import Device, LocalMemory
from clweave.host.arguments import declaration, describe_parameter, scalar_types

_COUNT = re.compile(r"[0-9]{1,30}|0[xX][0-9a-fA-F]{1,30}")
_INTEGER = re.compile(rf"([-+]?(?:{_COUNT.pattern}))[uUlL]{{0,3}}")
_FLOAT = re.compile(
    r"(?i)([-+]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?|infinity|inf|nan))f?"
)


def split_assignments(words: Sequence[str]) -> dict[str, str]:
    assignments: dict[str, str] = {}
    for word in words:
        name, _, text = word.partition("=")
        if not name or not text:
            raise UsageError(f"expected NAME=VALUE, not '{word}'")
        if name in assignments:
            raise UsageError(f"{name} is given twice")
        assignments[name] = text
    return assignments


def read_values(kernel: Kernel, assignments: dict[str, str], options: BuildOptions) -> list[Any]:
    """A value for each parameter. A buffer's is an array, in C order and little-endian."""
    names = [argument.name for argument in kernel.parameters]
    signature = f"{kernel.name}({', '.join(map(declaration, kernel.parameters))})"
    for name in assignments:
        if name not in names:
            raise Failure(f"{signature} has no argument '{name}'{suggestion(name, names)}")
    samplers = (each for each in kernel.parameters if each.sampler)
    asked = {
        a.name: str(a.sampler) for a in samplers if chosen(options.samplers, kernel.name, a.name)
    }
    assignments = asked | assignments
    if missing := [name for name in names if name not in assignments]:
        raise Failure(f"{signature} still needs {' '.join(f'{name}=...' for name in missing)}")
    values: list[Any] = []
    for index, argument in enumerate(kernel.parameters):
        role, text = describe_parameter(kernel, index), assignments[argument.name]
        if argument.image:
            fixed = chosen(options.image_formats, kernel.name, argument.name) is not None
            load = partial(_read_array, role, text)
            values.append(read_picture(argument, role, text, load, fixed=fixed))
        elif argument.sampler:
            values.append(read_sampler(role, text))
        else:
            values.append(_read_value(argument, role, text))
    return values


def _read_value(argument: Argument, role: str, text: str) -> Any:
    if argument.space is None:
        return _read_array(role, text) if text.endswith(".npy") else _numbers(argument, role, text)
    count = _number(text) if _COUNT.fullmatch(text) else None
    if argument.space is Space.LOCAL:
        if not isinstance(count, int):
            raise Failure(f"{role} takes a count of elements, not '{text}'")
        return LocalMemory(count * max(argument.size, 1))
    if isinstance(count, int):
        return _zeros(argument, role, count)
    if text == "null":
        return None
    if _number(text) is not None or not (text.endswith(".npy") or os.path.exists(text)):
        raise Failure(f"{role} takes a .npy file or a count of zeroed elements, not '{text}'")
    return _as_elements(argument, role, text, _read_array(role, text))


def _numbers(argument: Argument, role: str, text: str) -> Any:
    if argument.dtype is None:
        raise Failure(f"{role} takes a .npy file that holds one struct, not '{text}'")
    numbers = [_number(part.strip()) for part in text.split(",")]
    vector = argument.size > np.dtype(argument.dtype).itemsize
    if None in numbers or (len(numbers) > 1) != vector:
        expected = "a number for each component, joined by commas" if vector else "a number"
        raise Failure(f"{role} takes {expected}, not '{text}'")
    if argument.dtype.startswith("float"):
        # The integer 0 has no sign.
        numbers = [
            -0.0 if p.strip() == "-0" else n for p, n in zip(text.split(","), numbers, strict=True)
        ]
    return numbers if vector else numbers[0]


def _number(text: str) -> int | float | None:
    if found := _INTEGER.fullmatch(text):
        return int(found[1], 16 if "x" in text.lower() else 10)
    if found := _FLOAT.fullmatch(text):
        value = float(found[1])
        return None if np.isinf(value) and "inf" not in text.lower() else value
    return None


def _zeros(argument: Argument, role: str, count: int) -> NDArray[Any]:
    dtype, size = np.dtype(argument.dtype or np.uint8), max(argument.size, 1)
    most = Device.max_mem_alloc_size // size
    if not 1 <= count <= most:
        raise Failure(f"{role} can have 1 to {most:,} elements, not {count:,}")
    lanes = size // dtype.itemsize
    return np.zeros((count, lanes) if lanes > 1 else count, dtype.newbyteorder("<"))


def _read_array(role: str, file: str) -> NDArray[Any]:
    try:
        with open(os.path.expanduser(file), "rb") as stream:
            if not stream.peek(8).startswith(np.lib.format.MAGIC_PREFIX):
                raise Failure(f"{role} takes a .npy file, as np.save writes; this is not one", file)
            array = np.lib.format.read_array(stream, allow_pickle=False)
    except OSError as error:
        raise UsageError(f"cannot read {role}: {error.strerror or error}", file) from None
    except (ValueError, EOFError, MemoryError, SyntaxError, tokenize.TokenError) as error:
        cause = f"it is damaged{' or too large' * isinstance(error, MemoryError)} ({error})"
        if "allow_pickle" in str(error):
            cause = "it holds Python objects"
        raise Failure(f"cannot read {role} from this file: {cause}", file) from None
    return array.astype(array.dtype.newbyteorder("<"), order="C", copy=False)


def _as_elements(argument: Argument, role: str, file: str, array: NDArray[Any]) -> NDArray[Any]:
    """Check that the kernel will read the same numbers as the file holds."""
    size, found = max(argument.size, 1), array.dtype
    if array.nbytes == 0:
        raise Failure(f"the array is empty, but {role} needs at least one element", file)
    if found.names and argument.size > 1 and found.itemsize != size:
        what = f"an element of {role} has {size} bytes, but the array's have {found.itemsize}"
        raise Failure(f"{what}; np.dtype(..., align=True) pads as C does", file)
    if argument.dtype is not None:
        wanted = np.dtype(argument.dtype).newbyteorder("<")
        if _is_other_signedness(array, wanted):
            array = array.view(wanted)
        elif set(scalar_types(found)) != {wanted}:
            what = f"the array holds {found}, but {role} needs {wanted.name}"
            raise Failure(f"{what}; save it with .astype(np.{wanted.name})", file)
        lanes = size // wanted.itemsize
        if lanes == 4 and array.ndim > 1 and array.shape[-1] == 3 and not found.names:
            what = f"the array has rows of 3, but an element of {role} takes the room of 4"
            raise Failure(f"{what}; pad each row", file)
    if array.nbytes % size:
        what = f"the array has {array.nbytes:,} bytes, but an element of {role} has {size}"
        raise Failure(what, file)
    return array


def _is_other_signedness(array: NDArray[Any], wanted: np.dtype[Any]) -> bool:
    """Whether these are integers of the right size, and all in range."""
    if (
        array.dtype.kind not in "iub"
        or wanted.kind not in "iu"
        or array.itemsize != wanted.itemsize
    ):
        return False
    return np.iinfo(wanted).min <= int(array.min()) and int(array.max()) <= np.iinfo(wanted).max
