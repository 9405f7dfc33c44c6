"""What the audit varies in an elemental case: the two means, and the method."""

from typing import Any

import numpy as np

from evidence_core import Factor, FloatArray, Normal, Quantities
from evidence_glass.elemental.fitting.background import Background
from evidence_glass.elemental.fitting.system import System
from evidence_glass.elemental.notes import note
from evidence_glass.elemental.scores.covariance import square_root
from evidence_glass.elemental.scores.methods import METHODS


def error_of_mean(side: str, background: Background) -> Factor:
    """Shifts one mean by an error with covariance U/m, so that elements move together."""
    root = square_root(background.scope.within)

    def shift(q: Quantities, errors: FloatArray) -> dict[str, FloatArray]:
        step = errors @ root / np.sqrt(q[f"{side}_count"])[:, None]
        return {f"{side}_mean": q[f"{side}_mean"] + step}

    return Factor(
        f"{side}_error",
        "measurement",
        Normal(1.0),
        quantity=f"{side}_mean",
        dimensions=len(root),
        shift=shift,
        meaning=f"Error of the {side} mean, in standard errors from the background's replicates",
        input=side,
    )


def other_methods(q: Quantities, background: Background) -> dict[str, Any]:
    """The case's log10 LR by each method, each with its own calibration and bounds."""
    used = background.system
    log10_lrs = {}
    for method in METHODS:
        system = used if method == used.method else System(used.background, method)
        outcome = system.compare(
            q.control_mean, q.recovered_mean, q.control_count, q.recovered_count
        )
        log10_lrs[method] = np.asarray(outcome.log10_lr).item()
    sentence = note("methods", used=used.method, log10_lrs=log10_lrs)
    return {"log10_lr_by_method": log10_lrs, "sentences": [sentence]}


def simulate_means(
    rng: np.random.Generator, size: int, same_source: bool, q: Quantities, background: Background
) -> dict[str, FloatArray]:
    """Background items measured anew, with normal errors and the case's numbers of replicates."""
    sources = background.system.background.means
    first = rng.integers(len(sources), size=size)
    second = first if same_source else (first + rng.integers(1, len(sources), size)) % len(sources)
    root = square_root(background.scope.within)
    return {
        f"{side}_mean": sources[items]
        + rng.standard_normal((size, len(root))) @ root / np.sqrt(q[f"{side}_count"][0])
        for side, items in (("control", first), ("recovered", second))
    }
