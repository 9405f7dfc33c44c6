"""Sobol indices beside SALib."""

import numpy as np
from SALib.analyze import sobol as salib_analysis
from SALib.sample import sobol as salib_sample
from scipy.special import ndtr

import harness
from evidence_core.brittleness.audit.sobol import sobol_indices

SIZE = 2**14


def ishigami(cube):
    a, b, c = (np.pi * (2 * cube - 1)).T
    # With AVX-512, numpy's `c**4` of negative numbers would take as long as the rest of our work.
    return np.sin(a) + 7 * np.sin(b) ** 2 + 0.1 * (c * c) ** 2 * np.sin(a)


def sobol_g(cube):
    weights = np.arange(cube.shape[1])
    return ((abs(4 * cube - 2) + weights) / (1 + weights)).prod(axis=1)


def compare_sobol(name, model, inputs, target):
    """Both sides sample, evaluate, and give first-order and total indices with 95% intervals."""
    names = [f"x{column}" for column in range(inputs)]
    problem = {"num_vars": inputs, "names": names, "bounds": [[0, 1]] * inputs}
    groups = {name: np.array([column]) for column, name in enumerate(names)}

    def ours():
        return sobol_indices(lambda z: model(ndtr(z)), groups, SIZE, np.random.default_rng(1))

    def theirs():
        cube = salib_sample.sample(problem, SIZE, calc_second_order=False, seed=1)
        return salib_analysis.analyze(problem, model(cube), calc_second_order=False, seed=1)

    indices, peer = ours().values(), theirs()
    np.testing.assert_allclose([index.first for index in indices], peer["S1"], atol=0.02)
    np.testing.assert_allclose([index.total for index in indices], peer["ST"], atol=0.02)
    work = f"Sobol indices with intervals: {name}, {inputs} inputs, {SIZE:,} base points"
    harness.speedup(work, harness.seconds(ours), "SALib", harness.seconds(theirs), target)


if __name__ == "__main__":
    # Within a tenth of the ratios of version 0.1.0.
    compare_sobol("Ishigami", ishigami, 3, 0.9 * 37)
    compare_sobol("Sobol's g", sobol_g, 20, 0.9 * 35)
