"""Decoding MS-Numpress, the three compressions that Teleman and others (2014) made for mzML.

No library serves: pynumpress ends the whole process on an array that is cut short, pymzml decodes
positive integers wrongly, and both refuse a spectrum of one peak.
"""

import numpy as np

from evidence_core import Array, FloatArray


def linear(data: bytes) -> FloatArray:
    """A scale, two whole numbers, and each later one's distance from the line through two."""
    first = np.frombuffer(data[8:16], "<u4").astype(np.int64)
    if len(first) == 2:
        steps = np.cumsum([first[1] - first[0], *_short_integers(data[16:]).view(np.int32)])
        first = np.cumsum([first[0], *steps])
    return first / _scale(data)


def positive_integer(data: bytes) -> FloatArray:
    return _short_integers(data).astype(float)


def short_logged_float(data: bytes) -> FloatArray:
    """A scale, and log(1 + value) in two bytes each."""
    values: FloatArray = np.expm1(np.frombuffer(data[8:], "<u2") / _scale(data))
    return values


def _scale(data: bytes) -> float:
    (scale,) = np.frombuffer(data[:8], ">f8")
    if len(data) > 8 and not 1e-6 < scale < 1e18:
        raise ValueError(f"its scale is {scale}")
    return float(scale)


def _short_integers(data: bytes) -> Array:
    """32-bit numbers in hexadecimal digits, lowest first, each after a digit that gives its length.

    That digit counts the leading zeros left out or, above 8, the leading fs.
    """
    digits, place, numbers = data.hex(), 0, []
    while digits[place : place + 2] not in ("", "0"):  # A lone zero fills the last byte.
        head = int(digits[place], 16)
        left_out = "0" * head if head <= 8 else "f" * (head - 8)
        start, place = place + 1, place + 9 - len(left_out)
        if place > len(digits):
            raise ValueError("it ends inside a number")
        numbers.append(int(left_out + digits[start:place][::-1], 16))
    return np.array(numbers, np.uint32)
