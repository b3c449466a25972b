"""Amaranth hardware for a token network."""
