"""Build options: OpenCL's own and clweave's."""

from __future__ import annotations

import difflib
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from clweave.hls.diagnostics import CompileError, Diagnostic
from clweave.hls.images import PixelFormat, Sampling
from clweave.hls.target import BUS_WIDTHS, FAMILIES, Target

MAX_LANES = 16
MAX_COMPUTE_UNITS = 16
MAX_INTERVAL = 256
MAX_PIPE_DEPTH = 1 << 24


class OptionError(ValueError):
    """A build option is unknown, malformed or not supported."""


# Each switch, and the field that it sets.
_SWITCHES = {
    "-w": "no_warnings",
    "-Werror": "warnings_as_errors",
    "-g": "debug",
    "-cl-single-precision-constant": "single_precision_constant",
    "-cl-denorms-are-zero": "denorms_are_zero",
    "-cl-fp32-correctly-rounded-divide-sqrt": "fp32_correctly_rounded_divide_sqrt",
    "-cl-opt-disable": "opt_disable",
    "-cl-strict-aliasing": "strict_aliasing",
    "-cl-uniform-work-group-size": "uniform_work_group_size",
    "-cl-no-subgroup-ifp": "no_subgroup_ifp",
    "-cl-mad-enable": "mad_enable",
    "-cl-no-signed-zeros": "no_signed_zeros",
    "-cl-unsafe-math-optimizations": "unsafe_math_optimizations",
    "-cl-finite-math-only": "finite_math_only",
    "-cl-fast-relaxed-math": "fast_relaxed_math",
    "-cl-kernel-arg-info": "kernel_arg_info",
    "--may-alias": "may_alias",
    "--checked": "checked",
    "--profile": "profile",
}
_LEAN = "--lean"
_WITHOUT_VALUE = (*_SWITCHES, _LEAN)
# The specification spells this one differently among the linker's options.
_SYNONYMS = {"-cl-no-signed-zeroes": "-cl-no-signed-zeros"}
# In an order that lets one sweep follow every chain.
_IMPLICATIONS = {
    "fast_relaxed_math": ("finite_math_only", "unsafe_math_optimizations"),
    "unsafe_math_optimizations": ("mad_enable", "no_signed_zeros", "denorms_are_zero"),
}
_STANDARDS = {"CL1.0": 100, "CL1.1": 110, "CL1.2": 120, "CL2.0": 200, "CL3.0": 300}
# Each option that takes a count, the field that it sets, and its limit.
_COUNTS = {
    "--lanes": ("lanes", MAX_LANES),
    "--compute-units": ("compute_units", MAX_COMPUTE_UNITS),
    "--ii": ("ii", MAX_INTERVAL),
    "--pipe-depth": ("pipe_depth", MAX_PIPE_DEPTH),
}
# Each option that says what an argument is built for, the field that lists those, and its reader.
_CHOICES = {
    "--image-format": ("image_formats", PixelFormat.parse),
    "--sampler": ("samplers", Sampling.parse),
}
_WITH_VALUE = ("-cl-std", "--board", "--family", "--clock", "--bus-width", *_COUNTS, *_CHOICES)
_MACRO_HEAD = re.compile(r"[A-Za-z_]\w*(\([\w\s,.]*\))?", re.ASCII)
_SLOWEST_MHZ, _FASTEST_MHZ = 1, 1000


@dataclass(frozen=True, kw_only=True)
class BuildOptions:
    """Everything beside the source that decides a build.

    `defines` holds (name, replacement) pairs in order; a name may carry a parameter list.
    `standard` is the value of `__OPENCL_C_VERSION__`. A flag that another implies is set too.
    A count that is None is left to the kernel's attributes.
    `image_formats` and `samplers` go by `KERNEL.ARGUMENT`, `ARGUMENT`, or "" for all the others.
    `board` is only a name: all that it means to the compiler is in `target`.
    `str(options)` is the same for equal options, and `parse` reads it back.
    """

    defines: tuple[tuple[str, str], ...] = ()
    include_dirs: tuple[str, ...] = ()
    standard: int = 120
    target: Target = field(default_factory=Target)
    board: str | None = None
    lanes: int | None = None
    compute_units: int | None = None
    ii: int | None = None
    pipe_depth: int | None = None
    image_formats: tuple[tuple[str, PixelFormat], ...] = ()
    samplers: tuple[tuple[str, Sampling], ...] = ()
    may_alias: bool = False
    checked: bool = False
    profile: bool = False
    no_warnings: bool = False
    warnings_as_errors: bool = False
    debug: bool = False
    single_precision_constant: bool = False
    denorms_are_zero: bool = False
    fp32_correctly_rounded_divide_sqrt: bool = False
    opt_disable: bool = False
    strict_aliasing: bool = False
    uniform_work_group_size: bool = False
    no_subgroup_ifp: bool = False
    mad_enable: bool = False
    no_signed_zeros: bool = False
    unsafe_math_optimizations: bool = False
    finite_math_only: bool = False
    fast_relaxed_math: bool = False
    kernel_arg_info: bool = False

    def __post_init__(self) -> None:
        for flag, implied in _IMPLICATIONS.items():
            if getattr(self, flag):
                for name in implied:
                    object.__setattr__(self, name, True)

    @classmethod
    def parse(cls, options: str | Sequence[str] = "", target: Target | None = None) -> BuildOptions:
        """Read a string, split as a shell would, or a sequence of words that are already split.

        The options amend `target`, if that is given. `--board` is only noted: for what a user
        wrote, call `clweave.boards.options.parse_options`, which knows the boards.
        """
        fields: dict[str, Any] = {}
        aims: dict[str, Any] = {}
        defines, include_dirs = [], []
        for name, value in _pair_up(_split(options)):
            if name in _SWITCHES:
                fields[_SWITCHES[name]] = True
            elif name == "-D":
                defines.append(_parse_define(value))
            elif name == "-I":
                include_dirs.append(value)
            elif name == "-cl-std":
                fields["standard"] = _STANDARDS[_choose(name, value.upper(), _STANDARDS)]
            elif name == "--bus-width":
                aims["bus_width"] = int(_choose(name, value, map(str, BUS_WIDTHS)))
            elif name == "--clock":
                aims["clock_mhz"] = _parse_clock(value)
            elif name == "--family":
                aims["family"] = _choose(name, value, FAMILIES)
            elif name == _LEAN:
                aims["lean"] = True
            elif name in _CHOICES:
                listed = _CHOICES[name][0]
                fields[listed] = (*fields.get(listed, ()), _parse_choice(name, value))
            elif name == "--board":
                fields["board"] = value
            else:
                fields[_COUNTS[name][0]] = _parse_count(name, value)
        usual = Target(bus_width=BUS_WIDTHS[0]) if "lean" in aims else Target()
        target = replace(target or usual, **aims)
        return cls(
            defines=tuple(defines), include_dirs=tuple(include_dirs), target=target, **fields
        )

    def __str__(self) -> str:
        standard = next(name for name, value in _STANDARDS.items() if value == self.standard)
        return shlex.join(
            [
                *(f"-D{name}={text}" for name, text in self.defines),
                *(word for folder in self.include_dirs for word in ("-I", folder)),
                *(switch for switch, name in _SWITCHES.items() if getattr(self, name)),
                f"-cl-std={standard}",
                *([f"--board={self.board}"] if self.board else []),
                f"--family={self.target.family}",
                *([_LEAN] if self.target.lean else []),
                f"--clock={float(self.target.clock_mhz)}",
                f"--bus-width={self.target.bus_width}",
                *(f"{o}={n}" for o, (name, _) in _COUNTS.items() if (n := getattr(self, name))),
                *(
                    f"{option}={key}{'=' * bool(key)}{choice}"
                    for option, (name, _) in _CHOICES.items()
                    for key, choice in getattr(self, name)
                ),
            ]
        )

    def filter_warnings(self, warnings: Iterable[Diagnostic]) -> tuple[Diagnostic, ...]:
        """The warnings to show: none under -w, and under -Werror a CompileError instead."""
        shown = () if self.no_warnings else tuple(warnings)
        if self.warnings_as_errors and any(each.severity == "warning" for each in shown):
            raise CompileError(*map(_as_error, shown))
        return shown


def _as_error(diagnostic: Diagnostic) -> Diagnostic:
    if diagnostic.severity != "warning":
        return diagnostic
    return replace(diagnostic, severity="error", message=f"{diagnostic.message} [-Werror]")


def _split(options: str | Sequence[str]) -> list[str]:
    try:
        words = shlex.split(options) if isinstance(options, str) else list(options)
    except ValueError as error:
        raise OptionError(f"cannot read the options {options!r}: {str(error).lower()}") from None
    for word in words:
        if not isinstance(word, str) or "\0" in word:
            raise OptionError(f"a build option must be text, not {word!r}")
    return words


def _pair_up(words: list[str]) -> Iterator[tuple[str, str]]:
    """Each option's name and value, whether the value is joined to it or follows it."""
    remaining = iter(words)
    for word in remaining:
        word = _SYNONYMS.get(word, word)
        if not word.strip():
            continue
        if word in _WITHOUT_VALUE:
            yield word, ""
            continue
        if word.startswith(("-D", "-I")):
            name, value = word[:2], word[2:].lstrip()
        else:
            name, _, value = word.partition("=")
            if name not in _WITH_VALUE:
                raise OptionError(_explain_refusal(word, name))
        if word == name:
            value = next(remaining, "")
        if not value:
            raise OptionError(f"{name} needs a value")
        yield name, value


def _explain_refusal(word: str, name: str) -> str:
    if name in _WITHOUT_VALUE:
        return f"{name} takes no value"
    close = difflib.get_close_matches(name, [*_WITHOUT_VALUE, *_WITH_VALUE], n=1, cutoff=0.8)
    return f"unknown build option '{word}'" + (f"; did you mean {close[0]}?" if close else "")


def _choose(name: str, value: str, choices: Iterable[str]) -> str:
    allowed = list(choices)
    if value not in allowed:
        raise OptionError(f"{name} must be one of {', '.join(allowed)}, not '{value}'")
    return value


def _parse_define(text: str) -> tuple[str, str]:
    name, equals, replacement = text.partition("=")
    if not _MACRO_HEAD.fullmatch(name):
        raise OptionError(f"-D needs NAME or NAME=VALUE, and '{name}' is not a macro name")
    if "\n" in text or "\r" in text:
        raise OptionError(f"-D {name}: a macro's value must be on one line")
    return name, replacement if equals else "1"


def _parse_choice(name: str, text: str) -> tuple[str, object]:
    key, _, choice = text.rpartition("=")
    try:
        return key, _CHOICES[name][1](choice)
    except ValueError as error:
        raise OptionError(f"{name}: {error}") from None


def _parse_count(name: str, text: str) -> int:
    most = _COUNTS[name][1]
    if name == "--lanes":
        return int(_choose(name, text, (str(1 << n) for n in range(most.bit_length()))))
    if re.fullmatch(r"[0-9]{1,9}", text) and 1 <= int(text) <= most:
        return int(text)
    raise OptionError(f"{name} takes a whole number from 1 to {most}, not '{text}'")


def _parse_clock(text: str) -> float:
    if re.fullmatch(r"\d+\.?\d*", text) and _SLOWEST_MHZ <= float(text) <= _FASTEST_MHZ:
        return float(text)
    raise OptionError(
        f"--clock takes a number of MHz from {_SLOWEST_MHZ} to {_FASTEST_MHZ}, not '{text}'"
    )
