"""Source files as people save them, turned into lines of text."""

from __future__ import annotations

import codecs
import json
import re

from clweave.hls.diagnostics import CompileError, Location

MAX_SOURCE_BYTES = 8 << 20

_UTF8_MARK_READ_AS_LATIN1 = codecs.BOM_UTF8.decode("latin-1")
_SURROGATE = re.compile("[\ud800-\udfff]")


def read_lines(source: str | bytes, filename: str) -> list[str]:
    """The physical lines of a source, whatever its encoding and line endings."""
    if len(source) > MAX_SOURCE_BYTES:
        raise CompileError.at(
            Location(filename, 1, 1), f"the source is larger than {MAX_SOURCE_BYTES >> 20} MiB"
        )
    text = source if isinstance(source, str) else _decode(source)
    text = _SURROGATE.sub(_as_windows_1252, text)
    text = text.removeprefix("\ufeff").removeprefix(_UTF8_MARK_READ_AS_LATIN1)
    # C hosts pass their string's terminator along, and DOS editors end a file with Ctrl-Z.
    text = text.rstrip("\0\x1a")
    # A CRLF file that went through a second conversion has CR CR LF.
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n").split("\n")


def _decode(data: bytes) -> str:
    # Like JSON, C starts with an ASCII character, which tells the Unicode encodings apart.
    encoding = json.detect_encoding(data)
    return data.decode(encoding, "surrogateescape" if encoding.startswith("utf-8") else "replace")


def _as_windows_1252(escaped: re.Match[str]) -> str:
    """A byte that is not UTF-8 is most likely from Latin-1 or Windows' superset of it."""
    byte = ord(escaped[0]) - 0xDC00
    return bytes([byte]).decode("cp1252", "replace") if 0x80 <= byte <= 0xFF else "\ufffd"
