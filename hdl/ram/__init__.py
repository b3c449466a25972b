"""On-chip RAM for local and private arrays."""

from clweave.hdl.ram.array import OnChipRam

__all__ = ["OnChipRam"]
