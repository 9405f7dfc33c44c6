"""The two levels of variation, and the axes along which both are uncorrelated."""

from functools import cached_property
from typing import Self

import attrs
import numpy as np

from evidence_core import FloatArray, InputError
from evidence_glass.elemental.items import Items
from evidence_glass.formulas import LN_10

# Below these, variation between replicates cannot be told from rounding error.
SMALLEST_RELATIVE_SD = 1e-10
SMALLEST_CORRELATION_EIGENVALUE = 1e-10


@attrs.frozen(eq=False)
class Levels:
    """Some items with their covariances U and C, worked out once for all the methods."""

    items: Items
    within: FloatArray
    between: FloatArray

    @classmethod
    def of(cls, items: Items) -> Self:
        within = within_covariance(items)
        return cls(items, within, between_covariance(items, within))

    @cached_property
    def axes(self) -> "Axes":
        return self.axes_for(self.within)

    def axes_for(self, errors: FloatArray) -> "Axes":
        """Diagonalise `errors` and C together. Any negative variance of C becomes 0."""
        white = whitening(errors)
        variances, directions = np.linalg.eigh(white.T @ self.between @ white)
        return Axes(self.items.means.mean(axis=0), white @ directions, np.maximum(variances, 0))

    def kernels(self, axes: "Axes") -> tuple[FloatArray, FloatArray]:
        """Each source's centre in these axes, and its share of the items."""
        firsts, copies = self.items.distinct
        return axes.project(self.items.means[firsts]), copies / len(self.items)


def within_covariance(background: Items) -> FloatArray:
    """U, the pooled covariance of replicates about their item's mean."""
    residuals = background.residuals
    within = residuals.T @ residuals / (len(residuals) - len(background))
    _require_full_rank(within, background)
    return within


def between_covariance(background: Items, within: FloatArray) -> FloatArray:
    """C = cov(item means) - U/r. The mean of 1/r keeps it unbiased where r differs by item."""
    means = background.means - background.means.mean(axis=0)
    between = means.T @ means / (len(means) - 1) - within * np.mean(1 / background.counts)
    return np.asarray(between)


def whitening(covariance: FloatArray) -> FloatArray:
    """The matrix that rows with this covariance are multiplied by to have the identity."""
    return np.linalg.inv(np.linalg.cholesky(covariance)).T.astype(np.float64)


def square_root(covariance: FloatArray) -> FloatArray:
    """The matrix that gives independent rows this covariance, keeping each nearest its variable."""
    sd = np.sqrt(np.diag(covariance))
    eigenvalues, directions = np.linalg.eigh(covariance / np.outer(sd, sd))
    return np.asarray((directions * np.sqrt(eigenvalues)) @ directions.T * sd)


@attrs.frozen(eq=False)
class Axes:
    """Coordinates in which U is the identity and C is diagonal.

    A ratio of densities is the same in any linear coordinates, and in these every covariance
    of the model, such as h² C + U/q, is a vector of variances.
    """

    origin: FloatArray
    rotation: FloatArray
    between: FloatArray

    def project(self, values: FloatArray) -> FloatArray:
        return (values - self.origin) @ self.rotation

    def log10_densities(self, **log_densities: FloatArray) -> dict[str, FloatArray]:
        """Natural logs of densities in these coordinates, as log10 in the variables' own units."""
        return {
            f"log10_{name}": (log + self._log_jacobian) / LN_10
            for name, log in log_densities.items()
        }

    @cached_property
    def _log_jacobian(self) -> float:
        return float(np.linalg.slogdet(self.rotation).logabsdet)


def _require_full_rank(within: FloatArray, background: Items) -> None:
    names = np.array(background.variables)
    sd = np.sqrt(np.diag(within))
    constant = sd <= SMALLEST_RELATIVE_SD * np.abs(background.rows.T, order="C").max(axis=1)
    if constant.any():
        raise InputError(
            f"too few items vary between replicates in {', '.join(names[constant])} to estimate "
            "the measurement error; leave that out of the variables"
        )
    eigenvalues, directions = np.linalg.eigh(within / np.outer(sd, sd))
    if eigenvalues[0] < SMALLEST_CORRELATION_EIGENVALUE:
        involved = names[np.abs(directions[:, 0]) > 1e-3]
        raise InputError(
            f"{', '.join(involved)} are linearly dependent; leave one of them out of the variables"
        )
