"""Filling in the files of templates/."""

from __future__ import annotations

import functools
from typing import Any

import jinja2


def render(template: str, **values: Any) -> str:
    """Names of kernels and arguments are C identifiers. Any other text needs a filter."""
    return _environment().get_template(f"{template}.j2").render(values)


def c_string(text: str) -> str:
    """A literal of the text's bytes. It has no trigraph, and no hexadecimal escape to run on."""
    characters = (
        chr(byte) if 0x20 <= byte < 0x7F and byte not in b'"\\?' else f"\\{byte:03o}"
        for byte in text.encode(errors="surrogateescape")
    )
    return f'"{"".join(characters)}"'


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("clweave.boards.export"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"c_string": c_string, "hex": "0x{:03X}".format}
    return environment
