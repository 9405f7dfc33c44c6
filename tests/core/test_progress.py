"""Long work reports rising progress, and an exception from `advance` stops it."""

import numpy as np
import pytest

import evidence_core as ec

RNG = np.random.default_rng(0)
LABELS = RNG.integers(2, size=400)
INPUTS = {"control": 1.5184, "recovered": 1.5185, "sigma": 4e-5, "mu": 1.5182, "tau": 4e-3}
CASE = {"evaluation": [{"model": "glass.seheult", "inputs": INPUTS}]}
WORK = {
    "scores": lambda **more: ec.validate({"label": LABELS, "score": RNG.normal(LABELS)}, **more),
    "model": lambda **more: ec.validate_model("glass.seheult", draws=200, **more),
    "preassess": lambda **more: ec.preassess(CASE, draws=40_000, **more),
    "batch": lambda **more: ec.batch(
        "glass.seheult", {"control": RNG.normal(1.5184, 1e-4, 50_000)}, case=CASE, **more
    ),
}


@pytest.mark.parametrize("name", WORK)
def test_progress_rises_through_most_of_the_work(name):
    shares = []
    WORK[name](advance=lambda done, total: shares.append(done / total))
    assert shares == sorted(shares)
    assert len(set(shares)) > 3
    assert 0 <= shares[0] <= 0.3
    assert 0.85 <= shares[-1] <= 1


@pytest.mark.parametrize("name", WORK)
def test_what_advance_raises_reaches_the_caller(name):
    def cancel(done, total):
        raise TimeoutError

    with pytest.raises(TimeoutError):
        WORK[name](advance=cancel)
