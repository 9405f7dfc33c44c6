"""Putting intensities into the bins that trees split between."""

import numpy as np

from evidence_core import FloatArray

from ..arrays import ByteArray
from ..tree_format import BINS
from .compiling import kernel

HALVINGS = (BINS - 1).bit_length()


def to_bins(features: FloatArray, edges: FloatArray) -> ByteArray:
    """(rows, ions): how many of its ion's edges lie below each value."""
    bins = np.empty(features.shape, np.uint8)
    fill_bins(features, edges, bins)
    return bins


@kernel
def fill_bins(features: FloatArray, edges: FloatArray, bins: ByteArray) -> None:
    """A binary search without a branch, so that the processor overlaps several."""
    for row in range(features.shape[0]):
        for ion in range(features.shape[1]):
            below = 0
            for halving in range(1, HALVINGS + 1):
                stride = BINS >> halving
                below += stride * (edges[ion, np.uint8(below + stride - 1)] < features[row, ion])
            bins[row, ion] = below
