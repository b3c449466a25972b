"""The AXI4 interface between a kernel and global memory."""

from __future__ import annotations

from collections.abc import Iterable

from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from clweave.hls.target import ADDRESS_BITS

ADDRESS_CHANNEL = {
    "id": 1,
    "addr": ADDRESS_BITS,
    "len": 8,
    "size": 3,
    "burst": 2,
    "lock": 1,
    "cache": 4,
    "prot": 3,
}


def channel_members(
    channels: Iterable[tuple[str, wiring.Flow, dict[str, int]]],
) -> dict[str, wiring.Member]:
    """The signals of channels, each given by its prefix, its direction and its payload's widths."""
    members = {}
    for channel, flow, payload in channels:
        for name, width in (payload | {"valid": 1}).items():
            members[channel + name] = flow(width)
        members[channel + "ready"] = flow.flip()(1)
    return members


class Axi4(wiring.Signature):
    """AXI4 as its master sees it, with the specification's signal names in lower case."""

    def __init__(self, data_width: int) -> None:
        self.data_width = data_width
        channels = (
            ("aw", Out, ADDRESS_CHANNEL),
            ("w", Out, {"data": data_width, "strb": data_width // 8, "last": 1}),
            ("b", In, {"id": 1, "resp": 2}),
            ("ar", Out, ADDRESS_CHANNEL),
            ("r", In, {"id": 1, "data": data_width, "resp": 2, "last": 1}),
        )
        super().__init__(channel_members(channels))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Axi4) and other.data_width == self.data_width

    def __repr__(self) -> str:
        return f"Axi4({self.data_width})"
