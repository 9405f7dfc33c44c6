"""1,117 beta fits of 100 probabilities each, beside a loop over scipy's maximum-likelihood fit."""

import numpy as np
from scipy import stats

from evidence_fire_debris.ensemble.beta_fits import fit_beta
from harness import seconds, speedup

SAMPLES, MEMBERS = 1_117, 100


def probabilities(concentration):
    """Members that scatter around a mean anywhere in (0, 1), within a decade of `concentration`."""
    rng = np.random.default_rng(0)
    mean = rng.uniform(0.02, 0.98, (SAMPLES, 1))
    total = concentration * 10 ** rng.uniform(-0.5, 0.5, (SAMPLES, 1))
    # scipy refuses exact zeros and ones.
    return rng.beta(mean * total, (1 - mean) * total, (SAMPLES, MEMBERS)).clip(1e-9, 1 - 1e-9)


def compare(name, values):
    def loop():
        return [stats.beta.fit(row, floc=0, fscale=1)[:2] for row in values]

    np.testing.assert_allclose(np.column_stack(fit_beta(values)), loop(), rtol=1e-5)
    ours = seconds(lambda: fit_beta(values), repeats=20)
    speedup(f"1,117 beta fits, {name}", ours, "scipy loop", seconds(loop), 20)


if __name__ == "__main__":
    compare("uncertainty about 0.08", probabilities(25))
    compare("uncertainty about 0.014", probabilities(140))
