"""Logic that tells regions of addresses apart."""

from __future__ import annotations

from collections.abc import Sequence

from amaranth.hdl import Cat, Const, Mux, Value

from clweave.hls.network.banks import AddressSet, hull, single_bits


def gather(address: Value, mask: int) -> Value:
    """The bits of `address` that `mask` names, side by side."""
    return Cat(address[bit.bit_length() - 1] for bit in single_bits(mask))


def lies_in(address: Value, region: AddressSet, unknown: int) -> Value:
    """Whether `address` is in `region`, given that only its bits in `unknown` are in doubt."""
    mask = region.mask & unknown
    return (address & mask) == (region.bits & mask) if mask else Const(1)


def pick(address: Value, choices: Sequence[tuple[AddressSet, Value]]) -> Value:
    """The value whose region holds `address`. The regions come from halving one again and again."""
    if len(choices) == 1:
        return choices[0][1]
    regions = [region for region, _ in choices]
    deciding = ~hull(regions).mask
    for region in regions:
        deciding &= region.mask
    position = deciding.bit_length() - 1
    low, high = ([c for c in choices if c[0].bits >> position & 1 == side] for side in (0, 1))
    return Mux(address[position], pick(address, high), pick(address, low))


def byte_slice(word: Value, offset: int, size: int) -> Value:
    return word[8 * offset : 8 * (offset + size)]
