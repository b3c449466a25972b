"""Makes dataclasses of parsed JSON, and checks each value against its field's annotation."""

from __future__ import annotations

import reprlib
from dataclasses import is_dataclass
from enum import Enum
from functools import cache
from types import UnionType
from typing import Any, Literal, TypeVar, get_args, get_origin, get_type_hints

Record = TypeVar("Record")

# What reading a damaged JSON document may raise, from `json.loads` to `read_record`.
DAMAGE = (ValueError, TypeError, LookupError, AttributeError, RecursionError)

_annotations = cache(get_type_hints)


def read_record(kind: type[Record], given: Any) -> Record:
    """Raises one of `DAMAGE`. No stored number is negative, or has more than 64 bits."""
    record: Record = _read(kind, given, kind.__name__)
    return record


def _read(kind: Any, value: Any, name: str) -> Any:
    origin, parts = get_origin(kind), get_args(kind)
    if origin is UnionType:
        return None if value is None else _read(parts[0], value, name)
    if kind is Any or (origin is Literal and value in parts):
        return value
    if isinstance(value, dict):
        if origin is dict:
            return {key: _read(parts[1], each, key) for key, each in value.items()}
        if isinstance(kind, type) and is_dataclass(kind):
            fields = _annotations(kind)
            return kind(**{key: _read(fields.get(key), each, key) for key, each in value.items()})
    elif isinstance(value, list):
        if origin in (list, tuple) and (origin is list or ... in parts or len(parts) == len(value)):
            return origin(_read(parts[0], each, name) for each in value)
    elif isinstance(kind, type) and issubclass(kind, Enum):
        return kind(value)
    elif type(value) in (int, float):
        if kind in (type(value), float) and 0 <= value < 1 << 64:
            return value
    elif type(value) is kind:
        return value
    raise ValueError(f"'{name}' cannot be {reprlib.repr(value)}")
