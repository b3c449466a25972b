"""The options of a program that is linked from several, or built from a binary."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any

from clweave.hls.options import BuildOptions, OptionError

CREATE_LIBRARY, ENABLE_LINK_OPTIONS = "-create-library", "-enable-link-options"

# Calls are inlined, so one set of these holds for all of a kernel's code.
_PERMISSIONS = (
    "denorms_are_zero",
    "mad_enable",
    "no_signed_zeros",
    "unsafe_math_optimizations",
    "finite_math_only",
    "fast_relaxed_math",
)


class LinkError(ValueError):
    """The programs cannot be linked with each other."""


def split_link_options(options: str) -> tuple[set[str], list[str]]:
    """The options that only a link takes, and the rest."""
    try:
        words = shlex.split(options)
    except ValueError as error:
        raise OptionError(f"cannot read the options {options!r}: {str(error).lower()}") from None
    own = {CREATE_LIBRARY, ENABLE_LINK_OPTIONS}.intersection(words)
    if own == {ENABLE_LINK_OPTIONS}:
        raise OptionError(f"{ENABLE_LINK_OPTIONS} needs {CREATE_LIBRARY}")
    return own, [word for word in words if word not in own]


def after_preprocessing(options: BuildOptions) -> BuildOptions:
    return replace(options, defines=(), include_dirs=())


def merge_options(
    inputs: Sequence[BuildOptions], given: BuildOptions, sealed: bool
) -> BuildOptions:
    """Math is relaxed as far as all inputs or the link allow. Otherwise the last word holds."""
    if len({each.single_precision_constant for each in inputs}) > 1:
        raise LinkError("either all programs or none must have -cl-single-precision-constant")
    usual = BuildOptions()
    merged: dict[str, Any] = {
        field.name: value
        for options in (*inputs, after_preprocessing(given))
        for field in fields(BuildOptions)
        if (value := getattr(options, field.name)) != getattr(usual, field.name)
    }
    for name in _PERMISSIONS:
        allowed = getattr(given, name) and not sealed
        merged[name] = allowed or all(getattr(each, name) for each in inputs)
    merged["standard"] = max(each.standard for each in inputs)
    merged["single_precision_constant"] = inputs[0].single_precision_constant
    merged["warnings_as_errors"] = given.warnings_as_errors
    return BuildOptions(**merged)
