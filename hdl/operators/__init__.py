"""Pipelined arithmetic units."""
