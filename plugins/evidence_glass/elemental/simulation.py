"""Simulated float glass, for the example. Its figures are invented and describe no population."""

import numpy as np

from evidence_core import Array, FloatArray

# log10 of mg/kg: a usual level, the spread between plants, and the error of one replicate.
ELEMENTS = {
    "K": (3.1, 0.30, 0.015),
    "Ti": (2.5, 0.18, 0.025),
    "Mn": (1.9, 0.28, 0.015),
    "Sr": (1.7, 0.18, 0.020),
    "Zr": (1.7, 0.20, 0.030),
    "Ba": (1.8, 0.28, 0.020),
}
LEVEL, PLANT_SD, ERROR_SD = np.array(list(ELEMENTS.values())).T
PLANTS = 12
BACKGROUND, TESTED = 200, 60
SHARE_WITHIN_PLANT = 0.3
ERROR_DEGREES = 8


def simulate_sources(items: int, rng: np.random.Generator) -> FloatArray:
    """The true log10 concentrations of windows, which cluster by the plant that made them."""
    plants = LEVEL + PLANT_SD * rng.standard_normal((PLANTS, len(LEVEL)))
    drift = SHARE_WITHIN_PLANT * PLANT_SD * rng.standard_normal((items, len(LEVEL)))
    return np.asarray(plants[rng.integers(PLANTS, size=items)] + drift)


def measure(sources: FloatArray, replicates: int, rng: np.random.Generator) -> dict[str, Array]:
    """A table of concentrations in mg/kg, a row a replicate, with items numbered from 1."""
    item = np.repeat(np.arange(len(sources)), replicates)
    widening = np.sqrt(ERROR_DEGREES / rng.chisquare(ERROR_DEGREES, (len(item), 1)))
    errors = ERROR_SD * widening * rng.standard_normal((len(item), len(LEVEL)))
    concentrations = np.round(10 ** (sources[item] + errors), 2)
    return {"item": item + 1} | dict(zip(ELEMENTS, concentrations.T, strict=True))


def simulate_study(
    background: int = BACKGROUND, tested: int = TESTED, seed: int = 0
) -> dict[str, dict[str, Array]]:
    """A `background` table, and `controls` and `recovered` tables of other windows."""
    rng = np.random.default_rng(seed)
    known, new = np.split(simulate_sources(background + tested, rng), [background])
    return {
        "background": measure(known, 5, rng),
        "controls": measure(new, 3, rng),
        "recovered": measure(new, 2, rng),
    }


def simulate_examination(seed: int = 0) -> dict[str, dict[str, Array]]:
    """Two `known` windows, and four `questioned` fragments of which two come from the first."""
    rng = np.random.default_rng(seed)
    # The same draws as the study's, so that the windows come from its plants.
    sources = simulate_sources(BACKGROUND + TESTED, rng)[BACKGROUND:]

    def read(items: list[str], fragments: list[int], origins: list[int]) -> dict[str, Array]:
        pieces = sources[origins] + ERROR_SD * rng.standard_normal((len(origins), len(LEVEL)))
        labels = {"item": np.repeat(items, 3), "fragment": np.repeat(fragments, 3)}
        readings = measure(pieces, 3, rng)
        return labels | {name: readings[name] for name in ELEMENTS}

    return {
        "known": read(["door"] * 3 + ["window"] * 3, [1, 2, 3] * 2, [0, 0, 0, 1, 1, 1]),
        "questioned": read(["jacket"] * 4, [1, 2, 3, 4], [0, 2, 0, 3]),
    }
