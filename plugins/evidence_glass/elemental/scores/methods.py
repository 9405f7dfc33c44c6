"""The three ways to score a pair, by name."""

from evidence_core import InputError, unknown
from evidence_glass.elemental.scores.covariance import Levels
from evidence_glass.elemental.scores.heavy_tailed import HeavyTailed, fit_heavy_tailed
from evidence_glass.elemental.scores.two_level import TwoLevel, fit_kernel, fit_normal

Scorer = TwoLevel | HeavyTailed

METHODS = ("normal", "kernel", "heavy-tailed")
MIN_BANDWIDTH, MAX_BANDWIDTH = 0.001, 100.0


def check_method(method: str | None, bandwidth: float | None) -> None:
    if method is not None and method not in METHODS:
        raise unknown("method", method, METHODS)
    if bandwidth is None:
        return
    if method in (None, "normal"):
        raise InputError("a bandwidth needs the method to be named, as kernel or heavy-tailed")
    if not MIN_BANDWIDTH <= bandwidth <= MAX_BANDWIDTH:
        raise InputError(
            f"the bandwidth must be from {MIN_BANDWIDTH:g} to {MAX_BANDWIDTH:g}, not {bandwidth:g}"
        )


def fit_scorer(levels: Levels, method: str, bandwidth: float | None = None) -> Scorer:
    """One method fitted to a background. Its values are raw: neither calibrated nor bounded."""
    check_method(method, bandwidth)
    if method == "normal":
        return fit_normal(levels)
    if method == "kernel":
        return fit_kernel(levels, bandwidth)
    return fit_heavy_tailed(levels, bandwidth)
