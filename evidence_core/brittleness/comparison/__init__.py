"""The brittleness of whole models, side by side."""
