"""The audit of one case."""
