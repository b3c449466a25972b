"""Programs: the front end runs at `build`, and each kernel's hardware at its first launch."""

from __future__ import annotations

import os
import re
import shlex
import warnings
from collections.abc import Sequence
from typing import Any, Self

from clweave.hls.diagnostics import CompileError
from clweave.hls.options import BuildOptions, OptionError
from clweave.host.constants import build_status, program_build_info, program_info, status_code
from clweave.host.context import Context
from clweave.host.errors import CompilerWarning, LogicError, RuntimeError, SourceError
from clweave.host.executable import Executable
from clweave.host.info import Queryable, answer
from clweave.host.kernel import Kernel
from clweave.host.platform import Device
from clweave.host.translation import load_unit
from clweave.sim.errors import DeviceError

_SHELL_WORDS = re.compile(r'\s-(?:[DIw]|Werror|cl-|-)|^(?:-I\s*)?"')


class Program(Queryable):
    """`filename` names the source in messages, and `#include "..."` looks beside it."""

    _queries = program_info

    def __init__(
        self, context: Context, src: str | bytes, *, filename: str | os.PathLike[str] = "<source>"
    ) -> None:
        Context.require("Program", context)
        if not isinstance(src, str | bytes):
            raise TypeError(f"the source must be text or bytes, not {type(src).__name__}")
        self.context, self.source = context, src
        self.devices, self.num_devices = context.devices, context.num_devices
        self._filename = os.fspath(filename)
        self._executables: dict[str, Executable] = {}
        self._status, self._options, self._log = build_status.NONE, "", ""

    def build(
        self,
        options: str | Sequence[str] | None = None,
        devices: Sequence[Device] | None = None,
        cache_dir: str | None = None,
    ) -> Self:
        """A build serves all devices, and `CLWEAVE_CACHE` chooses the cache folder."""
        self._executables, self._status = {}, build_status.ERROR
        self._options = options if isinstance(options, str) else _join(options or ())
        try:
            parsed = BuildOptions.parse(self._options)
            unit = load_unit(self.source, self._filename, parsed)
            shown = parsed.filter_warnings(unit.warnings)
        except OptionError as error:
            self._log = str(error)
            raise RuntimeError("build", status_code.INVALID_BUILD_OPTIONS, self._log) from None
        except CompileError as error:
            self._log = str(error)
            raise SourceError(
                "build", status_code.BUILD_PROGRAM_FAILURE, error.diagnostics
            ) from None
        except DeviceError as error:
            self._log = str(error)
            raise RuntimeError("build", status_code.OUT_OF_RESOURCES, self._log) from None
        self._executables = {
            name: Executable(kernel, parsed, unit.key(name))
            for name, kernel in unit.kernels.items()
        }
        self._status, self._log = build_status.SUCCESS, "\n".join(map(str, shown))
        if shown:
            warnings.warn(f"\n{self._log}", CompilerWarning, stacklevel=2)
        return self

    def get_build_info(self, device: Device, param: int) -> Any:
        answers = {
            program_build_info.STATUS: self._status,
            program_build_info.OPTIONS: self._options,
            program_build_info.LOG: self._log,
        }
        return answer("get_build_info", answers, param)

    @property
    def num_kernels(self) -> int:
        return len(self._built())

    @property
    def kernel_names(self) -> str:
        return ";".join(self._built())

    def all_kernels(self) -> list[Kernel]:
        return [Kernel(self, name) for name in self._built()]

    def __getattr__(self, name: str) -> Kernel:
        if "_executables" not in vars(self):
            raise AttributeError(name)
        try:
            return Kernel(self, name)
        except LogicError as error:
            raise AttributeError(error.what) from None

    def find_executable(self, name: str) -> Executable:
        built = self._built()
        if name not in built:
            what = f"the program has no kernel {name!r}; it has {', '.join(built) or 'none'}"
            raise LogicError("Kernel", status_code.INVALID_KERNEL_NAME, what)
        return built[name]

    def _built(self) -> dict[str, Executable]:
        if self._status != build_status.SUCCESS:
            what = "the program has not been built; call its build() first"
            raise LogicError("Kernel", status_code.INVALID_PROGRAM_EXECUTABLE, what)
        return self._executables


def _join(items: Sequence[str]) -> str:
    """PyOpenCL joins a list with spaces, so an item may hold several options or a quoted path.

    Any other item is one word, even if it has spaces.
    """
    words = map(os.fsdecode, items)
    return " ".join(word if _SHELL_WORDS.search(word) else shlex.quote(word) for word in words)
