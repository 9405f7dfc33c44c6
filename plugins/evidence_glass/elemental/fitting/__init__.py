"""A method fitted to a background, and calibrated on it."""
