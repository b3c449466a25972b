"""The interfaces between the datapath, the memory units and the AXI4 master."""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Module
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from clweave.hdl.fifo import FORECAST, Queue
from clweave.hls.network.ports import MAX_BURST_BEATS, MemoryUnit, Port
from clweave.hls.target import ADDRESS_BITS

# `length` is the number of beats less one, as in AXI.
BURST = data.StructLayout({"address": ADDRESS_BITS, "length": range(MAX_BURST_BEATS)})


def port_signature(
    port: Port, address_bits: int = ADDRESS_BITS, *, forecast: bool = False
) -> wiring.Signature:
    """A port as the datapath sees it.

    1. Every request gets one response, in order.
    2. `enable` has a bit for each part, lowest address first. A disabled part touches nothing,
       and its share of the response has no meaning.
    3. Responses may be stalled for any time without holding up another port.
    4. The `forecast` of the response, if there is one, is exact.
    """
    bits = 8 * port.size
    request = {"enable": port.parts, "address": address_bits}
    if port.kind != "load":
        request["data"] = bits
    if port.atomic == "cmpxchg":
        request["expected"] = bits
    return wiring.Signature(
        {
            "request": Out(stream.Signature(data.StructLayout(request))),
            "response": In(stream.Signature(0 if port.kind == "store" else bits)),
        }
        | ({"forecast": In(FORECAST)} if forecast else {})
    )


def respond(m: Module, port: Any, responses: Queue) -> None:
    """Answer a unit's `port`, which has a forecast, from a shallow queue."""
    wiring.connect(m, responses.head, wiring.flipped(port.response))
    m.d.comb += port.forecast.eq(responses.forecast.as_value() | responses.push.replicate(2))


def read_link(beat_bytes: int) -> wiring.Signature:
    """A unit's way to read. It has room for each burst that it asks for, and gets them in order."""
    return wiring.Signature(
        {
            "burst": Out(stream.Signature(BURST)),
            "valid": In(1),
            "last": In(1),
            "data": In(8 * beat_bytes),
        }
    )


def write_link(beat_bytes: int) -> wiring.Signature:
    """A unit's way to write. It has all the data of each burst that it offers.

    The master raises `fetch` once for each beat of the burst that it last took, with `last` on the
    final one. `data` and `strobe` follow a cycle later and stay until the next `fetch`.
    """
    return wiring.Signature(
        {
            "burst": Out(stream.Signature(BURST)),
            "fetch": In(1),
            "last": In(1),
            "data": Out(8 * beat_bytes),
            "strobe": Out(beat_bytes),
            "acknowledged": In(1),
        }
    )


def unit_port(unit: MemoryUnit, port: Port) -> wiring.Signature:
    """Units whose answers enter a shallow queue from a register can forecast them."""
    return port_signature(port, forecast=unit.fixed or unit.kind in ("stream", "cache"))


def unit_members(unit: MemoryUnit, beat_bytes: int) -> dict[str, Any]:
    """The ports of a unit. It is `busy` while it may start a burst without a further request."""
    members = {f"port{n}": In(unit_port(unit, port)) for n, port in enumerate(unit.ports)}
    if any(port.kind != "store" for port in unit.ports):
        members["read"] = Out(read_link(beat_bytes))
    if any(port.kind != "load" for port in unit.ports):
        members["write"] = Out(write_link(beat_bytes))
    return members | {"flush": In(1), "busy": Out(1)}
