"""Reads the text form of the IR, so that passes can be tested on exactly the IR that is meant."""

from __future__ import annotations

import json
import re
from dataclasses import replace
from typing import Any, get_args
from urllib.parse import unquote

from clweave.hls.diagnostics import Location
from clweave.hls.ir.builder import constant
from clweave.hls.ir.nodes import (
    Access,
    Argument,
    ArrayHints,
    AtomicKind,
    Buffer,
    Fence,
    Kernel,
    Loop,
    LoopHints,
    Op,
    Packing,
    Pipe,
    Rounding,
    Route,
    Storage,
    Table,
    Transfer,
    Trap,
    Value,
    Var,
)
from clweave.hls.ir.operations import ACCESSES, EFFECTS, PURE, TRANSFERS
from clweave.hls.ir.relaxed import Relaxed
from clweave.hls.ir.types import F16, F32, F64, ORDER, Int, Pointer, Space, Type
from clweave.hls.printing import Format

_KERNEL = re.compile(r"kernel (\w+)\((.*?)\)((?: \w+\([\d ]+\))*) \{")
_TRAIT = re.compile(r"(\w+)\(([\d ]+)\)")
_OPERATION = re.compile(r"(?:(%.*?) = )?(\w+)(?:\[(.*?)\])? ?(.*)")
_LOOP_HEAD = re.compile(r"(\S+) \((.*)\) \{")
_LOOP_TAIL = re.compile(r"\} again (\S+) next \((.*)\) exit \((.*)\)")


def parse_kernel(text: str) -> Kernel:
    """The inverse of `format_kernel`. An operation's location is its line of `text`."""
    return _Parser(text).kernel()


def _parse_type(text: str) -> Type:
    if text.startswith("ptr."):
        return Pointer(Space(text.removeprefix("ptr.")))
    named: dict[str, Type] = {str(type): type for type in (F16, F32, F64, ORDER)}
    return named.get(text) or Int(int(text.removeprefix("i")))


def _items(text: str | None) -> list[str]:
    return text.split(", ") if text else []


def _numbers(words: list[str], key: str) -> tuple[int, ...]:
    return tuple(int(word.split("=")[1]) for word in words if word.startswith(f"{key}="))


def _loop_hints(words: list[str]) -> LoopHints:
    pairs = [word.split("=") for word in words]
    numbers: dict[str, Any] = {key: int(value) for key, value in pairs if key != "ivdep"}
    return LoopHints(**numbers, ivdep=tuple(value for key, value in pairs if key == "ivdep"))


class _Parser:
    def __init__(self, text: str) -> None:
        numbered = enumerate(text.strip().splitlines(), start=1)
        self._lines = [Location("<ir>", n, 1, line.strip()) for n, line in numbered][::-1]
        self._values: dict[str, Var] = {}
        self._buffers: dict[str, Buffer] = {}

    def kernel(self) -> Kernel:
        name, arguments, rest = self._match(_KERNEL, self._lines.pop().text)
        parsed = tuple(map(self._argument, _items(arguments)))
        traits: dict[str, Any] = {k: tuple(map(int, v.split())) for k, v in _TRAIT.findall(rest)}
        lanes, by_group = traits.get("packed", (1, 0))
        return Kernel(
            name,
            parsed,
            self._body(),
            reqd_work_group_size=traits.get("reqd"),
            lanes=traits.get("lanes", [1])[0],
            compute_units=traits.get("units", [1])[0],
            packing=Packing(lanes, bool(by_group)),
        )

    def _match(self, pattern: re.Pattern[str], text: str) -> tuple[Any, ...]:
        if not (match := pattern.fullmatch(text)):
            raise ValueError(f"cannot read {text!r} as IR")
        return match.groups()

    def _argument(self, text: str) -> Argument:
        name, type_name = text.split(": ")
        space = None
        if type_name.endswith("*"):
            word, type_name = type_name.split(" ", 1)
            space = Space(word)
        self._buffers[f"@{name}"] = argument = Argument(name, type_name, space, 4, None)
        return argument

    def _body(self) -> tuple[Op, ...]:
        body = []
        while not self._lines[-1].text.startswith("}"):
            location = self._lines.pop()
            if location.text.startswith("storage "):
                _, name, space, size, align, *rest = location.text.split()
                contents = bytes.fromhex(rest.pop(0)) if rest and "=" not in rest[0] else None
                hints: dict[str, Any] = {k: int(v) for k, v in (word.split("=") for word in rest)}
                # The suffix only tells arrays of one name apart.
                own = name[1:].partition(".")[0]
                storage = Storage(own, Space(space), int(size), int(align), contents)
                self._buffers[name] = replace(storage, hints=ArrayHints(**hints))
            else:
                body.append(self._operation(location))
        return tuple(body)

    def _operation(self, location: Location) -> Op:
        results, opcode, words, rest = self._match(_OPERATION, location.text)
        words = (words or "").split()
        if opcode == "loop":
            op: Op = self._loop(rest, _loop_hints(words))
        else:
            op = Op(opcode, self._uses(rest), (), self._attribute(opcode, words))
        op.results, op.location = tuple(map(self._define, _items(results))), location
        for result in op.results:
            result.op = op
        return op

    def _loop(self, head: str, hints: LoopHints) -> Loop:
        predicate, pairs = self._match(_LOOP_HEAD, head)
        pairs = [pair.split(" = ") for pair in _items(pairs)]
        args = (self._use(predicate), *(self._use(first) for _, first in pairs))
        carried = tuple(self._define(definition) for definition, _ in pairs)
        body = self._body()
        again, nexts, exits = map(self._uses, self._match(_LOOP_TAIL, self._lines.pop().text))
        return Loop(
            "loop",
            args,
            (),
            hints,
            carried=carried,
            body=body,
            again=again[0],
            nexts=nexts,
            exits=exits,
        )

    def _attribute(self, opcode: str, words: list[Any]) -> Any:
        if opcode in ACCESSES:
            buffers = tuple(self._buffers[word] for word in words if word.startswith("@"))
            atomic, route = (
                next((word for word in words if word in get_args(kind)), None)
                for kind in (AtomicKind, Route)
            )
            align, parts, watch, apart, turn = (
                _numbers(words, key) for key in ("align", "parts", "watch", "apart", "turn")
            )
            numbers = (*parts, 1)[0], watch, (*apart, 0)[0], (*turn, 0)[0]
            return Access(align[0], "volatile" in words, atomic, buffers, route, *numbers)
        if not words:
            return None
        if opcode == "trap":
            return Trap(unquote(words[0]), "always" in words[1:], self._buffers.get(words[-1]))
        if opcode == "printf":
            text, *strings = (unquote(word[1:]) for word in words if word.startswith("'"))
            return Format(text, tuple(map(int, words[1 + len(strings) :])), tuple(strings))
        if opcode in TRANSFERS:
            name, size, noun, shape, *rest = json.loads(unquote(words[0]))
            offsets = tuple(int(word) for word in words[1:] if word != "blocking")
            return Transfer(
                Pipe(name, size, noun, tuple(shape), *rest), "blocking" in words, offsets
            )
        if opcode == "lookup":
            return Table("", tuple(map(int, words)))
        if words[0].upper() in Relaxed.__members__:
            return Relaxed(sum(Relaxed[word.upper()].value for word in words))
        if opcode in PURE:
            return Rounding(words[0])
        if opcode == "address":
            return self._buffers[words[0]]
        if opcode == "argument":
            return tuple(map(int, words))
        return Fence(int(words[0])) if opcode in EFFECTS else int(words[0])

    def _define(self, text: str) -> Var:
        name, type = text.split(": ")
        source_name = "" if name[1:].isdigit() else name[1:].split(".")[0]
        self._values[name] = var = Var(_parse_type(type), source_name)
        return var

    def _use(self, text: str) -> Value:
        if text.startswith("%"):
            return self._values[text]
        number, type = text.split(":")
        return constant(_parse_type(type), int(number, 0))

    def _uses(self, text: str) -> tuple[Value, ...]:
        return tuple(map(self._use, _items(text)))
