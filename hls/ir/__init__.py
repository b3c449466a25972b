"""Typed, predicated SSA with structured loops."""
