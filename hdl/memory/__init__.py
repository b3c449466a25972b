"""The path from loads and stores to the AXI4 master."""

from clweave.hdl.memory.system import GlobalMemory

__all__ = ["GlobalMemory"]
