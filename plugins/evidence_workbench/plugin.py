"""Registers `evidence serve`."""
