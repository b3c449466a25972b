"""Source files as people save them, turned into lines of text."""

from __future__ import annotations

import codecs
import re

from clweave.hls.diagnostics import CompileError, Location

MAX_SOURCE_BYTES = 8 << 20

# UTF-32's little-endian mark begins with UTF-16's, so it comes first.
_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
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
    for mark, encoding in _BYTE_ORDER_MARKS:
        if data.startswith(mark):
            return data.decode(encoding, "replace")
    # Without a mark, UTF-16 shows itself by the zero byte in each ASCII character.
    head = data[:256].rstrip(b"\0")
    for zeros, others, encoding in (
        (head[1::2], head[0::2], "utf-16-le"),
        (head[0::2], head[1::2], "utf-16-be"),
    ):
        if zeros.count(0) > len(zeros) / 2 and others.count(0) < len(others) / 8:
            return data.decode(encoding, "replace")
    return data.decode("utf-8", "surrogateescape")


def _as_windows_1252(escaped: re.Match[str]) -> str:
    """A byte that is not UTF-8 is most likely from Latin-1 or Windows' superset of it."""
    byte = ord(escaped[0]) - 0xDC00
    return bytes([byte]).decode("cp1252", "replace") if 0x80 <= byte <= 0xFF else "\ufffd"
