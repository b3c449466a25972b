"""Cycles, area, clock and tool speed, against their targets. Run `python -m benchmarks`."""
