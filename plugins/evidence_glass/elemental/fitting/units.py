"""Telling a slip of units, which must stop a result, from a glass that is plainly different."""

import numpy as np

from evidence_core import BoolArray, FloatArray, InputError
from evidence_glass.elemental.fitting.scope import Scope
from evidence_glass.elemental.matching.criteria import LARGEST_LOGARITHM
from evidence_glass.elemental.measurements import Measured
from evidence_glass.formulas import LN_10

ADVICE = "check the units, and that all tables hold logarithms to the same base or none does"
# Between parts per billion, parts per million, per cent and mass fractions.
POWERS = (3, 4, 6, -3, -4, -6)
# Means agree, or plainly differ, at these root mean squares of standard errors.
AGREE, DIFFER = 3.0, 10.0
# With fewer variables, two glasses can be tenfold apart in all of them by chance.
ENOUGH_VARIABLES = 4


def in_other_units(values: FloatArray, scope: Scope) -> BoolArray:
    """The rows that lie outside the background, and inside it once their units are changed.

    Among logarithms, so is a row with a value that can be the logarithm of no concentration.
    """
    rows = np.flatnonzero(scope.outside(values, scope.distance(values)))
    given, explained = values[rows], np.zeros(len(values), dtype=bool)
    if max(-scope.lowest.min(), scope.highest.max()) <= LARGEST_LOGARITHM:
        explained[rows] = (np.abs(given) > 2 * LARGEST_LOGARITHM).any(axis=1)
    with np.errstate(all="ignore"):
        conversions = [np.log10(given), np.log(given), 10**given, np.exp(given)]
        conversions += [given * LN_10, given / LN_10]
        conversions += [given + k for k in POWERS]
        if (scope.lowest > 0).all():
            conversions += [given * 10.0**k for k in POWERS]
        for converted in conversions:
            near = scope.distance(converted) < scope.distance_limit / 2
            in_range = (converted >= scope.lowest) & (converted <= scope.highest)
            explained[rows] |= near & (in_range.mean(axis=1) > 0.5)
    return explained


def require_usual_units(measured: Measured, scope: Scope) -> None:
    items = measured.items
    if (rows := np.flatnonzero(in_other_units(items.rows, scope))).size:
        raise InputError(
            f"{measured.table.place(items.places[rows].min())}: this reading is far outside the "
            f"background, and seems to be in other units; {ADVICE}"
        )


def powers_of_ten_apart(
    differences: FloatArray, white: FloatArray, variance: FloatArray, outside: BoolArray
) -> BoolArray:
    """The pairs whose logarithms would agree but for one power of ten, in one variable or in all.

    `white` whitens U, and a difference has `variance` times that covariance.
    """
    powers = np.round(differences)
    in_all = (powers == powers[:, :1]).all(axis=1)
    in_all &= outside | (differences.shape[1] >= ENOUGH_VARIABLES)
    in_one = outside & (np.count_nonzero(powers, axis=1) == 1) & np.isin(powers.sum(1), POWERS)
    before, after = (np.square(d @ white).mean(axis=1) for d in (differences, differences - powers))
    return np.asarray(
        (in_all | in_one) & (after < AGREE**2 * variance) & (before > DIFFER**2 * variance)
    )
