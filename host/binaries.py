"""Program binaries. They hold preprocessed source and options, so any later release reads them.

A binary is `MAGIC`, the SHA-256 of all that follows, a 4-byte format version and a zlib stream.
The stream has one JSON object a line: the program's own, then one for each of its sources.
"""

from __future__ import annotations

import hashlib
import json
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from clweave.hls.diagnostics import Location
from clweave.hls.records import DAMAGE
from clweave.host.constants import program_binary_type

if TYPE_CHECKING:
    from clweave.hls.frontend.linking import Module
    from clweave.hls.frontend.tokens import Token

MAGIC = b"clweave program\n"
FORMAT_VERSION = 1

_CHECKSUM_BYTES, _VERSION_BYTES = 32, 4
_MOST_BYTES = 1 << 26
_PRAGMA = "#pragma "
_KINDS = (
    program_binary_type.COMPILED_OBJECT,
    program_binary_type.LIBRARY,
    program_binary_type.EXECUTABLE,
)


class BinaryError(ValueError):
    """The bytes are not a program that this release can read."""


@dataclass(frozen=True)
class Binary:
    """`kind` is a `program_binary_type`. A `sealed` library takes no math options from a link."""

    kind: int
    options: str
    modules: tuple[str, ...]
    sealed: bool = False

    def to_bytes(self) -> bytes:
        heading = json.dumps({"kind": self.kind, "options": self.options, "sealed": self.sealed})
        body = FORMAT_VERSION.to_bytes(_VERSION_BYTES, "little")
        body += zlib.compress("\n".join([heading, *self.modules]).encode())
        return MAGIC + hashlib.sha256(body).digest() + body

    @classmethod
    def from_bytes(cls, data: bytes) -> Binary:
        if not data.startswith(MAGIC):
            raise BinaryError("this is not a program binary of clweave; build from the source")
        start = len(MAGIC) + _CHECKSUM_BYTES
        checksum, body = data[len(MAGIC) : start], data[start:]
        if hashlib.sha256(body).digest() != checksum:
            raise BinaryError("the program binary is damaged or cut short: its checksum is wrong")
        if (version := int.from_bytes(body[:_VERSION_BYTES], "little")) > FORMAT_VERSION:
            raise BinaryError(
                f"the program binary has format version {version}, and this clweave reads up to "
                f"{FORMAT_VERSION}; upgrade clweave, or build from the source"
            )
        try:
            stream = zlib.decompressobj()
            text = stream.decompress(body[_VERSION_BYTES:], _MOST_BYTES).decode()
            if not stream.eof:
                raise _malformed()
            heading, *modules = text.split("\n")
            fields = json.loads(heading)
            kind = _KINDS[_KINDS.index(fields["kind"])]
            return cls(kind, str(fields["options"]), tuple(modules), bool(fields["sealed"]))
        except (zlib.error, *DAMAGE):
            raise _malformed() from None


def encode_module(tokens: Sequence[Token], standard: int) -> str:
    """Each token is its text, its line's index and its column, so messages keep their places."""
    lines: dict[tuple[str, int, str], int] = {}
    rows = []
    for token in tokens:
        at = token.location
        line = lines.setdefault((at.file, at.line, at.text), len(lines))
        rows.append((_PRAGMA * (token.kind == "pragma") + token.text, line, at.column))
    fields = {"standard": standard, "lines": list(lines), "tokens": rows}
    return json.dumps(fields, separators=(",", ":"))


def decode_module(text: str) -> Module:
    from clweave.hls.frontend.linking import Module
    from clweave.hls.frontend.tokens import Token, classify

    try:
        fields = json.loads(text)
        lines = [(str(file), int(number), str(line)) for file, number, line in fields["lines"]]
        tokens = []
        for spelling, index, column in fields["tokens"]:
            file, number, line = lines[index]
            if not (kind := "pragma" if spelling.startswith(_PRAGMA) else classify(spelling)):
                raise _malformed()
            # No source gives half of a surrogate pair, and this refuses one.
            spelling.encode()
            location = Location(file, number, int(column), line)
            tokens.append(Token(kind, spelling.removeprefix(_PRAGMA), location, spaced=True))
        return Module(tokens, int(fields["standard"]))
    except (OverflowError, *DAMAGE):
        raise _malformed() from None


def _malformed() -> BinaryError:
    return BinaryError("the program binary is damaged: its contents cannot be read")
