"""Arithmetic: pipelined units, and combinational functions to use inline."""

from clweave.hdl.operators.bits import leading_zeros, population_count
from clweave.hdl.operators.formats import compare_floats
from clweave.hdl.operators.unit import create_operator

__all__ = ["compare_floats", "create_operator", "leading_zeros", "population_count"]
