"""Validation and calibration of any system that gives scores or likelihood ratios.

Labels are 1 where the first proposition is true, and a higher score supports it. `sources` is None
for independent rows, one id a row, or two a row for comparisons.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
