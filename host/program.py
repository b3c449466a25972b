"""Programs: the front end runs at `build`, and each kernel's hardware at its first launch."""

from __future__ import annotations

import contextlib
import os
import re
import shlex
import warnings
from collections.abc import Iterator, Sequence
from typing import Any, Self

from clweave.boards.options import parse_options
from clweave.hls.diagnostics import CompileError
from clweave.hls.options import BuildOptions, OptionError
from clweave.host.binaries import Binary, BinaryError
from clweave.host.constants import (
    build_status,
    program_binary_type,
    program_build_info,
    program_info,
    status_code,
)
from clweave.host.context import Context
from clweave.host.designs import Designs
from clweave.host.errors import CompilerWarning, Error, LogicError, RuntimeError, SourceError
from clweave.host.executable import Executable
from clweave.host.info import Counted, answer
from clweave.host.kernel import Kernel
from clweave.host.linking import (
    CREATE_LIBRARY,
    ENABLE_LINK_OPTIONS,
    LinkError,
    after_preprocessing,
    merge_options,
    split_link_options,
)
from clweave.host.platform import Device
from clweave.host.translation import Unit, compile_unit, link_unit, load_unit
from clweave.sim.errors import DeviceError

Options = str | Sequence[str] | None

# For each step, the codes of wrong options and of a program that is refused.
_CODES = {
    "build": (status_code.INVALID_BUILD_OPTIONS, status_code.BUILD_PROGRAM_FAILURE),
    "compile": (status_code.INVALID_COMPILER_OPTIONS, status_code.COMPILE_PROGRAM_FAILURE),
    "link_program": (status_code.INVALID_LINKER_OPTIONS, status_code.LINK_PROGRAM_FAILURE),
}
_SHELL_WORDS = re.compile(
    r'\s-(?:[DIw]|Werror|cl-|-|create-library|enable-link)|^(?:-I\s*)?"|="[^"]*\s|\\"'
)


class Program(Counted):
    """`Program(context, source)`, or `Program(context, devices, binaries)`.

    `filename` names the source in messages, and `#include "..."` looks beside it.
    """

    _queries = program_info

    def __init__(
        self,
        context: Context,
        src: str | bytes | Sequence[Device],
        binaries: Sequence[bytes] | None = None,
        *,
        filename: str | os.PathLike[str] = "<source>",
    ) -> None:
        Context.require("Program", context)
        self.context, self.devices = context, context.devices
        self.source: str | bytes = ""
        self._filename, self._from_source = os.fspath(filename), binaries is None
        self._executables: dict[str, Executable] | None = None
        self._status, self._options, self._log = build_status.NONE, "", ""
        self._binary: Binary | None = None
        self._given: list[bytes] = []
        if binaries is not None:
            self._load(src, binaries)
        elif isinstance(src, str | bytes):
            self.source = src
        else:
            raise TypeError(f"the source must be text or bytes, not {type(src).__name__}")
        self.num_devices = len(self.devices)

    def build(
        self,
        options: Options = None,
        devices: Sequence[Device] | None = None,
        cache_dir: str | None = None,
    ) -> Self:
        """A build serves all devices, and `CLWEAVE_CACHE` chooses the cache folder."""
        if not self._from_source and not self._given:
            what = "a program that comes from link_program is built already"
            raise LogicError("build", status_code.INVALID_OPERATION, what)
        with self._step("build", options, devices):
            parsed = parse_options(self._options)
            if self._from_source:
                unit = load_unit(self.source, self._filename, parsed)
            else:
                binary, *_ = map(Binary.from_bytes, self._given)
                parsed = merge_options([_options_of(binary)], parsed, binary.sealed)
                unit = link_unit(binary.modules, parsed, complete=True)
            self._keep(program_binary_type.EXECUTABLE, unit, parsed)
        return self._warn()

    def compile(
        self,
        options: Options = None,
        devices: Sequence[Device] | None = None,
        headers: Sequence[tuple[str, Program]] | None = None,
    ) -> Self:
        """Make an input for `link_program`. `headers` gives names to other programs' sources."""
        if not (self._from_source and all(each._from_source for _, each in headers or ())):
            what = "the program and its headers must have been created from source"
            raise LogicError("compile", status_code.INVALID_OPERATION, what)
        with self._step("compile", options, devices):
            parsed = parse_options(self._options)
            # Of several headers with one name, the first counts.
            named = {name: each.source for name, each in reversed(headers or ())}
            unit = compile_unit(self.source, self._filename, parsed, named)
            self._keep(program_binary_type.COMPILED_OBJECT, unit, parsed)
        return self._warn()

    def link_from(
        self, programs: Sequence[Program], options: Options, devices: Sequence[Device] | None
    ) -> Self:
        """Become the result of `link_program`. If that fails, the build log says why."""
        routine, inputs = "link_program", [each._linkable(self.context) for each in programs]
        if not inputs:
            raise LogicError(routine, status_code.INVALID_VALUE, "there are no programs to link")
        self._from_source = False
        with self._step(routine, options, devices):
            own, rest = split_link_options(self._options)
            sealed, library = any(each.sealed for each in inputs), CREATE_LIBRARY in own
            parsed = merge_options(list(map(_options_of, inputs)), parse_options(rest), sealed)
            modules = [module for each in inputs for module in each.modules]
            unit = link_unit(modules, parsed, complete=not library)
            kind = program_binary_type.LIBRARY if library else program_binary_type.EXECUTABLE
            self._keep(kind, unit, parsed, sealed or (library and ENABLE_LINK_OPTIONS not in own))
        return self._warn()

    def get_build_info(self, device: Device | None, param: int) -> Any:
        self._check_devices("get_build_info", None if device is None else [device])
        kind = self._binary.kind if self._binary else program_binary_type.NONE
        answers = {
            program_build_info.STATUS: self._status,
            program_build_info.OPTIONS: self._options,
            program_build_info.LOG: self._log,
            program_build_info.BINARY_TYPE: kind,
        }
        return answer("get_build_info", answers, param)

    @property
    def binaries(self) -> list[bytes]:
        """One for each device, and all the same. They are empty until there is one."""
        return [self._binary.to_bytes() if self._binary else b""] * self.num_devices

    @property
    def binary_sizes(self) -> list[int]:
        return list(map(len, self.binaries))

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
        loaded = self._binary and self._binary.kind == program_binary_type.EXECUTABLE
        if loaded and self._status == build_status.NONE:
            self.build()
        if self._executables is None:
            what = "the program has not been built; call its build() first"
            raise LogicError("Kernel", status_code.INVALID_PROGRAM_EXECUTABLE, what)
        return self._executables

    def _load(self, devices: Any, binaries: Sequence[bytes]) -> None:
        """A damaged binary is refused by `build`, since only a program can have a log."""
        self._check_devices("Program", devices)
        self.devices, self._given = list(devices), [bytes(memoryview(each)) for each in binaries]
        if not self._given or len(self._given) != len(self.devices) or not all(self._given):
            what = "there must be one binary for each device, and none may be empty"
            raise LogicError("Program", status_code.INVALID_VALUE, what)
        try:
            self._binary, *_ = map(Binary.from_bytes, self._given)
        except BinaryError as error:
            self._log = str(error)

    def _check_devices(self, routine: str, devices: Sequence[Device] | None) -> None:
        for device in devices or ():
            if device not in self.devices:
                what = f"{device!r} is not one of the context's devices"
                raise LogicError(routine, status_code.INVALID_DEVICE, what)

    def _linkable(self, context: Context) -> Binary:
        if self.context is not context:
            what = "a program belongs to another context"
            raise LogicError("link_program", status_code.INVALID_PROGRAM, what)
        if self._binary is None or self._binary.kind == program_binary_type.EXECUTABLE:
            what = "only compiled programs and libraries can be linked; call compile(), not build()"
            raise LogicError("link_program", status_code.INVALID_OPERATION, what)
        return self._binary

    @contextlib.contextmanager
    def _step(
        self, routine: str, options: Options, devices: Sequence[Device] | None
    ) -> Iterator[None]:
        """Whatever goes wrong becomes the log, and the error that OpenCL has for it."""
        self._check_devices(routine, devices)
        self._executables, self._status = None, build_status.ERROR
        self._binary = None if self._from_source else self._binary
        self._options = options if isinstance(options, str) else _join(options or ())
        wrong_options, refused = _CODES[routine]
        failure: Error
        try:
            yield
        except CompileError as error:
            failure = SourceError(routine, refused, error.diagnostics)
        except OptionError as error:
            failure = RuntimeError(routine, wrong_options, str(error))
        except LinkError as error:
            failure = RuntimeError(routine, refused, str(error))
        except BinaryError as error:
            failure = RuntimeError(routine, status_code.INVALID_BINARY, str(error))
        except DeviceError as error:
            failure = RuntimeError(routine, status_code.OUT_OF_RESOURCES, str(error))
        else:
            self._status = build_status.SUCCESS
            return
        self._log = failure.what
        raise failure from None

    def _keep(self, kind: int, unit: Unit, options: BuildOptions, sealed: bool = False) -> None:
        self._log = "\n".join(map(str, options.filter_warnings(unit.warnings)))
        options = after_preprocessing(options)
        self._binary = Binary(kind, str(options), unit.modules, sealed)
        if kind == program_binary_type.EXECUTABLE:
            designs = Designs(unit, options)
            self._executables = {name: Executable(designs, name) for name in unit.kernels}

    def _warn(self) -> Self:
        if self._log:
            warnings.warn(f"\n{self._log}", CompilerWarning, stacklevel=3)
        return self


def link_program(
    context: Context,
    programs: Sequence[Program],
    options: Options = None,
    devices: Sequence[Device] | None = None,
) -> Program:
    """Join compiled programs and libraries into one that runs, or `-create-library`."""
    return Program(context, "").link_from(programs, options, devices)


def _options_of(binary: Binary) -> BuildOptions:
    try:
        return parse_options(binary.options)
    except OptionError as error:
        raise BinaryError(f"the program binary has options that cannot be used: {error}") from None


def _join(items: Sequence[str]) -> str:
    """PyOpenCL joins a list with spaces, so an item may hold several options or quoted words.

    Any other item is one word, even if it has spaces.
    """
    words = map(os.fsdecode, items)
    return " ".join(word if _SHELL_WORDS.search(word) else shlex.quote(word) for word in words)
