"""The ions that drove an opinion: their Shapley values, estimated along sampled orders."""

from collections.abc import Callable
from typing import Any

import numpy as np

from evidence_core import FloatArray
from evidence_fire_debris.spectra.ions import compound_class
from evidence_fire_debris.spectra.reference import Reference
from evidence_fire_debris.spectra.tables import Predict, Spectra, unit_signal, unnamed

STARTS_A_CLASS = 16


def driving_ions(
    sample: Spectra, reference: Reference, features: tuple[int, ...], predict: Predict
) -> dict[str, Any]:
    """Each ion's and each compound class's part in the sample's projected probability.

    Training spectra, as many of each class, are turned into the sample one ion at a time. An ion's
    contribution is the mean change that its step makes, so the contributions sum to the sample's
    projected probability less the mean of those training spectra.
    """
    rows = [
        np.resize(reference.spread_over(x, STARTS_A_CLASS), STARTS_A_CLASS) for x in (False, True)
    ]
    starts = unit_signal(reference.intensities(np.concatenate(rows), features))
    target = unit_signal(sample.at(features))[0]

    def projected_probability(hybrids: FloatArray) -> FloatArray:
        spectra = np.tile(unit_signal(sample.intensities), (len(hybrids), 1))
        spectra[:, np.searchsorted(sample.ions, features)] = hybrids
        return np.asarray(predict(unnamed(sample.ions, spectra))["projected_probability"], float)

    steps, baseline = shapley_steps(starts, target, projected_probability)
    contributions = steps.mean(axis=0)
    classes = np.array([compound_class(ion) for ion in features])
    excess = target - starts.mean(axis=0)
    groups = {name: steps[:, classes == name].sum(axis=1) for name in sorted(set(classes.tolist()))}
    return {
        "baseline": baseline,
        "projected_probability": baseline + float(contributions.sum()),
        "training_spectra": len(starts),
        "ions": [
            {
                "ion": features[i],
                "class": str(classes[i]),
                "contribution": float(contributions[i]),
                "level": "high" if excess[i] > 0 else "low",
            }
            for i in np.argsort(-abs(contributions), kind="stable")
        ],
        "classes": [
            {
                "class": name,
                "level": "high" if excess[classes == name].sum() > 0 else "low",
                "contribution": float(total.mean()),
                "standard_error": float(total.std(ddof=1) / np.sqrt(len(total))),
            }
            for name, total in sorted(groups.items(), key=lambda item: -abs(item[1].mean()))
        ],
    }


def shapley_steps(
    starts: FloatArray, target: FloatArray, value: Callable[[FloatArray], FloatArray]
) -> tuple[FloatArray, float]:
    """The change in `value` as each ion of each start takes the target's; and the starts' mean.

    Each start goes through one random order of the ions and through its reverse, which cancels
    the error due to pairs of ions that act together.
    """
    count, ions = starts.shape
    turn = np.random.default_rng(0).permuted(np.tile(np.arange(ions), (count, 1)), axis=1)
    turns = np.stack([turn, ions - 1 - turn])
    changed = turns[:, :, None, :] < np.arange(ions + 1)[:, None]
    hybrids = np.where(changed, target, starts[:, None, :])
    values = value(hybrids.reshape(-1, ions)).reshape(2, count, ions + 1)
    steps = np.take_along_axis(np.diff(values), turns, axis=2).mean(axis=0)
    return steps, float(values[0, :, 0].mean())
