"""Measures of discrimination and calibration, with their intervals."""
