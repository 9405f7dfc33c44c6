"""What is read from sorted draws, beside numpy on the same values unsorted."""

import numpy as np
import pytest

import evidence_core as ec
from evidence_core.brittleness.audit.monte_carlo import Draws, quantiles
from evidence_core.brittleness.search.response import Change, Conclusion, Reading


@pytest.mark.parametrize("others", [[], [np.nan], [np.inf, np.nan], [-np.inf, np.inf, np.inf]])
@pytest.mark.parametrize("size", [1, 2, 101])
def test_figures_quantiles_and_extremes(size, others):
    rng = np.random.default_rng(size)
    figures = 2 + rng.random(size)
    values = rng.permutation([*figures, *others])
    reading = Reading(values, -values)
    draws = Draws.of(reading, Conclusion(2.0, np.sign, 1.0))
    levels = np.array([0, 0.025, 0.5, 0.999, 1])
    np.testing.assert_allclose(quantiles(draws.stated, levels), np.quantile(figures, levels))
    for extreme in (np.min, np.max):
        assert extreme(draws.extremes.support) == extreme(reading.support)
        raw = draws.extremes.raw
        assert extreme(raw[np.isfinite(raw)]) == extreme(-figures)


@pytest.mark.parametrize("name", list(ec.installed().scales))
def test_a_band_changes_exactly_where_the_scale_says(name):
    scale = ec.installed().scale(name)
    edges = np.array([0, *scale.log10_edges])[:, None] + [-2e-12, -5e-13, 0, 5e-13, 2e-12, 0.1]
    values = np.array([*edges.flat, *-edges.ravel(), 400, -400, np.inf, -np.inf])
    for own in values[1::3].tolist() + values[-4:].tolist():
        changed = Conclusion(own, scale.signed_band, 1.0).changes(values)[Change.BAND_CHANGE]
        assert (changed == (scale.signed_band(values) != scale.signed_band(own))).all()
