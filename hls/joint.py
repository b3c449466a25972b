"""The plan of one module for several kernels: its FIFOs, its ports and its map of registers.

docs/pipes.md describes the JSON form.
"""

from __future__ import annotations

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

from clweave.hls.diagnostics import CompileError
from clweave.hls.manifest import (
    WORD_BYTES,
    Manifest,
    ManifestError,
    PipeEnd,
    Ports,
    Register,
    identifier,
)
from clweave.hls.pipework import check_ends
from clweave.hls.records import DAMAGE

if TYPE_CHECKING:
    from clweave.hls.network.model import Network

FORMAT_VERSION = 1


class Place(NamedTuple):
    """A member's number, and an index into its manifest's `pipes`."""

    member: int
    end: int


@dataclass(frozen=True)
class Member:
    """Its registers lie from `base` on. An autorun kernel has none."""

    manifest: Manifest
    base: int | None


@dataclass(frozen=True)
class Link:
    """A FIFO with the `reader` that it has after a reset. An AXI4-Stream `port` may be one end.

    That of a pipe argument belongs to its writer, and can be given to any of `readers`.
    """

    name: str
    size: int
    depth: int
    writer: Place | None
    reader: Place | None
    port: str | None = None
    readers: tuple[Place, ...] = ()


@dataclass(frozen=True)
class Joint:
    """`registers` are the design's own, which follow those of its members."""

    module: str
    ports: Ports
    members: tuple[Member, ...]
    links: tuple[Link, ...]
    base: int
    registers: tuple[Register, ...]

    @property
    def block_bits(self) -> int:
        """The address bits within one member's registers."""
        return max(member.manifest.ports.control_address for member in self.members)

    def end(self, place: Place) -> PipeEnd:
        return self.members[place.member].manifest.pipes[place.end]

    def placed(self) -> dict[str, Manifest]:
        """The manifest of each kernel that can be launched, as a part of this module."""
        return {
            member.manifest.kernel: replace(
                member.manifest,
                module=self.module,
                ports=self.ports,
                arguments=tuple(
                    replace(a, offset=base + a.offset) for a in member.manifest.arguments
                ),
                registers=tuple(
                    replace(r, offset=base + r.offset) for r in member.manifest.registers
                ),
            )
            for member in self.members
            if (base := member.base) is not None
        }

    def sealed(self) -> Joint:
        """The same without its AXI4-Stream ports."""
        return replace(self, links=tuple(replace(link, port=None) for link in self.links))

    def to_json(self) -> str:
        members = [
            {"base": member.base, "manifest": json.loads(member.manifest.to_json())}
            for member in self.members
        ]
        fields = {"format_version": FORMAT_VERSION, **asdict(self), "members": members}
        return json.dumps(fields, indent=2) + "\n"

    @classmethod
    def from_json(cls, text: str | bytes) -> Joint:
        """All but the members follows from them."""
        try:
            fields = json.loads(text)
            if fields["format_version"] != FORMAT_VERSION:
                raise ValueError(f"its format version is {fields['format_version']}")
            manifests = [Manifest.from_json(json.dumps(m["manifest"])) for m in fields["members"]]
            return _join(manifests, [member["base"] is None for member in fields["members"]])
        except DAMAGE as error:
            raise ManifestError(f"not a design that this clweave reads: {error}") from None


def source_register(place: Place) -> str:
    return f"source_{place.member}_{place.end}"


def join_networks(networks: Sequence[Network]) -> Joint:
    """Raises `CompileError` if two kernels share an end of a pipe, or two pipes a port."""
    kernels = [network.design.kernel for network in networks]
    check_ends(kernels)
    joint = _join([network.manifest for network in networks], [each.autorun for each in kernels])
    ports: dict[str, Link] = {}
    for link in joint.links:
        if link.port and (first := ports.setdefault(link.port, link)) is not link:
            place = link.writer or link.reader
            assert place
            raise CompileError.at(
                networks[place.member].design.ends[joint.end(place)][0].location,
                f"'{first.name}' and '{link.name}' would both be the port {link.port}",
            )
    return joint


def _join(manifests: Sequence[Manifest], autoruns: Sequence[bool]) -> Joint:
    block = 1 << max(manifest.ports.control_address for manifest in manifests)
    launched = [m for m, autorun in zip(manifests, autoruns, strict=True) if not autorun]
    members = tuple(
        Member(m, block * launched.index(m) if m in launched else None) for m in manifests
    )
    ends = {
        Place(number, index): end
        for number, manifest in enumerate(manifests)
        for index, end in enumerate(manifest.pipes)
    }
    links = (*_declared_links(ends), *_argument_links(ends, manifests))

    offset = base = block * len(launched)
    registers = []
    for name, size, access in _list_registers(members, links):
        registers.append(Register(name, offset, size, access))
        offset += size
    address_bits = max((offset - 1).bit_length(), block.bit_length())
    first, last = (
        _identifier(each.module) for each in ((launched or manifests)[i] for i in (0, -1))
    )
    return Joint(
        module=first if first == last else f"{first}_to_{last}",
        ports=replace(manifests[0].ports, control_address=address_bits),
        members=members,
        links=links,
        base=base,
        registers=tuple(registers),
    )


def _declared_links(ends: dict[Place, PipeEnd]) -> Iterator[Link]:
    places = {(end.name, end.writes): at for at, end in ends.items() if end.argument is None}
    for end in {ends[at].name: ends[at] for at in places.values()}.values():
        writer, reader = places.get((end.name, True)), places.get((end.name, False))
        element = end.name[len(end.name.partition("[")[0]) :]
        port = None if end.io is None or (writer and reader) else _port(end, end.io + element)
        yield Link(end.name, end.size, end.depth, writer, reader, port)


def _argument_links(ends: dict[Place, PipeEnd], manifests: Sequence[Manifest]) -> Iterator[Link]:
    """After a reset, a writer feeds the reader of its name, or else the next that nobody feeds."""
    writers = [at for at, end in ends.items() if end.argument is not None and end.writes]
    readers = [at for at, end in ends.items() if end.argument is not None and not end.writes]
    fed: dict[Place, Place] = {}
    for by_name in (True, False):
        for writer in writers:
            free = (at for at in readers if at not in fed.values() and at.member != writer.member)
            for reader in () if writer in fed else free:
                ours, theirs = ends[writer], ends[reader]
                if ours.size == theirs.size and (ours.name == theirs.name or not by_name):
                    fed[writer] = reader
                    break
    for at in (*writers, *(reader for reader in readers if reader not in fed.values())):
        end = ends[at]
        name = f"{manifests[at.member].kernel}.{end.name}"
        port = None if at in fed else _port(end, name)
        if end.writes:
            able = tuple(reader for reader in readers if ends[reader].size == end.size)
            yield Link(name, end.size, end.depth, at, fed.get(at), port, able)
        else:
            yield Link(name, end.size, end.depth, None, at, port)


def _list_registers(
    members: Sequence[Member], links: Sequence[Link]
) -> Iterator[tuple[str, int, str]]:
    yield "stalled", WORD_BYTES, "r"
    yield "waiting", WORD_BYTES * math.ceil(sum(len(m.manifest.waits) for m in members) / 32), "r"
    for number, member in enumerate(members):
        if member.base is None and member.manifest.faults:
            yield f"fault_{number}", WORD_BYTES, "r"
    for number, link in enumerate(links):
        if link.readers:
            yield from ((f"limit_{number}", WORD_BYTES, "w"), (f"level_{number}", WORD_BYTES, "r"))
    for place in dict.fromkeys(reader for link in links for reader in link.readers):
        yield source_register(place), WORD_BYTES, "w"


def _port(end: PipeEnd, name: str) -> str:
    """The prefix of its signals."""
    return f"{'m' if end.writes else 's'}_axis_{_identifier(name)}"


def _identifier(text: str) -> str:
    return identifier(text) or "stream"
