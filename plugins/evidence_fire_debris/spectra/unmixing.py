"""Unmixing: how much better a spectrum is explained once liquids may join the substrates."""

import math
from collections.abc import Mapping
from typing import Self

import attrs
import numpy as np

from evidence_core import Array, FloatArray, IntArray
from evidence_fire_debris.spectra.ions import without_background
from evidence_fire_debris.spectra.reference import Reference
from evidence_fire_debris.spectra.tables import Spectra, unit_signal

SUBSTRATES = 24
LIQUIDS = 128
# The share of training samples with a liquid, strongest first, that stand for the liquids.
STRONGEST = 0.25
MOST_ROWS = 10_000
# An ion's error is in proportion to its intensity plus this share of the base peak.
ERROR_FLOOR = 0.01
# The tilt of an instrument's response, as a power of the mass, against an ion's own error.
TILT = 3.0
# No measured spectrum is fitted more closely, and a ratio of two exact fits would mean nothing.
LEAST_RESIDUAL = 0.005
# A sample may hold less of a substrate than its comparison does, so not all of that is discounted.
COMPARISON_SHARE = 0.5
# The share of substrate in a sample that stands for a liquid is taken to be at most this.
MOST_SUBSTRATE = 0.2


@attrs.frozen(eq=False)
class Unmixed:
    """One entry a sample.

    score: log10 of the residual with substrates alone over the residual with liquids too, times
        the greatest share of the signal that any one liquid could give. That share is less half
        of what the same liquid could give in a comparison sample.
    misfit: the share of the signal that the fit with liquids leaves unexplained.
    liquid_share: the share of the fitted signal that the liquids give.
    """

    score: FloatArray
    misfit: FloatArray
    liquid_share: FloatArray


@attrs.frozen(eq=False)
class Components:
    """Spectra, a row each, of which debris is taken to be a sum."""

    ions: tuple[int, ...]
    substrates: FloatArray
    liquids: FloatArray

    def shared_ions(self, *spectra: Spectra) -> tuple[int, ...]:
        return tuple(sorted(set(self.ions).intersection(*(one.ions for one in spectra))))

    def on(self, ions: tuple[int, ...]) -> "Components":
        columns = np.searchsorted(self.ions, ions)
        return Components(ions, self.substrates[:, columns], self.liquids[:, columns])

    def unmix(self, spectra: FloatArray, comparisons: FloatArray | None = None) -> Unmixed:
        """Fit each row by non-negative least squares, without the liquids and then with them.

        `comparisons` are further substrates: (comparisons, ions), or a set for each row.
        """
        without, _ = self.without_liquids().fit(spectra, comparisons)
        residual, amounts = self.fit(spectra, comparisons)
        share = unit_signal(amounts)[:, amounts.shape[1] - len(self.liquids) :].sum(axis=1)
        # Where no liquid is used the two fits are one, and rounding must not rank such samples.
        gain = np.log10(without / residual).clip(0) * (share > 0)
        room = self.room(spectra)
        if comparisons is not None and comparisons.size:
            room -= COMPARISON_SHARE * self.room(comparisons).max(axis=-2)
        return Unmixed(
            gain * room.max(axis=1).clip(ERROR_FLOOR), abs(1 - amounts.sum(axis=1)), share
        )

    def room(self, spectra: FloatArray) -> FloatArray:
        """(..., liquids): the greatest share of each spectrum's signal that each liquid could give.

        A substrate, known or not, can add to a liquid's ions but cannot take any away.
        """
        from evidence_fire_debris.spectra.least_squares import least_ratios

        rows = unit_signal(spectra).reshape(-1, len(self.ions))
        rows += ERROR_FLOOR * rows.max(axis=1, keepdims=True)
        shares = least_ratios(rows, unit_signal(self.liquids).clip(1e-9))
        return shares.reshape(*spectra.shape[:-1], len(self.liquids))

    def purer_liquids(self) -> FloatArray:
        """The liquids, less as much of the substrates as they can be seen to hold."""
        from evidence_fire_debris.spectra.least_squares import fit_rows

        liquids, substrates = unit_signal(self.liquids).astype(float), self.substrates.astype(float)
        _, amounts = fit_rows(liquids, substrates, _weights(liquids), np.zeros(len(self.ions)))
        amounts *= MOST_SUBSTRATE / amounts.sum(axis=1, keepdims=True).clip(MOST_SUBSTRATE)
        purer: FloatArray = (liquids - amounts @ substrates).clip(0)
        return purer

    def without_liquids(self) -> "Components":
        return attrs.evolve(self, liquids=self.liquids[:0])

    def fit(
        self, spectra: FloatArray, comparisons: FloatArray | None = None
    ) -> tuple[FloatArray, FloatArray]:
        """Each spectrum's root mean square relative error, and each part's share of its signal.

        The parts are the substrates, a flat baseline, the comparisons and the liquids.
        """
        from evidence_fire_debris.spectra.least_squares import fit_rows

        parts = unit_signal(np.vstack([self.substrates, np.ones(len(self.ions)), self.liquids]))
        log_mass = np.log(self.ions) - np.log(self.ions).mean()
        # Taking away this much of an error's part along the tilt makes it count as any other.
        length = np.linalg.norm(log_mass)
        tilt = log_mass / length * np.sqrt(1 - 1 / np.hypot(1, TILT * length))
        rows, own = unit_signal(spectra), None if comparisons is None else unit_signal(comparisons)
        residuals, amounts = fit_rows(
            rows, parts, _weights(rows), tilt, own, first_own=len(self.substrates) + 1
        )
        return np.hypot(residuals / math.sqrt(len(self.ions)), LEAST_RESIDUAL), amounts

    def arrays(self) -> dict[str, Array]:
        return {"ions": np.array(self.ions), "substrates": self.substrates, "liquids": self.liquids}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        ions, spectra = arrays["ions"], (arrays["substrates"], arrays["liquids"])
        if not (
            ions.dtype.kind == "i"
            and (np.diff(ions, prepend=0) > 0).all()
            and all(x.shape == (len(x), len(ions)) and ((x >= 0) & (x <= 1)).all() for x in spectra)
        ):
            raise ValueError("its components for unmixing do not fit together")
        return cls(tuple(ions.tolist()), *spectra)


def _weights(spectra: FloatArray) -> FloatArray:
    """The reciprocal of each ion's error."""
    base_peak = spectra.max(axis=1, keepdims=True)
    return 1 / (spectra + ERROR_FLOOR * np.where(base_peak > 0, base_peak, 1))


def learn_components(training: Reference) -> Components:
    """Typical spectra of the samples without a liquid, and of the strongest with one.

    Where the table gives no ratios, the strongest are those farthest from every substrate.
    """
    ions = without_background(training.ions)
    rows = [training.spread_over(liquid, MOST_ROWS) for liquid in (False, True)]
    clean, debris = (unit_signal(training.intensities(each, ions)) for each in rows)
    substrates, ratio = _typical(clean, SUBSTRATES), training.il_ratio[rows[1]]
    if np.isnan(ratio).any():
        ratio = -(np.sqrt(debris) @ np.sqrt(substrates).T).max(axis=1)
    strongest = np.argsort(-ratio, kind="stable")[: max(LIQUIDS, int(STRONGEST * len(debris)))]
    return Components(ions, substrates, _typical(debris[strongest], LIQUIDS))


def _typical(spectra: FloatArray, count: int) -> FloatArray:
    """The means of up to `count` groups of rows that each sum to 1. Rare kinds get their own."""
    groups = _groups(np.sqrt(spectra), count)
    means = [spectra[groups == group].mean(axis=0) for group in np.unique(groups)]
    return np.array(means, np.float32)


def _groups(points: FloatArray, count: int) -> IntArray:
    """Each point's nearest centre, where each centre is the point farthest from those before."""
    groups, nearest = np.zeros(len(points), np.int64), points @ points[0]
    for group in range(1, count):
        cosines = points @ points[nearest.argmin()]
        groups[cosines > nearest + 1e-12] = group
        nearest = np.maximum(nearest, cosines)
    return groups
