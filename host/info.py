"""`get_info`, answered from the attribute that has the query's name."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, ClassVar

from clweave.host.constants import Constants, status_code
from clweave.host.errors import LogicError


class Queryable:
    _queries: ClassVar[type[Constants]]

    def get_info(self, param: int) -> Any:
        return getattr(self, answer("get_info", self._queries.names(), param).lower())


class Counted(Queryable):
    """OpenCL counts references to these. As in PyOpenCL, the Python object holds the only one."""

    reference_count = 1


def answer(routine: str, answers: Mapping[int, Any], param: int) -> Any:
    if param not in answers:
        raise LogicError(routine, status_code.INVALID_VALUE, f"{param!r} is not a known query")
    return answers[param]
