"""What a kernel's declaration says beyond its IR, read from the preprocessed source."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from clweave.hls.ir.nodes import Kernel
from clweave.host.binaries import decode_module
from clweave.host.translation import Unit


def declared_attributes(unit: Unit, kernel: Kernel) -> str:
    """Each attribute of the kernel's definition as it is spelled there, without its spaces."""
    for module in map(decode_module, unit.modules):
        words = [token.text for token in module.tokens]
        for name, token in enumerate(module.tokens):
            if (token.text, token.location) == (kernel.name, kernel.location):
                start = max((i + 1 for i in range(name) if words[i] in (";", "}")), default=0)
                return " ".join(_attributes(words[start : words.index("{", name)]))
    return ""


def _attributes(heading: Sequence[str]) -> Iterator[str]:
    depth, inside, text = 0, False, ""
    for word in heading:
        depth -= word == ")"
        if depth == 0 and word not in ("(", ")"):
            inside = word in ("__attribute__", "__attribute")
        if inside and depth >= 2 and (depth, word) != (2, ","):
            text += word
        elif text:
            yield text
            text = ""
        depth += word == "("
