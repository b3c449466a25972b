"""Mends the Verilog that Yosys writes, so that every tool reads it, and reads it quickly."""

from __future__ import annotations

import re

_WAKER = "time$zero"
_TOKEN = re.compile(
    r"""
      (?P<string> "(?:[^"\\]|\\.)*" )
    | (?P<waker> \\\$auto\$verilog_backend\S+[ ] )
    | (?<!module[ ]) \\(?P<class_word> this|super )[ ]
    | \\\S+
    | (?<![\w$]) (?P<icarus_word> bool|wone|wreal ) (?![\w$])
    """,
    re.VERBOSE,
)
# Verilator ends an attribute at `*)` and Icarus expands macros, even within a string. Yosys
# sign-extends the bytes of UTF-8 when it escapes them.
_IN_STRING = re.compile(r"(?P<unsafe>[*`])|\\(?P<extended>37777777[67][0-7]{2})|\\.")
# Nothing refers to a wire without bits, but in Verilog its declaration means two bits.
_EMPTY_WIRE = re.compile(r"^(?:  \(\*.*\*\)\n)*  (?:wire|reg) \[-1:0\] .*;\n", re.MULTILINE)


def polish(text: str) -> str:
    """The modules of `text`, without Yosys's heading."""
    text = text[text.index("*/") + 2 :].strip()
    text = _TOKEN.sub(_mend, _EMPTY_WIRE.sub("", text))
    # Yosys wakes each `always @*` with a register's initial value, but in SystemVerilog that is
    # no event. An `initial` statement is one in both languages.
    return text.replace(f"  reg {_WAKER} = 0;\n", f"  reg {_WAKER};\n  initial {_WAKER} = 0;\n")


def _mend(token: re.Match[str]) -> str:
    """Respell what Yosys leaves in a form which some tool refuses."""
    if token["string"]:
        return _IN_STRING.sub(_escape, token[0])
    if token["waker"]:
        return _WAKER
    if token["class_word"]:
        return f"{token['class_word']}$ "
    return f"\\{token[0]} " if token["icarus_word"] else token[0]


def _escape(piece: re.Match[str]) -> str:
    if piece["unsafe"]:
        return f"\\{ord(piece[0]):03o}"
    return f"\\{int(piece['extended'], 8) & 0xFF:03o}" if piece["extended"] else piece[0]
